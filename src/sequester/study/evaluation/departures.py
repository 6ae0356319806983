"""How a look departs from earlier ones in ways that no pin shows. This reads only the ledger."""

from functools import lru_cache

import numpy as np

from sequester.files import Json
from sequester.plan.yaml12 import load_yaml
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look
from sequester.trail.records.rows import positions_in
from sequester.trail.records.sketch import WITHHELD
from sequester.trail.records.standing import amended_looks


def registered_question(look: Look) -> str | None:
    """Return `study.question` as it stood when the look was registered."""
    return _question_in(look.registration.entry.body["params"])


@lru_cache(maxsize=32)
def _question_in(plan: str) -> str | None:
    question = load_yaml(plan, source="The registered plan")["study"].get("question")
    return None if question is None else str(question)


def amended_cases(history: History, look: Look) -> Json | None:
    """Count the cases that were withdrawn or changed since the first look that this one amends.

    `changed` is None where the freezes' digests cannot tell. A vault's leave out the outcome.
    """
    originals = amended_looks(history, look)
    if not originals:
        return None
    before, after = _freeze(history, originals[-1]), _freeze(history, look)
    positions = positions_in(after.cases.ids_as_in(before.cases), before.cases.ids)
    is_known = positions >= 0
    differs = [
        before.cases.contents[columns].digests[positions[is_known]] != content.digests[is_known]
        for columns, content in after.cases.contents.items()
        if columns in before.cases.contents
    ]
    withdrawn, changed = before.n - after.n, int(np.any(differs, axis=0).sum())
    can_tell = bool(differs) and bool(withdrawn or changed) and after.custody is None
    return {"of": before.n, "withdrawn": withdrawn, "changed": changed if can_tell else None}


def changed_comparator(history: History, look: Look) -> Json | None:
    """Say how the comparator differs from what was last registered under its name on these cases.

    The last look is asked first, so that registering twice cannot hide a change. Before any look,
    a change of mind is no change.
    """
    name = look.registration.pins.plan.get("evaluation.against")
    first = [look, *amended_looks(history, look)][-1]
    earlier = [
        other
        for other in history.looks[: history.looks.index(first)]
        if name in other.registration.entry.body["models"]
        and history.shared(first.registration.freeze_id, other.registration.freeze_id).any()
    ]
    spent = [other for other in earlier if other.is_spent]
    for other in (*spent[-1:], *earlier[-1:]) if spent else ():
        if what := _difference(history, other, first, str(name)):
            return {
                "what": what,
                "registration": other.registration.id,
                "metrics": _recorded_metrics(other, str(name)),
            }
    return None


def _difference(history: History, before: Look, after: Look, name: str) -> str | None:
    """Predictions decide where they can, since equal fits may be saved as different bytes."""
    was, now = (each.registration.pins.outputs for each in (before, after))
    assert was is not None and now is not None
    old, new = _freeze(history, before), _freeze(history, after)
    if was.predictions[name] == WITHHELD:
        return None if _is_same_fit(before, after, name) else "fitted model"
    same_ids = np.array_equal(old.cases.ids, new.cases.ids)
    if same_ids and was.predictions[name].agrees_with(now.predictions[name]):
        return None
    digests = {each.registration.entry.body["models"][name] for each in (before, after)}
    if old.digest() != new.digest() and None not in digests:
        return "fitted model" if len(digests) > 1 else None
    return "predictions" if same_ids else None


def _is_same_fit(before: Look, after: Look, name: str) -> bool:
    was, now = (each.registration for each in (before, after))
    fits = [
        each.outputs.development and each.outputs.development.predictions.get(name)
        for each in (was, now)
    ]
    if fits[0] and fits[1]:
        return fits[0].agrees_with(fits[1])
    return was.entry.body["models"][name] == now.entry.body["models"][name]


def _recorded_metrics(look: Look, name: str) -> Json:
    recorded = look.recorded("bootstrap_ci") or look.recorded("evaluate")
    if not recorded:
        return {}
    results = recorded[0].body["results"]
    if look.registration.pins.plan["evaluation.model"] == name:
        return dict(results["metrics"])
    return dict(results["against"]["metrics"]) if "against" in results else {}


def _freeze(history: History, look: Look) -> Freeze:
    return history.freezes[look.registration.freeze_id]
