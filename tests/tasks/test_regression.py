"""Regression metrics against worked answers, R's values, and direct computation."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sequester import InputError, evaluate_regression
from sequester.analysis.curves import curves
from sequester.analysis.inputs import Prediction
from sequester.tasks.regression.truth import Regression

Y = [1, 2, 3, 4]


def estimates(y, predicted, **options):
    result = evaluate_regression(y, predicted, interval="none", **options)
    return {name: each.estimate for name, each in result.items()}


def test_a_constant_offset_lowers_agreement_although_the_correlation_is_perfect():
    ones = dict.fromkeys(("mae", "rmse", "bias", "calibration_slope", "loa_low", "loa_high"), 1)
    assert estimates(Y, [2, 3, 4, 5]) == pytest.approx(
        ones | {"r2": 0.2, "ccc": 5 / 7, "icc": 10 / 13}
    )


def test_r2_may_be_negative_and_says_so():
    result = evaluate_regression(Y, [4, 3, 2, 1], interval="none")
    assert result["r2"].estimate == pytest.approx(-3)
    assert "worse_than_mean" in result.warnings


def test_the_slope_regresses_the_truth_on_the_prediction():
    assert estimates(Y, [0, 2, 4, 6])["calibration_slope"] == pytest.approx(0.5)


def test_constant_values_leave_r2_and_the_slope_undefined():
    assert (
        evaluate_regression([2, 2, 2], [1, 2, 3])["r2"].reason == "Every case has the same outcome."
    )
    assert math.isnan(estimates(Y, [2, 2, 2, 2])["calibration_slope"])


def test_an_error_equal_to_the_tolerance_is_within_it():
    assert 3.6 - 3.3 > 0.3
    assert estimates([3.3, 3.3], [3.6, 3.61], within=0.3)["within_tolerance"] == 0.5


def test_perfect_predictions_have_no_interval():
    result = evaluate_regression(range(40), range(40))
    assert (result["mae"].estimate, result["r2"].estimate) == (0, 1)
    assert result["mae"].method == "none" and "no variation" in result["mae"].reason


def sample(n=60, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(50, 10, n)
    return y, y + rng.normal(1, 4, n)


@pytest.mark.parametrize(("scale", "shift"), [(1e-4, 0), (1e6, 0), (1, 1e8)])
def test_results_follow_a_change_of_unit_or_origin(scale, shift):
    y, predicted = sample()
    plain, moved = (
        evaluate_regression(y * a + b, predicted * a + b) for a, b in ((1, 0), (scale, shift))
    )
    for name, each in plain.items():
        factor = scale if name in ("mae", "rmse", "bias", "loa_low", "loa_high") else 1
        assert (moved[name].low, moved[name].high) == pytest.approx(
            (each.low * factor, each.high * factor), rel=1e-5
        )


def test_standard_errors_are_those_of_the_influence_functions():
    y, predicted = sample()
    error, subject = predicted - y, np.arange(60) // 3
    result = evaluate_regression(y, predicted)
    assert result["mae"].se == pytest.approx(stats.sem(np.abs(error)))
    assert result["rmse"].se == pytest.approx(
        stats.sem(error**2) / (2 * np.sqrt(np.mean(error**2)))
    )
    by_subject = evaluate_regression(y, predicted, subject=subject)["bias"]
    assert by_subject.se == pytest.approx(stats.sem(error.reshape(20, 3).mean(axis=1)))
    assert by_subject.method == "cluster_studentized"


def test_the_default_interval_is_the_bootstrap_t_on_the_log_scale():
    y, predicted = sample()
    absolute = np.abs(predicted - y)
    draws = np.random.default_rng(1).choice(absolute, (40_000, 60))
    pivots = np.log(draws.mean(axis=1) / absolute.mean()) / (
        stats.sem(draws, axis=1) / draws.mean(axis=1)
    )
    limits = absolute.mean() * np.exp(
        -np.quantile(pivots, [0.975, 0.025]) * stats.sem(absolute) / absolute.mean()
    )
    found = evaluate_regression(y, predicted, metrics=["mae"], n_resamples=20_000)["mae"]
    assert found.method == "studentized"
    assert [found.low, found.high] == pytest.approx(limits, rel=0.005)


def test_parametric_intervals_and_the_paired_test_are_scipys():
    (y, predicted), other = sample(), sample(seed=1)[0]
    result = evaluate_regression(y, predicted, against=other, interval="parametric")
    assert (result["bias"].low, result["bias"].high) == pytest.approx(
        stats.ttest_rel(predicted, y).confidence_interval()
    )
    line = stats.linregress(predicted, y)
    assert result["calibration_slope"].high == pytest.approx(
        line.slope + stats.t.ppf(0.975, 58) * line.stderr
    )
    paired = stats.ttest_rel(np.abs(predicted - y), np.abs(other - y))
    assert result.comparison.tests["paired_t"]["p"] == pytest.approx(paired.pvalue)


def test_a_few_large_errors_are_warned_of():
    y, predicted = sample(200, seed=1)
    assert evaluate_regression(y, predicted).warnings == {}
    predicted[:2] += 60
    result = evaluate_regression(y, predicted)
    assert "heavy_errors" in result.warnings and "may be too narrow" in result["rmse"].warning


def test_a_case_with_no_prediction_counts_as_outside_the_tolerance_at_worst():
    worst = evaluate_regression(Y, [1, 2, 9, None], within=0.5).worst_case
    assert (worst["within_tolerance"].numerator, worst["within_tolerance"].denominator) == (2, 4)
    assert "no upper bound" in worst["mae"].reason


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (Y, {"within": 0}, "within"),
        ([1e-9, 2e-9, 3e-9, 4e-9], {}, "smaller unit"),
        ([1, 2, 3, np.inf], {}, "must lie"),
    ],
)
def test_values_out_of_range_are_refused(y, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate_regression(y, Y, **options)


def test_strata_are_fifths_of_the_outcome():
    truth = Regression(np.array([*range(10, 0, -1), np.nan]))
    assert truth.task.strata(truth).tolist() == [4, 4, 3, 3, 2, 2, 1, 1, 0, 0, -1]


def test_the_plots_count_every_case_and_hold_none_of_their_values():
    y, predicted = sample()
    drawn = curves(Regression(y), Prediction(predicted))
    assert [sum(point["n"] for point in curve) for curve in drawn.values()] == [60, 60, 60]
    assert not {point["observed"] for point in drawn["scatter"]} & set(y.round(5))


class TestAgainstR:
    @pytest.fixture
    def check(self, reference):
        folder = reference / "tasks"
        expected = json.loads((folder / "expected.json").read_text())["pbc_albumin_visits"]
        values = next(
            each for each in expected.values() if isinstance(each, dict) and "mae" in each
        )
        table = pd.read_csv(folder / expected["file"])

        def check(suffix, *, clustered=False, **options):
            """Compare every value of the reference whose name is a metric's and this suffix."""
            subject = table["subject"] if clustered else None
            result = evaluate_regression(
                table["y"],
                table["score"],
                against=table["score_b"],
                within=0.3,
                subject=subject,
                **options,
            )
            found = dict(result.items())
            found |= {f"{name}_b": each for name, each in result.comparison.against.items()}
            found |= {f"{name}_difference": each for name, each in result.comparison.items()}
            names = [name for name in found if name + suffix in values]
            for name in names:
                wanted = values[name + suffix]
                for key in wanted.keys() & {"value", "low", "high"}:
                    ours = getattr(
                        found[name],
                        {"value": "se" if "_se" in suffix else "estimate"}.get(key, key),
                    )
                    assert ours == pytest.approx(wanted[key], abs=wanted["tolerance"]), name
            return len(names)

        return check

    def test_estimates(self, check):
        assert check("", interval="none") == 22

    @pytest.mark.parametrize(
        ("suffix", "count"), [("_t", 3), ("_exact", 2), ("_z", 1), ("_f", 1), ("_wilson", 1)]
    )
    def test_closed_forms(self, check, suffix, count):
        assert check(suffix, interval="parametric", n_resamples=100) == count

    def test_the_studentized_bootstrap(self, check):
        assert check("_boot_rows_studentized", n_resamples=20_000) == 5

    @pytest.mark.parametrize("unit", ["rows", "cluster"])
    def test_the_percentile_bootstrap(self, check, unit):
        options = {"interval": "percentile", "n_resamples": 20_000, "clustered": unit == "cluster"}
        assert check(f"_boot_{unit}_percentile", **options) == 12

    def test_the_clustered_standard_error(self, check):
        assert check("_cluster_se", clustered=True, n_resamples=100) == 1
