"""The survival task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from sequester.analysis.data import Data, Model, refuse_any
from sequester.analysis.inputs import Prediction, Settings, are_probabilities, is_between
from sequester.analysis.metric import Metric
from sequester.analysis.paired import z_test
from sequester.analysis.scales import as_risks, stray_warnings, threshold_warnings
from sequester.analysis.subjects import agreed_outcomes
from sequester.analysis.task import AnyTask, Task, Warnings
from sequester.analysis.warnings import FEW_CASES, score_warnings
from sequester.errors import InputError, counted
from sequester.intervals.means import no_estimate, no_interval, risk_interval
from sequester.limits import FEWEST_VALUES
from sequester.metrics import competing, survival
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.life_table import COMPETING, EVENT
from sequester.metrics.ranking import midranks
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
from sequester.tasks.classification import FEW_IN_CELL
from sequester.tasks.survival.curves import survival_curves
from sequester.tasks.survival.follow_up import tied_times
from sequester.tasks.survival.metrics import COMPETING_METRICS, METRICS
from sequester.tasks.survival.summary import follow_up_summary
from sequester.tasks.survival.truth import Survival

if TYPE_CHECKING:
    from sequester.analysis.sample import Sample


class SurvivalTask(Task[Survival, SurvivalCases]):
    """A prediction is a risk score, or that and the probability of an event by the horizon."""

    name = "survival"
    metrics = METRICS
    headline = ("c_index", "uno_c", "auc", "brier", "calibration_slope", "oe_ratio")
    outcome_keys = ("time", "event")
    options = frozenset(
        {"positive", "competing", "horizon", "censor_at_horizon"}
        | {"score", "probability", "threshold", "imputation"}
    )
    level_metrics = ("c_index",)
    paired_test_names = MappingProxyType({"c_index": ("Harrell's C", "Difference in C")})
    prediction_needs = frozenset(
        {"horizon", "threshold", "probabilities", "risks", "risk threshold", "doubt", "spread"}
        | {"flagged", "cleared"}
    )

    def under(self, options: Mapping[str, Any]) -> AnyTask:
        return _WITH_COMPETING_RISKS if options.get("competing") else TASK

    def validate(self, truth: Survival) -> None:
        if truth.event.shape != truth.time.shape:
            raise InputError(
                f"There are {len(truth.time):,} times but {len(truth.event):,} event indicators."
            )
        time, event = truth.time[truth.labelled], truth.event[truth.labelled]
        refuse_any((time < 0) | np.isinf(time), time, "Times must be finite and not negative")
        is_known = np.isin(event, (0, EVENT, COMPETING) if truth.competing else (0, EVENT))
        refuse_any(~is_known, event, "An event must be 1, and censoring 0")
        if truth.horizon is not None and not is_between(truth.horizon, 0, np.inf):
            raise InputError(f"The horizon is {truth.horizon}; set it to a time above 0.")
        if truth.censor_at_horizon and truth.horizon is None:
            raise InputError("censor_at_horizon needs a horizon; give one, or leave it out.")

    def prediction_shapes(self, truth: Survival) -> list[tuple[int, ...]]:
        return [(len(truth),), (len(truth), 2)]

    def probability_columns(self, truth: Survival, values: FloatArray) -> slice | None:
        if values.ndim == 2:
            return slice(1, 2)
        return None if truth.horizon is None else slice(None)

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
        analysed = truth.as_analysed()
        return SurvivalCases(
            analysed.time,
            analysed.event == 1,
            columns[0],
            probability,
            truth.horizon,
            model.prediction.threshold,
            model.only_classes,
            analysed.event == COMPETING if truth.competing else None,
            counts_pairs_twice=settings.metrics is None or "uno_c" in settings.metrics,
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

    def blank_truth(self, values: FloatArray, options: Mapping[str, Any]) -> Survival:
        time, event = np.ones(len(values)), np.zeros(len(values))
        has_competing = bool(options.get("competing"))
        return Survival(time, event, options.get("horizon"), competing=has_competing)

    def made_up_truth(
        self, values: FloatArray, options: Mapping[str, Any], rng: np.random.Generator
    ) -> Survival:
        horizon = options.get("horizon") or 1
        longest = max([horizon, *options["further_horizons"]])
        event_time = rng.exponential(horizon / -np.log1p(-as_risks(np.atleast_2d(values.T)[-1])))
        end = rng.uniform(0.5, 3, len(values)) * longest
        # Competing events come to those who would not have had the event, so that risks still hold.
        competes = (event_time > longest) & (
            rng.random(len(values)) < 0.2 * bool(options["competing"])
        )
        event_time[competes] = rng.uniform(0, longest, competes.sum())
        return replace(
            self.blank_truth(values, options),
            time=np.minimum(event_time, end),
            event=np.where(event_time <= end, np.where(competes, COMPETING, EVENT), 0.0),
            censor_at_horizon=options["censor_at_horizon"],
        )

    def strata(self, truth: Survival) -> IntArray:
        return np.where(truth.labelled, truth.event, -1).astype(np.intp)

    def combine_outcomes(self, truth: Survival, subject: IntArray, how: str) -> Survival:
        time, event = agreed_outcomes(truth, subject).T
        return replace(truth, time=time, event=event)

    def counts(self, truth: Survival, cases: SurvivalCases) -> OutcomeCounts:
        events = int(cases.event.sum())
        counts: OutcomeCounts = {"events": events, "non_events": int(cases.censored.sum())}
        if cases.horizon is not None:
            counts["events_by_horizon"] = int(cases.by_horizon.sum())
        if cases.competing is not None:
            counts["competing_events"] = int(cases.competing.sum())
            if cases.horizon is not None:
                counts["competing_by_horizon"] = int((cases.competing & ~cases.event_free).sum())
        return counts

    def details(
        self, truth: Survival, cases: SurvivalCases, cluster: IntArray | None, settings: Settings
    ) -> TaskDetails:
        details: TaskDetails = {}
        if cases.threshold is not None:
            details["threshold"] = cases.threshold
        if cases.horizon is not None:
            details["horizon"] = float(cases.horizon)
        if truth.censor_at_horizon:
            details["censor_at_horizon"] = True
        details["periods"] = {
            name: period
            for name, metric in self.metrics.items()
            if (
                period := metric.period_text(
                    cases.horizon, censor_at_horizon=truth.censor_at_horizon
                )
            )
        }
        if len(cases) >= FEWEST_VALUES:
            details["follow_up"] = follow_up_summary(cases)
        return details

    def curves(
        self, truth: Survival, cases: SurvivalCases, level: float, cluster: IntArray | None
    ) -> dict[str, Curve]:
        return survival_curves(cases, level, cluster)

    def paired_tests(
        self, first: SurvivalCases, second: SurvivalCases, cluster: IntArray | None
    ) -> dict[str, PairedTest]:
        return {"c_index": z_test(self.metrics["c_index"], first, second, cluster)}

    def worst_case(self, truth: Survival, data: Data, settings: Settings) -> Measured:
        """Count every comparable pair with an unscored member as discordant."""
        (scored,) = data.in_order().cases()
        everyone = _without_predictions(truth)
        count = competing.plain_pairs if truth.competing else survival.plain_pairs
        comparable = count(unweighted(everyone))[1, 0]
        entry = no_estimate("No case outlasts an event.")
        if comparable:
            bound = float(count(unweighted(scored))[0, 0] / comparable)
            entry = no_interval(bound, "It is a bound, over the cases whose follow-up is known.")
        return {"n": len(everyone), "metrics": {"c_index": entry}}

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
        elif not (model.probabilities or truth.competing) and "calibration_slope" in metrics:
            yield (
                "risk_read_as_log_hazard",
                "The calibration slope reads the risk score as a log hazard, such as a Cox model's "
                "linear predictor. On any other scale, 1 is not its ideal value.",
            )
        if cases.competing is not None and len(cases) and not (truth.event == COMPETING).any():
            yield (
                "no_competing_events",
                "Competing events were named, but no case has one. Check their codes.",
            )
        if 0 < cases.event_free.sum() < FEW_CASES:
            unused = cases.time[cases.censored & ~cases.event_free] == cases.horizon
            advice = " Censoring at the horizon would add those whose follow-up ends there."
            yield (
                "few_controls",
                f"Metrics at the horizon rest on {_controls(cases)}, so their "
                f"intervals may be too narrow.{advice if unused.any() else ''}",
            )

    def prediction_warnings(self, data: Data) -> Warnings:
        for who, model in data.named_models():
            values, threshold = model.prediction.values, model.prediction.threshold
            yield from stray_warnings(values if values.ndim == 1 else values[:, 0], who)
            if values.ndim == 2 and _run_against(values[model.prediction.scored]):
                yield (
                    "probability_against_score",
                    f"The {who}'s probability falls as its risk score rises. Both must be higher "
                    "for an earlier event: if it is the chance of survival, give 1 minus it. "
                    "Until then, do not read the metrics that use either.",
                )
            if threshold is not None and model.probabilities:
                yield from threshold_warnings(model.risks, threshold, who)
            elif threshold is not None:
                yield (
                    "threshold_off_scale",
                    f"The threshold applies to the probability of an event by the horizon, and "
                    f"the {who} gives none.",
                )

    def conventions(self, truth: Survival, cases: SurvivalCases) -> Warnings:
        if moved := int((tied_times(truth.time, truth.horizon) != truth.time).sum()):
            yield (
                "times_tied",
                f"In {counted(moved, 'case')} the time differs from another, or from the horizon, "
                "by rounding error alone, and is tied with it.",
            )
        at_horizon = cases.event_free & (cases.time == cases.horizon)
        if at_horizon.any() and not truth.censor_at_horizon:
            yield (
                "controls_at_horizon",
                "Nobody is followed beyond the horizon, so those censored exactly at it are the "
                f"{'event-free ' if truth.competing else ''}controls.",
            )

    def unmet_by_outcomes(self, truth: Survival) -> Mapping[str, str]:
        unmet = _without_predictions(truth).unmet
        return {need: why for need, why in unmet.items() if need not in self.prediction_needs}

    def interval_doubt(self, metric: Metric, models: Sequence[SurvivalCases]) -> str | None:
        if "horizon" in metric.needs and models[0].event_free.sum() < FEW_CASES:
            return _controls(models[0])
        if "threshold" in metric.needs and (fewest := _smallest_cell(models)) < FEW_IN_CELL:
            return f"{counted(fewest, 'case')} in a cell of the confusion matrix"
        return None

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
        """The risk of the event by the horizon stands in for a prevalence."""
        truth, summaries = sample.truth, super().summaries(sample, level)
        assert isinstance(truth, Survival)
        if truth.horizon is not None:
            analysed = truth.as_analysed()
            summaries["prevalence"] = risk_interval(
                analysed.time, analysed.event, sample.units, horizon=truth.horizon, level=level
            )
        return summaries


class CompetingRisksTask(SurvivalTask):
    """Another event can rule the predicted one out. The metrics keep their names."""

    metrics = COMPETING_METRICS
    paired_test_names = MappingProxyType({"c_index": ("Wolbers' unweighted C", "Difference in C")})

    def leak_classes(self, truth: Survival) -> IntArray:
        """A feature that tells the event need not tell a competing one from censoring."""
        return np.where(truth.labelled, truth.event == EVENT, -1).astype(np.intp)

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Survival, Prediction, Prediction]:
        truth, model, against = super().simulate(n, rng)
        rival = np.ceil(rng.exponential(25, n))
        event = np.where(rival < truth.time, COMPETING, truth.event)
        truth = replace(truth, time=np.minimum(truth.time, rival), event=event, competing=True)
        return truth, model, against


def _smallest_cell(models: Sequence[SurvivalCases]) -> int:
    return min(int(np.bincount(cases.cell + 1, minlength=5)[1:].min()) for cases in models)


def _controls(cases: SurvivalCases) -> str:
    noun = "control" if cases.competing is None else "event-free control"
    return counted(int(cases.event_free.sum()), noun)


def _without_predictions(truth: Survival) -> SurvivalCases:
    known = truth.take(truth.labelled).as_analysed()
    return SurvivalCases(
        known.time,
        known.event == EVENT,
        np.zeros(len(known)),
        horizon=known.horizon,
        competing=known.event == COMPETING if truth.competing else None,
    )


def _run_against(values: FloatArray) -> bool:
    """Tell whether the ranks of two columns are negatively correlated."""
    first, second = (midranks(column) - (len(column) + 1) / 2 for column in values.T)
    return bool(first @ second < 0)


TASK = SurvivalTask()
_WITH_COMPETING_RISKS = CompetingRisksTask()
