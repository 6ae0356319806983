"""`sequester sync`."""

from pathlib import Path
from typing import Annotated

from sequester.cli.studies import vault_flag
from sequester.errors import RefusedError, counted
from sequester.terminal import printable


def command(
    vault: Annotated[
        Path | None, vault_flag("As the custodian, also restore what only the vault has.")
    ] = None,
) -> None:
    """Restore missing ledger entries, and rebuild ledger/state.json.

    It uses what this repository holds, so run `git fetch` first. It changes no entry.
    """
    from sequester.audit.sync import sync
    from sequester.trail.ledger.branch import BRANCH
    from sequester.trail.ledger.entry import entry_count
    from sequester.trail.ledger.location import find_study

    root = find_study(Path.cwd())
    if vault is not None:
        from sequester.custody.ledger import restore_from_vault
        from sequester.custody.vault import Vault

        restore_from_vault(root, Vault(vault))
    synced = sync(root)
    restored = synced.restored
    if restored.files:
        print(f"Restored {entry_count(len(restored.files))} to ledger/entries.")
    if restored.branch_moved:
        print(f"Brought the branch {BRANCH} up to date.")
    if synced.uses_in_copies:
        uses = counted(synced.uses_in_copies, "use")
        print(f"Recorded {uses} of held-out cases in copies of this study.")
    if synced.state_changed:
        print("Rebuilt ledger/state.json.")
    if synced.problems:
        lines = ["The ledger has damage that is not only a loss:", *map(printable, synced.problems)]
        raise RefusedError("\n  ".join(lines))
    if restored.files or synced.state_changed:
        print("Run `dvc repro` to bring the report up to date, then commit.")
    elif not restored.branch_moved:
        print("Nothing was missing.")
