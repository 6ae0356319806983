"""Cases whose masks have been measured, and the terms of each metric's mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.averages import Terms
from sequester.metrics.surfaces import DIAGONAL, IN_TRUTH, MEASURES, PREDICTED


@dataclass(frozen=True)
class SegmentationCases:
    """`values` is (cases, structures, measures), as `measure_structures` gives them."""

    n_weightings: ClassVar[int] = 64

    values: FloatArray
    classes: tuple[str, ...]
    has_tolerance: bool = False
    cluster: IntArray | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def in_truth(self) -> FloatArray:
        return self.values[:, :, IN_TRUTH]

    @cached_property
    def class_sizes(self) -> IntArray:
        return np.asarray(self.in_truth.sum(axis=0), dtype=np.intp)

    @cached_property
    def unmet(self) -> Mapping[str, str]:
        needs = {
            "structures": (self.in_truth.any(), "Every true mask is empty."),
            "absences": (not self.in_truth.all(), "Every case has every structure."),
            "tolerance": (self.has_tolerance, "It needs a tolerance."),
        }
        return {need: reason for need, (is_met, reason) in needs.items() if not is_met}


def measure_where_present(name: str, cases: SegmentationCases) -> Terms:
    """The mean is over the cases whose truth has the structure, so two models share them."""
    return cases.values[:, :, MEASURES.index(name)], cases.in_truth


def misses(cases: SegmentationCases) -> Terms:
    """Of the cases that have a structure, those with no voxel of it predicted."""
    return cases.in_truth * (1 - cases.values[:, :, PREDICTED]), cases.in_truth


def false_alarms(cases: SegmentationCases) -> Terms:
    """Of the cases that lack a structure, those with any voxel of it predicted."""
    return (1 - cases.in_truth) * cases.values[:, :, PREDICTED], 1 - cases.in_truth


def reach_of_distances(cases: SegmentationCases) -> tuple[float, float]:
    """No mean distance passes the largest image's diagonal."""
    return 0.0, float(cases.values[:, :, DIAGONAL].max())
