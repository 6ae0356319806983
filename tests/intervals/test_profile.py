import numpy as np
import pytest
from scipy import optimize, special, stats

from sequester.intervals.profile import LogisticLikelihood

Z = stats.norm.ppf(0.975)


@pytest.mark.parametrize("hits", [[2, 4, 5, 7, 6, 9], [3, 6, 9, 10, 10, 10]])
def test_limits_are_where_the_likelihood_ratio_test_rejects(hits):
    x = np.arange(6.0)
    basis = np.column_stack([np.ones(6), x])
    likelihood = LogisticLikelihood(basis, np.array(hits, dtype=float), np.full(6, 10.0))
    best, z = likelihood.maximum(), np.full(6, Z)

    def misfit(log_odds):
        return -stats.binom.logpmf(hits, 10, special.expit(log_odds)).sum()

    least = optimize.minimize(lambda b: misfit(b[0] + b[1] * x), [0, 0]).fun
    for limits in (likelihood.highest(basis, best, z), -likelihood.highest(-basis, best, z)):
        for at, limit in zip(x, limits, strict=True):
            held = optimize.minimize_scalar(
                lambda slope, at=at, limit=limit: misfit(limit + slope * (x - at)), bounds=(-1, 5)
            )
            assert 2 * (held.fun - least) == pytest.approx(Z**2, abs=1e-3)
