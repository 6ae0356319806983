"""Areas under the ROC and precision-recall curves: one sort, then a scan per block of weights."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, aligned_zeros, ratio
from sequester.metrics.compiled import Kernel, inlined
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
            wins, positives, negatives = aligned_zeros(3, weights.shape[1])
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
        is_last = np.append(np.diff(ordered) != 0, True)
        return np.asarray(self._closes_step[is_last][np.cumsum(is_last) - is_last])

    def areas(self, weights: Weights, positives: FloatArray, total: FloatArray) -> Areas:
        """Return the areas, given the weight of the positives and of all the cases."""
        state = aligned_zeros(8, weights.shape[1])
        state[_FOUND], state[_FLAGGED] = positives, total
        _sum_precisions(weights, self.order, self.positive, self._in_step, self._closes_step, state)
        pairs = positives * (total - positives)
        return Areas(
            ratio(state[_STEPS], positives),
            ratio(state[_INTERPOLATED], positives),
            ratio(pairs - state[_LOST], pairs),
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


_FOUND, _FLAGGED, _TIED_POSITIVE, _TIED_NEGATIVE, _BEST, _STEPS, _INTERPOLATED, _LOST = range(8)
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
    place, is_tie_open = 0, False
    while place < len(order):
        row = order[place]
        if not in_step[place] and place + 1 < len(order) and not in_step[place + 1]:
            other = order[place + 1]
            for lane in range(weights.shape[1]):
                flagged = state[_FLAGGED, lane] - weights[row, lane]
                state[_FLAGGED, lane] = flagged - weights[other, lane]
            place += 1
        elif not in_step[place]:
            for lane in range(weights.shape[1]):
                state[_FLAGGED, lane] -= weights[row, lane]
        elif closes_step[place] and not is_tie_open:
            for lane in range(weights.shape[1]):
                _step(state, lane, np.float64(weights[row, lane]), 0.0)
        else:
            tied, is_tie_open = _TIED_POSITIVE if positive[row] else _TIED_NEGATIVE, True
            for lane in range(weights.shape[1]):
                state[tied, lane] += weights[row, lane]
            if closes_step[place]:
                for lane in range(weights.shape[1]):
                    _step(state, lane, state[_TIED_POSITIVE, lane], state[_TIED_NEGATIVE, lane])
                    state[_TIED_POSITIVE, lane] = state[_TIED_NEGATIVE, lane] = 0.0
                is_tie_open = False
        place += 1


@inlined
def _step(state: FloatArray, lane: int, gain: float, tied_negatives: float) -> None:
    """Pass one score in one weighting. `gain` is the weight of the positives that have it."""
    found, flagged = state[_FOUND, lane], state[_FLAGGED, lane]
    precision = min(1.0, found / max(flagged, _TINY))
    best = max(state[_BEST, lane], precision)
    state[_BEST, lane] = best
    state[_STEPS, lane] += gain * precision
    state[_INTERPOLATED, lane] += gain * best
    state[_LOST, lane] += gain * (flagged - found - tied_negatives / 2)
    state[_FOUND, lane] = found - gain
    state[_FLAGGED, lane] = flagged - (gain + tied_negatives)
