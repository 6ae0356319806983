import numpy as np
import pytest
from scipy import stats

from sequester.intervals.independent import independent_difference


def proportion(count, n):
    low, high = stats.binomtest(count, n).proportion_ci(method="wilson")
    return {"estimate": count / n, "low": low, "high": high}


@pytest.mark.parametrize(
    ("counts", "limits"),
    [((56, 70, 48, 80), (0.0524, 0.3339)), ((10, 10, 0, 20), (0.6791, 1.0))],
)
def test_wilson_limits_give_the_hybrid_score_interval(counts, limits):
    result = independent_difference(proportion(*counts[:2]), proportion(*counts[2:]))
    assert (result["low"], result["high"]) == pytest.approx(limits, abs=5e-5)


def test_exact_coverage_of_a_difference_of_small_proportions():
    first = [(proportion(k, 30), stats.binom.pmf(k, 30, 0.9)) for k in range(31)]
    second = [(proportion(k, 20), stats.binom.pmf(k, 20, 0.7)) for k in range(21)]
    pairs = [(independent_difference(a, b), p * q) for a, p in first for b, q in second]
    coverage = np.sum([chance for result, chance in pairs if result["low"] < 0.2 < result["high"]])
    assert 0.94 < coverage < 0.97


def test_an_unbounded_limit_leaves_only_its_own_side_open():
    unbounded = {"estimate": 9.0, "low": 6.0, "high": None}
    result = independent_difference(unbounded, {"estimate": 2.0, "low": 1.0, "high": 6.0})
    assert (result["low"], result["high"]) == (2.0, None)
    assert result["reason"]


def test_an_interval_of_no_width_is_not_taken_for_certainty():
    result = independent_difference({"estimate": 1.0, "low": 1.0, "high": 1.0}, proportion(5, 10))
    assert (result["estimate"], result["low"], result["high"]) == (0.5, None, None)


def test_an_undefined_value_gives_a_reason():
    result = independent_difference({"estimate": None}, proportion(5, 10))
    assert result["estimate"] is None
    assert "undefined" in result["reason"]
