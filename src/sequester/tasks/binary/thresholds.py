"""Choose a threshold on validation data."""

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.data import validate_inputs
from sequester.analysis.inputs import Prediction
from sequester.errors import InputError, suggestion
from sequester.metrics import binary
from sequester.metrics.arrays import FloatArray
from sequester.tasks.binary.metrics import METRICS
from sequester.tasks.binary.truth import Binary

MAXIMISABLE = ("balanced_accuracy", "accuracy", "f1", "mcc", "markedness")
_ROUNDING = 1e-12


def fit_threshold(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    maximise: str | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
) -> float:
    """Return the threshold that maximises a metric, or that just reaches a rate.

    It lies midway between two scores, so noise in their last digits moves no case across it.
    Of several equal maxima, the middle one is taken. Rows with NaN are left out.

    >>> fit_threshold([0, 0, 1, 1], [0.1, 0.25, 0.75, 0.9], maximise="balanced_accuracy")
    0.5
    """
    _check_rule(maximise, sensitivity, specificity)
    labels, scores = (np.asarray(values, dtype=np.float64) for values in (y_true, y_score))
    data = validate_inputs(Binary(labels), Prediction(scores))
    positive, score = labels[data.usable] == 1, scores[data.usable]
    if positive.all() or not positive.any():
        raise InputError(
            "A threshold cannot be fitted, as the validation cases do not hold both classes. "
            "Use more of them, or give the threshold as a number."
        )
    levels, place = np.unique(score, return_inverse=True)
    tn, fn = (
        np.append(0.0, np.cumsum(np.bincount(place[side], minlength=len(levels))))
        for side in (~positive, positive)
    )
    table = binary.Confusion(tn=tn, fp=tn[-1] - tn, fn=fn, tp=fn[-1] - fn)
    if sensitivity is not None:
        chosen = np.flatnonzero(table.tp / fn[-1] >= sensitivity - _ROUNDING)[-1]
    elif specificity is not None:
        chosen = np.flatnonzero(table.tn / tn[-1] >= specificity - _ROUNDING)[0]
    else:
        values = np.nan_to_num(METRICS[str(maximise)].function(binary.tabled(table)))
        best = np.flatnonzero(values >= values.max() - _ROUNDING)
        chosen = best[(len(best) - 1) // 2]
    return float(_cuts(levels)[chosen])


def _cuts(levels: FloatArray) -> FloatArray:
    """Return a threshold below, between and above the scores; within 0 to 1 if they leave room."""
    between = levels[:-1] / 2 + levels[1:] / 2
    between = np.where(between > levels[:-1], between, levels[1:])
    lowest, highest = levels[0], levels[-1]
    below = lowest / 2 if 0 <= lowest <= 1 else lowest - max(1.0, abs(lowest))
    above = (highest + 1) / 2 if 0 <= highest < 1 - _ROUNDING else highest + max(1.0, abs(highest))
    return np.concatenate([[below], between, [above]])


def _check_rule(maximise: str | None, sensitivity: float | None, specificity: float | None) -> None:
    if sum(rule is not None for rule in (maximise, sensitivity, specificity)) != 1:
        raise InputError("Give a threshold exactly one rule: maximise, sensitivity or specificity.")
    if maximise is not None and maximise not in MAXIMISABLE:
        hint = suggestion(maximise, MAXIMISABLE)
        raise InputError(f"A threshold cannot maximise {maximise!r}. {hint}")
    for name, rate in (("sensitivity", sensitivity), ("specificity", specificity)):
        if rate is not None and not 0 < rate <= 1:
            raise InputError(f"The threshold's {name} is {rate}; set it above 0 and at most 1.")
