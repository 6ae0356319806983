"""Rubin's rules, by which the estimates of several imputations become one."""

import math
from dataclasses import dataclass

from sequester.metrics.arrays import FloatArray


@dataclass(frozen=True)
class Combined:
    """The mean estimate, with its variance within and between imputations."""

    estimate: float
    within: float
    between: float
    total: float
    degrees: float
    missing_information: float
    """The fraction of the information that is missing."""


def rubin(estimates: FloatArray, variances: FloatArray, *, complete_degrees: float) -> Combined:
    """Combine two or more imputations, with Barnard and Rubin's degrees of freedom.

    >>> import numpy as np
    >>> pooled = rubin(np.array([0.8, 1, 1.2]), np.full(3, 0.04), complete_degrees=99)
    >>> round(pooled.total, 5), round(pooled.degrees, 3)
    (0.09333, 5.339)
    """
    m, within, between = len(estimates), float(variances.mean()), float(estimates.var(ddof=1))
    total = within + (1 + 1 / m) * between
    share = 1 - within / total if total > 0 else 0.0
    observed = (complete_degrees + 1) / (complete_degrees + 3) * complete_degrees * (1 - share)
    degrees = 1 / (share**2 / (m - 1) + 1 / observed) if observed > 0 else m - 1.0
    missing = share + (1 - share) * 2 / (degrees + 3) if math.isfinite(total) else math.nan
    return Combined(float(estimates.mean()), within, between, total, degrees, missing)
