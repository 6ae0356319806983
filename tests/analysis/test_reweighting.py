import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import brier_score_loss, recall_score, roc_auc_score

from sequester.analysis.generalisation.reweighting import reweighted
from sequester.analysis.inputs import Settings
from support.simulated_sets import binary_sample, draw_labels

X = np.repeat([0.0, 1, 2], 20)
SCORES = np.random.default_rng(0).random(60)
LABELS = draw_labels(SCORES, np.random.default_rng(1))


def weighted_to(target, sample=None, **features):
    sample = sample or binary_sample(LABELS, SCORES, threshold=0.5, **features)
    return reweighted(sample, target, settings=Settings(), rng=np.random.default_rng(0))


def test_metrics_under_the_worked_weights_agree_with_scikit_learn():
    result = weighted_to({"x": {"mean": 10 / 7, "sd": None}}, x=X)
    assert result["effective_size"] == pytest.approx(20 * 7 / 3)
    assert result["largest_weight"] == pytest.approx(4 / 7 / 20)
    expected = {
        "auc": roc_auc_score(LABELS, SCORES, sample_weight=2**X),
        "brier": brier_score_loss(LABELS, SCORES, sample_weight=2**X),
        "sensitivity": recall_score(LABELS, SCORES >= 0.5, sample_weight=2**X),
    }
    assert {name: result["metrics"][name]["estimate"] for name in expected} == pytest.approx(
        expected
    )
    assert result["metrics"]["auc"]["unweighted"] == pytest.approx(roc_auc_score(LABELS, SCORES))


def test_a_mean_and_a_spread_are_met_among_the_values_present():
    x = np.append(np.linspace(30, 80, 50), [np.nan] * 10)
    rows = weighted_to({"x": {"mean": 60, "sd": 10}}, x=x)["moments"]
    assert [(row["moment"], row["after"]) for row in rows] == [("mean", 60), ("sd", 10)]
    assert rows[0]["before"] == 55


@pytest.mark.parametrize(
    ("shares", "x"),
    [
        ({"A": 0.25, "B": 0.75}, np.repeat(["a", "b", "c"], 20)),
        ({"no": 0.25, "yes": 0.75}, X),
        ({0: 0.25, 1: 0.75, 2: 0}, X),
    ],
)
def test_a_level_that_the_target_lacks_gets_no_weight(shares, x):
    result = weighted_to({"x": {"shares": shares}}, x=x)
    expected = roc_auc_score(LABELS, SCORES, sample_weight=np.repeat([1, 3, 0], 20))
    assert result["metrics"]["auc"]["estimate"] == pytest.approx(expected)


def test_rounded_shares_are_scaled_to_add_up():
    result = weighted_to({"x": {"shares": {0: 0.33, 1: 0.33, 2: 0.33}}}, x=X)
    assert result["effective_size"] == pytest.approx(60)


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ({"x": {"mean": 2.5}, "twin": {"mean": 1}}, "target's x: the target lies at or beyond"),
        ({"x": {"mean": 1, "sd": 3}}, "target's x: "),
        ({"x": {"mean": 1.5}, "twin": {"mean": 0.5}}, "twin, x together"),
        ({"x": {"shares": {7: 0.5}}}, "No case of this set has x = 7"),
        ({"x": {"shares": {0: 0.7, 1: 0.7}}}, "add up to 1"),
        ({"twins": {"mean": 1}}, "Did you mean 'twin'?"),
        ({"ward": {"mean": 1}}, "holds text"),
        ({"rare": {"mean": 0.9}}, "effective size is 2.5"),
    ],
)
def test_a_target_that_cannot_be_met_gives_a_reason(target, reason):
    result = weighted_to(target, x=X, twin=X, ward=["a"] * 60, rare=np.arange(60.0) < 2)
    assert reason in result["reason"]


def test_a_perfect_proportion_is_not_shown_as_certain():
    sample = binary_sample(SCORES >= 0.5, SCORES, threshold=0.5, x=X)
    metrics = weighted_to({"x": {"mean": 1.2}}, sample)["metrics"]
    assert metrics["sensitivity"]["low"] < 0.9
    assert (metrics["auc"]["estimate"], metrics["auc"]["low"]) == (1, None)


def test_intervals_cover_the_performance_in_the_target_population():
    rng = np.random.default_rng(2)
    risks = expit(1.5 * rng.normal(0.5, size=400_000))
    truth = {"brier": np.mean(risks * (1 - risks)), "ppv": risks[risks >= 0.5].mean()}
    covered = []
    for _ in range(100):
        x = rng.normal(size=120)
        sample = binary_sample(draw_labels(expit(1.5 * x), rng), expit(1.5 * x), threshold=0.5, x=x)
        found = weighted_to({"x": {"mean": 0.5}}, sample)["metrics"]
        covered += [found[name]["low"] < truth[name] < found[name]["high"] for name in truth]
    assert 0.9 < np.mean(covered) < 0.995
