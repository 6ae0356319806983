"""A subject's quantity and its predictions are combined over the same rows."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Prediction, Settings
from sequester.study.models.combining import units
from sequester.study.models.scored import Scored
from sequester.tasks.binary.truth import Binary
from sequester.tasks.regression.truth import Regression


def combine(truth, model, against):
    """Combine the rows of one subject, and return its outcome and both predictions."""
    models = (Prediction(np.array(values, dtype=float)) for values in (model, against))
    scored = Scored(*models, np.zeros(len(model)), {}, pd.DataFrame(index=range(len(model))), None)
    cases = units(truth, scored, "mean")
    return np.concatenate(
        [cases.truth.y_true, cases.scored.model.values, cases.scored.against.values]
    )


@pytest.mark.parametrize(
    ("y", "model", "against", "expected"),
    [
        ([1, 3, 50], [2, 4, nan], [0, 2, 70], [2, 3, 1]),
        ([1, 3, nan], [2, 4, 60], [0, 2, nan], [2, 3, 1]),
        ([1, 3], [2, 4], [0, nan], [2, 3, nan]),
        ([1, nan], [nan, 4], [0, 2], [1, nan, 0]),
        ([nan, nan], [2, nan], [0, 2], [nan, 2, 0]),
    ],
    ids=["unscored row", "unlabelled row", "comparator lacks a row", "no pair", "no outcome"],
)
def test_means_are_over_the_same_rows(y, model, against, expected):
    assert_array_equal(combine(Regression(np.array(y, dtype=float)), model, against), expected)


def test_a_class_is_still_taken_from_every_row():
    found = combine(Binary(np.array([0.0, 1.0])), [0.25, nan], [nan, 0.75])
    assert_array_equal(found, [1, 0.25, 0.75])


def test_a_mean_does_not_hide_a_code_for_missing():
    rows = Regression(np.array([-999.0, *range(20, 59)]))
    truth = rows.task.combine_outcomes(rows, np.arange(40) // 2, "mean")
    found = assess(truth, Prediction(np.arange(20.0)), settings=Settings(method="none"))
    assert "outcome_codes" in [each["code"] for each in found["warnings"]]
