"""The segmentation task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sequester.analysis.curves import points
from sequester.analysis.data import Data, Model
from sequester.analysis.estimates import Estimates
from sequester.analysis.inputs import Prediction, Settings, is_between
from sequester.analysis.metric import Metric
from sequester.analysis.task import Task, Warnings
from sequester.errors import InputError, counted, listing
from sequester.images.masks import checked_mask, empty_mask, outline_of, packed
from sequester.limits import FEWEST_VALUES
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.averages import MeanOfRatios
from sequester.metrics.segmentation import SegmentationCases, false_alarms, misses
from sequester.metrics.surfaces import IN_TRUTH, MEASURES, WIDTH
from sequester.progress import Progress
from sequester.ragged import present, ragged
from sequester.schema.results import Curve, Measured, MetricEntries, OutcomeCounts, TaskDetails
from sequester.tasks.segmentation.measuring import measured
from sequester.tasks.segmentation.metrics import METRICS, structure_metrics
from sequester.tasks.segmentation.truth import Segmentation

if TYPE_CHECKING:
    from sequester.analysis.sample import Sample

FEW_OF_A_STRUCTURE = 20
_QUANTILES = {"p10": 10, "q1": 25, "median": 50, "q3": 75, "p90": 90}
_DISTANCES = ("hd95", "assd", "hd")


class SegmentationTask(Task[Segmentation, SegmentationCases]):
    """A prediction is a mask on the grid of the true one."""

    name = "segmentation"
    metrics = METRICS
    headline = ("dice", "hd95", "assd", "nsd", "miss_rate")
    options = frozenset({"classes", "predicted", "tolerance"})
    is_ragged = True
    level_metrics = ("dice", "hd95")
    prediction_needs = frozenset({"tolerance"})

    @property
    def class_metrics(self) -> Mapping[str, Metric]:
        return METRICS

    def validate(self, truth: Segmentation) -> None:
        if truth.tolerance is not None and not (
            is_between(truth.tolerance, 0, np.inf) or truth.tolerance == 0
        ):
            raise InputError(f"The tolerance is {truth.tolerance}; give a distance from 0 up.")
        check_structures(truth.classes or ())

    def measured(self, data: Data, progress: Progress | None) -> Data:
        return measured(data, progress)

    def prepare(
        self, truth: Segmentation, model: Model, settings: Settings, cluster: IntArray | None
    ) -> SegmentationCases:
        assert truth.classes is not None
        values = model.prediction.values.reshape(len(truth), len(truth.classes), WIDTH)
        return SegmentationCases(values, truth.classes, truth.tolerance is not None, cluster)

    def strata(self, truth: Segmentation) -> IntArray:
        """Tell cases with no structure, with fewer than the most, and with the most."""
        sizes = np.nan_to_num(truth.sort_keys[-1])
        kinds = np.unique((sizes > 0).astype(int) + (sizes == sizes.max()), return_inverse=True)[1]
        return np.where(truth.labelled, kinds, -1)

    def simulate(
        self, n: int, rng: np.random.Generator
    ) -> tuple[Segmentation, Prediction, Prediction]:
        centres, has_lesion = rng.uniform(8, 12, (n, 2)), rng.random(n) < 0.7

        def drawn(error: float) -> np.ndarray:
            moved = centres + error * rng.normal(size=(n, 2))
            shown = has_lesion ^ (rng.random(n) < error / 8)
            return ragged([_disc(*each) for each in zip(moved, shown, strict=True)])

        return (
            Segmentation(drawn(0), ("1", "2"), 1.0),
            Prediction(drawn(0.8)),
            Prediction(drawn(1.5)),
        )

    def blank_truth(self, values: FloatArray, options: Mapping[str, Any]) -> Segmentation:
        """Empty masks on the predictions' grids leave nothing to measure."""
        outlines = [outline_of(each) for each in values[present(values)]]
        labels = sorted({1, *(label for _, own in outlines for label in own)})
        empty = {grid: empty_mask(grid) for grid in {grid for grid, _ in outlines}}
        masks = np.full(len(values), np.nan, dtype=object)
        masks[present(values)] = [empty[grid] for grid, _ in outlines]
        return Segmentation(masks, tuple(map(str, labels)), options.get("tolerance"))

    def counts(self, truth: Segmentation, cases: SegmentationCases) -> OutcomeCounts:
        return {"structures": int(cases.in_truth.sum()), **_failures(cases, slice(None))}

    def details(
        self,
        truth: Segmentation,
        cases: SegmentationCases,
        cluster: IntArray | None,
        settings: Settings,
    ) -> TaskDetails:
        details: TaskDetails = {} if truth.unit is None else {"unit": truth.unit}
        return (
            details if truth.tolerance is None else details | {"tolerance": float(truth.tolerance)}
        )

    def by_class(
        self, cases: SegmentationCases
    ) -> dict[str, tuple[int, OutcomeCounts, list[Metric]]]:
        return {
            name: (int(size), _failures(cases, column), structure_metrics(column))
            for column, (name, size) in enumerate(
                zip(cases.classes, cases.class_sizes, strict=True)
            )
        }

    def curves(
        self, truth: Segmentation, cases: SegmentationCases, level: float, cluster: IntArray | None
    ) -> dict[str, Curve]:
        """Give quantiles over the cases, but no extreme, which would be one case's own value."""
        return {f"{name}_by_case": _quantiles(cases, name) for name in ("dice", "hd95")}

    def worst_case(self, truth: Segmentation, data: Data, settings: Settings) -> Measured:
        known = data.take(truth.labelled)
        assert isinstance(known.truth, Segmentation)
        model = known.models[0]
        flat = np.nan_to_num(model.prediction.values)
        values = flat.reshape(*known.truth.masks.shape, WIDTH)
        values[:, :, IN_TRUTH] = known.truth.masks
        missing_all = replace(model, prediction=Prediction(values.reshape(flat.shape)))
        ordered = replace(known, models=(missing_all,)).in_order()
        names = ("dice", "iou", *(["nsd"] if truth.tolerance is not None else []))
        estimates = Estimates(
            self, ordered.cases(), ordered.clusters(), replace(settings, metrics=names)
        )
        metrics = estimates.of_model(0)
        estimates.finish()
        return {"n": len(known), "metrics": metrics}

    def warnings(
        self, truth: Segmentation, model: Model, cases: SegmentationCases, metrics: MetricEntries
    ) -> Warnings:
        if missed := _failures(cases, slice(None))["missed"]:
            yield (
                "missed_structures",
                f"The model missed {counted(missed, 'structure')} altogether. A miss has no "
                "overlap, and the image's diagonal as its distances, which can outweigh the rest.",
            )
        if "255" in cases.classes and len(cases.classes) > 1:
            yield (
                "label_255",
                "255 is read as one structure of several. If it marks voxels to ignore, or if "
                "masks of 0 and 255 were smoothed, these results mean nothing: fix the masks.",
            )
        if absent := [
            name for name, n in zip(cases.classes, cases.class_sizes, strict=True) if not n
        ]:
            yield (
                "absent_classes",
                f"No true mask has structure {listing(absent)}, so only its false alarms count.",
            )

    def scarcity(self, cases: SegmentationCases) -> str | None:
        return counted(len(cases), "case") if len(cases) < FEW_OF_A_STRUCTURE else None

    def interval_doubt(self, metric: Metric, models: Sequence[SegmentationCases]) -> str | None:
        assert isinstance(metric.function, MeanOfRatios)
        sizes = metric.function.terms(models[0])[1].sum(axis=0)
        if (fewest := int(sizes[sizes > 0].min())) < FEW_OF_A_STRUCTURE:
            return f"{counted(fewest, 'case')} to judge a structure by"
        if metric.name in _DISTANCES:
            return "distances that a rare miss or stray voxel can dominate"
        return None

    def summaries(self, sample: "Sample", level: float) -> dict[str, Any]:
        return {"mean": sample.mean_of(sample.outcome, level)}


def check_structures(classes: Sequence[str]) -> None:
    """Refuse classes that are not the values of a mask."""
    for name in classes:
        if not (name.isascii() and name.isdigit() and name[0] != "0") or classes.count(name) > 1:
            raise InputError(
                f"The classes list {name!r}. Name each structure once, by its value in the masks, "
                "and leave out 0, the background."
            )


def _failures(cases: SegmentationCases, columns: int | slice) -> OutcomeCounts:
    missed, false = (int(terms(cases)[0][:, columns].sum()) for terms in (misses, false_alarms))
    return {"missed": missed, "false_alarms": false}


def _quantiles(cases: SegmentationCases, measure: str) -> Curve:
    rows = []
    for column, name in enumerate(cases.classes):
        values = cases.values[cases.in_truth[:, column] > 0, column, MEASURES.index(measure)]
        if len(values) >= FEWEST_VALUES:
            found = {key: [np.percentile(values, at)] for key, at in _QUANTILES.items()}
            rows.append({"class": name, "n": len(values), **points(found)[0]})
    return rows


def _disc(centre: FloatArray, has_lesion: bool) -> str:
    away = np.hypot(*(np.indices((20, 20)) - centre[:, None, None]))
    labels = (away < 7).astype(int) + (away < 3) * has_lesion
    return packed(checked_mask(labels, None, "a disc")) + "a disc"


TASK = SegmentationTask()
