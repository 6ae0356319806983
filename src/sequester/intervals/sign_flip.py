"""Tests in which each subject's two predictions are exchanged, or not, with equal chance.

Both statistics are a sum of one term a subject, whose sign the exchange flips.
"""

import math

import numpy as np

from sequester.intervals.bootstrap import upper_tail
from sequester.metrics.arrays import BoolArray, FloatArray
from sequester.metrics.ranking import count_below, midranks

_MOST_EXACT_WORK = 30_000_000


def sign_flip_p(terms: FloatArray) -> tuple[float, str]:
    """Return the two-sided p-value for a sum of whole numbers, and "exact" or "normal".

    With terms of 1 and -1 this is McNemar's exact test.

    >>> sign_flip_p(np.array([1.0, 1.0, 1.0, 0.0]))
    (0.25, 'exact')
    """
    whole = np.rint(terms[terms != 0]).astype(np.int64)
    if not whole.sum():
        return 1.0, "exact"
    whole //= np.gcd.reduce(whole)
    sizes = np.sort(np.abs(whole))
    rarer_side = int(min(whole[whole > 0].sum(), -whole[whole < 0].sum()))
    if sizes[-1] == 1:
        from scipy.special import bdtr

        return min(1.0, 2 * float(bdtr(rarer_side, len(sizes), 0.5))), "exact"
    if len(sizes) * max(rarer_side, 1000) > _MOST_EXACT_WORK:
        z = abs(float(whole.sum())) / math.sqrt((sizes.astype(np.float64) ** 2).sum())
        return 2 * upper_tail(z), "normal"
    chance = np.zeros(rarer_side + 1)  # That the terms on one side add up to 0, 1, 2 and so on.
    chance[0] = 1.0
    for size in sizes:
        chance[size:] += chance[: max(0, len(chance) - size)].copy()
        chance /= 2
    return min(1.0, 2 * float(chance.sum())), "exact"


def bandos_terms(positive: BoolArray, first: FloatArray, second: FloatArray) -> FloatArray:
    """Return each case's whole-number term of the difference in AUC, when ranks are exchanged.

    The terms add up to 4 * positives * negatives times that difference.
    """
    ranks = midranks(first), midranks(second)
    terms = np.zeros(len(positive))
    for side, sign in ((positive, 2), (~positive, -2)):
        others = np.sort(np.concatenate([rank[~side] for rank in ranks]))
        own, exchanged = (count_below(others, rank[side]) for rank in ranks)
        terms[side] = sign * (own - exchanged)
    return terms
