import numpy as np
import pytest
from scipy import stats

from sequester.intervals.means import mean_interval, risk_interval, share_interval


def limits(result):
    return result["low"], result["high"]


def test_copies_of_a_row_add_nothing_to_a_mean():
    values = np.array([0.3, 1.2, -0.7, 2.0, 0.1, 0.9])
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    for copies in (1, 4):
        result = mean_interval(values.repeat(copies), np.arange(6).repeat(copies), level=0.95)
        assert limits(result) == pytest.approx(expected)


def test_independent_rows_get_the_wilson_interval():
    result = share_interval(np.arange(51) < 44, np.arange(51), level=0.95)
    assert limits(result) == pytest.approx((0.743, 0.932), abs=5e-4)


def test_a_share_of_none_counts_subjects_and_not_rows():
    result = share_interval(np.zeros(120, dtype=bool), np.arange(12).repeat(10), level=0.95)
    assert result["high"] >= 1 - 0.7575


def test_the_interval_of_a_clustered_share_covers():
    rng = np.random.default_rng(0)
    units = np.arange(30).repeat(rng.integers(1, 12, size=30))
    draws = (rng.random(len(units)) < rng.beta(0.3, 1.2, size=30)[units] for _ in range(1000))
    results = [share_interval(members, units, level=0.95) for members in draws]
    assert 0.93 < np.mean([result["low"] < 0.2 < result["high"] for result in results]) < 0.985


def test_a_risk_is_kaplan_meier_with_greenwoods_variance():
    time, event = np.array([1.0, 2, 2, 2, 3, 4, 5, 6]), np.array([1.0, 1, 1, 0, 0, 1, 1, 0])
    survival = 7 / 8 * 5 / 7 * 2 / 3
    variance = survival**2 * (1 / (8 * 7) + 2 / (7 * 5) + 1 / (3 * 2))
    size = survival * (1 - survival) / variance
    result = risk_interval(time, event, np.arange(8), horizon=4, level=0.95)
    assert result["estimate"] == pytest.approx(1 - survival)
    for limit in limits(result):
        score = abs(1 - survival - limit) / np.sqrt(limit * (1 - limit) / size)
        assert score == pytest.approx(1.959964)


def test_no_risk_is_given_beyond_the_end_of_follow_up():
    result = risk_interval(
        np.array([1.0, 2]), np.array([1.0, 0]), np.arange(2), horizon=3, level=0.95
    )
    assert result["estimate"] is None
    assert "before the horizon" in result["reason"]
