"""How often one procedure beats another, and whether that is enough (Bouthillier et al. 2021)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.procedures.checks import between, oriented, paired, rounding_error

Verdict = Literal["better", "worse", "not meaningful", "not significant"]


@dataclass(frozen=True)
class Outperforming:
    """The share of paired runs that `a` wins, with its limits and the verdict on `a`."""

    estimate: float
    low: float
    high: float
    wins: int
    ties: int
    losses: int
    meaningful: float
    verdict: Verdict


def probability_of_outperforming(
    a: ArrayLike,
    b: ArrayLike,
    *,
    higher_is_better: bool = True,
    meaningful: float = 0.75,
    level: float = 0.95,
) -> Outperforming:
    """How likely is procedure `a` to beat `b` in one more run on this data set?

    `a[i]` and `b[i]` are scores on the same split. The estimate is (wins + ties/2) / runs. The
    limits are those of the percentile bootstrap over runs, computed exactly, so there is no seed.
    The bootstrap cannot draw an outcome that no run had, so the limits always allow for as large
    a share of losses, or of wins, as so many runs could have missed.

    `a` is "better" when the lower limit exceeds 0.5 and the upper limit reaches `meaningful`,
    and "worse" when the same holds for `b` (Bouthillier et al. 2021). The runs share one data
    set, so the verdict holds for that data set; `corrected_t_test` speaks of the population.

    >>> result = probability_of_outperforming([1] * 22 + [0] * 7, [0.5] * 29)
    >>> round(result.low * 29), round(result.high * 29), result.verdict
    (17, 26, 'better')
    """
    first, second = paired(a, b)
    between(level, "level")
    between(meaningful, "meaningful", low=0.5)
    gain = oriented(first - second, higher_is_better)
    tolerance = rounding_error(first, second)
    wins, losses = int((gain > tolerance).sum()), int((gain < -tolerance).sum())
    ties = len(gain) - wins - losses
    low, high = _limits(wins, ties, losses, tail=(1 - level) / 2)
    estimate = (wins + ties / 2) / len(gain)
    verdict = _verdict(low, high, meaningful)
    return Outperforming(estimate, low, high, wins, ties, losses, meaningful, verdict)


def _limits(wins: int, ties: int, losses: int, *, tail: float) -> tuple[float, float]:
    runs = wins + ties + losses
    unseen = 1 - float(tail ** (1 / runs))  # The exact upper limit for a count of 0.
    low = (1 - unseen) * (wins + ties / 2) / runs
    # A run earns 0, 1 or 2 half points, and a resample's total is their convolution.
    totals = 2 * runs + 1
    one_run = np.fft.rfft(np.array([losses, ties, wins]) / runs, totals)
    chances = np.fft.irfft(one_run**runs, totals)
    # Each limit is counted from its own end, so that swapping the procedures mirrors them.
    below = int(np.argmax(np.cumsum(chances) >= tail - 1e-12))
    above = int(np.argmax(np.cumsum(chances[::-1]) >= tail - 1e-12))
    return min(low, below / (2 * runs)), max(low + unseen, (2 * runs - above) / (2 * runs))


def _verdict(low: float, high: float, meaningful: float) -> Verdict:
    if low > 0.5:
        return "better" if high >= meaningful - 1e-12 else "not meaningful"
    if high < 0.5:
        return "worse" if 1 - low >= meaningful - 1e-12 else "not meaningful"
    return "not significant"
