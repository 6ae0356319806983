import numpy as np
import pytest
from scipy.special import expit

from sequester.analysis.calibration.grouping_loss import (
    between_leaves,
    grouping_loss,
    induced_variance,
)
from support.simulated_sets import binary_sample, draw_labels


def bound(sample, rng):
    return grouping_loss(sample, level=0.95, rng=rng)


@pytest.mark.parametrize(("events", "expected"), [([50, 10], 0.160792), ([30, 30], -0.002474)])
def test_worked_bounds(events, expected):
    plugin, bias = between_leaves(np.array(events, dtype=float), np.array([50, 50]))
    assert plugin - bias == pytest.approx(expected, abs=5e-7)


def test_the_induced_term_of_calibrated_uniform_scores():
    rng = np.random.default_rng(0)
    bins = [(start + rng.random(50_000)) / 4 for start in range(4)]
    induced = [induced_variance(draw_labels(scores, rng), scores)[0] for scores in bins]
    assert np.mean(induced) == pytest.approx(1 / (12 * 4**2), rel=0.08)


def test_two_groups_behind_one_score_are_found_and_named():
    rng = np.random.default_rng(1)
    ward = rng.choice(["north", "south"], size=4000).astype(object)
    labels = draw_labels(np.where(ward == "north", 0.9, 0.3), rng)
    result = bound(binary_sample(labels, np.full(4000, 0.6), ward=ward, x=rng.random(4000)), rng)
    assert result["estimate"] == pytest.approx(0.3**2, abs=0.015)
    assert result["estimate"] > result["noise"]
    assert [part["feature"] for part in result["bins"]] == ["ward"]


@pytest.mark.parametrize("distort", [lambda risk: risk, lambda risk: 1 - risk**3])
def test_scores_that_hold_all_the_information_show_no_loss(distort):
    rng = np.random.default_rng(2)
    results = []
    for _ in range(25):
        x = rng.normal(size=800)
        risks = expit(2 * x - 1)
        sample = binary_sample(draw_labels(risks, rng), distort(risks), x=x, noise=rng.random(800))
        results.append(bound(sample, rng))
    assert np.mean([result["estimate"] for result in results]) < 0.001
    assert sum(result["estimate"] > result["noise"] for result in results) <= 1


def test_repeated_rows_of_a_subject_invent_no_loss():
    rng = np.random.default_rng(3)
    subject = np.arange(600).repeat(20)
    labels, x = rng.integers(2, size=600)[subject], rng.random(600)[subject]
    result = bound(binary_sample(labels, np.full(12_000, 0.5), subject=subject, x=x), rng)
    assert result["n"] == 600
    assert result["estimate"] < result["noise"]


@pytest.mark.parametrize(("n", "events"), [(499, 250), (2000, 49)])
def test_a_small_set_is_withheld(n, events):
    rng = np.random.default_rng(4)
    result = bound(binary_sample(np.arange(n) < events, rng.random(n), x=rng.random(n)), rng)
    assert list(result) == ["reason"]
    assert "too small" in result["reason"]
