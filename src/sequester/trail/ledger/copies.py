"""Every copy of every entry that a repository holds, gathered without trusting any of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sequester.trail.git import blob_name, git_text, read_blobs
from sequester.trail.ledger.branch import (
    LOCAL_REF,
    REMOTE_REFS,
    SUBJECT_START,
    Branch,
    Copy,
    ids_by_prefix,
)
from sequester.trail.ledger.entry import ENTRIES_FOLDER, id_of
from sequester.trail.ledger.entry_files import read_entry_files
from sequester.trail.ledger.folders import own_prefixes, split_entry_path
from sequester.trail.ledger.location import Location

_RAW_CHANGES = ("-m", "--raw", "--no-abbrev", "--no-renames", "--no-color", "-z", "--format=%H")
_ALL = (f"--exclude={LOCAL_REF}", f"--exclude={REMOTE_REFS}", "--all")
_NO_BLOB = re.compile("0+")


@dataclass(frozen=True)
class Sighting:
    """An entry's file, seen in git."""

    id: str
    place: str
    """A branch's name, or a commit."""
    is_sound: bool


@dataclass(frozen=True)
class LedgerCopies:
    """What files, branches and history hold of one study's ledger."""

    location: Location
    files: dict[str, bytes]
    """The content of each entry file, edited or not."""
    originals: dict[str, bytes]
    """The content of each entry of which a sound copy exists anywhere."""
    copies: list[Copy]
    on_branches: list[Sighting]
    in_history: list[Sighting]


def find_ledger_copies(location: Location, *, revisions: Sequence[str] = _ALL) -> LedgerCopies:
    """Look in the files, the branch and the history of `revisions`, with few git processes."""
    # Git first: a writer makes the file first, so no entry in the making seems to lack its file.
    copies = Branch(location).copies()
    branches = [(key, blob, copy.name) for copy in copies for key, blob in copy.tree.items()]
    history = list(_history(location, copies, revisions))
    files = read_entry_files(location.entries_folder)

    own = own_prefixes(location, ids_by_prefix(key for key, _, _ in branches + history), files)
    versions = {(key[1], blob) for key, blob, _ in branches + history if key[0] in own}
    contents = {blob_name(content, location.hash_algorithm): content for content in files.values()}
    contents |= read_blobs(location.root, (blob for _, blob in versions if blob not in contents))
    digests = {blob: id_of(content) for blob, content in contents.items()}
    known = files.keys() | {entry_id for entry_id, _ in versions}
    originals = {digest: contents[blob] for blob, digest in digests.items() if digest in known}

    def sightings(seen: list[tuple[tuple[str, str], str, str]]) -> list[Sighting]:
        return [
            Sighting(entry_id, place, is_sound=digests[blob] == entry_id)
            for (prefix, entry_id), blob, place in seen
            if prefix in own
        ]

    return LedgerCopies(location, files, originals, copies, sightings(branches), sightings(history))


def _history(
    location: Location, copies: list[Copy], revisions: Sequence[str]
) -> Iterator[tuple[tuple[str, str], str, str]]:
    """Yield each version of an entry that was ever committed or stashed, with a commit."""
    elsewhere = ["--ignore-missing", *revisions, "--full-history"]
    paths = ["--", f":(glob)**/{ENTRIES_FOLDER}/*.json"]
    yield from _versions(git_text(location.root, "log", *_RAW_CHANGES, *elsewhere, *paths))
    if copies:
        # Our own commits only add, so the tips tell all about them. To compare each with its
        # parent would take time in the square of the number of entries.
        by_hand = ["--invert-grep", "--basic-regexp", f"--grep=^{SUBJECT_START}"]
        tips = [copy.commit for copy in copies]
        yield from _versions(git_text(location.root, "log", *_RAW_CHANGES, *by_hand, *tips, "--"))


def _versions(log: str) -> Iterator[tuple[tuple[str, str], str, str]]:
    """Read `git log --raw -z`: each commit, then pairs of a change and its path."""
    commit = ""
    fields = iter(log.split("\0"))
    for field in fields:
        if not field.lstrip("\n").startswith(":"):
            commit = field.strip()
            continue
        key = split_entry_path(next(fields))
        _, _, before, after, _ = field.split()
        for blob, place in ((after, commit[:12]), (before, f"{commit[:12]}^")):
            if key and not _NO_BLOB.fullmatch(blob):
                yield key, blob, place
