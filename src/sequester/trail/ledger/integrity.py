"""The ledger's own checks. Each names what is wrong, and none raises or writes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from sequester.errors import RefusedError, listing
from sequester.trail.checks import Check
from sequester.trail.ledger.branch import BRANCH
from sequester.trail.ledger.copies import LedgerCopies, Sighting, find_ledger_copies
from sequester.trail.ledger.entry import (
    ENTRIES_FOLDER,
    EditedEntryError,
    Entry,
    describe_missing_parent,
    entry_count,
    missing_parents,
    parse_entry,
    short,
)
from sequester.trail.ledger.ledger import Ledger, edited_copy, edited_file

_NO_ORIGINAL = "No sound copy is at hand: get the original from the clone that made it."


def verify_ledger(ledger: Ledger) -> list[Check]:
    """Make all four checks of a ledger in a repository."""
    try:
        found = find_ledger_copies(ledger.location)
    except RefusedError as error:
        return [Check("entries", [str(error)])]
    return verify_all_copies(found)


def verify_all_copies(found: LedgerCopies) -> list[Check]:
    """Make all four checks of what a survey found."""
    return [
        verify_entries(found.originals | found.files, restorable=found.originals),
        verify_parents(found.files | found.originals),
        verify_copies(found),
        verify_history(found),
    ]


def verify_entries(contents: Mapping[str, bytes], *, restorable: Iterable[str] = ()) -> Check:
    """Check that each file, given by id, has that SHA-256 and is an entry in canonical form."""
    has_original = set(restorable)
    problems = []
    for entry_id, content in sorted(contents.items()):
        try:
            if parse_entry(entry_id, content).content() != content:
                problems.append(
                    f"Ledger entry {short(entry_id)} is not in canonical form, so Sequester did "
                    "not write it."
                )
        except EditedEntryError:
            problems.append(edited_file(entry_id) if entry_id in has_original else _lost(entry_id))
        except RefusedError as error:
            problems.append(str(error))
    return Check("entries", problems, [f"Read {entry_count(len(contents))}."])


def verify_parents(contents: Mapping[str, bytes]) -> Check:
    """Check that every parent exists. This cannot see the loss of the newest entries."""
    absent = missing_parents(readable_entries(contents))
    problems = [
        describe_missing_parent(parent, child)
        for parent, child in sorted(absent.items())
        if parent not in contents
    ]
    return Check("parents", problems)


def verify_copies(found: LedgerCopies) -> Check:
    """Check the files against the branch and its remote-tracking copies."""
    sightings = found.on_branches
    problems = [edited_copy(seen.id, seen.place) for seen in sightings if not seen.is_sound]
    for place, ids in _absent_from_files(found, sightings).items():
        problems.append(_only_missing(ids, f"the branch {place}"))

    held: dict[str, set[str]] = {copy.name: set() for copy in found.copies}
    for seen in sightings:
        held[seen.place].add(seen.id)
    notes, unchecked = [], []
    if not held:
        unchecked.append(
            f"This clone has no branch {BRANCH}, so the files were not compared with it. Push it "
            f"from the clone that has it (`git push origin {BRANCH}`), and fetch it here."
        )
    for name, on_branch in held.items():
        if lacking := len(found.files.keys() - on_branch):
            remedy = "sequester sync" if name == BRANCH else f"git push {name.replace('/', ' ')}"
            notes.append(f"The branch {name} lacks {entry_count(lacking)}. Run `{remedy}`.")
    return Check("branch", problems, notes, unchecked)


def verify_history(found: LedgerCopies) -> Check:
    """Check that every entry which git history ever held is still among the files."""
    on_branches = {seen.id for seen in found.on_branches if seen.is_sound}
    unreported = [seen for seen in found.in_history if seen.id not in on_branches]
    absent = _absent_from_files(found, unreported)
    problems = []
    if absent:
        ids = [entry_id for group in absent.values() for entry_id in group]
        problems.append(_only_missing(ids, f"git history (at {listing(absent)})"))

    notes = []
    # Git lists the newest commit first, so the last sighting of an edit is where it was made.
    edits = {seen.id: seen.place for seen in found.in_history if not seen.is_sound}
    for entry_id, commit in edits.items():
        edit = f"Ledger entry {short(entry_id)} was committed in an edited form, at {commit}."
        if entry_id in found.originals or entry_id in found.files:
            notes.append(edit)
        else:
            problems.append(f"{edit} {_NO_ORIGINAL}")
    unchecked = []
    if found.location.shallow:
        unchecked.append(
            "This clone is shallow, so an entry removed before its first commit may go unseen. "
            "Run `git fetch --unshallow` for a full check."
        )
    return Check("history", problems, notes, unchecked)


def readable_entries(contents: Mapping[str, bytes]) -> list[Entry]:
    """Return the sound entries by time, so that other checks can go on in a damaged ledger."""
    entries = []
    for entry_id, content in contents.items():
        with suppress(RefusedError):
            entries.append(parse_entry(entry_id, content))
    return sorted(entries, key=lambda entry: (entry.time, entry.id))


def _lost(entry_id: str) -> str:
    return (
        f"The ledger entry {ENTRIES_FOLDER}/{entry_id}.json was edited: its SHA-256 is not its "
        f"name. {_NO_ORIGINAL}"
    )


def _absent_from_files(found: LedgerCopies, sightings: list[Sighting]) -> dict[str, list[str]]:
    """Group the sound entries that have no file by the first place that holds them."""
    accounted_for = set(found.files)
    absent = defaultdict(list)
    for seen in sightings:
        if seen.is_sound and seen.id not in accounted_for:
            accounted_for.add(seen.id)
            absent[seen.place].append(seen.id)
    return absent


def _only_missing(ids: list[str], holder: str) -> str:
    return (
        f"Missing from {ENTRIES_FOLDER}, though held by {holder}: {entry_count(len(ids))} "
        f"({listing(map(short, ids))}), removed or made in another checkout. "
        "Run `sequester sync`, then commit what it restores."
    )
