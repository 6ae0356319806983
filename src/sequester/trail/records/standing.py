"""Whether a result was pre-specified. This is worked out from the merged ledger, never stored."""

from collections.abc import Iterable

from sequester.schema.results import Standing
from sequester.trail.ledger.entry import Entry
from sequester.trail.records.corrections import CORRECTED_RELEASE
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look
from sequester.trail.records.updates import is_update, why_unplanned

_BEST_FIRST: tuple[Standing, ...] = ("pre-specified", "amended", "planned reuse", "post hoc")


def weakest(standings: Iterable[Standing]) -> Standing:
    """Return the standing of a result that rests on all of these."""
    return max(standings, key=_BEST_FIRST.index)


def standings(history: History) -> dict[Look, Standing]:
    """Judge each commitment, as it stands or as it would stand if its look were made now."""
    return _judge(history)[0]


def unplanned_updates(history: History) -> dict[Look, str]:
    """Say of each look that was meant as a planned update, and is none, why not."""
    return _judge(history)[1]


def _judge(history: History) -> tuple[dict[Look, Standing], dict[Look, str]]:
    knew = _looks_known(history)
    judged: dict[Look, Standing] = {}
    unplanned = {}
    spent = history.spent_looks
    for look in (*spent, *(each for each in history.looks if not each.is_spent)):
        rivals = {
            other: judged.get(other, "post hoc") for other in _other_looks(history, look, knew)
        }
        originals = amended_looks(history, look)
        standing: Standing = "post hoc"
        if _was_disclosed(history, look, knew) or _was_developed_on(history, look, knew):
            pass
        elif not rivals:
            standing = "pre-specified"
        elif all(other in originals and rivals[other] != "post hoc" for other in rivals):
            standing = "amended"
        elif is_update(look):
            begun = knew[look.attempts[0].id] if look.is_spent else spent
            known = {each: judged[each] for each in judged if each in begun}
            if why := why_unplanned(history, look, rivals, known=known):
                unplanned[look] = why
            else:
                standing = "planned reuse"
        # Entries that are added later can lower what a vault signed, and never raise it.
        signed = [each.body["custody"] for each in look.attempts if "custody" in each.body]
        judged[look] = weakest([standing, *(custody["standing"] for custody in signed)])
    return {look: judged[look] for look in history.looks}, unplanned


def _other_looks(history: History, look: Look, knew: dict[str, frozenset[Look]]) -> list[Look]:
    """Return the looks at the same cases that did not come after this one."""
    return [
        other
        for other in history.spent_looks
        if other is not look
        and not all(look in knew[attempt.id] for attempt in other.attempts)
        and history.shared(look.registration.freeze_id, other.registration.freeze_id).any()
    ]


def _was_disclosed(history: History, look: Look, knew: dict[str, frozenset[Look]]) -> bool:
    return any(
        (entry.body["earlier"] or look not in knew[entry.id])
        and history.shared(look.registration.freeze_id, entry.body["freeze"]).any()
        for entry in history.of_kind("disclosure")
    )


def _was_developed_on(history: History, look: Look, knew: dict[str, frozenset[Look]]) -> bool:
    before = [entry.id for entry in history.of_kind("development") if look not in knew[entry.id]]
    cases = look.registration.freeze_id
    if history.as_released or not history.uses(cases, before).any():
        return False
    allow_copies = look.registration.allows_identical_rows
    return bool(history.developed_on(cases, before, allow_copies=allow_copies).any())


def corrections(history: History) -> dict[Look, tuple[Standing, str]]:
    """Find the looks that 0.1.0 judged wrongly, each with what it said and a key of `REASONS`."""
    if not any(look.release == CORRECTED_RELEASE for look in history.looks):
        return {}
    released = History(history.entries, as_released=True)
    now, then, knew = standings(history), standings(released), _looks_known(history)
    found = {}
    for entry in history.of_kind("registration"):
        look, as_read = history.look_of[entry.id], released.look_of[entry.id]
        if as_read.is_spent and as_read.release == CORRECTED_RELEASE and now[look] != then[as_read]:
            code = "renumbering_missed"
            if weakest([now[look], then[as_read]]) != now[look]:
                code = "cohort_list_pinned"
            elif _was_developed_on(history, look, knew):
                code = "development_not_counted"
            found[look] = then[as_read], code
    return found


def amended_looks(history: History, look: Look) -> list[Look]:
    """Return the looks whose plan and model this one repeats on corrected or fewer cases."""
    originals: list[Look] = []
    while (amends := look.registration.entry.body["amends"]) is not None:
        look = history.look_of[amends]
        originals.append(look)
    return originals


def _looks_known(history: History) -> dict[str, frozenset[Look]]:
    """For each entry, the looks that had begun in the ledger as its writer saw it."""
    knew: dict[str, frozenset[Look]] = {}
    for entry in history.entries:
        knew[entry.id] = _union([knew[parent] for parent in entry.parents], history, entry)
    return knew


def _union(inherited: list[frozenset[Look]], history: History, entry: Entry) -> frozenset[Look]:
    known = inherited[0] if len(inherited) == 1 else frozenset[Look]().union(*inherited)
    if entry.kind == "attempt" and history.look_of[entry.body["registration"]] not in known:
        return known | {history.look_of[entry.body["registration"]]}
    return known
