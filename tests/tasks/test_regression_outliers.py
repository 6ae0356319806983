"""What a regression task makes of outliers, codes for missing values and errors that never vary."""

import numpy as np
import pytest

from sequester import evaluate_regression
from sequester.metrics.regression import RegressionCases
from sequester.tasks.regression.outliers import heavy_errors


def sample(n=200):
    rng = np.random.default_rng(0)
    y = rng.uniform(25, 346, n).round()
    return y, y + rng.normal(0, 20, n)


def warnings(y, predicted):
    return evaluate_regression(y, predicted, interval="none").warnings


@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize("slip", [4321, -1e9])
def test_one_outlier_takes_no_limit_far_past_its_own_error(column, slip):
    values = sample()
    values[column][5] = slip
    result, largest = evaluate_regression(*values), np.abs(values[1] - values[0]).max()
    for name in ("mae", "rmse", "bias", "loa_low", "loa_high"):
        each = result[name]
        assert -1.02 * largest < each.low < each.estimate < each.high < 1.02 * largest
    assert result["icc"].low >= -1
    assert result["r2"].low > 1 - 5 * largest**2 / values[0].var()


def test_an_outlier_is_counted_as_one_case_and_its_size_is_not_told():
    y, predicted = sample()
    messages = set()
    for y[5] in (2000, 9000):
        messages.add(warnings(y, predicted)["heavy_errors"])
    (message,) = messages
    assert "in 1 of 200 cases" in message


@pytest.mark.parametrize("signs", [1, np.tile([1, -1], 100)])
def test_errors_of_one_size_give_no_interval_for_their_size(signs):
    y, _ = sample()
    result = evaluate_regression(y, y + 0.1 * signs)
    assert result["mae"].estimate == pytest.approx(0.1)
    assert (result["mae"].method, result["rmse"].method) == ("none", "none")
    assert result["r2"].low < result["r2"].estimate < result["r2"].high


def test_one_smaller_error_does_not_take_the_lower_limit_to_nothing():
    y, _ = sample()
    assert evaluate_regression(y, y + np.append(0.05, np.full(199, 0.1)))["mae"].low > 0.049


@pytest.mark.parametrize("code", [-999, -99, -9, -1, 999, 9999, 999.9, 8888])
def test_a_code_for_missing_among_the_outcomes_is_named(code):
    y, predicted = sample()
    y[:5] = code
    found = warnings(y, predicted)
    assert all(part in found["outcome_codes"] for part in ("5 rows", f"({code})", "data.missing"))
    assert "unit" not in found.get("worse_than_mean", "")


def test_a_code_that_one_case_holds_is_not_named():
    y, predicted = sample()
    y[0] = 9999
    assert "99" not in warnings(y, predicted)["outcome_codes"]


@pytest.mark.parametrize(
    "y", [np.arange(100.0), np.arange(-99.0, 50), np.tile([-1.0, 0, 1, 2, 3], 9)]
)
def test_such_a_number_near_the_other_outcomes_is_no_code(y):
    assert "outcome_codes" not in warnings(y, y + 1)


@pytest.mark.parametrize(("n", "is_few"), [(49, True), (50, False)])
def test_under_fifty_cases_are_few(n, is_few):
    assert ("few_cases" in evaluate_regression(*sample(n)).warnings) == is_few


def test_normal_errors_are_seldom_called_heavy_and_skewed_ones_nearly_always():
    rng, y = np.random.default_rng(0), np.arange(100.0)
    normal, skewed = (
        np.mean([heavy_errors(RegressionCases(y, y + each)) is not None for each in errors])
        for errors in (rng.normal(size=(1000, 100)), rng.lognormal(0, 0.75, (1000, 100)))
    )
    assert normal < 0.05 and skewed > 0.95
