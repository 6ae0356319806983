"""The binary task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from sequester.analysis.data import Data, Model, refuse_any
from sequester.analysis.inputs import Prediction, Settings, are_probabilities
from sequester.analysis.metric import Metric
from sequester.analysis.paired import by_subject, mcnemar, z_test
from sequester.analysis.scales import as_risks, differ_in_scale, stray_warnings, threshold_warnings
from sequester.analysis.subjects import per_subject
from sequester.analysis.task import Diagnoses, Warnings
from sequester.analysis.warnings import score_warnings
from sequester.errors import counted
from sequester.intervals.auc import is_sparse
from sequester.intervals.design import Sampling
from sequester.intervals.means import share_interval
from sequester.intervals.sign_flip import bandos_terms, sign_flip_p
from sequester.metrics.arrays import FloatArray, IntArray, at_or_above, expit
from sequester.metrics.binary import BinaryCases
from sequester.progress import Progress
from sequester.schema.results import (
    Curve,
    IndeterminateResults,
    Measured,
    MetricEntries,
    OutcomeCounts,
    PairedTest,
    SamplingDesign,
    TaskDetails,
)
from sequester.tasks.binary.curves import binary_curves
from sequester.tasks.binary.indeterminate import indeterminate_results, settled
from sequester.tasks.binary.metrics import METRICS
from sequester.tasks.binary.sampling import design_of, sampling_doubt
from sequester.tasks.binary.thresholds import fit_threshold
from sequester.tasks.binary.truth import Binary
from sequester.tasks.binary.worst_case import worst_case
from sequester.tasks.classification import FEW_IN_CELL, Classification, few_disagreements

if TYPE_CHECKING:
    from sequester.analysis.sample import Sample


class BinaryTask(Classification[Binary, BinaryCases]):
    """A higher score means more likely positive, and one at or above the threshold is flagged."""

    name = "binary"
    metrics = METRICS
    headline = ("auc", "sensitivity", "specificity", "brier", "calibration_slope", "oe_ratio")
    options = frozenset(
        {
            "positive",
            "score",
            "predicted",
            "threshold",
            "fitted_threshold",
            "target_prevalence",
            "class_resampling",
            "weight",
            "indeterminate",
            "imputation",
        }
    )
    level_metrics = ("auc", "sensitivity", "specificity")
    more_reweighted = ("ppv", "npv")
    default_threshold = 0.5
    paired_test_names = MappingProxyType(
        {
            "delong": ("DeLong", "DeLong (AUC)"),
            "bandos": ("Bandos", "Permutation (AUC)"),
            "mcnemar": ("McNemar", "McNemar (errors)"),
        }
    )
    mixed_outcomes = "count as positive"
    prediction_needs = frozenset(
        {"threshold", "prevalence", "probabilities", "risks", "risk threshold"}
        | {"flagged", "cleared", "spread"}
    )

    def validate(self, truth: Binary) -> None:
        labels = truth.y_true[truth.labelled]
        refuse_any((labels != 0) & (labels != 1), labels, "Labels must be 0 or 1")

    def probability_columns(self, truth: Binary, values: FloatArray) -> slice:
        return slice(None)

    def validate_predictions(self, truth: Binary, values: FloatArray, who: str) -> bool:
        return are_probabilities(values)

    def prepare(
        self, truth: Binary, model: Model, settings: Settings, cluster: IntArray | None
    ) -> BinaryCases:
        score, threshold = model.prediction.values, model.prediction.threshold
        flagged = None if threshold is None else at_or_above(score, threshold)
        return BinaryCases(
            truth.y_true == 1,
            score,
            model.probabilities,
            flagged,
            threshold,
            settings.target_prevalence,
            model.only_classes,
            scans_once=settings.metrics is None,
            is_stated=~unanswered
            if (unanswered := model.prediction.is_indeterminate).any()
            else None,
        )

    def measured(self, data: Data, progress: Progress | None) -> Data:
        assert isinstance(data.truth, Binary)
        return replace(data, models=tuple(settled(data.truth, model) for model in data.models))

    def indeterminate_results(self, data: Data, settings: Settings) -> IndeterminateResults:
        assert isinstance(data.truth, Binary)
        return indeterminate_results(data.truth, data, settings)

    def sampled(self, truth: Binary, sampling: Sampling) -> Binary:
        return replace(truth, design=sampling)

    def sampling_design(self, cases: BinaryCases, sampling: Sampling) -> SamplingDesign:
        return design_of(cases, sampling)

    def sampling_doubt(
        self, metric: Metric, models: Sequence[BinaryCases], sampling: Sampling
    ) -> str | None:
        return sampling_doubt(metric, models, sampling)

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Binary, Prediction, Prediction]:
        signal = rng.normal(size=n)
        scores = signal.round(1), (signal + rng.normal(size=n)).round(1)
        model, against = (Prediction(expit(each), 0.45) for each in scores)
        return Binary((rng.random(n) < expit(1.5 * signal)).astype(float)), model, against

    def blank_truth(self, values: FloatArray, options: Mapping[str, Any]) -> Binary:
        return Binary(np.zeros(len(values)))

    def made_up_truth(
        self, values: FloatArray, options: Mapping[str, Any], rng: np.random.Generator
    ) -> Binary:
        return Binary((rng.random(len(values)) < as_risks(values)).astype(np.float64))

    def classes(self, cases: BinaryCases) -> IntArray:
        return cases.label

    def class_sizes(self, cases: BinaryCases) -> IntArray:
        return cases.class_sizes

    def combine_outcomes(self, truth: Binary, subject: IntArray, how: str) -> Binary:
        return Binary(per_subject(truth.y_true, subject, "max"))

    def fit_threshold(self, truth: Binary, values: FloatArray, **rule: Any) -> float:
        return fit_threshold(truth.y_true, values, **rule)

    def counts(self, truth: Binary, cases: BinaryCases) -> OutcomeCounts:
        events = int(cases.positive.sum())
        return {"events": events, "non_events": len(cases) - events}

    def details(
        self, truth: Binary, cases: BinaryCases, cluster: IntArray | None, settings: Settings
    ) -> TaskDetails:
        details: TaskDetails = {}
        if cases.threshold is not None:
            details["threshold"] = cases.threshold
        if cases.target_prevalence is not None:
            details["target_prevalence"] = float(cases.target_prevalence)
        if cases.flagged is not None:
            tn, fp, fn, tp = cases.cell_sizes.tolist()
            details["confusion"] = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
        return details

    def curves(
        self, truth: Binary, cases: BinaryCases, level: float, cluster: IntArray | None
    ) -> dict[str, Curve]:
        weights = None if truth.sampling is None else truth.sampling.weight
        return binary_curves(cases, level, cluster, weights)

    def paired_tests(
        self, first: BinaryCases, second: BinaryCases, cluster: IntArray | None
    ) -> dict[str, PairedTest]:
        tests = {
            "delong": z_test(METRICS["auc"], first, second, cluster),
            "bandos": _bandos(first, second, cluster),
        }
        if "threshold" not in first.unmet | second.unmet:
            tests["mcnemar"] = mcnemar(first.correct, second.correct, cluster)
        return tests

    def worst_case(self, truth: Binary, data: Data, settings: Settings) -> Measured:
        return {"n": len(data), "metrics": worst_case(truth, data, settings)}

    def warnings(
        self, truth: Binary, model: Model, cases: BinaryCases, metrics: MetricEntries
    ) -> Warnings:
        yield from score_warnings(
            cases.score, metrics.get("auc"), higher_means="more likely positive"
        )
        if {"positives", "negatives"} & cases.unmet.keys():
            yield "one_class", "Every case is of one class, so most metrics are undefined."

    def prediction_warnings(self, data: Data) -> Warnings:
        for who, model in data.named_models():
            yield from stray_warnings(model.risks, who)
            if model.prediction.threshold is not None:
                yield from threshold_warnings(model.risks, model.prediction.threshold, who)
        threshold, *others = (model.prediction.threshold for model in data.models)
        is_shared = threshold is not None and others == [threshold]
        if is_shared and differ_in_scale(*(model.risks for model in data.models)):
            yield (
                "comparator_on_other_scale",
                f"Both models are judged at the threshold {threshold:g}, but their scores seem "
                "to be on different scales. Give the comparator a threshold of its own.",
            )

    def interval_doubt(self, metric: Metric, models: Sequence[BinaryCases]) -> str | None:
        """Resampling cannot show errors of a kind that the set barely holds."""
        if "threshold" not in metric.needs:
            return "so few cases ranked wrongly" if any(map(_nearly_separated, models)) else None
        for cases in models:
            if (fewest := int(cases.cell_sizes.min())) < FEW_IN_CELL:
                return f"{counted(fewest, 'case')} in a cell of the confusion matrix"
        if len(models) == 1:
            return None
        apart = models[0].label[models[0].correct != models[1].correct]
        return few_disagreements(int(np.bincount(apart, minlength=2).min()), " of a class")

    def summaries(self, sample: "Sample", level: float) -> dict[str, Any]:
        prevalence = share_interval(sample.outcome == 1, sample.units, level=level)
        return super().summaries(sample, level) | {"prevalence": prevalence}

    def diagnoses(
        self, sample: "Sample", level: float, rng: Sequence[np.random.Generator]
    ) -> Diagnoses:
        from sequester.tasks.binary.diagnoses import binary_diagnoses

        return binary_diagnoses(sample, level, rng)


def _nearly_separated(cases: BinaryCases) -> bool:
    sizes = cases.class_sizes.tolist()
    return all(sizes) and is_sparse(cases.ranking.placements[cases.positive].mean(), *sizes)


def _bandos(first: BinaryCases, second: BinaryCases, cluster: IntArray | None) -> PairedTest:
    if reason := METRICS["auc"].obstacle(first):
        return {"p": None, "reason": reason}
    terms = bandos_terms(first.positive, first.score, second.score)
    p, method = sign_flip_p(by_subject(terms, cluster))
    return {"p": p, "method": method}


TASK = BinaryTask()
