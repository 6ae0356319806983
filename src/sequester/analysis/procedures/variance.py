"""How much of a score is owed to each source of chance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from numpy.typing import ArrayLike
from scipy import special

from sequester.analysis.procedures.checks import between, finite, rounding_error


@dataclass(frozen=True)
class Spread:
    """The standard deviation of a score over runs, with its limits."""

    sd: float
    low: float
    high: float
    runs: int


def variance_by_source(
    scores: Mapping[str, ArrayLike], *, level: float = 0.95
) -> dict[str, Spread]:
    """Which source of chance moves the score most: the split, the model's seed or the search?

    Each entry holds the scores of runs in which that source alone was redrawn (Bouthillier et
    al. 2021). Add an entry in which all were: sources interact, so their variances need not
    add up to it. The limits are the chi-square ones, which assume normal scores.

    >>> spreads = variance_by_source({"split": [0.7, 0.8, 0.9], "seed": [0.79, 0.8, 0.81]})
    >>> round(spreads["split"].sd, 3), round(spreads["seed"].sd, 3)
    (0.1, 0.01)
    """
    between(level, "level")
    return {source: _spread(values, source, level) for source, values in scores.items()}


def _spread(scores: ArrayLike, source: str, level: float) -> Spread:
    values = finite(scores, f"scores[{source!r}]", at_least=2)
    sd, df = float(values.std(ddof=1)), len(values) - 1
    if sd <= rounding_error(values):
        sd = 0.0
    low = sd * math.sqrt(df / special.chdtri(df, (1 - level) / 2))
    high = sd * math.sqrt(df / special.chdtri(df, (1 + level) / 2))
    return Spread(sd, low, high, len(values))
