"""Entries as files: in a study, in a folder or an archive with no repository, or in a commit."""

import os
from pathlib import Path

from sequester.errors import InputError, RefusedError
from sequester.files import write_atomically
from sequester.trail.git import commit_of, read_blobs
from sequester.trail.ledger.branch import ids_by_prefix, read_tree
from sequester.trail.ledger.entry import ENTRY_NAME, Entry, parse_entry
from sequester.trail.ledger.folders import own_prefixes
from sequester.trail.ledger.location import Location


def entry_files(folder: Path) -> dict[str, Path]:
    """Return the entry files of a folder by id. A folder that does not exist has none."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (only the names are needed)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise unreadable(folder, error) from error
    return {match[1]: folder / name for name in names if (match := ENTRY_NAME.fullmatch(name))}


def read_entry_files(folder: Path) -> dict[str, bytes]:
    """Return the content of each entry file by id, unchecked."""
    contents = {}
    for entry_id, path in entry_files(folder).items():
        try:
            contents[entry_id] = path.read_bytes()
        except OSError as error:
            raise unreadable(path, error) from error
    return contents


def unreadable(path: Path, error: OSError) -> RefusedError:
    """Return the error for a part of the ledger that the system will not let us read."""
    return RefusedError(f"The ledger cannot be read: {path}: {error.strerror}. Fix that first.")


def write_entry_file(folder: Path, entry_id: str, content: bytes) -> Path:
    """Write an entry whole or not at all, and make its name outlast a power cut."""
    path = folder / f"{entry_id}.json"
    write_atomically(path, content)
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    return path


def entries_at(location: Location, revision: str) -> list[Entry]:
    """Return the entries that a revision holds as files, by time. Parents may be absent."""
    commit = commit_of(location.root, revision)
    if commit is None:
        raise InputError(f"{revision!r} is not a commit here. Check the name, or run `git fetch`.")
    tree = read_tree(location, commit)
    own = own_prefixes(location, ids_by_prefix(tree), entry_files(location.entries_folder))
    blobs = {entry_id: blob for (prefix, entry_id), blob in tree.items() if prefix in own}
    contents = read_blobs(location.root, blobs.values())
    try:
        entries = [parse_entry(entry_id, contents[blob]) for entry_id, blob in blobs.items()]
    except RefusedError as error:
        raise RefusedError(f"In {revision}: {error}") from error
    return sorted(entries, key=lambda entry: (entry.time, entry.id))
