"""Predictions that are classes, that pass 0 or 1, or that are off the threshold's scale."""

import numpy as np
import pandas as pd
import pytest

from sequester import InputError, evaluate, evaluate_multiclass, evaluate_survival
from sequester.analysis.assessment import assess
from sequester.analysis.curves import curves
from sequester.analysis.generalisation.diagnosis import diagnose
from sequester.analysis.inputs import Prediction, Settings
from sequester.tasks.binary.truth import Binary
from sequester.tasks.multiclass.truth import Multiclass
from sequester.tasks.survival.truth import Survival
from sequester.trail.records.corrections import REASONS

Y = [0, 0, 0, 1, 1, 1]
P = np.array([0.1, 0.2, 0.6, 0.5, 0.8, 0.9])
CLASSES = np.array([0.0, 0, 1, 1, 1, 1])
OF_RISKS = {"brier", "brier_scaled", "log_loss", "ece", "oe_ratio"}
OF_RISKS |= {"calibration_slope", "calibration_intercept"}
QUICK = Settings(method="none")


def many(values):
    return np.tile(np.asarray(values, dtype=float), 20)


def test_predicted_classes_keep_the_metrics_of_decisions_and_have_none_of_risks():
    result = evaluate(Y, CLASSES, threshold=0.5, interval="none")
    assert (result["sensitivity"].estimate, result["specificity"].estimate) == (1, 2 / 3)
    assert result["net_benefit"].estimate == pytest.approx(3 / 6 - 1 / 6)
    assert "scores_are_classes" in result.warnings.keys() & REASONS.keys()


@pytest.mark.parametrize(
    ("truth", "values"),
    [
        (Binary(many(Y)), many(CLASSES)),
        (Multiclass(many(Y).astype(int), ("a", "b", "c")), np.eye(3)[many(CLASSES).astype(int)]),
        (Survival(many([9, 8, 7, 3, 2, 1]), many(Y), 5), many(CLASSES)),
    ],
)
def test_predicted_classes_have_no_calibration_in_any_task(truth, values):
    metrics = assess(truth, Prediction(values), settings=QUICK)["metrics"]
    assert "brier" in metrics and metrics["auc"]["estimate"] == pytest.approx(5 / 6)
    for name in OF_RISKS & metrics.keys():
        assert metrics[name]["estimate"] is None and "only 0 and 1" in metrics[name]["reason"]
    assert not [name for name in curves(truth, Prediction(values)) if "calibration" in name]


def test_predicted_classes_have_no_decomposition_of_the_brier_score():
    features = pd.DataFrame({"x": np.arange(120)})
    found = diagnose(Binary(many(Y)), Prediction(many(CLASSES)), features=features, settings=QUICK)
    assert all("only 0 and 1" in found[name]["reason"] for name in ("brier", "grouping_loss"))


def test_a_comparator_of_classes_has_no_difference_in_brier_score():
    result = evaluate(Y, P, against=CLASSES, interval="none")
    assert np.isnan(result.comparison["brier"].estimate)
    assert result.warnings["scores_are_classes"].startswith("The comparator")


def test_a_subgroup_in_which_risks_happen_to_be_0_and_1_keeps_its_brier_score():
    groups = {"g": list("aabbaa")}
    result = evaluate(Y, [0, 1, 0.6, 0.5, 1, 1], subgroups=groups, interval="none")
    assert result.subgroups["g"]["a"]["brier"].estimate == 1 / 4


def test_fits_that_predict_classes_can_still_be_ranked_by_their_brier_score():
    settings = Settings(method="none", classes_as_risks=True)
    result = assess(Binary(np.array(Y, dtype=float)), Prediction(CLASSES), settings=settings)
    assert result["metrics"]["brier"]["estimate"] == 1 / 6


@pytest.mark.parametrize("top", [1.0000000000000002, float(np.float32(1.0000001))])
def test_rounding_error_past_0_or_1_is_tolerated_in_every_task(top):
    risk = np.array([-1e-17, 0.2, 0.6, 0.5, 0.8, top])
    brier = (0.04 + 0.36 + 0.25 + 0.04) / 6
    times = [9, 9, 9, 1, 1, 1]
    results = [
        (evaluate(Y, risk, interval="none"), brier),
        (evaluate_multiclass(Y, np.column_stack([1 - risk, risk]), interval="none"), 2 * brier),
        (evaluate_survival(times, Y, risk, horizon=5, interval="none"), brier),
        (evaluate_survival(times, Y, 9 * P, probability=risk, horizon=5, interval="none"), brier),
    ]
    for result, expected in results:
        assert result["brier"].estimate == pytest.approx(expected)
        assert "probabilities_clipped" in result.warnings.keys() & REASONS.keys()
    assert risk[-1] == top


def test_more_than_rounding_error_is_shown_with_enough_digits():
    with pytest.raises(InputError, match=r"such as 1\.000002"):
        evaluate_multiclass([0, 1], [[1.000002, 0], [0.5, 0.5]])


def test_tiny_scores_of_either_sign_keep_their_order():
    assert evaluate(Y, (P - 0.85) * 1e-8, interval="none")["auc"].estimate == pytest.approx(8 / 9)


@pytest.mark.parametrize(
    ("score", "options", "codes"),
    [
        (P, {"threshold": 0.5, "against": P[::-1]}, set()),
        (100 * P, {"threshold": 50, "against": P, "against_threshold": 0.5}, set()),
        (4 * P - 2, {"threshold": 0}, set()),
        ([0, 1, 2, 1, 2, 2], {"threshold": 2}, set()),
        (100 * P - 10, {"threshold": 0.5}, {"threshold_off_scale"}),
        (P, {"threshold": 50}, {"threshold_off_scale"}),
        ([*P[:-1], -999], {"threshold": 0.5}, {"stray_scores"}),
        ([*(20 * P[:-1]), 999], {}, {"stray_scores"}),
        (P, {"against": [*P[:-1], 1.02]}, {"stray_scores"}),
        (100 * P, {"threshold": 5, "against": 10 * P}, {"other_scale", "threshold_off_scale"}),
        (P, {"threshold": 0.5, "against": 1.5 * P - 0.25}, {"other_scale"}),
    ],
)
def test_scores_and_thresholds_on_different_scales_are_warned_of(score, options, codes):
    found = evaluate(Y, score, interval="none", **options).warnings
    about_scale = {code for code in found if "scale" in code or "stray" in code}
    assert {code.removeprefix("comparator_on_") for code in about_scale} == codes
