"""The order of events: freeze, registration, attempt, result, and the limit on looks."""

from collections.abc import Iterator, Sequence

from sequester.audit.ancestry import Ancestors, with_ancestors
from sequester.errors import counted, listing
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import Entry, short, validate_body
from sequester.trail.records.history import History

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
_NOT_OURS = "Sequester did not write that; find where it came from with `git log -- ledger`."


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
                problems.append(f"{label} does not follow the {kind} that it needs. {_NOT_OURS}")
            elif clash := _clashing_keys(entry, by_id[earlier_id]):
                problems.append(
                    f"{label} differs from its {kind} {short(earlier_id)} in {listing(clash)}. "
                    f"{_NOT_OURS}"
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
    if entry.kind == "pooled":
        yield from (("result", record) for record in entry.body["cohorts"].values())


def _clashing_keys(entry: Entry, earlier: Entry) -> list[str]:
    if entry.kind == "pooled":
        return [] if entry.body["cohorts"].get(earlier.body["set"]) == earlier.id else ["set"]
    if earlier.id in entry.body.get("same_cases_as", ()):
        return []
    keys = ["set", "registration", "stage"] if earlier.kind == "attempt" else ["set"]
    return [key for key in keys if entry.body.get(key) != earlier.body.get(key)]


def verify_looks(history: History) -> Check:
    """Check that no look began beyond the limit, and tell what else became of the looks."""
    beginnings = {look.attempts[0].id for look in history.looks if look.is_spent}
    problems = [
        problem
        for entry, ancestors in with_ancestors(history.entries)
        if entry.id in beginnings
        for problem in _beyond_limit(history, entry, ancestors)
    ]
    replays = counted(sum(look.replays for look in history.looks), "replay")
    notes = [f"The ledger holds {counted(len(beginnings), 'look')} and {replays}."]
    notes += [] if problems else _excess_by_merging(history)
    return Check("looks", problems, [*notes, *_interruptions(history), *_divergences(history)])


def _beyond_limit(history: History, attempt: Entry, ancestors: Ancestors) -> list[str]:
    look = history.look_of[attempt.body["registration"]]
    if history.most_looks(look.registration.freeze_id) <= look.max_looks:
        return []
    known = History([entry for entry in history.entries if entry.id in ancestors])
    look = known.look_of[attempt.body["registration"]]
    used = known.most_looks(look.registration.freeze_id)
    if used < look.max_looks:
        return []
    return [
        f"The look {short(attempt.id)} at {look.registration.set} began when its cases had had "
        f"{counted(used, 'look')}, and max_looks was {look.max_looks}. {_NOT_OURS}"
    ]


def _excess_by_merging(history: History) -> list[str]:
    """No clone broke the limit, and no later act could undo the excess, so this is a note."""
    notes = []
    for name in dict.fromkeys(look.registration.set for look in history.looks if look.is_spent):
        spent = [look for look in history.looks_of(name) if look.is_spent]
        used = max(history.most_looks(look.registration.freeze_id) for look in spent)
        limit = max(
            other.max_looks
            for other in history.looks
            if history.shared(spent[-1].registration.freeze_id, other.registration.freeze_id).any()
        )
        if used > limit:
            notes.append(
                f"Cases of {name} have had {counted(used, 'look')}, more than the max_looks of "
                f"{limit}, because clones looked without knowing of each other."
            )
    return notes


def _interruptions(history: History) -> list[str]:
    answered = {result.body["attempt"] for result in history.of_kind("result")}
    broken = [short(entry.id) for entry in history.of_kind("attempt") if entry.id not in answered]
    if not broken:
        return []
    return [f"Labels were opened with no result recorded, which counts as use: {listing(broken)}."]


def _divergences(history: History) -> list[str]:
    diverged = [
        f"{short(result.id)} ({result.body['set']})"
        for result in history.of_kind("result")
        if result.body["agreement"] == "diverged" and "corrected" not in result.body
    ]
    return [f"Replays that diverged from their look: {listing(diverged)}."] if diverged else []
