"""The keys of the plan that a registration pins."""

from collections.abc import Iterable

from sequester.files import Json
from sequester.plan.evaluation import ThresholdRule
from sequester.plan.flat import flat_keys, under
from sequester.plan.plan import Plan
from sequester.tables import column_key
from sequester.trail.records.registration import COHORT_LIST

_NO_BEARING = ("format", "software", "study", "benchmark", "compute", "evaluation.max_looks")
_PINNED_BY_CONTENT = (
    "split.test",
    *(
        f"data.{key}"
        for key in ("development", "external", "awaited", "id", "files", "read", "read_by_file")
    ),
    *("data.shared_ids", "data.identical_rows", "data.withhold"),
)
"""These choose and read the cases, which the freeze and the training data's digest pin."""
_RESPELLED_BELOW = ("evaluation.goals", "data.subject", "data.categorical", "data.missing")


def pinned_keys(plan: Plan, name: str) -> Json:
    """Return the plan's keys that bear on one set: all but those known not to.

    So a key that a later version adds is pinned unless it is listed here.
    """
    evaluation, keys = plan.evaluation, flat_keys(plan)
    in_use = _in_use(plan, plan.data.missing)
    in_use += _coded_predictions(plan)
    left_out = [*_NO_BEARING, *_PINNED_BY_CONTENT, *_RESPELLED_BELOW]
    left_out += [f"models.{model}" for model in plan.models if model not in evaluation.models]
    left_out += [
        f"models.{model}.predictions.{other}"
        for model in evaluation.models
        for other in ("development", *plan.held_out, *plan.data.awaited)
        if other != name
    ]
    left_out += [
        f"models.{model}.{key}"
        for model in evaluation.models
        for key in ("saw_development", "ignore_paths", "coefficients")
    ]
    if not any(plan.models[model].is_trained for model in evaluation.models):
        left_out.append("split.seed")
    if not isinstance(evaluation.threshold, ThresholdRule):
        left_out.append("split.validation")
    unpinned = under(keys, *left_out)
    pinned = {key: value for key, value in keys.items() if key not in unpinned}
    pinned |= under(keys, *(f"data.missing.{column}" for column in in_use))
    if plan.task.default_threshold is not None and evaluation.threshold is None:
        pinned["evaluation.threshold"] = plan.task.default_threshold
    if plan.data.subject is not None:
        pinned["data.subject"] = column_key(plan.data.subject)
    if categorical := _in_use(plan, plan.data.categorical):
        pinned["data.categorical"] = categorical
    return pinned | _goal_keys(plan, name)


def _coded_predictions(plan: Plan) -> list[str]:
    """Return the columns of supplied predictions that `data.missing` names."""
    supplied = [name for name in plan.evaluation.models if plan.models[name].kind == "table"]
    if not (supplied and plan.data.missing):
        return []

    from sequester.study.sets.outcomes import missing_prediction_codes

    return [column for name in supplied for column in missing_prediction_codes(plan, name)]


def _in_use(plan: Plan, columns: Iterable[str]) -> list[str]:
    """Keep the columns that the evaluation may read; a model with no listed features reads all."""
    features = [plan.models[model].inputs for model in plan.evaluation.models]
    named = [*plan.outcome.columns, *plan.evaluation.columns]
    used = {column_key(column) for listed in (named, *features) for column in listed or ()}
    return sorted(column for column in columns if None in features or column_key(column) in used)


def _goal_keys(plan: Plan, name: str) -> Json:
    """Pin a set's goals, and those before them: an earlier miss makes a later goal descriptive."""
    names = {name} if name == "test" else {name, "external"}
    criteria = plan.evaluation.criteria
    if plan.evaluation.updates is not None:
        names |= {each.set for _, each in criteria}  # a version must meet them all to be the base
    last = max((position for position, each in criteria if each.set in names), default=0)
    goals = [f"evaluation.goals.{position}" for position in range(1, last + 1)]
    pinned = under(flat_keys(plan), *goals)
    if any(each.set == "external" for position, each in criteria if position <= last):
        pinned[COHORT_LIST] = sorted(plan.data.cohorts)
    return pinned
