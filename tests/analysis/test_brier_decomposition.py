import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression

from sequester.analysis.calibration.brier_decomposition import (
    decompose_brier,
    miscalibration_if_calibrated,
)


@pytest.mark.parametrize(
    ("y_true", "y_score", "expected"),
    [
        ([0, 0, 0, 1, 1, 1], [0.4, 0.3, 0.2, 0.1, 0.5, 0.9], [0.226667, 0.101667, 0.125, 0.25]),
        ([0, 0, 1, 1], [0.3, 0.5, 0.5, 0.9], [0.15, 0.025, 0.125, 0.25]),
        ([1, 1, 0, 0], [0.9, 0.5, 0.5, 0.3], [0.15, 0.025, 0.125, 0.25]),
        ([1, 1], [0.5, 0.5], [0.25, 0.25, 0, 0]),
    ],
)
def test_worked_decompositions(y_true, y_score, expected):
    parts = decompose_brier(np.array(y_true, dtype=float), np.array(y_score))
    assert list(parts.values()) == pytest.approx(expected, abs=5e-7)


def test_it_agrees_with_the_isotonic_fit_of_scikit_learn():
    rng = np.random.default_rng(0)
    risks = rng.random(400).round(2)
    labels = (rng.random(400) < risks**2).astype(float)
    fitted = IsotonicRegression().fit_transform(risks, labels)
    expected = np.mean((labels - risks) ** 2) - np.mean((labels - fitted) ** 2)
    assert decompose_brier(labels, risks)["miscalibration"] == pytest.approx(expected)


def test_constant_risks_show_the_variance_of_a_proportion():
    rng = np.random.default_rng(0)
    chance = miscalibration_if_calibrated(np.full(100, 0.3), 0.0, level=0.95, rng=rng)
    assert chance["mean"] == pytest.approx(0.3 * 0.7 / 100, rel=0.2)
    assert chance["p"] == 1


def test_chance_explains_true_risks_and_not_wrong_ones():
    rng = np.random.default_rng(1)
    risks = rng.random(200)
    high = miscalibration_if_calibrated(risks, 0.0, level=0.95, rng=rng)["high"]

    def share_above(true_risks):
        draws = (rng.random((400, 200)) < true_risks).astype(float)
        return np.mean([decompose_brier(y, risks)["miscalibration"] > high for y in draws])

    assert 0.02 < share_above(risks) < 0.09
    assert share_above(risks**2) > 0.95
