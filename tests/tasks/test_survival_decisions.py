"""The threshold's metrics at the horizon, and the smooth calibration curve for survival."""

import numpy as np
import pytest

from sequester import evaluate, evaluate_survival
from sequester.analysis.curves import curves
from sequester.analysis.inputs import Prediction
from sequester.tasks.binary.truth import Binary
from sequester.tasks.survival.truth import Survival

RATES = ("sensitivity", "specificity", "ppv", "npv")
TIME, RISK = [1, 2, 2, 3, 4, 6], [0.5, 0.6, 0.1, 0.3, 0.2, 0.4]


def rates(event, **options):
    result = evaluate_survival(TIME, event, RISK, horizon=3.5, metrics=RATES, **options)
    return [result[name].estimate for name in RATES]


def cohort(n, *, competing, censoring):
    """Return the outcome, and each case's true risk by time 1."""
    rng = np.random.default_rng(0)
    own, other = 0.5 * np.exp(rng.normal(size=n)), 0.8 if competing else 1e-12
    times = rng.exponential(1 / np.array([np.full(n, censoring), own, np.full(n, other)]))
    truth = Survival(times.min(axis=0), times.argmin(axis=0) * 1.0, 1, competing=competing)
    return truth, own / (own + other) * -np.expm1(-own - other)


def test_rates_under_the_weights_1_1_0_and_thrice_4_thirds():
    # TP 2, FN 4/3, FP 4/3, TN 4/3. If the first event competes, it moves from TP to FP.
    assert rates([1, 1, 0, 1, 0, 0], threshold=0.4) == pytest.approx([3 / 5, 1 / 2, 3 / 5, 1 / 2])
    found = rates([2, 1, 0, 1, 0, 0], threshold=0.4, competing=2)
    assert found == pytest.approx([3 / 7, 4 / 11, 3 / 10, 1 / 2])


def test_a_threshold_that_flags_nobody_has_no_ppv():
    assert np.isnan(np.array(rates([1, 1, 0, 1, 0, 0], threshold=0.9), float)).tolist() == [
        *(False, False, True, False)
    ]


@pytest.mark.parametrize("competing", [False, True])
@pytest.mark.parametrize("threshold", [0.01, 0.3])
def test_with_no_censoring_rates_and_limits_are_the_binary_tasks(competing, threshold):
    truth, risk = cohort(200, competing=competing, censoring=1e-12)
    options = {"threshold": threshold, "metrics": RATES[: 4 if threshold > 0.1 else 3]}
    codes = 2 if competing else None
    ours = evaluate_survival(truth.time, truth.event, risk, horizon=1, competing=codes, **options)
    for name, each in evaluate((truth.event == 1) & (truth.time <= 1), risk, **options).items():
        found = ours[name].estimate, ours[name].low, ours[name].high
        assert found == pytest.approx((each.estimate, each.low, each.high)), name


@pytest.mark.parametrize("competing", [False, True])
def test_under_heavy_censoring_rates_and_the_curve_recover_the_truth(competing):
    truth, risk = cohort(20_000, competing=competing, censoring=1.0)
    options = {"horizon": 1, "threshold": 0.3, "competing": 2 if competing else None}
    result = evaluate_survival(truth.time, truth.event, risk, metrics=RATES, **options)
    flagged = risk >= 0.3
    expected = [risk @ flagged / risk.sum(), (1 - risk) @ ~flagged / (1 - risk).sum()]
    expected += [risk[flagged].mean(), 1 - risk[~flagged].mean()]
    assert [result[name].estimate for name in RATES] == pytest.approx(expected, abs=0.02)
    smooth = curves(truth, Prediction(risk / 2))["calibration_smooth"]
    assert max(abs(point["observed"] - 2 * point["predicted"]) for point in smooth) < 0.04


def test_the_smooth_curve_is_the_binary_one_until_censoring_widens_its_band():
    def width(curve):
        return np.mean([point["high"] - point["low"] for point in curve])

    truth, risk = cohort(1000, competing=True, censoring=1e-12)
    binary = Binary(1.0 * ((truth.event == 1) & (truth.time <= 1)))
    ours, theirs = (
        curves(each, Prediction(risk))["calibration_smooth"] for each in (truth, binary)
    )
    assert ours == [pytest.approx(point, abs=2e-5) for point in theirs]
    censored = curves(cohort(1000, competing=True, censoring=1.0)[0], Prediction(risk))
    assert 1.1 < width(censored["calibration_smooth"]) / width(ours) < 1.8
