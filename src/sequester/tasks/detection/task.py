"""The detection task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sequester.analysis.data import Data, Model, refuse_any
from sequester.analysis.inputs import Prediction, Settings, is_between
from sequester.analysis.metric import Metric
from sequester.analysis.scales import threshold_warnings
from sequester.analysis.task import Task, Warnings
from sequester.errors import InputError, counted, listing
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.detection import DetectionCases, OverRules, n_objects
from sequester.metrics.matching import CLASS, CROWD, SCORE, match, stacked
from sequester.ragged import Ragged, present, ragged
from sequester.schema.results import Curve, MetricEntries, OutcomeCounts, TaskDetails
from sequester.tasks.detection.curves import detection_curves
from sequester.tasks.detection.metrics import METRICS
from sequester.tasks.detection.simulation import made_up_detections, made_up_objects
from sequester.tasks.detection.truth import COCO_CAP, DEFAULT_IOU, Detection

if TYPE_CHECKING:
    from sequester.analysis.sample import Sample

FEW_IMAGES, FEW_OBJECTS = 50, 30
_ENOUGH_TO_TELL = 20


def detection_truth(boxes: Ragged, classes: Sequence[str], options: Mapping[str, Any]) -> Detection:
    """Return the truth under the options that are set."""
    iou, cap = options.get("iou"), options.get("max_detections")
    return Detection(
        boxes, tuple(classes), DEFAULT_IOU if iou is None else iou, COCO_CAP if cap is None else cap
    )


class DetectionTask(Task[Detection, DetectionCases]):
    """A prediction is an image's detections: rows of class, x, y, width, height and score."""

    name = "detection"
    metrics = METRICS
    headline = ("ap", "ap50", "ar", "froc", "sensitivity", "false_alarms")
    outcome_keys = ()
    own_column = "boxes"
    options = frozenset({"classes", "categories", "truth", "iou", "max_detections", "threshold"})
    is_ragged = True
    level_metrics = ("ap", "ap50")
    prediction_needs = frozenset()

    @property
    def class_metrics(self) -> Mapping[str, Metric]:
        return {metric.name: metric for metric in _of_class(0, 1)}

    def validate(self, truth: Detection) -> None:
        if not (is_between(truth.iou, 0, 1) or truth.iou == 1):
            raise InputError(
                f"iou is {truth.iou}; give an overlap above 0 and up to 1, such as 0.5."
            )
        if not isinstance(truth.max_detections, int | np.integer) or truth.max_detections < 1:
            raise InputError(f"max_detections is {truth.max_detections}; give a count from 1 up.")

    def validate_predictions(self, truth: Detection, values: FloatArray, who: str) -> bool:
        labels = np.concatenate([[], *(each[:, CLASS] for each in values[present(values)])])
        refuse_any(labels >= len(truth.classes), labels, f"The {who}'s classes must be known")
        return False

    def prepare(
        self, truth: Detection, model: Model, settings: Settings, cluster: IntArray | None
    ) -> DetectionCases:
        matches = match(
            truth.boxes,
            model.prediction.values,
            n_classes=len(truth.classes),
            iou=truth.iou,
            cap=min(int(truth.max_detections), 2**31),
        )
        return DetectionCases(
            truth.boxes, truth.classes, matches, model.prediction.threshold, cluster
        )

    def strata(self, truth: Detection) -> IntArray:
        """Tell images with no object, with up to the usual number, and with more."""
        sizes = truth.sort_keys[-1]
        usual = np.median(sizes[sizes > 0]) if (sizes > 0).any() else 0
        kinds = np.unique((sizes > 0).astype(int) + (sizes > usual), return_inverse=True)[1]
        return np.where(truth.labelled, kinds, -1)

    def simulate(
        self, n: int, rng: np.random.Generator
    ) -> tuple[Detection, Prediction, Prediction]:
        boxes = made_up_objects(rng.poisson(2, n), np.array([0.6, 0.4]), rng)
        model, against = (
            Prediction(made_up_detections(boxes, 2, np.full(n, skill), rng), 0.5)
            for skill in (1.0, 0.4)
        )
        return Detection(boxes, ("a", "b")), model, against

    def blank_truth(self, values: FloatArray, options: Mapping[str, Any]) -> Detection:
        n_classes = int(stacked(values[present(values)])[0][:, CLASS].max(initial=0)) + 1
        boxes = ragged([np.array([[0, 0, 0, 1, 1, 0.0]])] * len(values))
        return detection_truth(boxes, list(map(str, range(n_classes))), options)

    def counts(self, truth: Detection, cases: DetectionCases) -> OutcomeCounts:
        objects = int(cases.class_sizes.sum())
        counts: OutcomeCounts = {
            "objects": objects,
            "crowds": sum(map(len, cases.truth)) - objects,
            "detections": len(cases.matches.score),
        }
        if cases.threshold is not None:
            found, false = (int(each.sum()) for each in cases.at_threshold)
            counts |= {"missed": objects - found, "false_alarms": false}
        return counts

    def details(
        self, truth: Detection, cases: DetectionCases, cluster: IntArray | None, settings: Settings
    ) -> TaskDetails:
        details: TaskDetails = {
            "iou": float(truth.iou),
            "max_detections": int(truth.max_detections),
        }
        return details if cases.threshold is None else details | {"threshold": cases.threshold}

    def by_class(self, cases: DetectionCases) -> dict[str, tuple[int, OutcomeCounts, list[Metric]]]:
        found = np.bincount(cases.matches.label, minlength=len(cases.classes))
        return {
            name: (int(size), {"detections": int(found[column])}, _of_class(column, size))
            for column, (name, size) in enumerate(
                zip(cases.classes, cases.class_sizes, strict=True)
            )
        }

    def curves(
        self, truth: Detection, cases: DetectionCases, level: float, cluster: IntArray | None
    ) -> dict[str, Curve]:
        return detection_curves(cases)

    def warnings(
        self, truth: Detection, model: Model, cases: DetectionCases, metrics: MetricEntries
    ) -> Warnings:
        objects, matches = stacked(cases.truth)[0], cases.matches
        yield from _box_warnings(objects[objects[:, CROWD] == 0], "The true boxes")
        detected = np.bincount(matches.label, minlength=len(cases.classes)) > 0
        if len(absent := np.flatnonzero(detected & (cases.class_sizes == 0))):
            yield (
                "absent_classes",
                f"No object is of class {listing(cases.classes[at] for at in absent)}, so its "
                "detections are left out of AP and AR. They count as false alarms elsewhere.",
            )
        if detected.any() and len(unseen := np.flatnonzero(~detected & (cases.class_sizes > 0))):
            yield (
                "undetected_classes",
                f"No detection is of class {listing(repr(cases.classes[at]) for at in unseen)}, "
                "which has objects. Check that it is no misspelling of another.",
            )
        if matches.capped:
            yield (
                "detections_capped",
                f"COCO's metrics keep {truth.max_detections:,} detections of a class in an image, "
                f"and leave out {matches.capped:,} here. If images hold that many objects, raise "
                "max_detections.",
            )
        if len(matches.hit) and len(objects) and not matches.hit.any():
            yield (
                "no_overlap",
                "No detection hits an object. Check that both give x, y, width and height on one "
                "scale, and number their images and classes alike.",
            )
        if rare := _rare_classes(cases):
            yield "rare_classes", f"With {rare}, AP runs high, and its interval may be too narrow."

    def prediction_warnings(self, data: Data) -> Warnings:
        for who, model in data.named_models():
            found = stacked(model.prediction.values[model.prediction.scored])[0]
            yield from _box_warnings(found, f"The {who}'s boxes")
            threshold = model.prediction.threshold
            if not len(found):
                yield "no_detections", f"The {who} has no detection in any image."
            elif threshold is not None and threshold > found[:, SCORE].min():
                yield from threshold_warnings(found[:, SCORE], threshold, who)

    def scarcity(self, cases: DetectionCases) -> str | None:
        return counted(len(cases), "image") if len(cases) < FEW_IMAGES else None

    def interval_doubt(self, metric: Metric, models: Sequence[DetectionCases]) -> str | None:
        sizes, function = models[0].class_sizes, metric.function
        if metric.name == "false_alarms":
            fewest = min(int(each.at_threshold[1].sum()) for each in models)
            is_few = len(models) > 1 and fewest < _ENOUGH_TO_TELL
            return counted(fewest, "false alarm") if is_few else None
        if isinstance(function, OverRules) and function.column is None:
            return _rare_classes(models[0])
        size = int(sizes[function.column] if isinstance(function, OverRules) else sizes.sum())
        return counted(size, "object") if size < FEW_OBJECTS else None

    def summaries(self, sample: "Sample", level: float) -> dict[str, Any]:
        return {"mean": sample.mean_of(sample.outcome, level)}


def _of_class(column: int, size: int) -> list[Metric]:
    return [
        replace(
            metric,
            function=replace(metric.function, column=column),
            size=partial(n_objects, column=column),
        )
        for metric in METRICS.values()
        if size and isinstance(metric.function, OverRules)
    ]


def _rare_classes(cases: DetectionCases) -> str | None:
    rare = np.flatnonzero((cases.class_sizes > 0) & (cases.class_sizes < FEW_OBJECTS))
    if not len(rare):
        return None
    names = listing((cases.classes[at] for at in rare), most=3)
    return f"fewer than {FEW_OBJECTS} objects of class {names}"


def _box_warnings(boxes: FloatArray, whose: str) -> Warnings:
    if len(boxes) < _ENOUGH_TO_TELL:
        return
    if (boxes[:, 3:5] > boxes[:, 1:3]).all() and np.median(boxes[:, 1:3]) > 0:
        yield (
            "boxes_like_corners",
            f"{whose} are all wider than their x and taller than their y, as if they gave two "
            "corners. They are read as x, y, width and height.",
        )
    if boxes[:, 3:5].max() <= 1:
        yield (
            "boxes_not_in_pixels",
            f"{whose} are at most 1 wide and tall. VOC's rule adds a pixel to each side, so its AP "
            "means nothing on that scale. Also check that x and y are a corner, not the centre.",
        )


TASK = DetectionTask()
