"""Closed-form intervals for proportions, their ratios and their paired differences.

`z` is the normal quantile of the upper limit: 1.96 for a 95% interval.
"""

import math
from collections.abc import Callable

from sequester.intervals.bootstrap import Limits, upper_tail


def last_accepted(accepts: Callable[[float], bool], inside: float, outside: float) -> float:
    """Bisect for the edge of a confidence set, which is `outside` if the two ends coincide."""
    for _ in range(52):
        middle = (inside + outside) / 2
        if accepts(middle):
            inside = middle
        else:
            outside = middle
    return outside


def wilson(hits: float, trials: float, z: float) -> Limits:
    """Return the score interval, without continuity correction.

    >>> [round(limit, 4) for limit in wilson(12, 12, 1.959964)]
    [0.7575, 1.0]
    """
    centre = (hits + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(hits * (trials - hits) / trials + z * z / 4) / (trials + z * z)
    return (centre - half if hits else 0.0), (centre + half if hits < trials else 1.0)


def clopper_pearson(hits: int, trials: int, z: float) -> Limits:
    """Return the exact interval, which never covers less than it claims."""
    from scipy.special import betaincinv

    tail, misses = upper_tail(z), trials - hits
    low = float(betaincinv(hits, misses + 1, tail)) if hits else 0.0
    high = 1 - float(betaincinv(misses, hits + 1, tail)) if misses else 1.0
    return low, high


def bayesian(hits: int, trials: int, z: float) -> Limits:
    """Return the shortest interval of the posterior under a uniform prior."""
    from scipy.special import betaincinv, xlog1py, xlogy

    outside, misses = 2 * upper_tail(z), trials - hits

    def limits(below: float) -> Limits:
        low, high = betaincinv(hits + 1, misses + 1, [below, min(1.0, 1 - outside + below)])
        return float(low), float(high)

    def rises(below: float) -> bool:
        low, high = (xlogy(hits, end) + xlog1py(misses, -end) for end in limits(below))
        return bool(low < high)

    if not hits or not misses:
        return (limits(outside)[0], 1.0) if hits else limits(0.0)
    return limits(last_accepted(rises, 0.0, outside))  # Shortest where the density is level.


def koopman(hits: int, trials: int, other_hits: int, other_trials: int, z: float) -> Limits:
    """Return the score interval for the first of two independent proportions over the second.

    When one count is 0, the limit on the other side is still finite.
    """
    total = trials + other_trials

    def accepts(log_ratio: float) -> bool:
        ratio = math.exp(log_ratio)
        linear = ratio * (trials + other_hits) + hits + other_trials
        root = math.sqrt(max(0.0, linear**2 - 4 * total * ratio * (hits + other_hits)))
        second = 2 * (hits + other_hits) / (linear + root)  # The likeliest, given this ratio.
        first = ratio * second
        variance = first * (1 - first) / trials + ratio**2 * second * (1 - second) / other_trials
        return (hits / trials - ratio * other_hits / other_trials) ** 2 <= z * z * variance

    far = 60.0
    if hits and other_hits:
        centre = math.log(hits * other_trials / (other_hits * trials))
    else:
        centre = far if hits else -far
    low = math.exp(last_accepted(accepts, centre, -far)) if hits else 0.0
    high = math.exp(last_accepted(accepts, centre, far)) if other_hits else math.inf
    return low, high


def mover(first: tuple[int, int], second: tuple[int, int], correlation: float, z: float) -> Limits:
    """Return limits for the first of two correlated proportions minus the second.

    Each is given as hits and trials. The distances to their Wilson limits are squared and added,
    which is the method of variance estimates recovery.
    """

    def reach(one: float, other: float) -> float:
        return math.sqrt(max(0.0, one**2 + other**2 - 2 * correlation * one * other))

    share, other = first[0] / first[1], second[0] / second[1]
    (low, high), (other_low, other_high) = wilson(*first, z), wilson(*second, z)
    below, above = reach(share - low, other_high - other), reach(high - share, other - other_low)
    return share - other - below, share - other + above


def tango(only_first: int, only_second: int, pairs: int, z: float) -> Limits:
    """Return the score interval for a difference in paired proportions, first minus second."""
    net = only_first - only_second

    def accepts(difference: float) -> bool:
        linear = -only_first - only_second + (2 * pairs - net) * difference
        constant = -only_second * difference * (1 - difference)
        root = math.sqrt(max(0.0, linear**2 - 8 * pairs * constant))
        second = (root - linear) / (4 * pairs)  # The likeliest share, given this difference.
        variance = pairs * (2 * second + difference * (1 - difference))
        return (net - pairs * difference) ** 2 <= z * z * variance

    return last_accepted(accepts, net / pairs, -1.0), last_accepted(accepts, net / pairs, 1.0)
