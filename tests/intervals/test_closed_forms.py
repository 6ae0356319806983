import itertools
import math

import numpy as np
import pytest
from scipy import optimize, stats

from sequester.intervals import auc, proportions
from sequester.intervals.sign_flip import bandos_terms, sign_flip_p

Z = stats.norm.ppf(0.975)


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (1, 1), (12, 12), (44, 51), (168, 169)])
def test_wilson_and_clopper_pearson_match_scipy(hits, trials):
    test = stats.binomtest(hits, trials)
    assert proportions.wilson(hits, trials, Z) == pytest.approx(test.proportion_ci(method="wilson"))
    assert proportions.clopper_pearson(hits, trials, Z) == pytest.approx(test.proportion_ci())


@pytest.mark.parametrize(
    ("hits", "trials", "limits"),
    [
        (0, 10, (0, 0.2384)),
        (10, 10, (0.7616, 1)),
        (2, 20, (0.0176, 0.2766)),
        (20, 100, (0.1301, 0.2849)),
    ],
)
def test_the_bayesian_interval_is_the_shortest(hits, trials, limits):
    assert proportions.bayesian(hits, trials, Z) == pytest.approx(limits, abs=5e-5)


def pearson_at_best_fit(counts, expected, bounds):
    """Pearson's statistic where the likelihood is greatest, found by search and not by formula."""
    counts = np.array(counts)
    best = optimize.minimize_scalar(
        lambda x: -(counts * np.log(expected(x))).sum(), bounds=bounds, options={"xatol": 1e-13}
    )
    return ((counts - expected(best.x)) ** 2 / expected(best.x)).sum()


@pytest.mark.parametrize("table", [(36, 40, 16, 80), (5, 5, 3, 30), (7, 10, 0, 20), (0, 9, 4, 12)])
def test_koopmans_limits_are_where_the_score_test_rejects(table):
    hits, trials, other, others = table
    low, high = proportions.koopman(*table, Z)
    assert (low == 0, high == math.inf) == (hits == 0, other == 0)
    for ratio in {low, high} - {0, math.inf}:
        statistic = pearson_at_best_fit(
            [hits, trials - hits, other, others - other],
            lambda p, r=ratio: np.array([r * p, 1 - r * p, p, 1 - p]) * np.repeat(table[1::2], 2),
            (0, min(1, 1 / ratio)),
        )
        assert statistic == pytest.approx(Z**2, abs=1e-4)


@pytest.mark.parametrize(("first", "second", "pairs"), [(12, 2, 50), (3, 0, 30), (0, 0, 30)])
def test_tangos_limits_are_where_the_score_test_rejects(first, second, pairs):
    low, high = proportions.tango(first, second, pairs, Z)
    assert low < (first - second) / pairs < high
    for difference in (low, high):
        statistic = pearson_at_best_fit(
            [first, second, pairs - first - second],
            lambda p, d=difference: pairs * np.array([p + d, p, 1 - 2 * p - d]),
            (max(0, -difference), (1 - difference) / 2),
        )
        assert statistic == pytest.approx(Z**2, abs=1e-4)


def test_newcombe_for_one_pair_is_wilson_for_one_trial():
    expected = stats.binomtest(1, 1).proportion_ci(method="wilson")
    assert auc.newcombe(1.0, 1, 1, Z) == pytest.approx(expected)


def test_newcombes_limits_lie_z_hanley_mcneil_errors_from_the_estimate():
    for area in auc.newcombe(0.9, 20, 20, Z):
        q1, q2 = area / (2 - area), 2 * area**2 / (1 + area)
        variance = (area * (1 - area) + 19 * (q1 - area**2) + 19 * (q2 - area**2)) / 400
        assert abs(0.9 - area) == pytest.approx(Z * math.sqrt(variance))


def test_bandos_p_equals_the_share_of_all_exchanges_of_ranks():
    rng = np.random.default_rng(0)
    positive, scores = (
        np.arange(9) < 4,
        rng.integers(0, 5, (2, 9)) + (np.arange(9) < 4) * [[2], [0]],
    )
    ranks = stats.rankdata(scores, axis=1)

    def difference(exchanged):
        first, second = np.where(exchanged, ranks[::-1], ranks)
        wins = [np.sign(r[positive, None] - r[~positive]).sum() for r in (first, second)]
        return abs(wins[0] - wins[1])

    every = [difference(np.array(each)) for each in itertools.product((False, True), repeat=9)]
    p, method = sign_flip_p(bandos_terms(positive, *scores.astype(float)))
    assert (p, method) == (pytest.approx(np.mean(np.array(every) >= every[0])), "exact")


def test_bandos_has_the_worked_variance_and_ignores_the_scale_of_a_score():
    positive, first = np.arange(8) >= 4, np.arange(8.0)
    terms = bandos_terms(positive, first, 100.0 * np.array([2, 7, 4, 6, 1, 8, 3, 5]))
    assert ((terms / 64) ** 2).sum() == pytest.approx(0.0776367)
    assert sign_flip_p(terms)[0] == 10 / 256


@pytest.mark.parametrize(("wins", "losses"), [(0, 7), (30, 52), (499, 500), (1, 998), (450, 550)])
def test_equal_terms_give_the_exact_binomial_test(wins, losses):
    expected = stats.binomtest(wins, wins + losses).pvalue
    p, method = sign_flip_p(np.repeat([1.0, -1.0], [wins, losses]))
    assert (p, method) == (pytest.approx(expected, rel=1e-9, abs=0), "exact")


def test_a_large_sign_flip_test_uses_the_normal_distribution():
    terms = np.repeat([300.0, -299.0], 5000)
    expected = 2 * stats.norm.sf(terms.sum() / np.linalg.norm(terms))
    assert sign_flip_p(terms) == (pytest.approx(expected), "normal")


def test_mover_without_correlation_is_newcombes_hybrid_score_interval():
    (low, high), (other_low, other_high) = (
        stats.binomtest(*counts).proportion_ci(method="wilson") for counts in ((56, 70), (48, 80))
    )
    below, above = math.hypot(0.8 - low, other_high - 0.6), math.hypot(high - 0.8, 0.6 - other_low)
    assert proportions.mover((56, 70), (48, 80), 0, Z) == pytest.approx((0.2 - below, 0.2 + above))
