"""One ledger entry, its stored form, and the order of many."""

import hashlib
import heapq
import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Generic

from typing_extensions import TypeVar

from sequester.errors import RefusedError
from sequester.files import Json
from sequester.schema.entries import shape_of
from sequester.schema.validation import ShapeError, validated
from sequester.trail.digests import canonical_json

FORMAT = 2
"""The newest that this version reads. An entry has format 1 unless 0.1.0 would misread it."""
ENTRIES_FOLDER = "ledger/entries"
ENTRY_NAME = re.compile(r"([0-9a-f]{64})\.json")

_FIELDS: dict[str, type | tuple[type, ...]] = {
    "kind": str,
    "time": str,
    "actor": str,
    "commit": (str, type(None)),
    "parents": list,
    "body": dict,
}

Body = TypeVar("Body", default=Any)
"""One of `schema.entries`, where the entry's kind is known."""


class EditedEntryError(RefusedError):
    """An entry's content is not what its name says."""


@dataclass(frozen=True)
class Entry(Generic[Body]):
    """A record that never changes. `id` is the SHA-256 of its file."""

    id: str
    kind: str
    time: str
    actor: str
    commit: str | None
    parents: tuple[str, ...]
    body: Body
    format: int = 1

    def content(self) -> bytes:
        """Return the entry's file in canonical form."""
        return canonical_json({name: getattr(self, name) for name in ("format", *_FIELDS)})

    def with_body(self, body: Mapping[str, object]) -> "Entry":
        """Return the entry that has this body instead, exactly as a later reader will see it."""
        # Reading the body back turns number keys into text, which sorts in another order.
        changed: Entry = replace(self, body=json.loads(canonical_json(body)))
        return replace(changed, id=id_of(changed.content()))


def now() -> str:
    """Return the time in UTC, in a form that sorts as text."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def short(entry_id: str) -> str:
    """Return the start of an id, as messages, the report and `ledger/state.json` show it."""
    return entry_id[:8]


def entry_count(count: int) -> str:
    """Word a number of entries.

    >>> entry_count(1), entry_count(1200)
    ('1 entry', '1,200 entries')
    """
    return "1 entry" if count == 1 else f"{count:,} entries"


def id_of(content: bytes) -> str:
    """Return the id of the entry with this content."""
    return hashlib.sha256(content).hexdigest()


def parse_entry(entry_id: str, content: bytes) -> Entry:
    """Read an entry's file, and refuse one that is edited, malformed or of a newer format."""
    name = f"Ledger entry {short(entry_id)}"
    if id_of(content) != entry_id:
        raise EditedEntryError(f"{name} was edited: its SHA-256 is not its name.")
    try:
        fields = json.loads(content, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"{name} is not JSON, so Sequester did not write it.") from error
    version = fields.get("format") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise RefusedError(
            f"{name} has format {version}, and this version reads up to {FORMAT}. "
            "Install a newer Sequester."
        )
    if type(version) is not int or version < 1 or not _well_formed(fields):
        raise RefusedError(f"{name} lacks the fields of an entry, so Sequester did not write it.")
    fields["parents"] = tuple(fields["parents"])
    return Entry(entry_id, **{field: fields[field] for field in ("format", *_FIELDS)})


def _refuse_constant(text: str) -> None:
    raise ValueError(f"{text} is not JSON")


def _well_formed(fields: Json) -> bool:
    typed = all(name in fields and isinstance(fields[name], kind) for name, kind in _FIELDS.items())
    return typed and all(isinstance(parent, str) for parent in fields["parents"])


def heads(entries: Collection[Entry]) -> list[str]:
    """Return the ids, sorted, that are no entry's parent."""
    parents = {parent for entry in entries for parent in entry.parents}
    return sorted(entry.id for entry in entries if entry.id not in parents)


def missing_parents(entries: Collection[Entry]) -> dict[str, Entry]:
    """Return each parent that is not among `entries`, with an entry that names it."""
    present = {entry.id for entry in entries}
    return {parent: entry for entry in entries for parent in entry.parents if parent not in present}


def describe_missing_parent(parent: str, child: Entry) -> str:
    """Say that an entry is missing, and where to get it."""
    return (
        f"Ledger entry {short(parent)} is missing: {short(child.id)} ({child.kind}, by "
        f"{child.actor}) names it as a parent. Run `git fetch` and `sequester sync`; if it is "
        "still missing, run `sequester sync` in the clone that made it, then commit and push."
    )


def in_order(entries: Collection[Entry]) -> list[Entry]:
    """Put parents first, with ties by time and id. A missing parent is refused."""
    for parent, child in missing_parents(entries).items():
        raise RefusedError(describe_missing_parent(parent, child))
    by_id = {entry.id: entry for entry in entries}
    waiting = {entry.id: len(entry.parents) for entry in by_id.values()}
    children = defaultdict(list)
    for entry in by_id.values():
        for parent in entry.parents:
            children[parent].append(entry)
    ready = sorted((entry.time, entry.id) for entry in by_id.values() if not entry.parents)
    ordered = []
    while ready:
        _, entry_id = heapq.heappop(ready)
        ordered.append(by_id[entry_id])
        for child in children[entry_id]:
            waiting[child.id] -= 1
            if not waiting[child.id]:
                heapq.heappush(ready, (child.time, child.id))
    return ordered


def validate_body(entry: Entry) -> None:
    """Refuse an entry whose body is not of its kind's shape."""
    shape = shape_of(entry.kind, entry.body)
    try:
        if shape is not None:
            validated(entry.body, shape)
    except ShapeError as error:
        raise RefusedError(
            f"Ledger entry {short(entry.id)} is no {entry.kind} that Sequester wrote ({error}). "
            "Find where it came from with `git log -- ledger`."
        ) from None
