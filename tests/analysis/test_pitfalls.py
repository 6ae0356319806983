"""Kinds of mistake that evaluation tools make, each with a worked answer."""

import math

import numpy as np
import pytest

from sequester.errors import InputError
from sequester.library.evaluation import evaluate, evaluate_multiclass
from sequester.library.survival import evaluate_survival


def test_the_positive_class_is_never_guessed():
    y, score = ["cancer"] * 3 + ["healthy"] * 3, [0.9, 0.7, 0.4, 0.6, 0.2, 0.1]
    assert evaluate(y, score, positive="cancer")["auc"].estimate == pytest.approx(8 / 9)
    with pytest.raises(InputError, match="positive="):
        evaluate(y, score)


def test_a_score_that_points_the_wrong_way_is_not_flipped():
    result = evaluate([1, 1, 1, 0, 0, 0], [0.1, 0.2, 0.6, 0.5, 0.7, 0.8])
    assert result["auc"].estimate == pytest.approx(1 / 9)
    assert "worse_than_chance" in result.warnings


def test_resamples_that_lack_a_class_are_counted():
    score = [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.7, 0.6, 0.9]
    auc = evaluate([0] * 8 + [1, 1], score, interval="percentile", metrics=["auc"])["auc"]
    assert auc.estimate == 15 / 16
    assert auc.undefined_resamples / 2000 == pytest.approx(0.8**10, abs=0.02)
    assert "of resamples" in auc.warning


@pytest.mark.parametrize(
    ("interval", "used", "low"),
    [
        ("auto", "wilson", 0.7575),
        ("clopper_pearson", "clopper_pearson", 0.7354),
        ("bca", "wilson", 0.7575),
        ("wald", "wilson", 0.7575),
    ],
)
def test_twelve_of_twelve_is_not_certainty(interval, used, low):
    y = [1] * 12 + [0] * 5
    found = evaluate(y, y, threshold=0.5, interval=interval)["sensitivity"]
    assert (found.method, found.low, found.high) == (used, pytest.approx(low, abs=5e-5), 1)


@pytest.mark.parametrize("interval", ["auto", "delong", "normal", "bca"])
def test_limits_stay_in_range(interval):
    auc = evaluate([0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.6, 0.5, 0.8, 0.9], interval=interval)["auc"]
    assert 0 <= auc.low < auc.estimate == pytest.approx(8 / 9)
    assert auc.estimate < auc.high <= 1


def test_one_positive_has_no_delong_variance():
    auc = evaluate([0, 0, 0, 1], [0.1, 0.2, 0.6, 0.5], interval="delong")["auc"]
    assert auc.estimate == pytest.approx(2 / 3)
    assert math.isnan(auc.se) and "DeLong's variance is undefined" in auc.warning


def test_an_absent_class_is_not_estimable_and_the_mean_names_the_others():
    rows = [(0.7, 0.2, 0.1), (0.5, 0.3, 0.2), (0.2, 0.7, 0.1), (0.1, 0.4, 0.5)]
    result = evaluate_multiclass(list("aabb"), rows, classes=list("abc"))
    absent = result.classes["c"]["sensitivity"]
    assert math.isnan(absent.estimate) and absent.reason
    assert result["balanced_accuracy"].estimate == 0.75
    assert "a, b" in result.warnings["absent_classes"]


def test_rows_may_miss_a_sum_of_one_by_rounding_but_not_by_more():
    rows = np.array([(0.333, 0.333, 0.333), (0.1, 0.8, 0.1), (0.1, 0.2, 0.7)])
    result = evaluate_multiclass([0, 1, 2], rows)
    assert result["auc"].estimate == 1 and "tied_classes" in result.warnings
    with pytest.raises(InputError, match=r"sum to 1, within 0\.02"):
        evaluate_multiclass([0, 1, 2], rows * 0.9)


@pytest.mark.parametrize(("cut", "kind"), [(0.5, np.float64), (0.7, np.float32)])
def test_a_score_on_the_threshold_is_positive(cut, kind):
    result = evaluate([1, 1, 1, 0, 0], np.array([cut, cut, 0.9, cut, 0.1], kind), threshold=cut)
    found = [result[name].estimate for name in ("sensitivity", "specificity", "auc")]
    assert found == pytest.approx([1, 1 / 2, 5 / 6])


def test_a_higher_survival_score_means_riskier():
    result = evaluate_survival([2, 4, 6, 8], [1, 1, 1, 0], [0.9, 0.5, 0.7, 0.1])
    assert result["c_index"].estimate == pytest.approx(5 / 6)


def test_hard_labels_given_as_scores_draw_a_warning():
    result = evaluate([1, 1, 1, 0, 0, 0], [1, 0, 0, 0, 0, 0])
    assert result["auc"].estimate == pytest.approx(2 / 3)
    assert "two_scores" in result.warnings


def test_each_subgroup_shows_its_own_value():
    score = [0.1, 0.2, 0.8, 0.9, 0.8, 0.9, 0.1, 0.2]
    groups = evaluate([0, 0, 1, 1] * 2, score, subgroups={"g": list("AAAABBBB")}).subgroups["g"]
    assert {name: each["auc"].estimate for name, each in groups.items()} == {"A": 1, "B": 0}


def test_missing_predictions_are_counted_and_shown_as_wrong():
    result = evaluate([0, 0, 1, 1, 1, 1], [0.1, 0.2, 0.8, 0.9, None, np.nan], threshold=0.5)
    assert (result.n, result.counts["unscored"]) == (4, 2)
    assert result.worst_case["sensitivity"].estimate == result.worst_case["auc"].estimate == 0.5
    assert "unscored" in result.warnings


def test_censored_cases_are_not_counted_as_negative():
    # Kaplan-Meier: 1 - (4/5)(2/3), against 2/5 with the censored as negative and 2/4 without.
    result = evaluate_survival([1, 2, 3, 9, 9], [1, 0, 1, 0, 0], [0.5] * 5, horizon=5)
    assert result["oe_ratio"].estimate * 0.5 == pytest.approx(7 / 15)
    assert "risk_read_as_probability" in result.warnings


def test_group_names_are_text():
    names = ["NA", "007", "7", None]
    result = evaluate([0, 1, 0, 1], [1, 2, 3, 4], subgroups={"g": names}, interval="none")
    assert set(result.subgroups["g"]) == {"NA", "007", "7", "(missing)"}
