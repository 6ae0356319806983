"""Planned updates: later versions of a model, under a change plan that the first look pinned."""

from collections.abc import Iterator, Mapping

from sequester.errors import counted, listing
from sequester.files import Json
from sequester.schema.levels import update_level
from sequester.schema.results import JudgedCriterion, Standing
from sequester.tables import column_key
from sequester.trail.ledger.entry import short
from sequester.trail.records.freeze import changed_keys
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look
from sequester.trail.records.pin_changes import DEFAULT_LEVEL, LEVEL, comparator_in
from sequester.trail.records.registration import COHORT_LIST, Registration

COUNT = "evaluation.updates.count"

Standings = Mapping[Look, Standing]
"""Looks in the order in which they began."""

_GOALS, _UPDATE_GOALS = "evaluation.goals.", "evaluation.updates.goals."
_MODEL_AND_ITS_DATA = (
    *("models.", "evaluation.model.", "evaluation.against.", "evaluation.threshold."),
    *("split.seed.", "split.validation.", "data.categorical.", f"{COHORT_LIST}."),
    "evaluation.against_threshold.",
)
_NAME_A_COLUMN = (
    *("outcome.column", "outcome.time", "outcome.event", "data.weight", "data.stratum"),
    *("evaluation.confounder", "evaluation.combine_by"),
)
_POPULATION = "evaluation.target_population."


def is_update(look: Look) -> bool:
    """Tell whether a look's plan has a change plan, and compares with a registered model."""
    return COUNT in look.registration.pins.plan and comparator_of(look.registration) is not None


def why_unplanned(
    history: History, look: Look, earlier: Standings, *, known: Standings
) -> str | None:
    """Say why a look at used cases is no planned update, if it is none.

    `earlier` are the other looks at its cases, and `known` those that had begun before it.
    """
    first = next((each for each in earlier if earlier[each] == "pre-specified"), None)
    if first is None or COUNT not in first.registration.pins.plan:
        return "no pre-specified look at these cases pinned evaluation.updates"
    if "post hoc" in earlier.values():
        return "these cases have had a post hoc look"
    if look.registration.entry.body["amends"] is not None:
        return "it repeats an update on corrected cases, which no change plan covers"
    count = first.registration.pins.plan[COUNT]
    if sum(standing == "planned reuse" for standing in earlier.values()) >= count:
        return f"the change plan allows {counted(count, 'update')}, and none is left"
    accepted = [each for each in earlier if each in known and has_met_goals(history, each, known)]
    if not accepted:
        return "no earlier version is known to have met all its goals"
    return _other_comparator(history, look, accepted[-1]) or _other_plan(first, look)


def comparator_of(registration: Registration) -> str | None:
    """Return the start of the registration that gives the comparator, if one does."""
    return comparator_in(registration.pins.plan)


def _other_comparator(history: History, look: Look, accepted: Look) -> str | None:
    ours, theirs = look.registration, accepted.registration
    named = history.named(str(comparator_of(ours)))
    if len(named) != 1 or not is_same_version(named[0], theirs):
        return (
            "the comparator is not the last version that met its goals, which is a model with "
            f'`registration: "{short(theirs.id)}"`'
        )
    frozen = (history.freezes[each.freeze_id].digest() for each in (ours, theirs))
    if ours.set != theirs.set or len(set(frozen)) > 1:
        return "the set's cases have changed since the version that it is compared with"
    against = ours.pins.plan["evaluation.against"]
    sketch = ours.outputs.predictions.get(against)
    if (
        sketch is None
        or not sketch.agrees_with(theirs.outputs.predictions[theirs.model])
        or ours.outputs.thresholds.get(against) != theirs.outputs.thresholds.get(theirs.model)
    ):
        return "the comparator's predictions or threshold are not those that were registered"
    return None


def _other_plan(first: Look, look: Look) -> str | None:
    was, now = first.registration.pins.plan, look.registration.pins.plan
    planned = {key: value for key, value in was.items() if not key.startswith(_GOALS)}
    planned |= {
        _GOALS + key.removeprefix(_UPDATE_GOALS): value
        for key, value in was.items()
        if key.startswith(_UPDATE_GOALS)
    }
    level = was.get(LEVEL, DEFAULT_LEVEL)
    # A later cohort's first look may be of an update, whose level is divided already.
    planned[LEVEL] = level if is_update(first) else update_level(level, was[COUNT])
    changes = changed_keys(planned, {LEVEL: DEFAULT_LEVEL} | now)
    others = [words for key, words in changes.items() if not _may_change(key, was)]
    return f"more than the model has changed: {listing(others)}" if others else None


def _may_change(key: str, plan: Json) -> bool:
    """Tell whether a planned update may change a key.

    It may change a column's missing codes, unless the evaluation reads that column.

    >>> plan = {"outcome.labels": "y_", "outcome.classes": ["flu"], f"{_POPULATION}Age.mean": 60}
    >>> [_may_change(f"data.missing.{column}", plan) for column in ("y_flu", "age", "crp")]
    [False, False, True]
    """
    if not key.startswith("data.missing."):
        return f"{key}.".startswith(_MODEL_AND_ITS_DATA)
    read = [*filter(None, map(plan.get, _NAME_A_COLUMN)), *plan.get("evaluation.subgroups", ())]
    read += [
        each.removeprefix(_POPULATION).partition(".shares.")[0].removesuffix(".mean")
        for each in plan
        if each.startswith(_POPULATION)
    ]
    if prefix := plan.get("outcome.labels"):
        read += [f"{prefix}{label}" for label in plan["outcome.classes"]]
    return column_key(key.removeprefix("data.missing.")) not in map(column_key, read)


def is_same_version(first: Registration, second: Registration) -> bool:
    """Tell whether two registrations, of any sets, evaluate one model at one threshold."""
    pair = first, second
    fits = [each.entry.body["models"].get(each.model) for each in pair]
    thresholds = [each.outputs.thresholds.get(each.model) for each in pair]
    if _model_keys(first) != _model_keys(second) or thresholds[0] != thresholds[1]:
        return False
    developed = [
        each.outputs.development and each.outputs.development.predictions.get(each.model)
        for each in pair
    ]
    if first.pins.code != second.pins.code:
        return False
    return fits[0] == fits[1] or bool(
        developed[0] and developed[1] and developed[0].agrees_with(developed[1])
    )


def _model_keys(registration: Registration) -> Json:
    start = f"models.{registration.model}."
    return {
        key.removeprefix(start): value
        for key, value in registration.pins.plan.items()
        if key.startswith(start) and not key.startswith(f"{start}predictions.")
    }


def has_met_goals(history: History, look: Look, known: Standings) -> bool | None:
    """Tell whether a version met every held-out goal of its own; None while that is open."""
    goals = _goal_keys(look)
    wanted = {goals[key] for key in goals if key.endswith(".set")} - {"validation"}
    criteria = list(_criteria(history, look, known))
    if not all(criterion["met"] for criterion in criteria):
        return False
    is_judged = look.is_complete and wanted <= {criterion["set"] for criterion in criteria}
    return True if is_judged else None


def _goal_keys(look: Look) -> Json:
    plan = look.registration.pins.plan
    return {key: plan[key] for key in plan if key.startswith(_GOALS)}


def _criteria(history: History, look: Look, known: Standings) -> Iterator[JudgedCriterion]:
    """Yield what was judged in this look, and in the version's last look at each other set.

    A goal that was lowered, tried again or pooled over other cohorts makes up for no miss.
    """
    by_set = {
        each.registration.set: each
        for each, standing in known.items()
        if is_same_version(each.registration, look.registration)
        and _goal_keys(each) == _goal_keys(look)
        and (standing != "post hoc" or known[look] == "post hoc")
    }
    looks = (by_set | {look.registration.set: look}).values()
    records = [entry for each in looks for entry in each.recorded("bootstrap_ci")[:1]]
    for entry in records:
        yield from entry.body["results"].get("goals", ())
    lists = [each.registration.pins.plan.get(COHORT_LIST) for each in looks]
    for pooled in history.of_kind("pooled"):
        cohorts = pooled.body["cohorts"]
        is_planned = all(listed in (None, sorted(cohorts)) for listed in lists)
        if is_planned and set(cohorts.values()) <= {entry.id for entry in records}:
            yield from pooled.body["results"].get("goals", ())
