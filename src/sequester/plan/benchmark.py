"""The plan's `benchmark` section."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from sequester.errors import suggestion
from sequester.limits import MAX_SPLITS
from sequester.plan.base import Count, Name, Number, PlanError, Section, Seed, Share, Text
from sequester.plan.data import OutcomePlan
from sequester.plan.models import ModelPlan
from sequester.plan.search import Scoring

_MOST_MODELS = 50
_MOST_STEPS = 100
_TrainingSize = Annotated[Count, Field(ge=2)]


class LearningCurvePlan(Section):
    """Scores after training on random subsets of growing size."""

    sizes: Annotated[list[_TrainingSize], Field(min_length=2, max_length=_MOST_STEPS)] | None = None
    """Numbers of training subjects. By default six, in equal ratios up to all of them."""
    target: Number | None = None
    """Estimate the training size that reaches this score."""


class SweepPlan(Section):
    """An ordered setting, of which the strongest value that costs little is chosen."""

    model: Name | None = None
    """By default the first of benchmark.models."""
    param: str
    """An estimator's parameter, or an option such as --strength to add to a `fit` command."""
    values: Annotated[list[Any], Field(min_length=2, max_length=_MOST_STEPS)]
    """From the weakest to the strongest."""
    margin: Annotated[Number, Field(ge=0)]
    """How far below the best mean score the chosen value may fall."""


class BenchmarkPlan(Scoring):
    """Which procedures to compare, on development data only. Empty means off."""

    models: Annotated[list[Name], Field(max_length=_MOST_MODELS)] = []
    """Every pair is compared, and the first two give the headline."""
    runs: Annotated[Count, Field(ge=2, le=MAX_SPLITS)] = 29
    """How often the split and every seed are redrawn."""
    size: Share = 0.25
    """The share of subjects that is scored in each run."""
    seed: Seed = 0
    five_by_two: bool = False
    """Add the 5x2cv tests."""
    variance: bool = False
    """Add runs that redraw one source of chance at a time."""
    site: Text | None = None
    """A column of sites or data sets, each of which is run alone and left out in turn."""
    learning_curve: LearningCurvePlan | None = None
    """`{}` gives a curve at the default sizes."""
    sweep: SweepPlan | None = None

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        if not self.models and self.given(*type(self).model_fields):
            message = "is missing; list the models to run, or turn the stage off with `{}`."
            raise PlanError(message, key="models")
        if len(set(self.models)) < len(self.models):
            raise PlanError("lists a model twice; remove one.", key="models")
        if len(self.models) < 2:
            self.refuse_keys("five_by_two", because="with one model")
        return self

    @property
    def swept_model(self) -> str:
        """The model whose setting is swept."""
        return (self.sweep and self.sweep.model) or self.models[0]

    def check_against(self, models: Mapping[str, ModelPlan], outcome: OutcomePlan) -> None:
        """Refuse a search or a benchmark that the rest of the plan rules out."""
        for name, model in models.items():
            if model.search is not None:
                model.search.check_metric(outcome, key=f"models.{name}.search")
        if not self.models:
            return
        for name in self.models:
            if name not in models:
                message = f"lists {name!r}, which is not under models. {suggestion(name, models)}"
                raise PlanError(message, key="benchmark.models")
            if not models[name].is_trained:
                message = f"lists {name!r}, which has no estimator or `fit` to rerun; remove it."
                raise PlanError(message, key="benchmark.models")
        self.check_metric(outcome, key="benchmark")
        if self.learning_curve is not None:
            self._check_learning_curve(self.learning_curve, outcome)
        if self.sweep is not None:
            self._check_sweep(self.sweep, models)

    def _check_learning_curve(self, curve: LearningCurvePlan, outcome: OutcomePlan) -> None:
        metric, key = self.metric_for(outcome), "benchmark.learning_curve"
        low, high = metric.bounds
        if metric.higher_is_better and high != 1:
            message = f"needs a score with a best value, and {metric.name} has none; use another."
            raise PlanError(message, key=key)
        if curve.target is not None and not low < curve.target < high:
            message = f"is {curve.target:g}; set it between {low:g} and {high:g}."
            raise PlanError(message, key=f"{key}.target")

    def _check_sweep(self, sweep: SweepPlan, models: Mapping[str, ModelPlan]) -> None:
        name = self.swept_model
        if name not in self.models:
            message = f"is {name!r}, which is not in benchmark.models; add it there."
            raise PlanError(message, key="benchmark.sweep.model")
        search = models[name].search
        if search is not None and sweep.param in search.params:
            message = f"is {sweep.param!r}, which models.{name}.search also sets; keep one."
            raise PlanError(message, key="benchmark.sweep.param")
