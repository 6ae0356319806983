"""The short cuts that resamples of a large table take, against fits that take none."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, confusion_matrix, log_loss

from sequester.metrics import binary
from sequester.metrics.cox import CoxFit
from sequester.metrics.life_table import Timeline
from sequester.metrics.weighted import Weighted

N = 60_000


@pytest.mark.parametrize("slope, decimals", [(0.8, 12), (1.9, 4), (3, 12), (1, 1)])
def test_resamples_of_a_condensed_table_are_those_of_the_cases(slope, decimals):
    rng = np.random.default_rng(0)
    x = rng.normal(-1, 1, N).round(decimals)
    y, weights = rng.random(N) < expit(slope * x), rng.poisson(1, (N, 2)).astype(np.uint8)
    risk, weight = expit(x), weights[:, 1].astype(float)
    sample = Weighted(binary.BinaryCases(y, risk, True, risk >= 0.3), weights)
    assert bool(sample.cases.condensed) == (decimals > 1)

    theirs = LogisticRegression(C=1e300, solver="newton-cholesky", tol=1e-13)
    theirs.fit(x[:, None], y, sample_weight=weight)
    intercept = brentq(lambda shift: weight @ (y - expit(x + shift)), -9, 9, xtol=1e-13)
    assert binary.calibration_slope(sample)[1] == pytest.approx(theirs.coef_[0, 0], abs=2e-8)
    assert binary.calibration_intercept(sample)[1] == pytest.approx(intercept, abs=2e-8)
    found = [metric(sample)[1] for metric in (binary.brier, binary.log_loss, binary.oe_ratio)]
    losses = [loss(y, risk, sample_weight=weight) for loss in (brier_score_loss, log_loss)]
    assert found == pytest.approx([*losses, weight @ y / (weight @ risk)], abs=1e-10)
    cells = confusion_matrix(y, risk >= 0.3, sample_weight=weight).ravel()
    assert [cell[1] for cell in binary.confusion(sample)] == cells.tolist()


def efron_score(slope, time, event, x):
    hazard = np.exp(slope * x)
    _, stage = np.unique(time, return_inverse=True)
    own, ends = stage[event], np.bincount(stage, event)
    order = np.argsort(own, kind="stable")
    gone = (np.arange(len(own)) - (ends.cumsum() - ends)[own[order]]) / ends[own[order]]
    below, above = (
        np.bincount(stage, each)[::-1].cumsum()[::-1][own[order]]
        - gone * np.bincount(stage, each * event)[own[order]]
        for each in (hazard, hazard * x)
    )
    return x[event].sum() - (above / below).sum()


@pytest.mark.parametrize("decimals", [12, 1])
def test_the_cox_slope_of_a_resample_solves_efrons_equation(decimals):
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    time, event = rng.exponential(np.exp(-x)).round(decimals), rng.random(N) < 0.6
    weights = rng.poisson(1, (N, 3)).astype(np.uint8)
    slopes = CoxFit(Timeline(time, event, None), x).slope(weights)
    for slope, counts in zip(slopes, weights.T, strict=True):
        repeated = tuple(np.repeat(each, counts) for each in (time, event, x))
        assert slope == pytest.approx(brentq(efron_score, 0.5, 1.5, repeated), abs=5e-9)
