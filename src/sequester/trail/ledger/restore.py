"""Restoring missing entries from their other copies. Nothing is overwritten or removed."""

from dataclasses import dataclass

from sequester.trail.git import GitError, commit_of
from sequester.trail.ledger.branch import BRANCH, LOCAL_REF, Branch
from sequester.trail.ledger.copies import LedgerCopies, find_ledger_copies
from sequester.trail.ledger.entry import ENTRIES_FOLDER, entry_count
from sequester.trail.ledger.entry_files import write_entry_file
from sequester.trail.ledger.integrity import verify_ledger
from sequester.trail.ledger.ledger import Ledger, unwritable
from sequester.trail.ledger.read_only import refuse_if_read_only


@dataclass(frozen=True)
class Restored:
    """What a sync did, and what it could not fix."""

    files: list[str]
    """The entries written as files."""
    branch_moved: bool
    """Whether the local branch changed, even by a merge that brought no entry of this study."""
    problems: list[str]


def restore(ledger: Ledger) -> Restored:
    """Give files and branch every entry that files, branches or git history hold."""
    refuse_if_read_only("The ledger is to be restored")
    root = ledger.location.root
    with ledger.locked():
        tip = commit_of(root, LOCAL_REF)
        found = find_ledger_copies(ledger.location)
        files = _restore_files(found)
        _restore_branch(found)
        problems = [problem for check in verify_ledger(ledger) for problem in check.problems]
        return Restored(files, commit_of(root, LOCAL_REF) != tip, problems)


def _restore_files(found: LedgerCopies) -> list[str]:
    missing = sorted(found.originals.keys() - found.files.keys())
    try:
        for entry_id in missing:
            write_entry_file(found.location.entries_folder, entry_id, found.originals[entry_id])
    except OSError as error:
        raise unwritable(ENTRIES_FOLDER, error) from error
    return missing


def _restore_branch(found: LedgerCopies) -> None:
    local = next((copy.tree for copy in found.copies if copy.ref == LOCAL_REF), {})
    prefix = found.location.prefix
    missing = sorted(entry_id for entry_id in found.originals if (prefix, entry_id) not in local)
    contents = {entry_id: found.originals[entry_id] for entry_id in missing}
    try:
        Branch(found.location).store(contents, f"sync {entry_count(len(missing))}")
    except (GitError, OSError) as error:
        raise unwritable(f"the branch {BRANCH}", error) from error
