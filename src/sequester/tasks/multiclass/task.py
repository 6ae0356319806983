"""The multiclass task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from sequester.analysis.curves import roc
from sequester.analysis.data import Data, Model, refuse_any
from sequester.analysis.estimates import Estimates
from sequester.analysis.inputs import Prediction, Settings
from sequester.analysis.metric import Metric
from sequester.analysis.paired import mcnemar
from sequester.analysis.subjects import agreed_outcomes
from sequester.analysis.task import Warnings
from sequester.analysis.warnings import mismatched_columns
from sequester.errors import InputError, counted, listing
from sequester.intervals.means import share_interval
from sequester.limits import MAX_CLASSES
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.binary import BinaryCases
from sequester.metrics.multiclass import MulticlassCases
from sequester.schema.results import (
    ClassResults,
    Curve,
    Measured,
    MetricEntries,
    OutcomeCounts,
    PairedTest,
    TaskDetails,
)
from sequester.tasks import get_task
from sequester.tasks.binary.curves import calibration_curves, score_distribution
from sequester.tasks.binary.worst_case import share_of_all
from sequester.tasks.classification import FEW_IN_CELL, Classification, few_disagreements
from sequester.tasks.multiclass.metrics import METRICS
from sequester.tasks.multiclass.truth import Multiclass

if TYPE_CHECKING:
    from sequester.analysis.sample import Sample

ROW_SUM_TOLERANCE = 0.02
"""Class probabilities may miss a sum of 1 by this much, as rounded ones do."""


_CLASS_METRICS = ("auc", "sensitivity", "specificity", "ppv")
_MOST_CLASSES = 20


class MulticlassTask(Classification[Multiclass, MulticlassCases]):
    """A prediction is a row of probabilities, in the order of the classes."""

    name = "multiclass"
    metrics = METRICS
    headline = ("auc", "accuracy", "balanced_accuracy", "brier", "log_loss")
    options = frozenset({"classes", "probabilities", "predicted", "class_resampling"})
    level_metrics = ("auc", "balanced_accuracy")
    paired_test_names = MappingProxyType({"mcnemar": ("McNemar", "McNemar (errors)")})
    prediction_needs = frozenset({"risks", "choices"})
    truth_type: type[Multiclass] = Multiclass

    @property
    def class_metrics(self) -> Mapping[str, Metric]:
        return {name: get_task("binary").metrics[name] for name in _CLASS_METRICS}

    def validate(self, truth: Multiclass) -> None:
        if not 2 <= len(truth.classes) <= MAX_CLASSES:
            raise InputError(
                f"The number of classes is {len(truth.classes):,}; "
                f"it must be from 2 to {MAX_CLASSES:,}."
            )
        codes = truth.y_true
        refuse_any(codes >= len(truth.classes), codes, "Each label must be one of the classes")

    def prediction_shapes(self, truth: Multiclass) -> list[tuple[int, ...]]:
        return [(len(truth), len(truth.classes))]

    def probability_columns(self, truth: Multiclass, values: FloatArray) -> slice:
        return slice(None)

    def validate_predictions(self, truth: Multiclass, values: FloatArray, who: str) -> bool:
        refuse_any(
            (values < 0) | (values > 1), values, f"The {who}'s probabilities must lie from 0 to 1"
        )
        sums = values.sum(axis=1)
        rule = f"Each row of the {who}'s probabilities must sum to 1, within {ROW_SUM_TOLERANCE}"
        refuse_any(np.abs(sums - 1) > ROW_SUM_TOLERANCE + 1e-9, sums, rule)
        return True

    def prepare(
        self, truth: Multiclass, model: Model, settings: Settings, cluster: IntArray | None
    ) -> MulticlassCases:
        return MulticlassCases(
            truth.y_true.astype(np.intp), model.prediction.values, model.only_classes
        )

    def simulate(
        self, n: int, rng: np.random.Generator
    ) -> tuple[Multiclass, Prediction, Prediction]:
        label = np.arange(n) % 3
        odds = [np.exp(skill * np.eye(3)[label] + rng.normal(size=(n, 3))) for skill in (1.2, 0.6)]
        model, against = (Prediction(self.combine_predictions(each)) for each in odds)
        return self.truth_type(label, ("a", "b", "c")), model, against

    def blank_truth(self, values: FloatArray, options: Mapping[str, Any]) -> Multiclass:
        names = tuple(map(str, range(values.shape[1])))
        return self.truth_type(np.zeros(len(values), dtype=np.intp), names)

    def made_up_truth(
        self, values: FloatArray, options: Mapping[str, Any], rng: np.random.Generator
    ) -> Multiclass:
        chances = np.nan_to_num(values) + 0.01
        drawn = (chances / rng.exponential(size=values.shape)).argmax(axis=1)
        return self.truth_type(drawn, tuple(options["classes"]))

    def classes(self, cases: MulticlassCases) -> IntArray:
        return cases.label

    def combine_outcomes(self, truth: Multiclass, subject: IntArray, how: str) -> Multiclass:
        labels = np.nan_to_num(agreed_outcomes(truth, subject)[:, 0], nan=-1)
        return replace(truth, y_true=labels.astype(np.intp))

    def combine_predictions(self, combined: FloatArray) -> FloatArray:
        return np.asarray(combined / combined.sum(axis=1, keepdims=True))

    def counts(self, truth: Multiclass, cases: MulticlassCases) -> OutcomeCounts:
        sizes = np.bincount(cases.label, minlength=cases.n_classes).tolist()
        return {"classes": dict(zip(truth.classes, sizes, strict=True))}

    def details(
        self,
        truth: Multiclass,
        cases: MulticlassCases,
        cluster: IntArray | None,
        settings: Settings,
    ) -> TaskDetails:
        matrix = np.zeros((cases.n_classes, cases.n_classes), dtype=np.intp)
        np.add.at(matrix, (cases.label, cases.predicted), 1)
        return {
            "confusion": {"classes": list(truth.classes), "matrix": matrix.tolist()},
            "classes": _by_class(truth, cases, cluster, settings),
        }

    def curves(
        self, truth: Multiclass, cases: MulticlassCases, level: float, cluster: IntArray | None
    ) -> dict[str, Curve]:
        top = BinaryCases(
            cases.correct,
            cases.probability.max(axis=1),
            probabilities=True,
            only_classes=cases.only_classes,
        )
        return {
            "roc": _roc_by_class(cases, truth.classes),
            **calibration_curves(top, level, cluster),
            "distribution": score_distribution(top),
        }

    def ranking(self, values: FloatArray) -> FloatArray:
        return np.asarray(values.argmax(axis=1) + values.max(axis=1))

    def paired_tests(
        self, first: MulticlassCases, second: MulticlassCases, cluster: IntArray | None
    ) -> dict[str, PairedTest]:
        return {"mcnemar": mcnemar(first.correct, second.correct, cluster)}

    def worst_case(self, truth: Multiclass, data: Data, settings: Settings) -> Measured:
        predicted = data.models[0].prediction.values.argmax(axis=1)
        accuracy = share_of_all(data.usable & (predicted == truth.y_true), data, settings)
        return {"n": len(data), "metrics": {"accuracy": accuracy}}

    def warnings(
        self, truth: Multiclass, model: Model, cases: MulticlassCases, metrics: MetricEntries
    ) -> Warnings:
        yield from mismatched_columns(metrics, "class")
        present = [truth.classes[label] for label in cases.present]
        if absent := [name for name in truth.classes if name not in present]:
            yield (
                "absent_classes",
                f"No case is of class {listing(absent)}. "
                f"Means over classes use {listing(present)}.",
            )
        top = cases.probability.max(axis=1, keepdims=True)
        if tied := int(((cases.probability == top).sum(axis=1) > 1).sum()):
            yield (
                "tied_classes",
                f"In {counted(tied, 'case')}, classes tie as the likeliest; the first is "
                "predicted.",
            )

    def interval_doubt(self, metric: Metric, models: Sequence[MulticlassCases]) -> str | None:
        for cases in models:
            if (errors := int((~cases.correct).sum())) < 2 * FEW_IN_CELL:
                return counted(errors, "error")
        if len(models) == 1:
            return None
        return few_disagreements(int((models[0].correct != models[1].correct).sum()))

    def summaries(self, sample: "Sample", level: float) -> dict[str, Any]:
        assert isinstance(sample.truth, Multiclass)
        shares = {
            name: share_interval(sample.outcome == code, sample.units, level=level)
            for code, name in enumerate(sample.truth.classes)
        }
        return {"classes": shares}


def _by_class(
    truth: Multiclass, cases: MulticlassCases, cluster: IntArray | None, settings: Settings
) -> dict[str, ClassResults]:
    """Measure each class against the rest."""
    results: dict[str, ClassResults] = {}
    for label, name in enumerate(truth.classes):
        binary = cases.against_rest(label)
        estimates = Estimates(
            get_task("binary"),
            [binary],
            cluster,
            replace(settings, metrics=_CLASS_METRICS),
            strata=cases.label,
        )
        results[name] = {"n": int(binary.positive.sum()), "metrics": estimates.of_model(0)}
        estimates.finish()
    return results


def _roc_by_class(cases: MulticlassCases, names: tuple[str, ...]) -> Curve:
    if len(cases.present) < 2:
        return []
    sizes = np.bincount(cases.label)[cases.present]
    largest = np.sort(cases.present[np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]])
    return [
        {"class": names[label], **point}
        for label in largest
        for point in roc(cases.label == label, cases.probability[:, label])
    ]


TASK = MulticlassTask()
