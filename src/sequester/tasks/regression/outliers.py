"""Errors and outcomes that lie far from the rest. No message gives one case's value."""

import numpy as np

from sequester.errors import counted
from sequester.limits import FEWEST_VALUES
from sequester.metrics.arrays import FloatArray
from sequester.metrics.regression import RegressionCases

_ENOUGH_LARGE_ERRORS = 100
_NINES = [10**digits - 1 for digits in range(1, 10)]
_USUAL_CODES = [
    *_NINES,
    *(nines - less for nines in _NINES[1:4] for less in (1, 2)),
    *(nines // 9 * digit for nines in _NINES[1:4] for digit in (7, 8)),
    *(99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99),
]
_CODES = np.array([-1, -7, -8, *_USUAL_CODES, *(-code for code in _USUAL_CODES)])


def heavy_errors(cases: RegressionCases) -> str | None:
    """Say how few cases hold half the variance, if the errors' tails are heavier than normal.

    Resampling cannot show how large the errors are that a set only just holds.
    """
    n = len(cases)
    if np.ptp(cases.error) <= 1e-9 * np.abs(cases.error).max():
        return None
    squares = np.sort((cases.error - cases.mean_error) ** 2)[::-1]
    shares = squares / squares.sum()
    kurtosis = n * (shares**2).sum()
    if kurtosis <= 3 + 2 * np.sqrt(24 / n) or n / kurtosis >= _ENOUGH_LARGE_ERRORS:
        return None
    fewest = int(np.searchsorted(shares.cumsum(), 0.5)) + 1
    return f"over half of the errors' variance in {fewest:,} of {counted(n, 'case')}"


def missing_code_warning(outcomes: FloatArray) -> str | None:
    """Warn of usual codes for a missing value that the other outcomes come nowhere near.

    A code counts if it is further from the rest than they span, or is the only kind below 0.
    """
    is_code = np.isin(outcomes, _CODES)
    codes, rest = outcomes[is_code], outcomes[~is_code & ~np.isnan(outcomes)]
    if len(rest) < FEWEST_VALUES or (span := np.ptp(rest)) == 0:
        return None
    is_far = (codes < rest.min() - span) | (codes > rest.max() + span)
    if rest.min() >= 0 and len(np.unique(rest)) >= FEWEST_VALUES:
        is_far |= codes < 0
    if not is_far.any():
        return None
    values, counts = np.unique(codes[is_far], return_counts=True)
    shared = ", ".join(f"{value:.10g}" for value in values[counts > 1])
    return (
        f"In {counted(int(is_far.sum()), 'row')} the outcome lies far outside the rest and looks "
        f"like a code for a missing value{f' ({shared})' if shared else ''}"
        ". It is counted as a real value. If it is a code, list it under data.missing in the "
        "plan, give it to --missing, or pass NaN in its place."
    )
