"""Pairs of an event and a case that outlasts it, counted in n log n steps with a Fenwick tree."""

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray
from sequester.metrics.compiled import Kernel
from sequester.metrics.life_table import Timeline
from sequester.metrics.weighted import Weights


class Pairs:
    """A pair is concordant when the event has the higher risk. Equal risks earn half."""

    def __init__(self, timeline: Timeline, risk: FloatArray) -> None:
        self._timeline = timeline
        self._latest_first = np.argsort(-timeline.stage, kind="stable")
        # Only the events' risks are ever asked about, so others between them share a rank.
        levels = np.unique(risk[timeline.event])
        steps = np.searchsorted(levels, risk, "left") + np.searchsorted(levels, risk, "right")
        _, rank, sizes = np.unique(steps, return_inverse=True, return_counts=True)
        self._rank = rank + 1
        self._tied = sizes[rank] > 1
        self._n_ranks = len(sizes)

    def count(
        self, weights: Weights, importance: FloatArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the weight of the concordant pairs and of the comparable ones.

        `importance` weights the events of each slot. Its last row serves all later slots.
        """
        timeline, n_weightings = self._timeline, weights.shape[1]
        importance = np.ones((1, n_weightings)) if importance is None else importance
        concordant, comparable = np.zeros((2, n_weightings))
        # Counts are whole numbers, which float32 holds exactly in half the cache.
        exact = weights.dtype == np.uint8 and len(weights) < 2**22
        tree = np.zeros(
            (self._n_ranks + 1, n_weightings), dtype=np.float32 if exact else np.float64
        )
        _walk(
            weights,
            self._latest_first,
            timeline.stage,
            self._rank,
            self._tied,
            importance,
            tree,
            np.zeros(n_weightings, dtype=tree.dtype),
            np.zeros(n_weightings, dtype=tree.dtype),
            concordant,
            comparable,
        )
        return concordant, comparable

    def influence(self, importance: FloatArray) -> FloatArray:
        """Return each case's infinitesimal jackknife value, given each slot's importance."""
        timeline = self._timeline
        own = timeline.event * importance[np.minimum(timeline.slot, len(importance) - 1)]
        flipped = self._n_ranks + 1 - self._rank
        as_event = self._partners(np.ones(len(own)), -timeline.stage, self._rank)
        as_survivor = self._partners(own, timeline.stage, flipped)
        concordant, comparable = own * as_event + as_survivor
        total = comparable.sum()
        return np.asarray((concordant - comparable * concordant.sum() / total) / (total / 2))

    def _partners(self, amount: FloatArray, stage: IntArray, rank: IntArray) -> FloatArray:
        """Sum the amounts of earlier stages: those of lower rank (half if equal), and all."""
        order = np.argsort(stage, kind="stable")
        sums = np.zeros((2, len(amount)))
        _sum_earlier(amount, order, stage, rank, np.zeros(self._n_ranks + 1), sums)
        return sums


_ONE = np.uint64(1)
"""Unsigned positions spare the compiled loop a check for negative indices."""


@Kernel
def _walk(
    weights: Weights,
    order: IntArray,
    stage: IntArray,
    rank: IntArray,
    tied: BoolArray,
    importance: FloatArray,
    tree: FloatArray,
    carried: FloatArray,
    outlasting: FloatArray,
    concordant: FloatArray,
    comparable: FloatArray,
) -> None:
    """Go back in time. The tree holds, by rank of risk, those who left at a later stage."""
    n_weightings = weights.shape[1]
    entered = 0
    for place in range(len(order)):
        row = order[place]
        if stage[row] % 2:
            continue
        while stage[order[entered]] > stage[row]:
            later = order[entered]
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
        slot, share = min(stage[row] // 2, len(importance) - 1), 1 / queries
        for weighting in range(n_weightings):
            weight = importance[slot, weighting] * weights[row, weighting]
            concordant[weighting] += weight * share * carried[weighting]
            comparable[weighting] += weight * outlasting[weighting]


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
