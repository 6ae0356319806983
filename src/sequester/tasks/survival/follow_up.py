"""Times as they are analysed: tied if they differ by rounding alone, and perhaps cut short."""

import numpy as np

from sequester.metrics.arrays import FloatArray

_TOLERANCE = float(np.sqrt(np.finfo(np.float64).eps))
"""That of `aeqSurv` in R's survival package."""


def tied_times(time: FloatArray, horizon: float | None) -> FloatArray:
    """Give times that differ only by rounding one value: the horizon, or else the earliest.

    Gaps are judged against the median time, so neither the unit nor one huge time matters.

    >>> tied_times(np.array([0.1 + 0.2, 0.3, 5.000000000000007, 4.999]), 5).tolist()
    [0.3, 0.3, 5.0, 4.999]
    """
    known, tied = np.isfinite(time), time.astype(np.float64)
    if not known.any():
        return tied
    marks = tied[known] if horizon is None else np.append(tied[known], horizon)
    distinct, place = np.unique(marks, return_inverse=True)
    starts = np.append(True, np.diff(distinct) > _TOLERANCE * np.median(distinct))
    group, values = (np.cumsum(starts) - 1)[place], distinct[starts]
    if horizon is not None:
        values[group[-1]] = horizon
    tied[known] = values[group[: known.sum()]]
    return tied


def censored_at(
    horizon: float, time: FloatArray, event: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """End every follow-up at the horizon. An event on the horizon itself stays one."""
    return np.minimum(time, horizon), event * (time <= horizon)
