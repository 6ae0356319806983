"""Checking the limit on looks, and listing those that were interrupted or diverged."""

from sequester.errors import counted, listing
from sequester.trail.checks import Check
from sequester.trail.ledger.ancestry import Ancestors, with_ancestors
from sequester.trail.ledger.entry import Entry, short
from sequester.trail.records.history import History
from sequester.trail.records.order import NOT_OURS


def verify_looks(history: History) -> Check:
    """Check that no look began beyond the limit, and note interruptions and divergences."""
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
        f"{counted(used, 'look')}, and max_looks was {look.max_looks}. {NOT_OURS}"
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
