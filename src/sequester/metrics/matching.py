"""Matching detections to objects, once for every overlap that a metric may ask about.

A box is a row of class, x, y, width and height, and then a detection's score or by 1 for a crowd.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.compiled import Kernel, inlined
from sequester.ragged import Ragged

CLASS, SCORE, CROWD = 0, 5, 5
COCO_IOUS = np.linspace(0.5, 0.95, 10)
CHOSEN, VOC, N_RULES = 10, 11, 12
"""Rules 0 to 9 are COCO's at its overlaps. Then come COCO's and VOC's at the chosen one."""

Bits = NDArray[np.uint16]


@dataclass(frozen=True)
class Matches:
    """One entry per detection. A bit of `hit` or `ignored` is set under the rule of that number."""

    image: IntArray
    label: IntArray
    score: FloatArray
    hit: Bits
    ignored: Bits
    by_score: IntArray
    """The order of falling score."""
    by_class: IntArray
    """The order of class, and then of falling score."""
    capped: int
    """How many detections COCO's cap leaves out."""


def stacked(boxes: Ragged) -> tuple[FloatArray, IntArray]:
    """Return all images' boxes in one array, and the image of each."""
    sizes = np.fromiter(map(len, boxes), dtype=np.intp, count=len(boxes))
    return np.concatenate([np.empty((0, 6)), *boxes]), np.repeat(np.arange(len(boxes)), sizes)


def match(truth: Ragged, detections: Ragged, *, n_classes: int, iou: float, cap: int) -> Matches:
    """Give each detection, by falling score, the free object of its class that it overlaps most."""
    objects, home = stacked(truth)
    groups = home * n_classes + objects[:, CLASS].astype(np.intp)
    order = np.lexsort((*objects[:, 4:0:-1].T, objects[:, CROWD], groups))
    objects, groups = objects[order], groups[order]

    found, image = stacked(detections)
    label, score = found[:, CLASS].astype(np.intp), np.ascontiguousarray(found[:, SCORE])
    by_score = np.argsort(-score)
    by_class = _stably(by_score, label)
    order = _stably(by_class, image)
    in_order = (image * n_classes + label)[order]
    _break_ties(order, in_order, found)

    shared = np.unique(groups)
    spans = [
        np.searchsorted(side, shared, edge)
        for side in (in_order, groups)
        for edge in ("left", "right")
    ]
    hit, ignored = np.zeros((2, len(found)), dtype=np.uint16)
    thresholds = np.minimum([*COCO_IOUS, iou], 1 - 1e-10)
    arguments = (order, objects, np.column_stack(spans), thresholds, cap, hit, ignored)
    _match(found, *arguments, work=20 * len(found))
    past_cap = order[cap:][in_order[cap:] == in_order[: max(len(order) - cap, 0)]]
    ignored[past_cap] |= 2**CHOSEN - 1
    return Matches(image, label, score, hit, ignored, by_score, by_class, len(past_cap))


def _stably(order: IntArray, keys: IntArray) -> IntArray:
    """Sort again by whole numbers. NumPy takes linear time for those of 16 bits."""
    narrow = keys[order].astype(np.min_scalar_type(keys.max(initial=0)))
    return order[np.argsort(narrow, kind="stable")]


def _break_ties(order: IntArray, groups: IntArray, found: FloatArray) -> None:
    """Order an image's detections of equal score by their boxes, so that rows have no say."""
    scores = found[order, SCORE]
    follows = np.append(False, (groups[1:] == groups[:-1]) & (scores[1:] == scores[:-1]))
    tied = np.flatnonzero(follows[: len(order)] | np.append(follows[1:], False)[: len(order)])
    rows = order[tied]
    order[tied] = rows[np.lexsort((*found[rows, 4:0:-1].T, np.cumsum(~follows[tied])))]


@inlined
def _overlap(box: FloatArray, other: FloatArray, margin: float, of_box_alone: bool) -> float:
    width = min(box[1] + box[3], other[1] + other[3]) - max(box[1], other[1])
    height = min(box[2] + box[4], other[2] + other[4]) - max(box[2], other[2])
    if width + margin <= 0 or height + margin <= 0:
        return 0.0
    shared = (width + margin) * (height + margin)
    own = (box[3] + margin) * (box[4] + margin)
    whole = own if of_box_alone else own + (other[3] + margin) * (other[4] + margin) - shared
    return float(shared / whole)


@inlined
def _best_free(
    overlaps: FloatArray, near: IntArray, objects: FloatArray, taken: Bits, bit: int, least: float
) -> int:
    """Crowds come last, and serve only if no object does."""
    best = -1
    for place in range(len(near)):
        candidate = near[place]
        is_crowd = objects[candidate, CROWD] > 0
        if is_crowd and best >= 0:
            break
        if overlaps[place] >= least and (is_crowd or not taken[candidate] & bit):
            best, least = candidate, overlaps[place]
    return best


@Kernel
def _match(
    found: FloatArray,
    order: IntArray,
    objects: FloatArray,
    spans: IntArray,
    thresholds: FloatArray,
    cap: int,
    hit: Bits,
    ignored: Bits,
) -> None:
    taken = np.zeros(len(objects), dtype=np.uint16)
    near, overlaps = np.empty(len(objects), dtype=np.intp), np.empty(len(objects))
    lowest = thresholds.min()
    for group in range(len(spans)):
        first, end, first_object, end_object = spans[group]
        for place in range(first, end):
            row, count, nearest, most = order[place], 0, -1, 0.0
            for each in range(first_object, end_object):
                overlap = _overlap(found[row], objects[each], 0.0, objects[each, CROWD] > 0)
                if overlap >= lowest:
                    near[count], overlaps[count] = each, overlap
                    count += 1
                by_voc = _overlap(found[row], objects[each], 1.0, False)
                if by_voc > most:
                    nearest, most = each, by_voc
            for rule in range(0 if place - first < cap else CHOSEN, N_RULES):
                bit = 1 << rule
                if rule == VOC:  # Only the nearest object is tried, taken or not.
                    best = nearest if most >= thresholds[CHOSEN] else -1
                else:
                    best = _best_free(overlaps, near[:count], objects, taken, bit, thresholds[rule])
                if best >= 0 and objects[best, CROWD] > 0:
                    ignored[row] |= bit
                elif best >= 0 and not taken[best] & bit:
                    taken[best] |= bit
                    hit[row] |= bit
