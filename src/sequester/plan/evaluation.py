"""The plan's `evaluation` and `intervals` sections."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from sequester.errors import suggestion
from sequester.intervals.methods import INTERVAL_METHODS
from sequester.limits import MAX_LISTED, MAX_RESAMPLES
from sequester.plan.base import (
    DERIVED,
    Count,
    Name,
    Number,
    PlanError,
    Section,
    Seed,
    Share,
    Text,
    also_written_as,
    scalar_or_mapping,
    split_list,
)
from sequester.schema.indeterminate import IndeterminateRule
from sequester.tables import column_key

Rate = Annotated[Number, Field(gt=0, le=1)]


class ThresholdRule(Section):
    """A threshold that is fitted on validation data."""

    maximise: str | None = None
    """The metric to make as large as possible, such as balanced_accuracy."""
    sensitivity: Rate | None = None
    """Take the highest threshold that reaches this sensitivity."""
    specificity: Rate | None = None
    """Take the lowest threshold that reaches this specificity."""

    @model_validator(mode="after")
    def _check_one_rule(self) -> Self:
        if len(self.given("maximise", "sensitivity", "specificity")) != 1:
            raise PlanError("needs a number, or one of maximise, sensitivity and specificity.")
        return self


class Criterion(Section):
    """A bound that a metric's confidence limit must clear. Both bounds test equivalence."""

    set: Name
    metric: str
    difference: bool = False
    """Judge the model minus the comparator."""
    against: Name | None = None
    """Which comparator, if not the first."""
    threshold: Number | None = None
    """Which of the listed thresholds, if not the first."""
    horizon: Number | None = None
    """Which of the listed horizons, if not the first."""
    subgroup: Annotated[dict[Text, Text], Field(min_length=1, max_length=1)] | None = None
    """A column of evaluation.subgroups and one of its levels, as in {sex: F}."""
    of_class: Annotated[Text | None, Field(alias="class")] = None
    """One class, or one structure of the masks."""
    above: Number | None = None
    """The lower confidence limit must exceed this."""
    below: Number | None = None
    """The upper confidence limit must be less than this."""

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.above is None and self.below is None:
            raise PlanError("needs `above` or `below`, the bound that the limit must clear.")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise PlanError("can never be met; set `above` lower than `below`.")
        if not self.difference:
            self.refuse_keys("against", because="without `difference: true`")
        if self.subgroup is not None and self.of_class is not None:
            raise PlanError("names a subgroup and a class; a goal can be on one of the two.")
        return self


class JointGoal(Section):
    """Co-primary criteria, which must all be met."""

    all: Annotated[list[Criterion], Field(min_length=1)]


def _goal_form(value: Any) -> str:
    is_joint = isinstance(value, JointGoal) or (isinstance(value, dict) and "all" in value)
    return "<joint>" if is_joint else "<single>"


Goal = Annotated[
    Annotated[Criterion, Tag("<single>")] | Annotated[JointGoal, Tag("<joint>")],
    Discriminator(_goal_form),
]


def _numbered_criteria(goals: list[Goal]) -> list[tuple[int, Criterion]]:
    return [
        (position, criterion)
        for position, goal in enumerate(goals, start=1)
        for criterion in (goal.all if isinstance(goal, JointGoal) else [goal])
    ]


class UpdatesPlan(Section):
    """A change plan: how many later versions may reuse the held-out cases, and on what goals."""

    count: Annotated[Count, Field(ge=1, le=100)]
    """How many updates are planned. The error rate is divided over them."""
    goals: Annotated[list[Goal], Field(min_length=1)]
    """What each update must show. A difference is from the last version that met its goals."""

    @property
    def criteria(self) -> list[tuple[int, Criterion]]:
        """Every criterion, with its goal's position from 1."""
        return _numbered_criteria(self.goals)


class TargetMoments(Section):
    """One feature's distribution in the target population."""

    mean: Number | None = None
    sd: Annotated[Number, Field(gt=0)] | None = None
    shares: dict[Text, Share] | None = None
    """For a categorical feature, the share of each level."""

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if self.given("mean", "sd", "shares") not in (["mean"], ["mean", "sd"], ["shares"]):
            raise PlanError("needs {mean: ...}, {mean: ..., sd: ...} or {shares: {level: ...}}.")
        if self.shares and sum(self.shares.values()) > 1 + 1e-9:
            raise PlanError("add up to more than 1; give shares, not percentages.", key="shares")
        return self


_How = Literal["mean", "median", "max"]
_Threshold = Annotated[
    Annotated[Number, Tag("<scalar>")] | Annotated[ThresholdRule, Tag("<mapping>")],
    Discriminator(scalar_or_mapping),
]
_FEW = Field(max_length=MAX_LISTED)


class Bands(Section):
    """Subgroups of a quantity."""

    column: Text
    cuts: Annotated[list[Number], Field(min_length=1, max_length=MAX_LISTED)]
    """Rising values, each of which starts a band."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.cuts != sorted(set(self.cuts)):
            raise PlanError("must rise from one to the next.", key="cuts")
        return self


class Combining(Section):
    """Combining rows by a level below the subject, such as a slide."""

    by: Text
    how: _How


class EvaluationPlan(Section):
    """What is judged, and against which goals."""

    model: Name
    """The model to evaluate, by its name under `models`."""
    against: Annotated[Name | None, also_written_as(Name | list[Name] | None)] = None
    """A comparator, paired on the same cases; or a list, the main one first."""
    further_comparators: Annotated[list[Name], DERIVED, _FEW] = []
    further_thresholds: Annotated[list[Number], DERIVED, _FEW] = []
    threshold: Annotated[
        _Threshold | None, also_written_as(_Threshold | list[_Threshold] | None)
    ] = None
    """Scores at or above it are positive. For binary probabilities the default is 0.5."""
    against_threshold: Annotated[
        Number | None, also_written_as(Number | list[Number | None] | None)
    ] = None
    """The comparator's threshold, when its scores are on another scale; or one for each."""
    further_against_thresholds: Annotated[list[Number | None], DERIVED, _FEW] = []
    label_thresholds: dict[Text, Share] = {}
    """For multilabel, the labels that have a threshold of their own."""
    indeterminate: IndeterminateRule | None = None
    """How the results that `models.NAME.indeterminate` lists are counted."""
    goals: list[Goal] = []
    """Judged in this order. The first is primary; after the first miss the rest are descriptive."""
    subgroups: Annotated[list[Text], also_written_as(list[Text | Bands])] = []
    """Columns whose levels are evaluated apart, or {column: ..., cuts: [...]} for a quantity."""
    bands: Annotated[list[Bands], DERIVED] = []
    combine_by: Annotated[Text | None, DERIVED] = None
    combine: Annotated[_How | None, also_written_as(_How | Combining | None)] = None
    """Combine a subject's rows to one prediction. By default each row is evaluated."""
    target_prevalence: Share | None = None
    """Also give PPV and NPV at this prevalence."""
    target_population: dict[Text, TargetMoments] = {}
    """Also give performance reweighted to these moments, by column."""
    confounder: Text | None = None
    """Also give performance within the levels of this column."""
    updates: UpdatesPlan | None = None
    """Later versions of the model that are planned before the first look."""
    max_looks: Annotated[Count, Field(ge=1)] = 3
    """How many looks each held-out case may have."""

    @classmethod
    def _in_long_form(cls, given: dict[str, Any]) -> dict[str, Any]:
        split_list(given, "against", "further_comparators")
        split_list(given, "threshold", "further_thresholds")
        split_list(given, "against_threshold", "further_against_thresholds")
        if isinstance(groups := given.get("subgroups"), list):
            given["bands"] = [each for each in groups if isinstance(each, dict)]
            given["subgroups"] = [
                each.get("column", "") if isinstance(each, dict) else each for each in groups
            ]
        if isinstance(rule := given.get("combine"), dict):
            if rule.keys() != {"by", "how"}:
                raise PlanError(
                    "needs mean, median, max, or {by: COLUMN, how: max}.", key="combine"
                )
            given["combine"], given["combine_by"] = rule["how"], rule["by"]
        return given

    @model_validator(mode="after")
    def _check_lists(self) -> Self:
        lists: dict[str, list[Any]] = {
            "against": [self.against, *self.further_comparators],
            "threshold": [self.threshold, *self.further_thresholds],
        }
        for key, items in lists.items():
            if items[1:] and (None in items or len(set(items)) < len(items)):
                raise PlanError("must list each one once, and no null.", key=key)
        own = self.further_against_thresholds
        if (own or self.against_threshold is not None) and len(own) != len(
            self.further_comparators
        ):
            message = "needs one item for each comparator; null stands for the model's threshold."
            raise PlanError(message, key="against_threshold")
        cut = [column_key(each.column) for each in self.bands]
        if any(list(map(column_key, self.subgroups)).count(key) > 1 for key in cut):
            raise PlanError("lists a column that it cuts twice; keep one.", key="subgroups")
        return self

    @property
    def pair(self) -> list[str]:
        """The model and, if there is one, the main comparator."""
        return [self.model] if self.against is None else [self.model, self.against]

    @property
    def models(self) -> list[str]:
        """The model and every comparator."""
        return [*self.pair, *self.further_comparators]

    @property
    def own_thresholds(self) -> dict[str, float]:
        """The comparators' thresholds, where the plan gives them their own."""
        given = [self.against_threshold, *self.further_against_thresholds]
        pairs = zip(self.models[1:], given, strict=False)
        return {name: threshold for name, threshold in pairs if threshold is not None}

    @property
    def criteria(self) -> list[tuple[int, Criterion]]:
        """Every criterion, with its goal's position from 1."""
        return _numbered_criteria(self.goals)

    @property
    def columns(self) -> dict[str, str]:
        """The columns that the evaluation reads, each with the key that names it."""
        named = dict.fromkeys(self.target_population, "evaluation.target_population")
        named |= dict.fromkeys(self.subgroups, "evaluation.subgroups")
        named |= {self.combine_by: "evaluation.combine.by"} if self.combine_by else {}
        return named | ({self.confounder: "evaluation.confounder"} if self.confounder else {})


class IntervalsPlan(Section):
    """How uncertainty is estimated."""

    method: Annotated[str, Field(json_schema_extra={"enum": list(INTERVAL_METHODS)})] = "auto"
    n_resamples: Annotated[Count, Field(ge=100, le=MAX_RESAMPLES)] = 2000
    level: Annotated[Number, Field(ge=0.5, lt=1)] = 0.95
    seed: Seed = 0
    resample: Literal["auto", "class"] = "auto"
    """Resample rows or whole subjects; `class` keeps the class sizes of a case-control design."""

    @field_validator("method")
    @classmethod
    def _check_method(cls, method: str) -> str:
        choices = [name for name in INTERVAL_METHODS if name != "none"]
        if method not in choices:
            raise PlanError(f"is {method!r}, which is no method. {suggestion(method, choices)}")
        return method
