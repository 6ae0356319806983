import json

import numpy as np
import pytest
from scipy import optimize, special, stats

from sequester.intervals.pooling import pool

EXTERNAL = ["hungary", "switzerland", "va_long_beach"]


@pytest.mark.parametrize(
    ("name", "sites"), [("all", ["cleveland", *EXTERNAL]), ("external", EXTERNAL)]
)
def test_pooled_auc_agrees_with_metafor(reference, name, sites):
    values = json.loads((reference / "cases" / "expected.json").read_text())["heart_sites"][
        "values"
    ]
    auc = np.array([values[f"auc_{site}"]["value"] for site in sites])
    se = np.array([values[f"auc_delong_se_{site}"]["value"] for site in sites])
    pooled = pool(special.logit(auc), (se / (auc * (1 - auc))) ** 2)
    ours = {
        "auc": [special.expit(pooled.estimate)],
        "auc_hksj_floored": special.expit([pooled.low, pooled.high]),
        "auc_prediction": special.expit(pooled.prediction),
        "tau2": [pooled.tau2],
        "q": [pooled.q],
        "i2": [pooled.i2],
    }
    for key, found in ours.items():
        case = values[f"pooled_{name}_{key}"]
        expected = [case[end] for end in ("value", "low", "high") if end in case]
        assert list(found) == pytest.approx(expected, abs=1e-6), key


def test_equal_variances_give_the_t_interval_of_the_estimates():
    estimates = np.array([0.1, 0.9, 1.4, 2.2, 0.3])
    pooled = pool(estimates, np.full(5, 0.04), level=0.9)
    expected = stats.ttest_1samp(estimates, 0).confidence_interval(0.9)
    assert (pooled.low, pooled.high) == pytest.approx(tuple(expected))
    assert pooled.tau2 == pytest.approx(estimates.var(ddof=1) - 0.04)


def test_cohorts_that_agree_exactly_still_get_an_interval():
    pooled = pool(np.full(4, 1.0), np.full(4, 0.04))
    assert (pooled.tau2, pooled.i2, pooled.q_p) == (0, 0, 1)
    assert pooled.high - 1 == pytest.approx(stats.t.ppf(0.975, 3) * 0.1)
    assert pooled.prediction == (pooled.low, pooled.high)


def test_two_cohorts_have_a_closed_form_and_no_prediction_interval():
    pooled = pool(np.array([0.0, 1.0]), np.array([0.01, 0.09]))
    assert pooled.tau2 == pytest.approx((1 - 0.01 - 0.09) / 2)
    assert pooled.prediction is None


def test_tau2_solves_the_restricted_likelihood_equation():
    estimates, variances = np.array([0.2, 1.5, -0.4, 0.9]), np.array([0.01, 0.3, 0.05, 0.002])

    def score(tau2):
        inverse = np.diag(1 / (variances + tau2))
        projection = inverse - np.outer(inverse.sum(0), inverse.sum(0)) / inverse.sum()
        return estimates @ projection @ projection @ estimates - np.trace(projection)

    assert pool(estimates, variances).tau2 == pytest.approx(optimize.brentq(score, 0, 10), rel=1e-6)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_the_metric_is_irrelevant(unit):
    estimates, variances = np.array([0.2, 1.5, -0.4]), np.array([0.01, 0.3, 0.05])
    scaled, plain = pool(estimates * unit, variances * unit**2), pool(estimates, variances)
    assert (scaled.low / unit, scaled.i2) == pytest.approx((plain.low, plain.i2), rel=1e-5)


def test_the_interval_covers_the_mean_of_unequal_cohorts():
    rng = np.random.default_rng(0)
    variances = np.array([0.02, 0.05, 0.1, 0.3, 0.04])
    results = [pool(rng.normal(0, np.sqrt(variances + 0.2)), variances) for _ in range(500)]
    assert 0.93 <= np.mean([result.low < 0 < result.high for result in results]) <= 0.99
