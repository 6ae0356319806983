"""What a model's predictions show of their own scale. Nothing here needs an outcome."""

from collections.abc import Iterator

import numpy as np

from sequester.errors import counted
from sequester.metrics.arrays import BoolArray, FloatArray, at_or_above

ROUNDING = 1e-6
"""How far arithmetic in single precision may carry a probability past 0 or 1."""
_FEW_STRAYS = 0.05
_MISSING_CODES = (99, 999, 9999, 99999)
_FAR = 5
"""A spread that is this many times another belongs to another scale."""


def without_rounding_error(values: FloatArray) -> FloatArray:
    """Move values onto the range 0 to 1, if none is further from it than rounding explains.

    >>> without_rounding_error(np.array([-1e-17, 0.5, 1.0000000000000002])).tolist()
    [0.0, 0.5, 1.0]
    """
    # Scores that are all tiny are on a scale of their own, where -1e-7 is no error.
    lowest = -ROUNDING * np.nanmax(values, initial=0)
    if ((values < lowest) | (values > 1 + ROUNDING)).any():
        return values
    return np.asarray(np.clip(values, 0, 1))


def are_classes(values: FloatArray) -> bool:
    """Tell whether every prediction that is not missing is exactly 0 or 1."""
    known = values[~np.isnan(values)]
    return bool(len(known) and ((known == 0) | (known == 1)).all())


def strays(score: FloatArray) -> BoolArray:
    """Mark the few scores that are off the scale of the rest, as a code for no value is.

    >>> strays(np.array([0.2, -999.0, 0.7, 0.4])).tolist()
    [False, True, False, False]
    """
    outside = (score < -ROUNDING) | (score > 1 + ROUNDING)
    inside = score[~outside & ~np.isnan(score)]
    is_rare = outside.sum() <= _FEW_STRAYS * len(inside) or len(np.unique(score[outside])) == 1
    if is_rare and outside.sum() < np.count_nonzero(inside % 1):
        return outside
    is_code = np.isin(np.abs(score), _MISSING_CODES)
    rest = score[~is_code & ~np.isnan(score)]
    if len(rest) < 2:
        return np.zeros(len(score), dtype=bool)
    reach = _FAR * np.ptp(rest)
    return np.asarray(is_code & ((score < rest.min() - reach) | (score > rest.max() + reach)))


def stray_warnings(score: FloatArray, who: str) -> Iterator[tuple[str, str]]:
    """Warn of scores that are off the scale of the rest."""
    if not (stray := strays(score)).any():
        return
    furthest = score[stray][np.lexsort((score[stray], np.abs(score[stray])))[-1]]
    yield (
        "stray_scores",
        f"The {who} has {counted(int(stray.sum()), 'score')} off the scale of the rest, such as "
        f"{furthest:.10g}. It is used as it stands, and scores count as probabilities only if "
        "all lie from 0 to 1. Correct it, or list it as missing if it is a code.",
    )


def threshold_warnings(score: FloatArray, threshold: float, who: str) -> Iterator[tuple[str, str]]:
    """Warn of a threshold that seems to be meant for other scores."""
    known = score[~np.isnan(score)]
    if len(known) < 2:
        return
    flagged = int(at_or_above(known, threshold).sum())
    if flagged in (0, len(known)):
        doubt = f"calls {'every' if flagged else 'no'} case positive"
    elif 0 < threshold < 1 and np.mean((known < 0) | (known > 1)) > 0.5:
        doubt = "looks like a probability, but most of its scores lie outside 0 to 1"
    else:
        return
    yield (
        "threshold_off_scale",
        f"The {who}'s threshold, {threshold:g}, {doubt}. Check that both are on one scale.",
    )


def differ_in_scale(first: FloatArray, second: FloatArray) -> bool:
    """Tell whether two models' scores are too unlike for one threshold to suit both."""
    known = [each[~np.isnan(each) & ~strays(each)] for each in (first, second)]
    if not all(map(len, known)):
        return False
    in_unit_range = [bool(((each >= 0) & (each <= 1)).all()) for each in known]
    if any(in_unit_range):
        return not all(in_unit_range)
    narrow, wide = sorted(float(np.ptp(each)) for each in known)
    return wide > _FAR * narrow


def as_risks(scores: FloatArray) -> FloatArray:
    """Return risks to draw made-up outcomes by: the scores, or their ranks if they are no risks.

    >>> as_risks(np.array([30.0, 10.0, np.nan, 20.0])).tolist()
    [0.75, 0.25, 0.5, 0.5]
    """
    known = np.sort(scores[~np.isnan(scores)])
    risks = scores
    if ((known < 0) | (known > 1)).any():
        risks = np.searchsorted(known, scores, side="right") / (len(known) + 1)
    return np.clip(np.where(np.isnan(scores), 0.5, risks), 0.001, 0.999)
