"""What a test set of a given size can show about a proportion or an AUC."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from sequester.errors import InputError
from sequester.intervals.auc import newcombe_variance
from sequester.metrics.arrays import FloatArray, expit, logit

MOST_CASES = 10**9


def smallest_size(is_enough: Callable[[int], bool], *, start: int = 1) -> int:
    """Return the first size that is enough, given that every larger one is too."""
    too_few, enough = start - 1, start
    while not is_enough(enough):
        if enough > MOST_CASES:
            raise InputError(f"That needs more than {MOST_CASES:,} cases; ask for less precision.")
        too_few, enough = enough, 2 * enough
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if is_enough(middle) else (middle, enough)
    return enough


def wilson_width(share: float, n: int, z: float) -> float:
    """Return the full width of Wilson's interval around an observed share."""
    return 2 * z * math.sqrt(n * share * (1 - share) + z**2 / 4) / (n + z**2)


def successes_needed(n: ArrayLike, limit: float, z: float) -> FloatArray:
    """Return the fewest successes of n whose lower Wilson limit exceeds `limit`."""
    trials = np.asarray(n, dtype=np.float64)
    return np.asarray(np.floor(trials * limit + z * np.sqrt(trials * limit * (1 - limit))) + 1)


def proportion_power(n: ArrayLike, expected: float, limit: float, z: float) -> FloatArray:
    """Return the exact chance that the lower Wilson limit exceeds `limit`."""
    trials, needed = np.asarray(n, dtype=np.float64), successes_needed(n, limit, z)
    chance = special.betainc(needed, np.maximum(trials - needed + 1, 1), expected)
    return np.where(needed > trials, 0.0, chance)


def auc_error(auc: float, n: int, prevalence: float) -> float:
    """Return Newcombe's standard error of an AUC, which assumes no shape for the scores."""
    return math.sqrt(newcombe_variance(auc, n * prevalence, n * (1 - prevalence)))


def auc_power(n: int, expected: float, limit: float, z: float, prevalence: float) -> float:
    """Return the approximate chance that both the score and the logit limit exceed `limit`."""

    def logit_error(auc: float) -> float:
        return auc_error(auc, n, prevalence) / (auc * (1 - auc))

    by_score = limit + z * auc_error(limit, n, prevalence)
    by_logit = float(expit(logit(limit) + z * logit_error(expected)))
    needed = max(by_score, by_logit)
    if needed >= 1:
        return 0.0
    return float(special.ndtr((logit(expected) - logit(needed)) / logit_error(expected)))
