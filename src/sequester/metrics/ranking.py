"""Areas under the ROC and precision-recall curves: sort once, then one scan a block of weights."""

from functools import cached_property

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, ratio
from sequester.metrics.compiled import Kernel
from sequester.metrics.weighted import Weights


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
            wins, positives, negatives = np.zeros((3, weights.shape[1]))
            _count_wins(weights, order, self.positive, wins, positives, negatives)
            areas.append(ratio(wins, positives * negatives))
        return np.asarray(np.mean(areas, axis=0))

    @cached_property
    def _closes_step(self) -> BoolArray:
        """Whether each place in the order is the last of a tie that holds a positive."""
        last_of_tie = np.append(np.diff(self.score[self.order]) != 0, True)
        return np.asarray(last_of_tie & self.positive[self.order])

    @cached_property
    def _in_step(self) -> BoolArray:
        """Whether each place in the order has the score of some positive."""
        ordered = self.score[self.order]
        return np.asarray(self._closes_step[np.searchsorted(ordered, ordered, side="right") - 1])

    def average_precisions(
        self, weights: Weights, positives: FloatArray, total: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return average precision by steps, and with each step at the best later precision."""
        state = np.zeros((7, weights.shape[1]))
        state[_FOUND], state[_FLAGGED] = positives, total
        _sum_precisions(weights, self.order, self.positive, self._in_step, self._closes_step, state)
        return ratio(state[_STEPS], positives), ratio(state[_INTERPOLATED], positives)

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
    return (left + np.searchsorted(ordered, values, side="right")) / 2


def midranks(values: FloatArray) -> FloatArray:
    """Return ranks from 1, tied values sharing the mean of theirs.

    >>> midranks(np.array([5.0, 1.0, 5.0])).tolist()
    [2.5, 1.0, 2.5]
    """
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[place])


@Kernel
def _count_wins(
    weights: Weights,
    order: IntArray,
    positive: BoolArray,
    wins: FloatArray,
    positives: FloatArray,
    negatives: FloatArray,
) -> None:
    for place in range(len(order)):
        row = order[place]
        if positive[row]:
            for weighting in range(weights.shape[1]):
                weight = weights[row, weighting]
                wins[weighting] += weight * negatives[weighting]
                positives[weighting] += weight
        else:
            for weighting in range(weights.shape[1]):
                negatives[weighting] += weights[row, weighting]


_FOUND, _FLAGGED, _TIED_POSITIVE, _TIED_NEGATIVE, _BEST, _STEPS, _INTERPOLATED = range(7)
_TINY = 1e-300


@Kernel
def _sum_precisions(
    weights: Weights,
    order: IntArray,
    positive: BoolArray,
    in_step: BoolArray,
    closes_step: BoolArray,
    state: FloatArray,
) -> None:
    """Raise the threshold past one case at a time, starting with every case flagged."""
    for place in range(len(order)):
        row = order[place]
        if not in_step[place]:
            for weighting in range(weights.shape[1]):
                state[_FLAGGED, weighting] -= weights[row, weighting]
            continue
        tied = _TIED_POSITIVE if positive[row] else _TIED_NEGATIVE
        for weighting in range(weights.shape[1]):
            state[tied, weighting] += weights[row, weighting]
        if not closes_step[place]:
            continue
        for weighting in range(weights.shape[1]):
            gain = state[_TIED_POSITIVE, weighting]
            precision = min(1.0, state[_FOUND, weighting] / max(state[_FLAGGED, weighting], _TINY))
            best = max(state[_BEST, weighting], precision)
            state[_BEST, weighting] = best
            state[_STEPS, weighting] += gain * precision
            state[_INTERPOLATED, weighting] += gain * best
            state[_FOUND, weighting] -= gain
            state[_FLAGGED, weighting] -= gain + state[_TIED_NEGATIVE, weighting]
            state[_TIED_POSITIVE, weighting] = 0.0
            state[_TIED_NEGATIVE, weighting] = 0.0
