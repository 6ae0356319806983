"""Scoring one fit on development rows, for a search or a benchmark."""

import math
from dataclasses import dataclass

from sequester.analysis.inputs import Prediction, Settings, Truth, are_probabilities
from sequester.analysis.metric import Metric
from sequester.errors import InputError
from sequester.plan.data import OutcomePlan
from sequester.plan.search import Scoring
from sequester.study.models.horizons import truth_at, values_at
from sequester.study.models.output import Values
from sequester.tasks import get_task


@dataclass(frozen=True)
class Score:
    """A metric's value, or NaN and the reason."""

    value: float
    reason: str = ""


@dataclass(frozen=True)
class Scorer:
    """A plan's choice of metric. `key` is where the plan makes it."""

    scoring: Scoring
    outcome: OutcomePlan
    key: str

    @property
    def metric(self) -> Metric:
        """The metric that ranks the fits."""
        return self.scoring.metric_for(self.outcome)

    @property
    def higher_is_better(self) -> bool:
        """The metric's direction."""
        return bool(self.metric.higher_is_better)

    def score(self, truth: Truth, values: Values) -> Score:
        """Score every row or none, since a model could gain by skipping the hard ones."""
        from sequester.analysis.assessment import assess

        if not Prediction(values).scored.all():
            return Score(math.nan, "The model left some cases without a prediction.")
        name, truth = self.metric.name, truth_at(truth, self.outcome.horizon)
        values = values_at(self.outcome, values)
        prediction = Prediction(values, self._threshold(values))
        settings = Settings(method="none", metrics=(name,), classes_as_risks=True)
        result = assess(truth, prediction, settings=settings)["metrics"][name]
        if result["estimate"] is None:
            return Score(math.nan, result.get("reason", ""))
        return Score(result["estimate"])

    def _threshold(self, values: Values) -> float | None:
        if "threshold" not in self.metric.needs or self.scoring.threshold is not None:
            return self.scoring.threshold
        if not are_probabilities(values):
            raise InputError(
                f"{self.key}.metric is {self.metric.name}, which needs a threshold, and a model's "
                f"scores are not probabilities; set {self.key}.threshold, or use auc."
            )
        return get_task(self.outcome.task).default_threshold
