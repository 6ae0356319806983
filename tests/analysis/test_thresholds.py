import numpy as np
import pytest
from sklearn import metrics as sk

from sequester.errors import InputError
from sequester.tasks.binary.thresholds import fit_threshold
from support.predictions import predictions

Y, SCORE = [0, 0, 1, 0, 1, 1, 0, 1], [1, 2, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("balanced_accuracy", sk.balanced_accuracy_score),
        ("f1", sk.f1_score),
        ("mcc", sk.matthews_corrcoef),
    ],
)
def test_no_threshold_beats_the_one_fitted(name, measure):
    truth, model, _ = predictions("binary", 60)
    y, score = truth.y_true, model.values
    best = max(measure(y, score >= cut) for cut in np.unique(score))
    fitted = fit_threshold(y, score, maximise=name)
    assert measure(y, score >= fitted) == pytest.approx(best)
    assert fitted not in score


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"sensitivity": 0.75}, 4.5),
        ({"sensitivity": 0.8}, 2.5),
        ({"specificity": 0.75}, 4.5),
        ({"specificity": 1}, 7.5),
    ],
)
def test_a_rate_is_just_reached(rule, expected):
    assert fit_threshold([*Y, np.nan], [*SCORE, 4.2], **rule) == expected


@pytest.mark.parametrize(
    ("y", "rule", "message"),
    [
        (Y, {}, "exactly one rule"),
        (Y, {"maximise": "auc"}, "cannot maximise"),
        (Y, {"sensitivity": 90}, "at most 1"),
        ([1] * 8, {"sensitivity": 0.9}, "both classes"),
    ],
)
def test_a_threshold_that_cannot_be_fitted_is_refused(y, rule, message):
    with pytest.raises(InputError, match=message):
        fit_threshold(y, SCORE, **rule)
