"""Areas under the ROC and precision-recall curves: one sort, then a scan per block of weights."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, ratio
from sequester.metrics.compiled import LaneKernel
from sequester.metrics.lanes import bands, choose, filled, load, store
from sequester.metrics.weighted import Weights


class Areas(NamedTuple):
    """What one scan of the precision-recall curve gives."""

    by_steps: FloatArray
    interpolated: FloatArray
    """With each step at the best later precision."""
    auc: FloatArray
    """It is found by subtraction, so it is exact only for counts."""


class Ranking:
    """Positive and negative cases in rising order of score."""

    def __init__(self, positive: BoolArray, score: FloatArray) -> None:
        self.positive = positive
        self.score = score
        self.order = np.lexsort((positive, score))

    @cached_property
    def _tie_orders(self) -> list[IntArray]:
        """Orders in which a tie is won and lost, so that on average it earns half."""
        tied = np.diff(self.score[self.order]) == 0
        if not (tied & np.diff(self.positive[self.order])).any():
            return [self.order]
        return [self.order, np.lexsort((~self.positive, self.score))]

    def auc(self, weights: Weights) -> FloatArray:
        """Return the share of positive-negative pairs in which the positive scores higher.

        >>> ranking = Ranking(np.array([False, True, False]), np.array([0.2, 0.7, 0.7]))
        >>> ranking.auc(np.ones((3, 1))).tolist()
        [0.75]
        """
        areas = []
        for order in self._tie_orders:
            counts = np.empty((2, weights.shape[1]))
            _count_wins(weights, order, self.positive, counts)
            areas.append(ratio(*counts))
        return np.asarray(np.mean(areas, axis=0))

    @cached_property
    def _ties(self) -> IntArray:
        """Where each tie that holds a positive starts, has its first positive, and ends."""
        ends = np.append(np.flatnonzero(np.diff(self.score[self.order]) != 0) + 1, len(self.order))
        before = np.append(0, np.cumsum(self.positive[self.order]))
        positives = np.diff(before[ends], prepend=0)
        ties = np.column_stack([np.append(0, ends[:-1]), ends - positives, ends])
        return np.ascontiguousarray(ties[positives > 0])

    def areas(self, weights: Weights, positives: FloatArray, total: FloatArray) -> Areas:
        """Return the areas, given the weight of the positives and of all the cases."""
        sums = np.array([positives, total, total])
        _sum_precisions(weights, self.order, self._ties, sums)
        steps, interpolated, lost = sums
        pairs = positives * (total - positives)
        return Areas(
            ratio(steps, positives), ratio(interpolated, positives), ratio(pairs - lost, pairs)
        )

    @cached_property
    def placements(self) -> FloatArray:
        """For each case, the share of the other class against which it is ranked rightly."""
        is_positive = self.positive[self.order]
        ordered = self.score[self.order]
        positives, negatives = ordered[is_positive], ordered[~is_positive]
        placements = np.empty(len(ordered))
        placements[self.order[is_positive]] = ratio(
            count_below(negatives, positives), len(negatives)
        )
        placements[self.order[~is_positive]] = 1 - ratio(
            count_below(positives, negatives), len(positives)
        )
        return placements


def count_below(ordered: FloatArray, values: FloatArray) -> FloatArray:
    """Count the sorted numbers below each value, with half for each that equals it."""
    left = np.searchsorted(ordered, values, side="left")
    right, is_tied = left.copy(), np.append(ordered, np.nan)[left] == values
    right[is_tied] = np.searchsorted(ordered, values[is_tied], side="right")
    return (left + right) / 2


def midranks(values: FloatArray) -> FloatArray:
    """Return ranks from 1, tied values sharing the mean of theirs.

    >>> midranks(np.array([5.0, 1.0, 5.0])).tolist()
    [2.5, 1.0, 2.5]
    """
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[place])


@LaneKernel
def _count_wins(weights: Weights, order: IntArray, positive: BoolArray, counts: FloatArray) -> None:
    """Fill two rows: the weight of the pairs that the positive wins, and of all pairs."""
    for band in bands(weights):
        wins = positives = negatives = filled(weights, 0.0)
        for place in range(len(order)):
            weight = load(weights, order[place], band)
            if positive[order[place]]:
                wins, positives = wins + weight * negatives, positives + weight
            else:
                negatives = negatives + weight
        store(counts, 0, band, wins)
        store(counts, 1, band, positives * negatives)


_TINY = 1e-300


@LaneKernel
def _sum_precisions(weights: Weights, order: IntArray, ties: IntArray, sums: FloatArray) -> None:
    """Raise the threshold past one score at a time, starting with every case flagged.

    The sums come with the weight of the positives and of all cases in their first two rows. They
    leave with the summed precisions, the interpolated ones, and the pairs that the positive loses.
    """
    for band in bands(weights):
        found, flagged = load(sums, 0, band), load(sums, 1, band)
        best = steps = interpolated = lost = filled(weights, 0.0)
        end = 0
        for tie in range(len(ties)):
            for place in range(end, ties[tie, 0]):
                flagged = flagged - load(weights, order[np.uint64(place)], band)
            tied_negatives = filled(weights, 0.0)
            for place in range(ties[tie, 0], ties[tie, 1]):
                tied_negatives = tied_negatives + load(weights, order[place], band)
            gain, end = load(weights, order[np.uint64(ties[tie, 1])], band), ties[tie, 2]
            for place in range(ties[tie, 1] + 1, end):
                gain = gain + load(weights, order[place], band)
            precision = found / choose(flagged > _TINY, flagged, _TINY)
            precision = choose(precision > 1, 1.0, precision)
            best = choose(precision > best, precision, best)
            steps = steps + gain * precision
            interpolated = interpolated + gain * best
            lost = lost + gain * (flagged - found - tied_negatives / 2)
            found, flagged = found - gain, flagged - (gain + tied_negatives)
        store(sums, 0, band, steps)
        store(sums, 1, band, interpolated)
        store(sums, 2, band, lost)
