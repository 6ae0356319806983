"""Closed-form intervals for the area under the ROC curve."""

import math

import numpy as np

from sequester.intervals.bootstrap import NO_LIMITS, Limits
from sequester.intervals.proportions import last_accepted
from sequester.metrics.arrays import BoolArray, FloatArray, expit, logit

ENOUGH_MISRANKED = 3
"""Data are sparse when the smaller class, times the distance of the AUC from 0 or 1, is less."""


def influence(placements: FloatArray, positive: BoolArray) -> FloatArray:
    """Return each case's infinitesimal jackknife value, from placements or their differences."""
    class_size = np.where(positive, positive.sum(), (~positive).sum())
    return np.asarray((placements - placements[positive].mean()) / class_size)


def delong_se(placements: FloatArray, positive: BoolArray) -> float:
    """Return DeLong's standard error, which needs two cases of each class."""
    classes = placements[positive], placements[~positive]
    if min(map(len, classes)) < 2:
        return math.nan
    return math.sqrt(sum(values.var(ddof=1) / len(values) for values in classes))


def logit_limits(estimate: float, se: float, z: float) -> Limits:
    """Return normal limits on the logit scale, which keep within 0 and 1."""
    if not 0 < estimate < 1:
        return NO_LIMITS
    half = z * se / (estimate * (1 - estimate))
    low, high = expit(logit(estimate) + np.array([-half, half]))
    return float(low), float(high)


def newcombe_variance(area: float, positives: float, negatives: float) -> float:
    """Return Hanley and McNeil's variance of an AUC, made symmetric in the classes."""
    others = (positives + negatives) / 2 - 1
    spread = 1 + others * ((1 - area) / (2 - area) + area / (1 + area))
    return area * (1 - area) * spread / (positives * negatives)


def newcombe(estimate: float, positives: int, negatives: int, z: float) -> Limits:
    """Return the score interval with that variance.

    It needs only the AUC and the class sizes, so it has width even when the AUC is 1.
    """

    def accepts(area: float) -> bool:
        return (estimate - area) ** 2 <= z * z * newcombe_variance(area, positives, negatives)

    return last_accepted(accepts, estimate, 0.0), last_accepted(accepts, estimate, 1.0)


def is_sparse(estimate: float, positives: int, negatives: int) -> bool:
    """Return whether too few cases are ranked wrongly to trust DeLong's variance alone."""
    return min(positives, negatives) * min(estimate, 1 - estimate) < ENOUGH_MISRANKED


def widened(estimate: float, se: float, positives: int, negatives: int, z: float) -> Limits:
    """Return the interval for sparse data, which holds both logit DeLong and Newcombe.

    DeLong's variance is itself uncertain there, so it is raised by 2 over the smaller class.
    """
    raised = se * math.sqrt(1 + 2 / min(positives, negatives))
    return envelope(logit_limits(estimate, raised, z), newcombe(estimate, positives, negatives, z))


def envelope(first: Limits, second: Limits) -> Limits:
    """Return the shortest interval that holds both; an undefined one is ignored."""
    return float(np.fmin(first[0], second[0])), float(np.fmax(first[1], second[1]))
