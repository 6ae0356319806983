"""Evaluate boxes, masks, or a value for each case. Nothing is recorded."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.data import is_missing
from sequester.analysis.inputs import Prediction, check_alignment
from sequester.errors import InputError
from sequester.images.boxes import NAME
from sequester.images.coco import Coco, coco_of, read_coco
from sequester.images.mask_files import MaskFile
from sequester.images.masks import checked_mask
from sequester.library.arguments import Seed, numbers
from sequester.library.results import Evaluation
from sequester.library.running import Groupings, grouping_columns, run, settings_from
from sequester.ragged import Ragged, ragged
from sequester.tasks.detection.truth import Detection
from sequester.tasks.per_case.task import NoOutcome
from sequester.tasks.segmentation.truth import Segmentation

CocoJson = Mapping[str, Any] | Sequence[Mapping[str, Any]] | str | os.PathLike[str]


def evaluate_detection(
    truth: CocoJson,
    detections: CocoJson,
    *,
    iou: float = 0.5,
    max_detections: int = 100,
    threshold: float | None = None,
    against: CocoJson | None = None,
    against_threshold: float | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    metrics: Sequence[str] | None = None,
    interval: str = "auto",
    n_resamples: int = 2000,
    level: float = 0.95,
    rng: Seed = 0,
) -> Evaluation:
    """How well does a detector find objects, and how sure is that?

    Both arguments are COCO JSON, loaded or as a path. The image is the case, so `subject` and
    `subgroups` have a value for each of the truth's `images`, in their order. The rules are COCO's,
    but tied scores make one point of the curve. `iou` is the overlap for `ap_voc`, `froc` and the
    metrics at `threshold`. The other options are those of `evaluate`; see docs/imaging.md.

    >>> box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}
    >>> truth = {"images": [{"id": 1}], "annotations": [box]}
    >>> result = evaluate_detection(truth, [box | {"bbox": [0, 0, 10, 5], "score": 0.9}])
    >>> round(result["ap50"].estimate, 6), round(result["ap"].estimate, 6)
    (1.0, 0.1)
    """
    known = _coco(truth, "truth")
    classes = known.classes

    def predicted(given: CocoJson, name: str, cut: float | None) -> Prediction:
        boxes = _coco(given, name).boxes("score")
        return Prediction(boxes.by_image(known.cases, NAME, classes, known.categories), cut)

    outcome = Detection(known.objects(classes), tuple(classes), iou, max_detections)
    theirs = threshold if against_threshold is None else against_threshold
    comparator = None if against is None else predicted(against, "against", theirs)
    settings = settings_from(metrics, interval, n_resamples, level, rng)
    grouping_columns(subgroups)
    model = predicted(detections, "detections", threshold)
    return run(outcome, model, comparator, subject, subgroups, settings)


def evaluate_segmentation(
    truth: Sequence[Any],
    predicted: Sequence[Any],
    *,
    spacing: ArrayLike | None = None,
    tolerance: float | None = None,
    classes: Sequence[int] | None = None,
    against: Sequence[Any] | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    metrics: Sequence[str] | None = None,
    interval: str = "auto",
    n_resamples: int = 2000,
    level: float = 0.95,
    rng: Seed = 0,
) -> Evaluation:
    """How well do predicted masks fit the true ones, and how sure is that?

    Each case's mask is an array of labels, a path to a PNG or NIfTI file, or None. `spacing` gives
    the millimetres along each axis of the arrays, for all cases or for each; files have their own.
    A metric is averaged over the cases whose truth has a structure, and then over the structures.
    A miss has no overlap, and the image's diagonal as its distances. `tolerance` adds NSD. The
    other options are those of `evaluate`; see docs/imaging.md.

    >>> result = evaluate_segmentation([[[1, 1], [0, 0]]], [[[1, 0], [0, 0]]], interval="none")
    >>> round(result["dice"].estimate, 3), result.classes["1"]["hd"].estimate
    (0.667, 1.0)
    """
    check_alignment(truth, predicted, against, subject, *grouping_columns(subgroups))
    names = None if classes is None else tuple(map(str, classes))
    outcome = Segmentation(_masks(truth, spacing, "truth"), names, tolerance)
    comparator = None if against is None else Prediction(_masks(against, spacing, "against"))
    settings = settings_from(metrics, interval, n_resamples, level, rng)
    model = Prediction(_masks(predicted, spacing, "predicted"))
    return run(outcome, model, comparator, subject, subgroups, settings)


def evaluate_per_case(
    values: ArrayLike,
    *,
    against: ArrayLike | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    metrics: Sequence[str] | None = None,
    interval: str = "auto",
    n_resamples: int = 2000,
    level: float = 0.95,
    rng: Seed = 0,
) -> Evaluation:
    """What are the mean and the median of a value that was computed for each case?

    A case whose value is NaN is counted and left out, so give a failed case its worst value. The
    options are those of `evaluate`.

    >>> result = evaluate_per_case([0.9, 0.8, 0.1], interval="none")
    >>> round(result["mean"].estimate, 6), result["median"].estimate
    (0.6, 0.8)
    """
    check_alignment(values, against, subject, *grouping_columns(subgroups))
    model = Prediction(numbers(values, "values"))
    comparator = None if against is None else Prediction(numbers(against, "against"))
    settings = settings_from(metrics, interval, n_resamples, level, rng)
    return run(NoOutcome(len(model)), model, comparator, subject, subgroups, settings)


def _coco(given: CocoJson, name: str) -> Coco:
    return read_coco(Path(given)) if isinstance(given, str | os.PathLike) else coco_of(given, name)


def _masks(given: Sequence[Any], spacing: ArrayLike | None, name: str) -> Ragged:
    if isinstance(given, str | os.PathLike):
        raise InputError(f"{name} is one path; give a list with a mask for each case.")
    steps = None if spacing is None else np.asarray(spacing, dtype=np.float64)
    if steps is not None and (
        steps.ndim not in (1, 2) or steps.shape[:-1] not in ((), (len(given),))
    ):
        raise InputError("spacing must hold a length for each axis, or such a row for each case.")
    return ragged(
        [
            _mask(each, steps if steps is None or steps.ndim == 1 else steps[row], f"{name}[{row}]")
            for row, each in enumerate(given)
        ]
    )


def _mask(given: Any, spacing: np.ndarray | None, name: str) -> Any:
    if isinstance(given, str | os.PathLike):
        if spacing is not None:
            raise InputError(f"{name} is a file, which has its own spacing. Leave spacing out.")
        return MaskFile(Path(given), f"{os.fspath(given)} ({name})")
    if np.ndim(given) == 0 and is_missing(given):
        return np.nan
    if spacing is None:
        return checked_mask(given, None, name)
    if len(spacing) != np.ndim(given) or len(spacing) > 3 or not (spacing > 0).all():
        raise InputError(
            f"{name} has {np.ndim(given)} axes; spacing needs a length above 0 for each."
        )
    return checked_mask(given, np.diag([*spacing, 1, 1][:4]), name)
