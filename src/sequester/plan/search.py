"""The plan's `models.NAME.search` section, and the choice of a score to compare fits by."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from sequester.analysis.metric import Metric
from sequester.errors import suggestion
from sequester.limits import MAX_SPLITS
from sequester.plan.base import Count, Number, PlanError, Section, scalar_or_mapping
from sequester.plan.data import OutcomePlan
from sequester.tasks import get_task


class Scoring(Section):
    """One number that says how good a fit is."""

    metric: str | None = None
    """By default the task's leading metric, such as auc."""
    threshold: Number | None = None
    """For a metric that needs one. For a binary task the default is 0.5."""

    def metric_for(self, outcome: OutcomePlan) -> Metric:
        """Return the chosen metric, or the task's default."""
        task = get_task(outcome.task).under(dict(outcome))
        return task.metrics[self.metric or task.headline[0]]

    def check_metric(self, outcome: OutcomePlan, *, key: str) -> None:
        """Refuse a metric that cannot rank fits of this outcome."""
        task = get_task(outcome.task).under(dict(outcome))
        usable = [
            name
            for name, metric in task.metrics.items()
            if metric.higher_is_better is not None and "prevalence" not in metric.needs
        ]
        if self.metric is not None and self.metric not in usable:
            advice = suggestion(self.metric, usable)
            message = f"is {self.metric!r}, which cannot rank {outcome.task} models. {advice}"
            raise PlanError(message, key=f"{key}.metric")
        metric = self.metric_for(outcome)
        for need in outcome.lacking(metric.needs):
            raise PlanError(f"is {metric.name}, which needs outcome.{need}.", key=f"{key}.metric")
        if "threshold" not in metric.needs and self.threshold is not None:
            raise PlanError(f"has no effect on {metric.name}; remove it.", key=f"{key}.threshold")
        if (
            "threshold" in metric.needs
            and self.threshold is None
            and task.default_threshold is None
        ):
            raise PlanError(f"is missing, and {metric.name} needs it.", key=f"{key}.threshold")


class Range(Section):
    """Numbers to draw from, between two ends."""

    uniform: tuple[Number, Number] | None = None
    log: tuple[Number, Number] | None = None
    """Uniform in the logarithm."""
    integer: tuple[Count, Count] | None = None
    """Whole numbers, both ends included."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        given = self.given("uniform", "log", "integer")
        if len(given) != 1:
            raise PlanError("needs a list of values, or one of uniform, log and integer.")
        low, high = getattr(self, given[0])
        if low >= high or (self.log and low <= 0):
            rule = "two positive numbers" if self.log else "two numbers"
            raise PlanError(f"is [{low:g}, {high:g}]; give {rule}, the lower first.", key=given[0])
        return self


Choices = Annotated[
    Annotated[Annotated[list[Any], Field(min_length=1)], Tag("<scalar>")]
    | Annotated[Range, Tag("<mapping>")],
    Discriminator(scalar_or_mapping),
]


class SearchPlan(Scoring):
    """A random search over hyperparameters, repeated inside every training split."""

    params: Annotated[dict[str, Choices], Field(min_length=1)]
    """By parameter, a list of values or a range such as {log: [0.001, 100]}."""
    trials: Annotated[Count, Field(ge=2, le=MAX_SPLITS)] = 20
    folds: Annotated[Count, Field(ge=2, le=100)] = 3
    """Each trial is scored by cross-validation on the training rows."""
