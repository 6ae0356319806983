"""Telling which of the ledgers in a repository belong to a study, whose folder may have moved."""

import re
from collections.abc import Iterable, Mapping

from sequester.trail.git import commit_of, git_text
from sequester.trail.ledger.entry import ENTRIES_FOLDER, ENTRY_NAME
from sequester.trail.ledger.location import Location

_ENTRY_PATH = re.compile(rf"(|.*/){ENTRIES_FOLDER}/{ENTRY_NAME.pattern}", re.DOTALL)
_PLAN = "params.yaml"


def entry_path(prefix: str, entry_id: str) -> str:
    """Return the path of an entry from the top of the repository."""
    return f"{prefix}{ENTRIES_FOLDER}/{entry_id}.json"


def split_entry_path(path: str) -> tuple[str, str] | None:
    """Return the study's prefix and the entry's id, or None for any other path."""
    match = _ENTRY_PATH.fullmatch(path)
    return (match[1], match[2]) if match else None


def own_prefixes(
    location: Location, held: Mapping[str, set[str]], in_files: Iterable[str]
) -> set[str]:
    """Return the prefixes under which this study's entries lie, of those in `held`.

    A folder that no longer holds a study is this study under another name if the two share an
    entry, or if git saw the plan move from there to here.
    """
    own = {location.prefix}
    vacated = {prefix for prefix in held if not (location.root / prefix / _PLAN).is_file()} - own
    if not vacated:
        return own
    own |= vacated & _former_prefixes(location)
    known = set(in_files).union(*(held.get(prefix, ()) for prefix in own))
    while linked := {prefix for prefix in vacated - own if not known.isdisjoint(held[prefix])}:
        own |= linked
        known.update(*(held[prefix] for prefix in linked))
    return own


def _former_prefixes(location: Location) -> set[str]:
    """Follow the plan back through a staged move and through committed ones."""
    if commit_of(location.root) is None:
        return set()
    moves = ["--find-renames", "--diff-filter=R", "--name-status", "-z"]
    plan = location.prefix + _PLAN
    staged = git_text(location.root, "diff-index", "--cached", *moves, "HEAD", "--").split("\0")
    plan = dict(zip(staged[2::3], staged[1::3], strict=True)).get(plan, plan)
    follow = ["--follow", "--format=", *moves, "--", f":(literal){plan}"]
    committed = git_text(location.root, "log", *follow).split("\0")
    paths = [plan, *committed[1::3]]
    return {path.removesuffix(_PLAN) for path in paths if path.endswith(_PLAN)}
