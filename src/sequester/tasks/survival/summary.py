"""The summary of follow-up and censoring that a paper reports."""

import math

import numpy as np

from sequester.analysis.curves import round_step
from sequester.metrics.arrays import BoolArray, FloatArray
from sequester.metrics.survival import SurvivalCases
from sequester.schema.follow_up import AtTime, FollowUp

_MOST_STEPS = 7
_ROUNDING = 1e-9


def follow_up_summary(cases: SurvivalCases) -> FollowUp:
    """Summarise the times as they are analysed, so they end at the horizon if they were cut."""
    q1, median, q3 = reverse_kaplan_meier(cases.time, cases.censored)
    return {
        "q1": q1,
        "median": median,
        "q3": q3,
        "total": _rounded(cases.time.sum()),
        "over_time": [_at(time, cases) for time in _times(cases)],
    }


def reverse_kaplan_meier(time: FloatArray, censored: BoolArray) -> list[float | None]:
    """Return the quartiles of the time for which cases would have been followed with no event.

    Censoring is the event of this curve, and any event censors it. A quartile is the first time
    at which the curve is below its level, or the middle of a stretch that lies exactly on it.

    >>> reverse_kaplan_meier(np.array([1.0, 2, 3, 4, 5]), np.array([0, 1, 1, 0, 0], dtype=bool))
    [2.5, 4.0, None]
    """
    moments, ended = np.unique(time[censored], return_counts=True)
    followed = np.cumprod(1 - ended / (len(time) - np.searchsorted(np.sort(time), moments)))
    ends = np.append(moments, time.max())
    quartiles: list[float | None] = []
    for share in (0.75, 0.5, 0.25):
        reached, passed = ((followed > share + gap).sum() for gap in (_ROUNDING, -_ROUNDING))
        is_reached = reached < len(moments)
        quartiles.append(_rounded(ends[reached] / 2 + ends[passed] / 2) if is_reached else None)
    return quartiles


def _rounded(value: float) -> float | None:
    """Ten digits hide the order of summation."""
    return float(f"{value:.10g}") if math.isfinite(value) else None


def _times(cases: SurvivalCases) -> list[float]:
    """Return round times, which are no case's own, and the horizon."""
    times, longest = {0.0}, float(cases.time.max())
    if longest > 0:
        step = round_step(longest, _MOST_STEPS)
        steps = range(int(longest / step + _ROUNDING) + 1)
        times = {float(f"{number * step:.10g}") for number in steps}
    return sorted(times if cases.horizon is None else {*times, float(cases.horizon)})


def _at(time: float, cases: SurvivalCases) -> AtTime:
    before, by = cases.time < time, cases.time <= time
    found: AtTime = {
        "time": time,
        "at_risk": int((~before).sum()),
        "events": int((cases.event & by).sum()),
        "censored": int((cases.censored & before).sum()),
    }
    if cases.competing is not None:
        found["competing_events"] = int((cases.competing & by).sum())
    return found
