"""The multi-label task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sequester.analysis.data import Data, Model, refuse_any
from sequester.analysis.inputs import Prediction, Settings, is_between
from sequester.analysis.metric import Metric, by_name
from sequester.analysis.subjects import per_subject
from sequester.analysis.task import Task, Warnings
from sequester.analysis.warnings import FEW_CASES, mismatched_columns
from sequester.errors import InputError, counted, listing, suggestion
from sequester.intervals.means import share_interval
from sequester.limits import FEWEST_VALUES, MAX_LABELS
from sequester.metrics import multilabel
from sequester.metrics.arrays import FloatArray, IntArray, expit
from sequester.metrics.multilabel import MultilabelCases
from sequester.schema.places import spelled_as
from sequester.schema.results import Curve, MetricEntries, OutcomeCounts
from sequester.tasks import get_task
from sequester.tasks.binary.curves import binary_curves
from sequester.tasks.binary.truth import Binary
from sequester.tasks.multilabel.truth import Multilabel

if TYPE_CHECKING:
    from sequester.analysis.sample import Sample

_MOST_DRAWN = 20
_DRAWN = ("roc", "calibration")

METRICS = by_name(
    Metric(
        "auc",
        multilabel.auc,
        "Macro AUC",
        ("every label",),
        chance=0.5,
        meaning="Macro AUC is the mean of the labels' AUCs: 0.5 is a coin toss, 1 is perfect.",
    ),
    Metric(
        "average_precision",
        multilabel.average_precision,
        "Macro average precision",
        ("every label",),
    ),
    Metric(
        "auc_micro",
        multilabel.auc_micro,
        "Micro AUC",
        ("some label",),
        meaning="Micro AUC pools the labels, and so rewards knowing which of them are common.",
    ),
    Metric(
        "average_precision_micro",
        multilabel.average_precision_micro,
        "Micro average precision",
        ("some label",),
    ),
)


class MultilabelTask(Task[Multilabel, MultilabelCases]):
    """A prediction is a probability for each label. Each label is also a binary task."""

    name = "multilabel"
    metrics = METRICS
    headline = tuple(METRICS)
    outcome_keys = ("labels",)
    required_keys = ("classes",)
    options = frozenset({"classes", "probabilities", "threshold", "label_thresholds"})
    level_metrics = ("auc",)
    default_threshold = 0.5
    mixed_outcomes = "have each label that any of them has"
    prediction_needs = get_task("binary").prediction_needs

    @property
    def class_metrics(self) -> Mapping[str, Metric]:
        metrics = get_task("binary").metrics
        return {name: each for name, each in metrics.items() if "prevalence" not in each.needs}

    @property
    def class_headline(self) -> tuple[str, ...]:
        return ("auc", "average_precision", "sensitivity", "specificity", "ppv", "oe_ratio")

    @property
    def compares_classes(self) -> bool:
        return True

    def outcome_columns(self, options: Mapping[str, Any]) -> list[str]:
        return [options["labels"] + name for name in options.get("classes") or ()]

    def validate(self, truth: Multilabel) -> None:
        if not 2 <= len(truth.classes) <= MAX_LABELS:
            raise InputError(
                f"There are {len(truth.classes):,} labels; give from 2 to {MAX_LABELS}."
            )
        known = truth.y_true[~np.isnan(truth.y_true)]
        refuse_any((known != 0) & (known != 1), known, "Labels must be 0 or 1")

    def prediction_shapes(self, truth: Multilabel) -> list[tuple[int, ...]]:
        return [truth.y_true.shape]

    def probability_columns(self, truth: Multilabel, values: FloatArray) -> slice:
        return slice(None)

    def validate_predictions(self, truth: Multilabel, values: FloatArray, who: str) -> bool:
        rule = f"The {who}'s probabilities must lie from 0 to 1"
        refuse_any((values < 0) | (values > 1), values, rule)
        return True

    def prepare(
        self, truth: Multilabel, model: Model, settings: Settings, cluster: IntArray | None
    ) -> MultilabelCases:
        return MultilabelCases(truth.y_true, model.prediction.values)

    def separate_classes(self, data: Data, settings: Settings) -> dict[str, Data]:
        truth = data.truth
        assert isinstance(truth, Multilabel)
        own = _by_label(truth.classes, settings.label_thresholds or {})
        return {
            name: Data(
                Binary(truth.y_true[:, place]),
                tuple(_of_label(model, place, own.get(name)) for model in data.models),
                data.subject,
            )
            for place, name in enumerate(truth.classes)
        }

    def strata(self, truth: Multilabel) -> IntArray:
        """A case goes by the rarest label that it has, so that rare ones reach every set."""
        present = truth.y_true == 1
        by_rarity = np.argsort(present.sum(axis=0), kind="stable")
        rarest = np.where(
            present.any(axis=1), 1 + by_rarity[present[:, by_rarity].argmax(axis=1)], 0
        )
        return np.where(truth.labelled, rarest, -1).astype(np.intp)

    def simulate(
        self, n: int, rng: np.random.Generator
    ) -> tuple[Multilabel, Prediction, Prediction]:
        signal = rng.normal(size=(n, 3)) + rng.normal(size=(n, 1)) / 2 + [0.3, 0, -0.5]
        labels = (rng.random((n, 3)) < expit(1.5 * signal)).astype(np.float64)
        scores = signal.round(1), (signal + rng.normal(size=(n, 3))).round(1)
        model, against = (Prediction(expit(each), 0.45) for each in scores)
        return Multilabel(labels, ("a", "b", "c")), model, against

    def blank_truth(self, values: FloatArray, options: Mapping[str, Any]) -> Multilabel:
        names = options.get("classes") or map(str, range(values.shape[1]))
        return Multilabel(np.zeros(values.shape), tuple(names))

    def made_up_truth(
        self, values: FloatArray, options: Mapping[str, Any], rng: np.random.Generator
    ) -> Multilabel:
        drawn = rng.random(values.shape) < np.nan_to_num(values, nan=0.5)
        return Multilabel(drawn.astype(np.float64), tuple(options["classes"]))

    def combine_outcomes(self, truth: Multilabel, subject: IntArray, how: str) -> Multilabel:
        columns = [per_subject(column, subject, "max") for column in truth.y_true.T]
        return replace(truth, y_true=np.column_stack(columns))

    def counts(self, truth: Multilabel, cases: MultilabelCases) -> OutcomeCounts:
        return {"classes": dict(zip(truth.classes, cases.sizes[1].tolist(), strict=True))}

    def curves(
        self, truth: Multilabel, cases: MultilabelCases, level: float, cluster: IntArray | None
    ) -> dict[str, Curve]:
        found: dict[str, Curve] = {kind: [] for kind in _DRAWN}
        for label in np.sort(np.argsort(-cases.sizes[1], kind="stable")[:_MOST_DRAWN]):
            rows, own = cases.by_label[label]
            subjects = None if cluster is None else np.unique(cluster[rows], return_inverse=True)[1]
            curves = binary_curves(own, level, subjects) if len(rows) else {}
            for kind in _DRAWN:
                found[kind] += [
                    {"class": truth.classes[label], **at} for at in curves.get(kind, ())
                ]
        return found

    def ranking(self, values: FloatArray) -> FloatArray:
        return np.asarray(values.mean(axis=1))

    def warnings(
        self, truth: Multilabel, model: Model, cases: MultilabelCases, metrics: MetricEntries
    ) -> Warnings:
        names = np.array(truth.classes)
        if lacking := names[~cases.sizes.all(axis=0)].tolist():
            yield "one_class", f"Every known case of {listing(lacking)} is of one class."
        if unknown := int(np.isnan(cases.y_true).sum()):
            yield (
                "unknown_labels",
                f"The cases lack {counted(unknown, 'label')}, each left out of that label's "
                "results alone.",
            )
        yield from mismatched_columns(metrics, "label")

    def scarcity(self, cases: MultilabelCases) -> str | None:
        fewest = int(cases.sizes.min())
        return f"{counted(fewest, 'case')} in a class of one label" if fewest < FEW_CASES else None

    def interval_doubt(self, metric: Metric, models: Sequence[MultilabelCases]) -> str | None:
        if metric.name == "average_precision" and len(models) > 1:
            return "a difference in mean average precision"
        return None

    def summaries(self, sample: "Sample", level: float) -> dict[str, Any]:
        assert isinstance(sample.truth, Multilabel)
        shares = {}
        for name, column in zip(sample.truth.classes, sample.truth.y_true.T, strict=True):
            if (is_known := ~np.isnan(column)).sum() >= FEWEST_VALUES:
                units = np.unique(sample.units[is_known], return_inverse=True)[1]
                shares[name] = share_interval(column[is_known] == 1, units, level=level)
        return {"classes": shares}


def _by_label(classes: tuple[str, ...], thresholds: Mapping[str, float]) -> dict[str | None, float]:
    for name, threshold in thresholds.items():
        if spelled_as(classes, str(name)) is None:
            advice = suggestion(str(name), classes)
            raise InputError(f"A threshold is given for {name!r}, which is no label. {advice}")
        if not is_between(threshold, 0, 1):
            raise InputError(f"The threshold of {name} is {threshold!r}; set it between 0 and 1.")
    return {spelled_as(classes, str(name)): float(each) for name, each in thresholds.items()}


def _of_label(model: Model, place: int, threshold: float | None) -> Model:
    """A case that lacks one probability is unscored for every label, as in the means."""
    whole = model.prediction
    values = np.where(whole.scored, whole.values[:, place], np.nan)
    return replace(
        model, prediction=Prediction(values, whole.threshold if threshold is None else threshold)
    )


TASK = MultilabelTask()
