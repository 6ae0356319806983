"""Checking that a goal names what the rest of the plan has."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sequester.analysis.metric import Metric
from sequester.errors import listing, suggestion
from sequester.plan.base import PlanError
from sequester.plan.evaluation import Criterion
from sequester.schema.places import spelled_as

if TYPE_CHECKING:
    from sequester.plan.plan import Plan


def metric_of(plan: "Plan", criterion: Criterion) -> Metric:
    """Return the metric that a criterion names."""
    task = plan.task
    return (task.metrics if criterion.of_class is None else task.class_metrics)[criterion.metric]


def check_criterion(plan: "Plan", criterion: Criterion, *, key: str) -> None:
    """Refuse a set, a metric, a bound or a part of the results that cannot be."""
    sets = ["validation", *plan.held_out, *plan.data.awaited]
    sets += ["external"] if plan.data.cohorts else []
    if criterion.set not in sets:
        advice = suggestion(criterion.set, sets)
        raise PlanError(f"is {criterion.set!r}, which is no set. {advice}", key=f"{key}.set")
    _check_part(plan, criterion, key)
    metrics = plan.task.metrics if criterion.of_class is None else plan.task.class_metrics
    if criterion.metric not in metrics:
        kind = plan.outcome.task if criterion.of_class is None else "class's"
        advice = suggestion(criterion.metric, metrics)
        message = f"is {criterion.metric!r}, which is no {kind} metric. {advice}"
        raise PlanError(message, key=f"{key}.metric")
    _check_lists(plan, criterion, key)
    low, high = metrics[criterion.metric].range(difference=criterion.difference)
    for side, bound in (("above", criterion.above), ("below", criterion.below)):
        if bound is not None and not low <= bound <= high:
            message = f"is {bound:g}, but the value lies from {low:g} to {high:g}; use that scale."
            raise PlanError(message, key=f"{key}.{side}")


def _check_lists(plan: "Plan", criterion: Criterion, key: str) -> None:
    evaluation = plan.evaluation
    thresholds = [evaluation.threshold, *evaluation.further_thresholds]
    lists: dict[str, tuple[str, Sequence[object]]] = {
        "against": ("evaluation", evaluation.models[1:]),
        "threshold": ("evaluation", [each for each in thresholds if isinstance(each, float)]),
        "horizon": ("outcome", plan.outcome.horizons),
    }
    for name, (section, items) in lists.items():
        if (chosen := getattr(criterion, name)) is not None and chosen not in items:
            message = f"is {chosen}, but {section}.{name} lists {listing(items) or 'none'}."
            raise PlanError(message, key=f"{key}.{name}")
    own = spelled_as(evaluation.label_thresholds, criterion.of_class or "")
    if own is not None and criterion.threshold is not None:
        message = f"has no effect, since evaluation.label_thresholds sets that of {own}; remove it."
        raise PlanError(message, key=f"{key}.threshold")
    if "threshold" not in metric_of(plan, criterion).needs and criterion.threshold is not None:
        raise PlanError(f"has no effect on {criterion.metric}; remove it.", key=f"{key}.threshold")


def _check_part(plan: "Plan", criterion: Criterion, key: str) -> None:
    for column in criterion.subgroup or ():
        if spelled_as(plan.evaluation.subgroups, column) is None:
            message = f"names {column!r}; list that column under evaluation.subgroups."
            raise PlanError(message, key=f"{key}.subgroup")
    if criterion.of_class is not None and not plan.task.class_metrics:
        message = f"does not apply to the {plan.outcome.task} task; remove it."
        raise PlanError(message, key=f"{key}.class")
    if criterion.of_class is not None and criterion.difference and not plan.task.compares_classes:
        raise PlanError("cannot be had for one class of this task.", key=f"{key}.difference")
    if criterion.set == "external" and criterion.given("subgroup", "of_class"):
        message = (
            "is external, but subgroups and classes are not pooled. Name each cohort, under `all`."
        )
        raise PlanError(message, key=f"{key}.set")
