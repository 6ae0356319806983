"""Pairs of an event and a case that outlasts it, counted in n log n steps with a Fenwick tree."""

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray
from sequester.metrics.compiled import Kernel
from sequester.metrics.weighted import Weights


class Pairs:
    """Each event is paired with every partner of a later stage.

    A pair is concordant when the event has the higher risk. Equal risks earn half.
    """

    def __init__(
        self, stage: IntArray, risk: FloatArray, *, events: BoolArray, partners: BoolArray
    ) -> None:
        self._stage, self._is_event, self._is_partner = stage, events, partners
        latest_first = np.argsort(-stage, kind="stable")
        self._events = latest_first[events[latest_first]]
        self._entering = latest_first[partners[latest_first]]
        self._n_later = np.searchsorted(-stage[self._entering], -stage[self._events])
        # Only the events' risks are ever asked about, so others between them share a rank.
        levels = np.unique(risk[events])
        steps = np.searchsorted(levels, risk, "left") + np.searchsorted(levels, risk, "right")
        _, rank, sizes = np.unique(steps, return_inverse=True, return_counts=True)
        self._rank = rank + 1
        self._tied = sizes[rank] > 1
        self._n_ranks = len(sizes)

    def count(self, weights: Weights) -> FloatArray:
        """Return two rows: the weight of the concordant pairs, and of the comparable ones."""
        return np.asarray(self.count_twice(weights, np.empty((0, weights.shape[1])))[0])

    def count_twice(self, weights: Weights, censoring_weights: FloatArray) -> FloatArray:
        """Return those rows, and them again with each event's censoring weight squared.

        The weights have a row for each slot, which is two stages. From the last on, it is 0.
        """
        n_weightings = weights.shape[1]
        counts = np.zeros((4, n_weightings))
        # Counts are whole numbers, which float32 holds exactly in half the cache.
        exact = weights.dtype == np.uint8 and len(weights) < 2**22
        tree = np.zeros(
            (self._n_ranks + 1, n_weightings), dtype=np.float32 if exact else np.float64
        )
        _walk(
            weights,
            self._events,
            self._entering,
            self._n_later,
            self._stage,
            self._rank,
            self._tied,
            censoring_weights,
            tree,
            np.zeros(n_weightings, dtype=tree.dtype),
            np.zeros(n_weightings, dtype=tree.dtype),
            counts,
        )
        return counts.reshape(2, 2, -1)

    def by_case(self, as_event: FloatArray | float, as_partner: FloatArray | float) -> FloatArray:
        """Return the weight of each case's concordant and comparable pairs, given its weights."""
        own = np.where(self._is_event, as_event, 0.0)
        other = np.where(self._is_partner, as_partner, 0.0)
        flipped = self._n_ranks + 1 - self._rank
        leading = own * self._partners(other, -self._stage, self._rank)
        return np.asarray(leading + other * self._partners(own, self._stage, flipped))

    def _partners(self, amount: FloatArray, stage: IntArray, rank: IntArray) -> FloatArray:
        """Sum the amounts of earlier stages: those of lower rank (half if equal), and all."""
        order = np.argsort(stage, kind="stable")
        sums = np.zeros((2, len(amount)))
        _sum_earlier(amount, order, stage, rank, np.zeros(self._n_ranks + 1), sums)
        return sums


def pair_influence(by_case: FloatArray) -> FloatArray:
    """Return each case's infinitesimal jackknife value for the share of concordant pairs."""
    concordant, comparable = by_case
    total = comparable.sum()
    return np.asarray((concordant - comparable * concordant.sum() / total) / (total / 2))


_ONE = np.uint64(1)
"""Unsigned positions spare the compiled loop a check for negative indices."""


@Kernel
def _walk(
    weights: Weights,
    events: IntArray,
    entering: IntArray,
    n_later: IntArray,
    stage: IntArray,
    rank: IntArray,
    tied: BoolArray,
    inverse: FloatArray,
    tree: FloatArray,
    carried: FloatArray,
    outlasting: FloatArray,
    counts: FloatArray,
) -> None:
    """Go back in time. The tree holds, by rank of risk, those who left at a later stage."""
    n_weightings = weights.shape[1]
    entered = 0
    for place in range(len(events)):
        row = events[place]
        while entered < n_later[place]:
            later = entering[entered]
            for weighting in range(n_weightings):
                carried[weighting] = weights[later, weighting]
                outlasting[weighting] += carried[weighting]
            node = np.uint64(rank[later])
            while node < len(tree):
                for weighting in range(n_weightings):
                    tree[node, weighting] += carried[weighting]
                node += node & (~node + _ONE)
            entered += 1
        for weighting in range(n_weightings):
            carried[weighting] = 0
        queries = 2 if tied[row] else 1
        for query in range(queries):
            node = np.uint64(rank[row] - 1 + query)
            while node > 0:
                for weighting in range(n_weightings):
                    carried[weighting] += tree[node, weighting]
                node &= node - _ONE
        slot, share = stage[row] // 2, 1 / queries
        for weighting in range(n_weightings):
            weight = np.float64(weights[row, weighting])
            counts[0, weighting] += weight * share * carried[weighting]
            counts[1, weighting] += weight * outlasting[weighting]
        if slot < len(inverse) - 1:
            for weighting in range(n_weightings):
                weight = inverse[slot, weighting] ** 2 * weights[row, weighting]
                counts[2, weighting] += weight * share * carried[weighting]
                counts[3, weighting] += weight * outlasting[weighting]


@Kernel
def _sum_earlier(
    amount: FloatArray,
    order: IntArray,
    stage: IntArray,
    rank: IntArray,
    tree: FloatArray,
    sums: FloatArray,
) -> None:
    entered, total = 0, 0.0
    for place in range(len(order)):
        row = order[place]
        while stage[order[entered]] < stage[row]:
            earlier = order[entered]
            node = rank[earlier]
            while node < len(tree):
                tree[node] += amount[earlier]
                node += node & -node
            total += amount[earlier]
            entered += 1
        for query in range(2):
            node = rank[row] - 1 + query
            while node > 0:
                sums[0, row] += tree[node] / 2
                node -= node & -node
        sums[1, row] = total
