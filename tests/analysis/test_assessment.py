import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from sequester.analysis.assessment import assess
from sequester.analysis.curves import curves
from sequester.analysis.inputs import Prediction, Settings
from sequester.intervals.methods import INTERVAL_METHODS
from sequester.tasks import TASK_NAMES
from sequester.tasks.binary.truth import Binary
from sequester.tasks.survival.truth import Survival
from support.predictions import predictions

QUICK = Settings(n_resamples=200)


def entries(value):
    if isinstance(value, dict):
        if "estimate" in value:
            yield value
        for each in value.values():
            yield from entries(each)


def awkward(task, rng):
    """A few rows, with labels and predictions that are often constant, extreme or missing."""
    truth, model, other = predictions(task, 12, seed=rng.integers(100))
    rows = rng.integers(0, rng.integers(1, 13), rng.choice([0, 1, 2, 3, 5, 12]))
    truth, models = truth.take(rows), []
    has_classes = "probabilities" in truth.task.options
    for each in (model.take(rows), other.take(rows)):
        values = each.values
        if rng.random() < 0.3 and not truth.task.is_ragged:
            values = np.eye(3)[values.argmax(axis=1)] if has_classes else values.round()
        values[rng.random(len(rows)) < rng.choice([0, 0, 0.3, 1])] = np.nan
        models.append(replace(each, values=values))
    for key in vars(truth).keys() & {"event", "y_true", "boxes", "masks"}:
        unlabelled = rng.random(len(rows)) < rng.choice([0, 0.3])
        labels = getattr(truth, key)
        labels[unlabelled] = -1 if labels.dtype.kind == "i" else np.nan
    return truth, *models, rng.integers(0, 3, len(rows)) if rng.random() < 0.4 else None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", TASK_NAMES)
def test_awkward_sets_give_reasons_and_never_a_crash_or_a_zero_width(task):
    rng = np.random.default_rng(0)
    for method in INTERVAL_METHODS * 8:
        truth, model, other, subject = awkward(task, rng)
        has_classes = "class_resampling" in truth.task.options
        resample = "class" if has_classes and rng.random() < 0.3 else "auto"
        settings = Settings(method, 30, resample=resample, target_prevalence=0.2)
        result = assess(truth, model, against=other, subject=subject, settings=settings)
        json.dumps([result, curves(truth, model, subject=subject)], allow_nan=False)
        for entry in entries(result):
            limits = () if method == "none" else (entry["low"], entry["high"])
            assert "reason" in entry or None not in (entry["estimate"], *limits)
            assert None in (entry["low"], entry["high"]) or entry["low"] < entry["high"]


def test_scores_that_are_not_probabilities_have_no_probability_metrics_in_any_subgroup():
    truth, model, _ = predictions("binary")
    score = np.append(model.values[:-1], 1.5)
    result = assess(truth, Prediction(score), subgroups={"half": np.arange(120) < 60})
    for metrics in (result["metrics"], result["subgroups"]["half"]["True"]["metrics"]):
        assert metrics["brier"]["estimate"] is None
        assert "not probabilities" in metrics["brier"]["reason"]
        assert "sensitivity" not in metrics


def test_an_infinite_likelihood_ratio_keeps_its_finite_limit():
    truth = Binary(np.repeat([1.0, 0.0], 20))
    ratio = assess(truth, Prediction(np.arange(40.0, 0, -1), 25.5))["metrics"]["lr_pos"]
    assert (ratio["estimate"], ratio["high"], ratio["method"]) == (None, None, "koopman")
    assert ratio["low"] > 1 and "infinite" in ratio["reason"]


def test_a_method_that_does_not_suit_a_metric_gives_way_to_the_default():
    truth, model, _ = predictions("binary")
    metrics = assess(truth, model, settings=replace(QUICK, method="bayesian"))["metrics"]
    used = [metrics[name]["method"] for name in ("sensitivity", "auc", "lr_pos", "brier")]
    assert used == ["bayesian", "logit_delong", "koopman", "bca"]


def test_calibration_error_stands_beside_that_of_a_calibrated_model():
    truth = Binary(np.repeat([1.0, 0.0], [40, 60]))
    error = assess(truth, Prediction(np.full(100, 0.25)), settings=QUICK)["metrics"]["ece"]
    by_chance = stats.binom.expect(lambda events: abs(events - 25) / 100, (100, 0.25))
    assert (error["estimate"], error["low"]) == (pytest.approx(0.15), None)
    assert error["if_calibrated"]["mean"] == pytest.approx(by_chance, rel=0.08)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_copying_each_subjects_row_adds_no_confidence(task):
    truth, model, other = predictions(task, 150)
    once = assess(truth, model, against=other, settings=Settings(n_resamples=800))
    rows = np.repeat(np.arange(150), 5)
    copied = assess(
        truth.take(rows),
        model.take(rows),
        against=other.take(rows),
        subject=rows,
        settings=Settings(n_resamples=800),
    )
    for section in ("metrics", "difference"):
        for name in once[section].keys() - {"ece"}:
            widths = [
                each[section][name]["high"] - each[section][name]["low"] for each in (once, copied)
            ]
            assert 0.8 < widths[1] / widths[0] < 1.35, (section, name)
            assert copied[section][name]["method"].startswith("cluster_")
    for name, test in once["tests"].items():
        assert np.log(copied["tests"][name]["p"]) == pytest.approx(np.log(test["p"]), rel=0.25)


def test_no_errors_among_few_subjects_is_judged_by_the_number_of_subjects():
    label = np.repeat([0.0, 1.0], 60)
    result = assess(Binary(label), Prediction(label, 0.5), subject=np.arange(120) // 10)
    six_of_six = stats.binomtest(6, 6).proportion_ci(method="wilson").low
    assert result["metrics"]["sensitivity"]["low"] <= six_of_six
    assert "few_subjects" in [warning["code"] for warning in result["warnings"]]


def test_the_comparison_uses_the_rows_that_both_models_scored():
    truth, model, other = predictions("binary")
    other.values[:20] = np.nan
    result = assess(truth, model, against=other, settings=QUICK)
    y = truth.y_true
    areas = [roc_auc_score(y[20:], each.values[20:]) for each in (model, other)]
    assert (result["n"], result["against"]["n"]) == (120, 100)
    assert result["metrics"]["auc"]["estimate"] == pytest.approx(roc_auc_score(y, model.values))
    assert result["difference"]["auc"]["estimate"] == pytest.approx(areas[0] - areas[1])
    assert "comparator_unscored" in [warning["code"] for warning in result["warnings"]]


def test_net_benefit_is_not_compared_across_thresholds():
    truth, model, other = predictions("binary")
    result = assess(truth, model, against=replace(other, threshold=0.2), settings=QUICK)
    assert result["difference"]["net_benefit"]["estimate"] is None


@pytest.mark.parametrize("seed", range(6))
def test_the_worst_case_is_the_least_over_every_way_to_fill_the_gaps(seed):
    rng = np.random.default_rng(seed)
    y = np.array([0, 0, 0, 1, 1, np.nan, np.nan, np.nan, np.nan])
    score = rng.integers(1, 9, 9) / 10
    score[[rng.integers(5), 8]] = np.nan
    worst = assess(Binary(y), Prediction(score, 0.5), settings=QUICK)["worst_case"]["metrics"]
    areas, predictive = [], []
    for labels in itertools.product((0, 1), repeat=4):
        filled = np.append(y[:5], labels)
        wrong = np.where(np.isnan(score), 1 - filled, score)
        areas.append(stats.mannwhitneyu(wrong[filled == 1], wrong[filled == 0]).statistic)
        areas[-1] /= filled.sum() * (9 - filled.sum())
        predictive += [filled[wrong >= 0.5].mean()] if (wrong >= 0.5).any() else []
    assert worst["auc"]["estimate"] == pytest.approx(min(areas))
    assert worst["ppv"]["estimate"] == pytest.approx(min(predictive))


def test_the_worst_c_index_counts_each_pair_with_an_unscored_case_as_discordant():
    truth = Survival(np.array([1.0, 2, 3, 4]), np.ones(4))
    result = assess(truth, Prediction(np.array([4, np.nan, 2, 1])), settings=QUICK)
    assert result["worst_case"]["metrics"]["c_index"]["estimate"] == 3 / 6


def test_nothing_is_claimed_at_a_horizon_that_follow_up_does_not_reach():
    truth = Survival(np.array([1.0, 2, 4, 4]), np.array([1.0, 1, 0, 0]), 5)
    metrics = assess(truth, Prediction(np.array([0.6, 0.3, 0.4, 0.2])), settings=QUICK)["metrics"]
    for name in ("auc", "brier", "oe_ratio"):
        assert metrics[name]["estimate"] is None and "horizon" in metrics[name]["reason"]


def test_a_resampled_interval_on_few_cases_carries_a_warning():
    small, large = (assess(*predictions("binary", n)[:2])["metrics"] for n in (40, 300))
    assert "too narrow" in small["brier"]["warning"]
    assert "warning" not in small["sensitivity"] and "warning" not in large["brier"]


def test_a_resampled_difference_between_models_that_seldom_disagree_carries_a_warning():
    truth, model, other = predictions("binary", 600)
    near, far = (
        assess(truth, model, against=each, settings=QUICK)["difference"]["f1"]
        for each in (Prediction(np.append(other.values[:20], model.values[20:]), 0.45), other)
    )
    assert "only one model gets right" in near["warning"] and "warning" not in far


def test_progress_rises_to_its_total():
    truth, model, _ = predictions("binary")
    calls = []
    groups = {"g": np.arange(120) % 2}
    assess(truth, model, subgroups=groups, progress=lambda *call: calls.append(call))
    assert calls == sorted(calls) and calls[0][0] < calls[-1][0] == calls[-1][1]
