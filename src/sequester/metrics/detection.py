"""The metrics of a detector, under weights for the images. Tied scores make one point."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, at_or_above, ratio
from sequester.metrics.averages import Terms, mean_of_defined
from sequester.metrics.compiled import Kernel
from sequester.metrics.matching import CHOSEN, CLASS, CROWD, N_RULES, VOC, Bits, Matches, stacked
from sequester.metrics.weighted import Weighted, Weights, shared
from sequester.ragged import Ragged

FROC_RATES = np.array([1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8])
"""False alarms per image, as in the LUNA16 challenge."""


@dataclass(frozen=True)
class DetectionCases:
    """Images with their objects and their matched detections."""

    n_weightings: ClassVar[int] = 128

    truth: Ragged
    classes: tuple[str, ...]
    matches: Matches
    threshold: float | None = None
    cluster: IntArray | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def unmet(self) -> Mapping[str, str]:
        unmet = {} if len(self.objects[0]) else {"objects": "No image has an object."}
        return unmet | ({"threshold": "It needs a threshold."} if self.threshold is None else {})

    @cached_property
    def objects(self) -> tuple[IntArray, IntArray]:
        """The image and the class of each object. A crowd is none."""
        boxes, image = stacked(self.truth)
        is_single = boxes[:, CROWD] == 0
        return image[is_single], boxes[is_single, CLASS].astype(np.intp)

    @cached_property
    def class_sizes(self) -> IntArray:
        return np.bincount(self.objects[1], minlength=len(self.classes))

    @cached_property
    def ranked(self) -> tuple[IntArray, IntArray, Bits, Bits, Bits]:
        """Each class's span; then by class and falling score the image, hits, ignored and points.

        The last detection of a score is a point under the rules by which any of them is a hit.
        """
        matches, order = self.matches, self.matches.by_class
        label, score = matches.label[order], matches.score[order]
        hit, ignored = (
            bits[order] & ~np.uint16(1 << CHOSEN) for bits in (matches.hit, matches.ignored)
        )
        points = np.zeros(len(order), dtype=np.uint16)
        if len(order):
            ends = np.flatnonzero(np.append((np.diff(label) != 0) | (np.diff(score) != 0), True))
            points[ends] = np.bitwise_or.reduceat(hit, np.append(0, ends[:-1] + 1))
        starts = np.searchsorted(label, np.arange(len(self.classes)))
        stops, marked = starts.copy(), np.flatnonzero(points)
        np.maximum.at(stops, label[marked], marked + 1)
        return np.column_stack([starts, stops]), matches.image[order], hit, ignored, points

    @cached_property
    def pooled(self) -> tuple[IntArray, BoolArray, FloatArray]:
        """By falling score over all classes: each detection's image, whether it hit, its score."""
        matches = self.matches
        order = matches.by_score[(matches.ignored[matches.by_score] >> CHOSEN) & 1 == 0]
        return matches.image[order], (matches.hit[order] >> CHOSEN) & 1 == 1, matches.score[order]

    @cached_property
    def at_threshold(self) -> tuple[FloatArray, FloatArray]:
        """Each image's objects found, and its false alarms."""
        assert self.threshold is not None
        image, hit, score = self.pooled
        kept = at_or_above(score, self.threshold)
        found, false = (
            np.bincount(image[kept & side], minlength=len(self)) for side in (hit, ~hit)
        )
        return found.astype(np.float64), false.astype(np.float64)


@shared
def _objects(sample: Weighted[DetectionCases]) -> FloatArray:
    image, label = sample.cases.objects
    totals = np.zeros((len(sample.cases.classes), sample.weights.shape[1]))
    _count_objects(sample.weights, image, label, totals, work=len(image) * totals.shape[1])
    return totals


@shared
def _by_class(sample: Weighted[DetectionCases]) -> tuple[FloatArray, FloatArray]:
    """Return AP and final recall as (classes, rules, weightings), with NaN where no object is."""
    objects, ranked = _objects(sample), sample.cases.ranked
    areas, found = np.zeros((2, len(objects), N_RULES, objects.shape[1]))
    work = 10 * len(ranked[1]) * objects.shape[1]
    _areas(sample.weights, *ranked, objects, areas, found, work=work)
    return np.where(objects[:, None] > 0, areas, np.nan), ratio(found, objects[:, None])


@dataclass(frozen=True)
class OverRules:
    """AP or final recall, averaged over some rules, and over the classes that have an object."""

    first: int
    last: int
    is_recall: bool = False
    column: int | None = None
    """One class, in place of all."""

    def __call__(self, sample: Weighted[DetectionCases]) -> FloatArray:
        classes = slice(None) if self.column is None else slice(self.column, self.column + 1)
        values = _by_class(sample)[self.is_recall][classes, self.first : self.last + 1]
        return mean_of_defined(values.mean(axis=1))


def sensitivities(sample: Weighted[DetectionCases], rates: FloatArray) -> FloatArray:
    """Return the FROC curve at rising rates, as (rates, weightings), linear between points."""
    image, hit, score = sample.cases.pooled
    allowed = rates[:, None] * sample.weights.sum(axis=0, dtype=np.float64)
    found = np.zeros(allowed.shape)
    _found_at(sample.weights, image, hit, score, allowed, found, work=len(hit) * found.shape[1])
    return ratio(found, _objects(sample).sum(axis=0))


def froc(sample: Weighted[DetectionCases]) -> FloatArray:
    """Return the mean sensitivity at 1/8, 1/4 and so on to 8 false alarms per image."""
    return np.asarray(sensitivities(sample, FROC_RATES).mean(axis=0))


def n_objects(cases: DetectionCases, column: int | None = None) -> float:
    """Count the objects, of one class or of all."""
    return float(cases.class_sizes.sum() if column is None else cases.class_sizes[column])


def found_of_objects(cases: DetectionCases) -> Terms:
    """The terms of the sensitivity at the threshold."""
    objects = np.bincount(cases.objects[0], minlength=len(cases)).astype(np.float64)
    return cases.at_threshold[0][:, None], objects[:, None]


def false_alarms_of_images(cases: DetectionCases) -> Terms:
    """The terms of the false alarms per image at the threshold."""
    return cases.at_threshold[1][:, None], np.ones((len(cases), 1))


@Kernel
def _count_objects(weights: Weights, image: IntArray, label: IntArray, totals: FloatArray) -> None:
    for each in range(len(image)):
        row, total = weights[image[each]], totals[label[each]]
        for weighting in range(len(row)):
            total[weighting] += row[weighting]


@Kernel
def _areas(
    weights: Weights,
    spans: IntArray,
    image: IntArray,
    hit: Bits,
    ignored: Bits,
    points: Bits,
    objects: FloatArray,
    areas: FloatArray,
    found: FloatArray,
) -> None:
    """Add a class's detections up, and then take them off from the lowest score.

    Each rise of the best precision counts for all recalls up to the present one.
    """
    width = weights.shape[1]
    for label in range(len(spans)):
        seen, total = np.zeros(width), objects[label]
        true, skipped = np.zeros((N_RULES, width)), np.zeros((N_RULES, width))
        best = np.zeros((N_RULES, width))
        first, size = spans[label, 0], spans[label, 1] - spans[label, 0]
        for step in range(2 * size):
            for rule in range(N_RULES if step == size else 0):
                for at in range(width):  # Assigning a whole array takes seconds to compile.
                    found[label, rule, at] = true[rule, at]
            place, sign = (
                (first + step, 1.0) if step < size else (first + 2 * size - 1 - step, -1.0)
            )
            row, marks = weights[image[place]], points[place] if step >= size else 0
            for rule in range(N_RULES if marks else 0):
                if not marks >> rule & 1:
                    continue
                hits, skips, top, area = true[rule], skipped[rule], best[rule], areas[label, rule]
                for at in range(width):
                    recall = hits[at] / total[at]
                    recall = 1.0 if recall > 1 - 1e-12 else recall
                    # COCO's 101 recalls are multiples of 0.01 as floats, so 0.7 misses the 71st.
                    nearest = np.floor(100 * recall + 0.5)
                    reached = (nearest + (1.0 if nearest * 0.01 <= recall else 0.0)) * (1 / 101)
                    rise = hits[at] / (seen[at] - skips[at]) - top[at]
                    rise = rise if (recall > 1e-9) & (rise > 0) else 0.0
                    top[at] += rise
                    area[at] += rise * (recall if rule == VOC else reached)
            for at in range(width):
                seen[at] += sign * row[at]
            for rule in range(N_RULES if hit[place] | ignored[place] else 0):
                if (hit[place] | ignored[place]) >> rule & 1:
                    tally = true[rule] if hit[place] >> rule & 1 else skipped[rule]
                    for at in range(width):
                        tally[at] += sign * row[at]


@Kernel
def _found_at(
    weights: Weights,
    image: IntArray,
    hit: BoolArray,
    score: FloatArray,
    allowed: FloatArray,
    found: FloatArray,
) -> None:
    rates, width = allowed.shape
    true, false = np.zeros(width), np.zeros(width)
    new_true, new_false = np.zeros(width), np.zeros(width)
    passed, limit, left = np.zeros(width, dtype=np.intp), allowed[0].copy(), width
    for place in range(len(image)):
        row, tally = weights[image[place]], new_true if hit[place] else new_false
        for at in range(width):
            tally[at] += row[at]
        if place + 1 < len(image) and score[place + 1] == score[place]:
            continue
        crossing = 0
        for at in range(width):
            crossing += false[at] + new_false[at] > limit[at]
        for at in range(width if crossing else 0):
            while false[at] + new_false[at] > limit[at]:
                share = (limit[at] - false[at]) / new_false[at]
                found[passed[at], at] = true[at] + share * new_true[at]
                passed[at] += 1
                limit[at] = allowed[passed[at], at] if passed[at] < rates else np.inf
                left -= passed[at] == rates
        for at in range(width):
            true[at] += new_true[at]
            false[at] += new_false[at]
            new_true[at] = new_false[at] = 0.0
        if not left:
            break
    for at in range(width):
        found[passed[at] :, at] = true[at]
