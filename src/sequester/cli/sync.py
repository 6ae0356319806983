"""`sequester sync`."""

from pathlib import Path

from sequester.cli.output import printable
from sequester.errors import RefusedError


def command() -> None:
    """Restore ledger entries that are only missing, and rebuild ledger/state.json.

    It uses what this repository holds, so run `git fetch` first. It changes no entry.
    """
    from sequester.audit.mending import mend
    from sequester.trail.branch import BRANCH
    from sequester.trail.entry import entry_count
    from sequester.trail.location import find_study

    mended = mend(find_study(Path.cwd()))
    restored = mended.restored
    if restored.files:
        print(f"Restored {entry_count(len(restored.files))} to ledger/entries.")
    if restored.branch_moved:
        print(f"Brought the branch {BRANCH} up to date.")
    if mended.state_changed:
        print("Rebuilt ledger/state.json.")
    if mended.problems:
        lines = ["The ledger has damage that is not only a loss:", *map(printable, mended.problems)]
        raise RefusedError("\n  ".join(lines))
    if restored.files or mended.state_changed:
        print("Run `dvc repro` to bring the report up to date, then commit.")
    elif not restored.branch_moved:
        print("Nothing was missing.")
