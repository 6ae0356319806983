"""Metrics of several labels that may each be present, absent or unknown in a case."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sequester.metrics import binary
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.binary import BinaryCases, WeightedCases
from sequester.metrics.weighted import Weighted, shared

Cells = tuple[IntArray, BinaryCases]
"""Some known cells: the row of each, and their labels and probabilities."""


@dataclass(frozen=True, eq=False)
class MultilabelCases:
    """Labels of 1, 0 or NaN, and probabilities, each with a column per label."""

    y_true: FloatArray
    probability: FloatArray
    n_weightings: ClassVar[int] = 32

    def __len__(self) -> int:
        return len(self.y_true)

    @cached_property
    def sizes(self) -> IntArray:
        """The negatives and the positives of each label, as (2, labels)."""
        return np.array([(self.y_true == value).sum(axis=0) for value in (0, 1)])

    @cached_property
    def unmet(self) -> dict[str, str]:
        checks = {
            "every label": (self.sizes.all(), "Some label has cases of one class only."),
            "some label": (self.sizes.sum(axis=1).all(), "Every known label is of one class."),
        }
        return {need: reason for need, (met, reason) in checks.items() if not met}

    @cached_property
    def by_label(self) -> list[Cells]:
        return [self._cells(np.array([label])) for label in range(self.y_true.shape[1])]

    @cached_property
    def pooled(self) -> Cells:
        return self._cells(np.arange(self.y_true.shape[1]))

    def _cells(self, labels: IntArray) -> Cells:
        rows, places = np.nonzero(~np.isnan(self.y_true[:, labels]))
        cells = rows, labels[places]
        return rows, BinaryCases(self.y_true[cells] == 1, self.probability[cells], True)


Sample = Weighted[MultilabelCases]


def _areas(sample: Sample, cells: Cells) -> FloatArray:
    """Return the AUC and the average precision. Both are undefined with one class."""
    own: WeightedCases = Weighted(cells[1], sample.weights[cells[0]])
    area = binary.auc(own)
    return np.array([area, np.where(np.isnan(area), np.nan, binary.average_precision(own))])


@shared
def _macro(sample: Sample) -> FloatArray:
    return np.asarray(np.mean([_areas(sample, cells) for cells in sample.cases.by_label], axis=0))


@shared
def _micro(sample: Sample) -> FloatArray:
    return _areas(sample, sample.cases.pooled)


def auc(sample: Sample) -> FloatArray:
    """The plain mean of the labels' AUCs."""
    return np.asarray(_macro(sample)[0])


def average_precision(sample: Sample) -> FloatArray:
    """The plain mean of the labels' average precisions."""
    return np.asarray(_macro(sample)[1])


def auc_micro(sample: Sample) -> FloatArray:
    """The AUC of all known cells together."""
    return np.asarray(_micro(sample)[0])


def average_precision_micro(sample: Sample) -> FloatArray:
    """The average precision of all known cells together."""
    return np.asarray(_micro(sample)[1])
