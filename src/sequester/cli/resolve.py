"""`sequester resolve`."""

from pathlib import Path

from sequester.errors import RefusedError, counted, listing
from sequester.terminal import printable


def command() -> None:
    """Settle a merge's conflicts in dvc.lock, reports/ and ledger/state.json, and stage them.

    It joins the two ledgers and runs the pipeline again. It opens no held-out set.
    """
    from sequester.audit.sync import sync
    from sequester.review.merging import regenerate, take_one_side
    from sequester.trail.ledger.location import find_study

    root = find_study(Path.cwd())
    settled = take_one_side(root)
    if problems := sync(root).problems:
        raise RefusedError("\n  ".join(["The ledger is damaged:", *map(printable, problems)]))
    waiting = regenerate(root)
    conflicts = counted(len(settled), "conflict") if settled else "no conflict"
    print(f"\nSettled {conflicts}. The generated files are up to date, and staged.")
    print("Finish with `git commit`, or `git rebase --continue`.")
    if waiting:
        print(
            printable(f"Registered, so that the next `dvc repro` is the look: {listing(waiting)}.")
        )
