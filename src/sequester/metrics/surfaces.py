"""Overlap and surface distances of two masks, by the rules of MetricsReloaded."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sequester.metrics.arrays import BoolArray, FloatArray

MEASURES = ("dice", "iou", "hd95", "assd", "nsd", "hd")
IN_TRUTH, PREDICTED, DIAGONAL, WIDTH = range(len(MEASURES), len(MEASURES) + 4)
_SLACK = 1e-6
"""A distance may pass the tolerance by this share, since files hold spacing in single precision."""


def measure_structures(
    truth: NDArray[Any], predicted: NDArray[Any], spacing: Sequence[float], tolerance: float | None
) -> dict[int, FloatArray]:
    """Return, for each label in either mask, the measures, which masks have it, and the diagonal.

    A missed structure has no overlap, and lies the image's diagonal away.

    >>> truth = np.zeros((5, 6), dtype=int); truth[1:4, 1:4] = 1
    >>> measure_structures(truth, np.roll(truth, 1, axis=1), (1, 1), 0.5)[1][:6].round(3).tolist()
    [0.667, 0.5, 1.0, 0.5, 0.5, 1.0]
    """
    from scipy.ndimage import find_objects

    steps = np.array([step for step, size in zip(spacing, truth.shape, strict=True) if size > 1])
    truth, predicted = truth.squeeze(), predicted.squeeze()
    if not truth.ndim:
        truth, predicted, steps = truth.reshape(1), predicted.reshape(1), np.array(spacing[:1])
    if truth.flags.f_contiguous:
        truth, predicted, steps = truth.T, predicted.T, steps[::-1]
    diagonal = math.hypot(*(steps * truth.shape))
    occupied = _extent(np.logical_or(truth, predicted))
    truth, predicted = truth[occupied], predicted[occupied]
    ours, theirs = (
        {label: box for label, box in enumerate(find_objects(mask), start=1) if box}
        for mask in (truth, predicted)
    )
    measured = {label: np.array([0, 0, 0, 0, 0, 0, 0, 1, diagonal]) for label in theirs}
    for label, box in ours.items():
        if label not in theirs:
            measured[label] = np.array([0, 0, diagonal, diagonal, 0, diagonal, 1, 0, diagonal])
            continue
        both = tuple(
            slice(min(one.start, other.start), max(one.stop, other.stop))
            for one, other in zip(box, theirs[label], strict=True)
        )
        values = _compare(truth[both] == label, predicted[both] == label, steps, tolerance or 0)
        measured[label] = np.array([*values, 1, 1, diagonal])
    return measured


def _extent(mask: BoolArray) -> tuple[slice, ...]:
    """Return the smallest box around a mask, or one voxel if it is empty."""
    box = []
    while mask.ndim:
        used = np.flatnonzero(mask.reshape(len(mask), -1).any(axis=1))
        box.append(slice(used[0], used[-1] + 1) if len(used) else slice(0, 1))
        mask = np.asarray(mask[box[-1]].any(axis=0))
    return tuple(box)


def _compare(
    truth: BoolArray, predicted: BoolArray, spacing: FloatArray, tolerance: float
) -> list[float]:
    shared = np.count_nonzero(truth & predicted)
    sizes = np.count_nonzero(truth) + np.count_nonzero(predicted)
    borders = _border(truth), _border(predicted)
    each_way = _distances(*borders, spacing), _distances(*borders[::-1], spacing)
    pooled = np.concatenate(each_way)
    return [
        2 * shared / sizes,
        shared / (sizes - shared),
        max(float(np.percentile(distances, 95)) for distances in each_way),
        pooled.mean(),
        float(np.mean(pooled <= tolerance * (1 + _SLACK))),
        pooled.max(),
    ]


def _border(mask: BoolArray) -> BoolArray:
    """Mark the voxels with a face neighbour outside the mask, or outside the image."""
    inner = mask.copy()
    for axis in range(mask.ndim):
        along, kept = np.moveaxis(mask, axis, 0), np.moveaxis(inner, axis, 0)
        kept[1:] &= along[:-1]
        kept[:-1] &= along[1:]
        kept[0] = kept[-1] = False
    return mask ^ inner


def _distances(border: BoolArray, other: BoolArray, spacing: FloatArray) -> FloatArray:
    """From each voxel of one border to the nearest of the other. Shared ones need no search."""
    from scipy.spatial import KDTree

    tree = KDTree(_centres(other, spacing), leafsize=32, balanced_tree=False)
    apart = tree.query(_centres(border & ~other, spacing))[0]
    return np.append(apart, np.zeros(np.count_nonzero(border) - len(apart)))


def _centres(mask: BoolArray, spacing: FloatArray) -> FloatArray:
    return np.column_stack(np.unravel_index(np.flatnonzero(mask), mask.shape)) * spacing
