"""On how many data sets a procedure truly wins (Dror et al. 2017)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from sequester.analysis.procedures.checks import between, finite
from sequester.errors import InputError
from sequester.metrics.arrays import FloatArray


@dataclass(frozen=True)
class Replicability:
    """A lower confidence bound on the number of wins, and the data sets that can be named."""

    count: int
    p_at_least: tuple[float, ...]
    """The p-values for a win on at least 1, 2, ... data sets."""
    named: tuple[int, ...]
    """Positions of the data sets that pass Holm's procedure."""


def replicability(
    p_values: ArrayLike, *, independent: bool = False, level: float = 0.95
) -> Replicability:
    """On at least how many of N data sets does one procedure beat the other?

    Give one one-sided p-value a data set. A win on at least u of them is tested on the largest
    N - u + 1 values: by Bonferroni's bound, which holds under any dependence, or, if the data
    sets are `independent`, by Fisher's combination. Choose before looking. Fisher's count may be
    larger, but names no data set; `named` always comes from Holm's procedure (Dror et al. 2017).

    >>> p_values = [0.168, 0.297, 0.357, 0.019, 0.218, 0.001]
    >>> replicability(p_values).count, replicability(p_values, independent=True).count
    (1, 2)
    """
    values = finite(p_values, "p_values")
    between(level, "level")
    outside = values[(values < 0) | (values > 1)]
    if len(outside):
        raise InputError(f"p_values holds {outside[0]}; give probabilities from 0 to 1.")
    adjusted = holm(values)
    at_least = _fisher(np.sort(values)) if independent else np.sort(adjusted)
    alpha = 1 - level + 1e-12
    return Replicability(
        count=int((at_least <= alpha).sum()),
        p_at_least=tuple(at_least.tolist()),
        named=tuple(np.flatnonzero(adjusted <= alpha).tolist()),
    )


def holm(p_values: FloatArray) -> FloatArray:
    """Return p-values adjusted for their number by Holm's step-down rule, in the order given."""
    order = np.argsort(p_values)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


def _fisher(ascending: FloatArray) -> FloatArray:
    with np.errstate(divide="ignore"):
        statistics = -2 * np.cumsum(np.log(ascending[::-1]))[::-1]
    combined = special.chdtrc(2 * np.arange(len(ascending), 0, -1), statistics)
    return np.asarray(np.maximum.accumulate(combined))
