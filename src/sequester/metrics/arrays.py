"""The array types of the statistics, and arithmetic that leaves an undefined value undefined."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]
Rows = NDArray[Any]
"""A mask, or positions."""


def aligned_zeros(*shape: int) -> FloatArray:
    """Return zeros that start on a cache line, where vector instructions add to them fastest."""
    size = math.prod(shape)
    spare = np.zeros(size + 8)
    start = -spare.__array_interface__["data"][0] % 64 // 8
    return spare[start : start + size].reshape(shape)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def ratio(numerator: ArrayLike, denominator: ArrayLike) -> FloatArray:
    """Divide without a warning: 0/0 is NaN and 1/0 is infinite.

    >>> ratio([1, 0, 1], [2, 0, 0]).tolist()
    [0.5, nan, inf]
    """
    return np.asarray(np.divide(numerator, denominator, dtype=np.float64))


def logit(probability: ArrayLike) -> FloatArray:
    """Return the log odds, which are infinite at 0 and 1."""
    values = np.asarray(probability, dtype=np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log(values) - np.log1p(-values))


def expit(log_odds: ArrayLike) -> FloatArray:
    """Return the probability that has these log odds."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-np.asarray(log_odds, dtype=np.float64))))


def at_or_above(score: FloatArray, threshold: float) -> BoolArray:
    """Return which scores are positive. A float32 0.7 meets a threshold of 0.7.

    >>> at_or_above(np.array([0.69, np.float32(0.7), 0.7]), 0.7).tolist()
    [False, True, True]
    """
    with np.errstate(over="ignore"):
        single = np.float32(threshold)
    flagged = score >= threshold
    if float(str(single)) == threshold:
        # As widened, and as a file holds it with the nine digits that a float32 needs.
        flagged |= (score == float(single)) | (score == float(f"{float(single):.9g}"))
    return np.asarray(flagged)
