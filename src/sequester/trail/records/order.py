"""The order of events: freeze, registration, attempt, result."""

from collections.abc import Iterator, Sequence

from sequester.errors import listing
from sequester.trail.checks import Check
from sequester.trail.ledger.ancestry import with_ancestors
from sequester.trail.ledger.entry import Entry, short, validate_body

# For each kind: the keys of its body that name an earlier entry, and the kind of that entry.
_REQUIRED = {
    "registration": {"freeze": "freeze"},
    "attempt": {"registration": "registration"},
    "result": {"attempt": "attempt", "registration": "registration"},
    "disclosure": {"freeze": "freeze"},
}
_OPTIONAL = {
    "freeze": {"extends": "freeze"},
    "registration": {"amends": "registration"},
    "result": {"same_as": "result"},
}
NOT_OURS = "Sequester did not write that; find where it came from with `git log -- ledger`."


def verify_order(entries: Sequence[Entry]) -> Check:
    """Check that each entry follows, and agrees with, the entries that it rests on."""
    for entry in entries:
        validate_body(entry)
    by_id = {entry.id: entry for entry in entries}
    problems = []
    for entry, ancestors in with_ancestors(entries):
        for kind, earlier_id in _rests_on(entry):
            label = f"The {entry.kind} {short(entry.id)}"
            if earlier_id not in ancestors or by_id[earlier_id].kind != kind:
                problems.append(f"{label} does not follow the {kind} that it needs. {NOT_OURS}")
            elif clash := _clashing_keys(entry, by_id[earlier_id]):
                problems.append(
                    f"{label} differs from its {kind} {short(earlier_id)} in {listing(clash)}. "
                    f"{NOT_OURS}"
                )
    return Check("order", problems)


def _rests_on(entry: Entry) -> Iterator[tuple[str, str]]:
    for key, kind in _REQUIRED.get(entry.kind, {}).items():
        yield kind, str(entry.body.get(key))
    for key, kind in _OPTIONAL.get(entry.kind, {}).items():
        if entry.body.get(key) is not None:
            yield kind, str(entry.body[key])
    if entry.kind == "freeze":
        named = [*entry.body.get("replaces", ()), *entry.body.get("same_cases_as", ())]
        yield from (("freeze", key) for key in named)
    if entry.kind in ("freeze", "development"):
        yield from (("part", key) for key in entry.body.get("cases", {}).get("parts", ()))
    if entry.kind == "pooled":
        yield from (("result", record) for record in entry.body["cohorts"].values())


def _clashing_keys(entry: Entry, earlier: Entry) -> list[str]:
    if entry.kind == "pooled":
        return [] if entry.body["cohorts"].get(earlier.body["set"]) == earlier.id else ["set"]
    if earlier.kind == "part" or earlier.id in entry.body.get("same_cases_as", ()):
        return []
    keys = ["set", "registration", "stage"] if earlier.kind == "attempt" else ["set"]
    return [key for key in keys if entry.body.get(key) != earlier.body.get(key)]
