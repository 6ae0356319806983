"""The task of summarising a value that was computed elsewhere for each case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np

from sequester.analysis.data import Model, refuse_any
from sequester.analysis.inputs import Prediction, Settings, Truth
from sequester.analysis.metric import Metric, by_name
from sequester.analysis.task import AnyTask, Task
from sequester.errors import counted
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, Rows
from sequester.metrics.averages import MeanOfRatios
from sequester.metrics.per_case import ValueCases, median, values_of_cases

_FEW_CASES, _LARGEST, _SKEWED = 50, 1e30, 2.0
_MEAN = MeanOfRatios(values_of_cases)
_ANY_VALUE: dict[str, Any] = {"higher_is_better": None, "bounds": (-inf, inf), "format": "measure"}


@dataclass(frozen=True)
class NoOutcome(Truth):
    """Stands for the truth, which went into the values elsewhere."""

    size: int

    @property
    def task(self) -> AnyTask:
        return TASK

    @property
    def labelled(self) -> BoolArray:
        return np.ones(self.size, dtype=bool)

    @property
    def sort_keys(self) -> tuple[Rows, ...]:
        return (np.zeros(self.size),)

    def take(self, rows: Rows) -> Self:
        return type(self)(len(self.labelled[rows]))


class PerCaseTask(Task[NoOutcome, ValueCases]):
    """A prediction is the case's value, such as its Dice from another program."""

    name = "per_case"
    metrics = by_name(
        Metric("mean", _MEAN, "Mean", standard_error=_MEAN.standard_error, **_ANY_VALUE),
        Metric("median", median, "Median", **_ANY_VALUE),
    )
    headline = ("mean", "median")
    outcome_keys = ()
    options = frozenset({"score"})
    in_studies = False
    level_metrics = ("mean",)
    prediction_needs = frozenset()

    def validate(self, truth: NoOutcome) -> None:
        return

    def validate_predictions(self, truth: NoOutcome, values: FloatArray, who: str) -> bool:
        refuse_any(np.abs(values) > _LARGEST, values, f"Values must lie within ±{_LARGEST:g}")
        return False

    def prepare(
        self, truth: NoOutcome, model: Model, settings: Settings, cluster: IntArray | None
    ) -> ValueCases:
        return ValueCases(model.prediction.values, cluster)

    def strata(self, truth: NoOutcome) -> IntArray:
        return np.zeros(len(truth), dtype=np.intp)

    def simulate(
        self, n: int, rng: np.random.Generator
    ) -> tuple[NoOutcome, Prediction, Prediction]:
        values = rng.beta(8, 2, n)
        return NoOutcome(n), Prediction(values), Prediction(values - rng.beta(1, 20, n))

    def blank_truth(self, values: FloatArray, options: Mapping[str, Any]) -> NoOutcome:
        return NoOutcome(len(values))

    def scarcity(self, cases: ValueCases) -> str | None:
        return counted(len(cases), "case") if len(cases) < _FEW_CASES else None

    def interval_doubt(self, metric: Metric, models: Sequence[ValueCases]) -> str | None:
        values = models[0].values - (models[1].values if len(models) > 1 else 0)
        gaps = values - values.mean()
        is_skewed = abs((gaps**3).mean()) > _SKEWED * gaps.std() ** 3
        return "a few values far from the rest" if metric.name == "mean" and is_skewed else None


TASK = PerCaseTask()
