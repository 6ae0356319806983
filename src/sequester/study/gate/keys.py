"""The keys of the plan that a registration pins."""

from collections.abc import Iterable

from sequester.files import Json
from sequester.plan.evaluation import ThresholdRule
from sequester.plan.flat import flat_keys, under
from sequester.plan.plan import Plan
from sequester.tables import column_key


def pinned_keys(plan: Plan, name: str) -> Json:
    """Return the plan's keys that bear on one set.

    So a new title, another cohort, a model that is not evaluated, or another set's later goal seals
    nothing. The keys that decide the set's membership are pinned by its freeze.
    """
    evaluation, keys = plan.evaluation, flat_keys(plan)
    sections = ["outcome", "evaluation", "intervals"]
    sections += [f"data.missing.{column}" for column in _in_use(plan, plan.data.missing)]
    sections += [f"models.{model}" for model in evaluation.models]
    if any(plan.models[model].is_trained for model in evaluation.models):
        sections.append("split.seed")
    if isinstance(evaluation.threshold, ThresholdRule):
        sections.append("split.validation")
    elsewhere = [
        f"models.{model}.predictions.{other}"
        for model in evaluation.models
        for other in ("development", *plan.held_out)
        if other != name
    ]
    unpinned = under(keys, "evaluation.goals", "evaluation.max_looks", *elsewhere)
    pinned = {key: value for key, value in under(keys, *sections).items() if key not in unpinned}
    if plan.task.default_threshold is not None and evaluation.threshold is None:
        pinned["evaluation.threshold"] = plan.task.default_threshold
    if plan.data.subject is not None:
        pinned["data.subject"] = column_key(plan.data.subject)
    if categorical := _in_use(plan, plan.data.categorical):
        pinned["data.categorical"] = categorical
    return pinned | _goal_keys(plan, name)


def _in_use(plan: Plan, columns: Iterable[str]) -> list[str]:
    """Keep the columns that the evaluation may read; a model with no listed features reads all."""
    features = [plan.models[model].features for model in plan.evaluation.models]
    named = [*plan.outcome.columns, *plan.evaluation.columns]
    used = {column_key(column) for listed in (named, *features) for column in listed or ()}
    return sorted(column for column in columns if None in features or column_key(column) in used)


def _goal_keys(plan: Plan, name: str) -> Json:
    """Pin a set's goals, and those before them: an earlier miss makes a later goal descriptive."""
    names = {name} if name == "test" else {name, "external"}
    criteria = plan.evaluation.criteria
    last = max((position for position, each in criteria if each.set in names), default=0)
    goals = [f"evaluation.goals.{position}" for position in range(1, last + 1)]
    pinned = under(flat_keys(plan), *goals)
    if any(each.set == "external" for position, each in criteria if position <= last):
        pinned["data.external"] = sorted(plan.data.external)
    return pinned
