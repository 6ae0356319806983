"""Resamples as blocks of counts. They depend on the seed alone, not on threads or workers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sequester.intervals.draws import Counts, multinomial_counts
from sequester.intervals.half_samples import MOST_GROUPS, balanced_halves
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray

Statistic = Callable[[Counts], FloatArray]
"""Maps weights of shape (rows, weightings) to (statistics, weightings). It must pickle."""

EXACT_JACKKNIFE = 1000
"""Beyond this many units, the jackknife leaves out random groups of them instead of each."""
_JACKKNIFE_GROUPS = 128
_SMALL_TABLE, _SMALL_TABLE_WEIGHTINGS = 2000, 400
_WORTH_THREADS = 5_000_000
_WEIGHTS_IN_MEMORY = 200_000_000


class Resampler:
    """Draws units with replacement, within strata. A unit is a row, or a subject's rows.

    `stratum` gives each unit's stratum and must not fall. `unit` gives each row's unit.
    """

    def __init__(
        self, stratum: IntArray, unit: IntArray | None = None, *, seed: int, n_weightings: int = 64
    ) -> None:
        self._unit = unit
        self._seed = seed
        self._sizes = np.unique(stratum, return_counts=True)[1]
        self._n_units = len(stratum)
        self._n_rows = self._n_units if unit is None else len(unit)
        self._n_weightings = (
            _SMALL_TABLE_WEIGHTINGS if self._n_rows <= _SMALL_TABLE else n_weightings
        )

    def counts(self, first: int, n_weightings: int) -> Counts:
        """Return how often each row occurs in each resample of the block starting at `first`."""
        counts = multinomial_counts(self._sizes.tolist(), n_weightings, [self._seed, first])
        return counts if self._unit is None else counts.take(self._unit, axis=0)

    def replicates(
        self,
        statistic: Statistic,
        n_resamples: int,
        progress: Callable[[float], None] | None = None,
    ) -> FloatArray:
        """Return the statistics of each resample, as (statistics, resamples)."""
        return self._run(statistic, self.counts, n_resamples, progress)

    def jackknife(self, statistic: Statistic) -> list[FloatArray]:
        """Return, for each stratum, the statistics with one unit or group left out at a time."""
        groups = self._sizes
        if self._n_units > EXACT_JACKKNIFE:
            groups = np.minimum(groups, max(8, _JACKKNIFE_GROUPS // len(groups)))
        ends = np.cumsum(groups)
        shuffle = np.random.RandomState(np.random.PCG64(self._seed)).permutation
        group = np.concatenate(
            [
                end - 1 - shuffle(size) % count
                for size, count, end in zip(self._sizes, groups, ends, strict=True)
            ]
        )
        leave_out = partial(_without_groups, group if self._unit is None else group[self._unit])
        return np.split(self._run(statistic, leave_out, int(ends[-1]), None), ends[:-1], axis=1)

    def halves(self, statistic: Statistic) -> tuple[FloatArray, int]:
        """Return the statistics in balanced halves of the units, and the number of their groups."""
        rng = np.random.RandomState(np.random.PCG64(self._seed))
        n_groups = min(self._n_units, MOST_GROUPS)
        group, chosen = rng.permutation(self._n_units) % n_groups, balanced_halves(n_groups, rng)
        weights = partial(_in_halves, chosen, group if self._unit is None else group[self._unit])
        return self._run(statistic, weights, chosen.shape[1], None), n_groups

    def _run(
        self,
        statistic: Statistic,
        weights: Callable[[int, int], Counts],
        total: int,
        progress: Callable[[float], None] | None,
    ) -> FloatArray:
        import joblib

        firsts = range(0, total, self._n_weightings)
        pool = joblib.Parallel(n_jobs=self._threads(total), prefer="threads", return_as="generator")
        blocks = []
        for block in pool(
            joblib.delayed(_evaluate)(
                statistic, weights, first, min(self._n_weightings, total - first)
            )
            for first in firsts
        ):
            blocks.append(block)
            if progress:
                progress(len(blocks) / len(firsts))
        return np.hstack(blocks)

    def _threads(self, total: int) -> int:
        """Follow `joblib.parallel_config`; otherwise use the cores that work and memory justify."""
        import joblib

        chosen = joblib.parallel.get_active_backend()[1]
        if chosen is not None:
            return int(chosen)
        if self._n_rows * total < _WORTH_THREADS:
            return 1
        affordable = _WEIGHTS_IN_MEMORY // (self._n_rows * 64)
        return max(1, min(int(joblib.cpu_count()), affordable))


def _evaluate(
    statistic: Statistic, weights: Callable[[int, int], Counts], first: int, n_weightings: int
) -> FloatArray:
    return statistic(weights(first, n_weightings))


def _without_groups(group: IntArray, first: int, n_weightings: int) -> Counts:
    weights = np.ones((len(group), n_weightings), dtype=np.uint8)
    rows = np.flatnonzero((group >= first) & (group < first + n_weightings))
    weights[rows, group[rows] - first] = 0
    return weights


def _in_halves(chosen: BoolArray, group: IntArray, first: int, n_weightings: int) -> Counts:
    return np.ascontiguousarray(chosen[group, first : first + n_weightings], dtype=np.uint8)
