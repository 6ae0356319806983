"""The survival task."""

from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from sequester.analysis.data import Data, Model, refuse_any
from sequester.analysis.inputs import Prediction, Settings, are_probabilities, is_between
from sequester.analysis.paired import z_test
from sequester.analysis.subjects import agreed_outcomes
from sequester.analysis.task import Task, Warnings
from sequester.analysis.warnings import FEW_CASES, score_warnings
from sequester.errors import InputError, counted
from sequester.intervals.means import no_estimate, no_interval, risk_interval
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.survival import SurvivalCases
from sequester.metrics.weighted import unweighted
from sequester.schema.results import (
    Curve,
    Group,
    Measured,
    MetricEntries,
    OutcomeCounts,
    PairedTest,
    TaskDetails,
)
from sequester.tasks.survival.curves import survival_curves
from sequester.tasks.survival.metrics import METRICS
from sequester.tasks.survival.truth import Survival

if TYPE_CHECKING:
    from sequester.analysis.sample import Sample


class SurvivalTask(Task[Survival, SurvivalCases]):
    """A prediction is a risk score, or that and the probability of an event by the horizon."""

    name = "survival"
    metrics = METRICS
    headline = ("c_index", "uno_c", "auc", "brier", "calibration_slope", "oe_ratio")
    outcome_keys = ("time", "event")
    options = frozenset({"positive", "horizon", "score", "probability", "threshold"})
    level_metrics = ("c_index",)
    paired_test_names = MappingProxyType({"c_index": ("Harrell's C", "Difference in C")})

    def validate(self, truth: Survival) -> None:
        if truth.event.shape != truth.time.shape:
            raise InputError(
                f"There are {len(truth.time):,} times but {len(truth.event):,} event indicators."
            )
        time, event = truth.time[truth.labelled], truth.event[truth.labelled]
        refuse_any((time < 0) | np.isinf(time), time, "Times must be finite and not negative")
        refuse_any((event != 0) & (event != 1), event, "An event must be 1, and censoring 0")
        if truth.horizon is not None and not is_between(truth.horizon, 0, np.inf):
            raise InputError(f"The horizon is {truth.horizon}; set it to a time above 0.")

    def prediction_shapes(self, truth: Survival) -> list[tuple[int, ...]]:
        return [(len(truth),), (len(truth), 2)]

    def validate_predictions(self, truth: Survival, values: FloatArray, who: str) -> bool:
        if values.ndim == 1:
            return truth.horizon is not None and are_probabilities(values)
        risks = values[:, 1]
        refuse_any(
            (risks < 0) | (risks > 1), risks, f"The {who}'s probabilities must lie from 0 to 1"
        )
        return True

    def prepare(
        self, truth: Survival, model: Model, settings: Settings, cluster: IntArray | None
    ) -> SurvivalCases:
        columns = np.ascontiguousarray(np.atleast_2d(model.prediction.values.T))
        probability = columns[-1] if model.probabilities else None
        time, threshold = truth.time.astype(np.float64), model.prediction.threshold
        return SurvivalCases(
            time, truth.event == 1, columns[0], probability, truth.horizon, threshold
        )

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Survival, Prediction, Prediction]:
        signal = rng.normal(size=n)
        scores = signal.round(1), (signal + rng.normal(size=n)).round(1)
        time, end = np.ceil(rng.exponential(8 * np.exp(-signal))), np.ceil(rng.uniform(0, 25, n))
        model, against = (
            Prediction(np.column_stack([each, -np.expm1(-0.6 * np.exp(each / 2))]), 0.4)
            for each in scores
        )
        return (
            Survival(np.minimum(time, end), (time <= end).astype(float), horizon=6),
            model,
            against,
        )

    def strata(self, truth: Survival) -> IntArray:
        return np.where(truth.labelled, truth.event, -1).astype(np.intp)

    def combine_outcomes(self, truth: Survival, subject: IntArray, how: str) -> Survival:
        time, event = agreed_outcomes(truth, subject).T
        return Survival(time, event, truth.horizon)

    def counts(self, truth: Survival, cases: SurvivalCases) -> OutcomeCounts:
        events = int(cases.event.sum())
        counts: OutcomeCounts = {"events": events, "non_events": len(cases) - events}
        if cases.horizon is not None:
            counts["events_by_horizon"] = int(cases.by_horizon.sum())
        return counts

    def details(
        self, truth: Survival, cases: SurvivalCases, cluster: IntArray | None, settings: Settings
    ) -> TaskDetails:
        details: TaskDetails = {}
        if cases.threshold is not None:
            details["threshold"] = cases.threshold
        if cases.horizon is not None:
            details["horizon"] = float(cases.horizon)
        return details

    def curves(
        self, truth: Survival, cases: SurvivalCases, level: float, cluster: IntArray | None
    ) -> dict[str, Curve]:
        return survival_curves(cases, level, cluster)

    def paired_tests(
        self, first: SurvivalCases, second: SurvivalCases, cluster: IntArray | None
    ) -> dict[str, PairedTest]:
        return {"c_index": z_test(METRICS["c_index"], first, second, cluster)}

    def worst_case(self, truth: Survival, data: Data, settings: Settings) -> Measured:
        """Count every comparable pair with an unscored member as discordant."""
        (scored,) = data.in_order().cases()
        known = truth.take(truth.labelled)
        everyone = SurvivalCases(known.time, known.event == 1, np.zeros(len(known)))
        comparable = everyone.pairs.count(unweighted(everyone).weights)[1][0]
        entry = no_estimate("No case outlasts an event.")
        if comparable:
            bound = float(scored.pairs.count(unweighted(scored).weights)[0][0] / comparable)
            entry = no_interval(bound, "It is a bound, over the cases whose follow-up is known.")
        return {"n": len(known), "metrics": {"c_index": entry}}

    def warnings(
        self, truth: Survival, model: Model, cases: SurvivalCases, metrics: MetricEntries
    ) -> Warnings:
        yield from score_warnings(
            cases.risk, metrics.get("c_index"), higher_means="an earlier event"
        )
        if model.probabilities and model.prediction.values.ndim == 1:
            yield (
                "risk_read_as_probability",
                "The risk scores lie from 0 to 1, so they are read as probabilities of an event by "
                "the horizon. If they are not, only the C indices and the AUC hold.",
            )
        elif not model.probabilities and "calibration_slope" in metrics:
            yield (
                "risk_read_as_log_hazard",
                "The calibration slope reads the risk score as a log hazard, such as a Cox model's "
                "linear predictor. On any other scale, 1 is not its ideal value.",
            )

    def scarcity(self, cases: SurvivalCases) -> str | None:
        events = int(cases.by_horizon.sum())
        return counted(events, "event") if events < FEW_CASES else None

    def too_few_to_train(self, strata: IntArray, fewest: int) -> str | None:
        if np.count_nonzero(strata == 1) < fewest:
            return f"It has fewer than {fewest} subjects with an event."
        return None

    def precision(self, group: Group) -> float:
        return float(group["counts"]["events"])

    def summaries(self, sample: "Sample", level: float) -> dict[str, Any]:
        """The Kaplan-Meier risk of an event by the horizon stands in for a prevalence."""
        truth, summaries = sample.truth, super().summaries(sample, level)
        assert isinstance(truth, Survival)
        if truth.horizon is not None:
            summaries["prevalence"] = risk_interval(
                truth.time, truth.event, sample.units, horizon=truth.horizon, level=level
            )
        return summaries


TASK = SurvivalTask()
