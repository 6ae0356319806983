"""The regression task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from sequester.analysis.data import Data, Model, refuse_any
from sequester.analysis.inputs import Prediction, Settings, is_between
from sequester.analysis.metric import Metric
from sequester.analysis.paired import z_test
from sequester.analysis.subjects import per_subject
from sequester.analysis.task import Task, Warnings
from sequester.errors import InputError, counted
from sequester.intervals.means import no_estimate
from sequester.limits import FEWEST_VALUES
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.ranking import midranks
from sequester.metrics.regression import RegressionCases
from sequester.schema.results import Curve, Measured, MetricEntries, PairedTest, TaskDetails
from sequester.tasks.binary.worst_case import share_of_all
from sequester.tasks.regression.curves import regression_curves
from sequester.tasks.regression.metrics import METRICS
from sequester.tasks.regression.outliers import heavy_errors, missing_code_warning
from sequester.tasks.regression.truth import Regression

if TYPE_CHECKING:
    from sequester.analysis.sample import Sample

_STRATA = 5
SMALLEST_SCALE, LARGEST_VALUE = 1e-6, 1e30
_FEW_CASES = 50
"""Below this, a set too seldom shows that its errors are skewed."""


class RegressionTask(Task[Regression, RegressionCases]):
    """A prediction is one number, in the unit of the outcome."""

    name = "regression"
    metrics = METRICS
    headline = ("mae", "rmse", "r2", "bias", "calibration_slope", "within_tolerance")
    options = frozenset({"score", "within", "imputation"})
    combines_same_rows = True
    cut_into = "fifths"
    level_metrics = ("r2", "mae", "bias")
    paired_test_names = MappingProxyType({"paired_t": ("Paired t", "Paired t (absolute errors)")})
    mixed_outcomes = "are combined as their predictions are"
    prediction_needs = frozenset({"within", "two cases", "spread"})

    def validate(self, truth: Regression) -> None:
        known = truth.y_true[truth.labelled]
        refuse_any(
            np.abs(known) > LARGEST_VALUE, known, f"Outcomes must lie within ±{LARGEST_VALUE:g}"
        )
        if 0 < (largest := np.abs(known).max(initial=0)) < SMALLEST_SCALE:
            raise InputError(
                f"The largest outcome is {largest:g}, too near 0 to tell errors from rounding. "
                "Give outcomes and predictions in a smaller unit."
            )
        if truth.within is not None and not is_between(truth.within, 0, np.inf):
            raise InputError(f"The tolerance is {truth.within}; set within to an error above 0.")

    def validate_predictions(self, truth: Regression, values: FloatArray, who: str) -> bool:
        rule = f"The {who}'s predictions must lie within ±{LARGEST_VALUE:g}"
        refuse_any(np.abs(values) > LARGEST_VALUE, values, rule)
        return False

    def prepare(
        self, truth: Regression, model: Model, settings: Settings, cluster: IntArray | None
    ) -> RegressionCases:
        return RegressionCases(
            truth.y_true.astype(np.float64), model.prediction.values, truth.within, cluster
        )

    def strata(self, truth: Regression) -> IntArray:
        """Cut the outcomes into fifths, keeping ties together."""
        known, strata = truth.y_true[truth.labelled], np.full(len(truth), -1, dtype=np.intp)
        fifths = np.floor((midranks(known) - 0.5) * _STRATA / max(len(known), 1))
        strata[truth.labelled] = np.unique(fifths, return_inverse=True)[1]
        return strata

    def combine_outcomes(self, truth: Regression, subject: IntArray, how: str) -> Regression:
        combined = per_subject(truth.y_true, subject, how)
        return replace(truth, y_true=combined, codes_in_rows=missing_code_warning(truth.y_true))

    def simulate(
        self, n: int, rng: np.random.Generator
    ) -> tuple[Regression, Prediction, Prediction]:
        signal, noise, blur = rng.normal(size=(3, n))
        model, against = (
            Prediction((50 + 10 * each).round(1)) for each in (signal, signal + blur / 2)
        )
        return Regression((50 + 10 * signal + 5 * noise).round(), within=5), model, against

    def blank_truth(self, values: FloatArray, options: Mapping[str, Any]) -> Regression:
        return Regression(np.zeros(len(values)), options.get("within"))

    def made_up_truth(
        self, values: FloatArray, options: Mapping[str, Any], rng: np.random.Generator
    ) -> Regression:
        errors = rng.normal(size=len(values)) * np.nanstd(values) / 2
        return Regression(
            np.where(np.isnan(values), np.nanmean(values), values) + errors, options.get("within")
        )

    def details(
        self,
        truth: Regression,
        cases: RegressionCases,
        cluster: IntArray | None,
        settings: Settings,
    ) -> TaskDetails:
        details: TaskDetails = {} if truth.within is None else {"within": float(truth.within)}
        if len(cases) >= FEWEST_VALUES:
            details["outcome_mean"] = float(cases.observed.mean())
            details["outcome_sd"] = float(cases.observed.std(ddof=1))
        return details

    def curves(
        self, truth: Regression, cases: RegressionCases, level: float, cluster: IntArray | None
    ) -> dict[str, Curve]:
        return regression_curves(cases, level, cluster)

    def paired_tests(
        self, first: RegressionCases, second: RegressionCases, cluster: IntArray | None
    ) -> dict[str, PairedTest]:
        # With each row as a subject of its own, the test is the usual paired t.
        subject = np.arange(len(first)) if cluster is None else cluster
        return {"paired_t": z_test(METRICS["mae"], first, second, subject)}

    def worst_case(self, truth: Regression, data: Data, settings: Settings) -> Measured:
        metrics = {"mae": no_estimate("The error of a case that is left out has no upper bound.")}
        if truth.within is not None:
            cases = RegressionCases(truth.y_true, data.models[0].prediction.values, truth.within)
            metrics["within_tolerance"] = share_of_all(cases.correct, data, settings)
        return {"n": len(data), "metrics": metrics}

    def warnings(
        self, truth: Regression, model: Model, cases: RegressionCases, metrics: MetricEntries
    ) -> Warnings:
        if len(cases) > 1 and "spread" in cases.unmet:
            yield "constant_scores", "Every case has the same prediction."
        if (
            len(cases) > 2
            and np.isin(cases.observed, [cases.observed.min(), cases.observed.max()]).all()
        ):
            yield (
                "two_outcomes",
                "The outcome holds at most two values. If they are classes, the task is binary.",
            )
        if codes := truth.codes_in_rows or missing_code_warning(truth.y_true):
            yield "outcome_codes", codes
        explained = metrics["r2"]["estimate"] if "r2" in metrics else None
        if explained is not None and explained < 0:
            advice = "Check that predictions and outcomes have the same unit and scale."
            yield (
                "worse_than_mean",
                f"The model errs more than the outcome's mean would (R² {explained:.3f}). "
                + ("The codes for missing values may be why." if codes else advice),
            )
        if heavy := heavy_errors(cases):
            yield (
                "heavy_errors",
                f"With {heavy}, intervals may be too narrow, and the limits of agreement need not "
                "hold 95% of the errors. Check the largest errors for slips and missing codes.",
            )

    def scarcity(self, cases: RegressionCases) -> str | None:
        return counted(len(cases), "case") if len(cases) < _FEW_CASES else None

    def interval_doubt(self, metric: Metric, models: Sequence[RegressionCases]) -> str | None:
        if metric.denominator is not None:
            return None
        return next(filter(None, map(heavy_errors, models)), None)

    def summaries(self, sample: "Sample", level: float) -> dict[str, Any]:
        return super().summaries(sample, level) | {"mean": sample.mean_of(sample.outcome, level)}


TASK = RegressionTask()
