"""Comparisons of procedures, against worked answers, published values and enumeration."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from sequester.analysis.procedures.budget import search_curve
from sequester.analysis.procedures.leaderboard import leaderboard_noise
from sequester.analysis.procedures.learning import learning_curve
from sequester.analysis.procedures.outperforming import probability_of_outperforming
from sequester.analysis.procedures.ranks import friedman_test
from sequester.analysis.procedures.replicability import replicability
from sequester.analysis.procedures.sites import site_drop
from sequester.analysis.procedures.sweep import choose_strongest
from sequester.analysis.procedures.t_tests import corrected_t_test, five_by_two_test
from sequester.analysis.procedures.variance import variance_by_source
from sequester.errors import InputError

approx = pytest.approx


def record(wins, losses, ties=0, **options):
    a = [0.9] * wins + [0.7] * losses + [0.8] * ties
    return probability_of_outperforming(a, [0.8] * len(a), **options)


class TestOutperforming:
    @pytest.mark.parametrize(
        ("wins", "low", "high", "verdict"),
        [(22, 17, 26, "better"), (18, 13, 23, "not significant"), (7, 3, 12, "worse")],
    )
    def test_limits_and_verdict_for_29_runs(self, wins, low, high, verdict):
        result = record(wins, 29 - wins)
        assert (result.low, result.high) == approx((low / 29, high / 29))
        assert result.verdict == verdict

    def test_twenty_wins_of_29_are_the_fewest_that_pass(self):
        passing = [wins for wins in range(30) if record(wins, 29 - wins).verdict == "better"]
        assert passing == list(range(20, 30))
        assert stats.binom.pmf(passing, 29, 0.5).sum() == approx(0.031, abs=5e-4)
        assert stats.binom.pmf(passing, 29, 0.75).sum() == approx(0.83, abs=5e-3)

    def test_a_small_sure_lead_is_not_meaningful(self):
        assert record(600, 400).verdict == "not meaningful"
        assert record(400, 600).verdict == "not meaningful"

    def test_limits_with_ties_are_those_of_every_resample(self):
        draws = [(wins, ties, 30 - wins - ties) for wins in range(31) for ties in range(31 - wins)]
        chances = stats.multinomial.pmf(draws, 30, [3 / 6, 2 / 6, 1 / 6])
        means = np.array(draws) @ [1, 0.5, 0] / 30
        result = record(15, 5, ties=10)
        assert result.estimate == approx(4 / 6)
        expected = np.quantile(means, [0.025, 0.975], weights=chances, method="inverted_cdf")
        assert (result.low, result.high) == approx(expected)

    @pytest.mark.parametrize("runs", [4, 5, 10, 29])
    def test_a_tie_in_place_of_a_win_never_raises_the_lower_limit(self, runs):
        lows = [record(runs - ties, 0, ties=ties).low for ties in range(runs + 1)]
        assert lows == sorted(lows, reverse=True)
        assert lows[0] == approx(stats.binomtest(runs, runs).proportion_ci().low)

    def test_a_few_wins_in_a_row_are_no_certainty(self):
        result = record(5, 0)
        assert result.low == approx(stats.binomtest(5, 5).proportion_ci().low)
        assert result.verdict == "not significant"

    def test_rounding_error_is_a_tie(self):
        result = probability_of_outperforming([0.1 + 0.2] * 29, [0.3] * 29)
        assert (result.ties, result.estimate, result.verdict) == (29, 0.5, "not significant")
        assert result.low < 0.5 < result.high

    def test_a_loss_is_won_by_the_lower_value(self):
        assert record(22, 7, higher_is_better=False).verdict == "worse"


class TestTTests:
    differences = np.array([0.02, 0.01, 0.03, 0, 0.04])

    def test_corrected_t_matches_the_worked_answer(self):
        result = corrected_t_test(self.differences, np.zeros(5), test_to_train=1 / 4)
        assert (result.t, result.p, result.df) == approx((1.8856, 0.1324, 4), abs=5e-5)
        assert result.high - 0.02 == approx(2.776445 * 0.02 / 1.885618, rel=1e-5)

    def test_without_overlap_it_becomes_the_plain_t(self):
        result = corrected_t_test(self.differences, np.zeros(5), test_to_train=1e-12)
        assert (result.t, result.p) == approx((2.8284, 0.0474), abs=5e-5)

    def test_the_one_sided_p_follows_the_direction(self):
        result = corrected_t_test(np.zeros(5), self.differences, test_to_train=1 / 4)
        assert result.p_greater == approx(1 - 0.1324 / 2, abs=5e-5)

    def test_equal_differences_leave_the_tests_undefined(self):
        b = np.linspace(0.6, 0.9, 10)
        plain = corrected_t_test(b + 0.01, b, test_to_train=0.25)
        halves = five_by_two_test((b + 0.01).reshape(5, 2), b.reshape(5, 2))
        assert np.isnan([plain.p, plain.low, halves.p, halves.f_p]).all()
        assert "do not vary" in plain.reason

    def test_five_by_two_matches_the_worked_answer(self):
        a = [[0.04, 0.02], [0.01, 0.03], [0.02, 0.02], [0.05, 0.01], [0, 0.02]]
        result = five_by_two_test(a, np.zeros((5, 2)))
        found = result.t, result.p, result.f, result.f_p
        assert found == approx((2.3905, 0.0624, 2.4286, 0.1697), abs=5e-5)


def test_spread_by_source_has_chi_square_limits():
    spread = variance_by_source({"seed": np.arange(10)})["seed"]
    # The tabulated multipliers of a standard deviation on 9 degrees of freedom.
    assert spread.sd == approx(math.sqrt(55 / 6))
    assert (spread.low / spread.sd, spread.high / spread.sd) == approx((0.688, 1.826), abs=5e-4)


class TestSearchCurve:
    def test_matches_the_worked_answer(self):
        scores = [0.8, 0.6, 0.9, 0.7]
        assert search_curve(scores, replace=True).validation[1] == approx(0.8125)
        assert search_curve(scores).validation[1] == approx(0.8333, abs=5e-5)

    def test_the_chosen_trials_test_score_may_fall(self):
        curve = search_curve([0.6, 0.7, 0.8, 0.9], [0.6, 0.7, 0.8, 0.5])
        assert [curve.test[budget - 1] for budget in (1, 2, 4)] == approx([0.65, 19 / 30, 0.5])

    def test_equals_the_mean_over_every_order_of_tied_losses(self):
        inner, outer = np.array([3, 1, 1, 2, 3]), np.array([5, 2, 7, 1, 4])
        orders = [np.array(order) for order in itertools.permutations(range(5))]
        expected = [
            np.mean([outer[order[inner[order[:budget]].argmin()]] for order in orders])
            for budget in range(1, 6)
        ]
        assert search_curve(inner, outer, higher_is_better=False).test == approx(expected)


class TestFriedman:
    # Made up to have the rank sums of Demšar's example: 44, 28, 40.5 and 27.5.
    ranks = np.array(
        [[4, 2, 3, 1]] * 4
        + [[4, 1, 3, 2]] * 3
        + [[1, 2, 3, 4]] * 2
        + [[1, 2, 3, 4], [1, 3, 4, 2], [4, 2, 3, 1], [4, 3, 2, 1], [4, 3, 1.5, 1.5]]
    )

    def test_matches_the_published_example(self):
        assert self.ranks.sum(axis=0).tolist() == [44, 28, 40.5, 27.5]
        result = friedman_test(self.ranks, higher_is_better=False)
        assert (result.chi2, result.f) == approx((9.28, 3.69), abs=5e-3)
        assert result.critical_difference == approx(1.25, abs=5e-3)
        assert result.critical_difference / math.sqrt(20 / 84) == approx(2.569, abs=5e-4)
        assert result.p < 0.05
        assert result.different == ()
        lenient = friedman_test(self.ranks, higher_is_better=False, level=0.9)
        assert lenient.critical_difference == approx(1.12, abs=5e-3)
        assert lenient.different == ((1, 0), (3, 0))

    def test_few_data_sets_get_the_tabulated_exact_p(self):
        # The F distribution would give 0.049 here.
        result = friedman_test([[3, 2, 1], [3, 2, 1], [3, 1, 2]])
        assert (result.chi2, result.p) == approx((14 / 3, 7 / 36))
        assert result.different == ()

    def test_exact_p_with_ties_is_the_share_of_all_orders(self):
        scores = [[1, 1, 0], [3, 2, 1], [2, 3, 1], [5, 4, 4]]
        orders = itertools.product(*(itertools.permutations(stats.rankdata(row)) for row in scores))
        spreads = np.sum(np.sum(list(orders), axis=1) ** 2, axis=1)
        assert friedman_test(scores).p == approx(np.mean(spreads >= spreads[0]))

    def test_many_procedures_get_the_f_approximation(self):
        scores = np.random.default_rng(0).normal(size=(12, 9))
        chi2 = stats.friedmanchisquare(*scores.T).statistic
        result = friedman_test(scores)
        assert result.method == "iman_davenport"
        assert result.p == approx(stats.f.sf(11 * chi2 / (96 - chi2), 8, 88))

    def test_two_procedures_get_signed_ranks(self):
        result = friedman_test([[0.7, 0.7 + gain / 100] for gain in range(1, 7)])
        assert (result.method, result.p, result.different) == ("wilcoxon", 2 / 64, ((1, 0),))

    @pytest.mark.parametrize("procedures", [2, 3])
    def test_equal_scores_show_nothing(self, procedures):
        assert friedman_test(np.full((4, procedures), 0.8)).p == approx(1)


def test_replicability_matches_the_published_counts():
    p_values = [0.168, 0.297, 0.357, 0.019, 0.218, 0.001]
    bonferroni, fisher = replicability(p_values), replicability(p_values, independent=True)
    assert bonferroni.p_at_least[:3] == approx((0.006, 0.095, 0.672))
    assert fisher.p_at_least[:3] == approx((0.00102, 0.0399, 0.196), rel=5e-3)
    assert (bonferroni.count, fisher.count) == (1, 2)
    assert bonferroni.named == fisher.named == (5,)


def test_site_drop_is_positive_when_a_loss_grows():
    home = [[0.10, 0.20], [0.10, 0.20], [0.10, 0.20]]
    away = [[0.11, 0.20], [0.20, 0.20], [0.32, 0.20]]
    first, second = site_drop(home, away, higher_is_better=False)
    limits = stats.ttest_1samp([0.01, 0.1, 0.22], 0).confidence_interval()
    assert (first.drop, first.low, first.high) == approx((0.11, *limits))
    assert (first.ranks, second.ranks, second.drop) == ((1, 1.5, 2), (2, 1.5, 1), 0)


class TestLearningCurve:
    sizes = np.array([100, 400, 1600, 6400, 25600])
    errors = np.array([0.3, 0.2, 0.15, 0.125, 0.1125])

    def test_recovers_the_power_law_and_flags_extrapolation(self):
        curve = learning_curve(self.sizes, self.errors, target=0.11)
        fitted = curve.fit.a.estimate, curve.fit.b.estimate, curve.fit.c.estimate
        assert fitted == approx((2, 0.5, 0.1), rel=1e-6)
        assert (curve.needed.estimate, curve.extrapolated) == (approx(40_000, rel=1e-5), True)
        assert not learning_curve(self.sizes, self.errors, target=0.14).extrapolated

    def test_no_size_reaches_a_target_below_the_floor(self):
        assert learning_curve(self.sizes, self.errors, target=0.09).needed.estimate == math.inf

    def test_agrees_with_scipys_bounded_least_squares(self):
        noisy = self.errors + np.array([0.004, -0.008, 0.006, 0.003, -0.004])
        expected, _ = optimize.curve_fit(
            lambda m, a, b, c: a * m**-b + c,
            *(self.sizes, noisy, (2, 0.5, 0.1)),
            bounds=(0, [np.inf, 4, noisy.min()]),
        )
        fit = learning_curve(self.sizes, noisy).fit
        assert (fit.a.estimate, fit.b.estimate, fit.c.estimate) == approx(expected, rel=1e-3)

    def test_limits_cover_the_exponent(self):
        rng = np.random.default_rng(0)
        fits = [
            learning_curve(self.sizes, rng.normal(self.errors, 0.01, (8, 5))).fit for _ in range(40)
        ]
        assert sum(fit.b.low <= 0.5 <= fit.b.high for fit in fits) >= 35
        assert np.median([fit.b.high - fit.b.low for fit in fits]) < 0.25

    def test_the_band_is_the_spread_of_the_runs(self):
        curve = learning_curve(self.sizes, self.errors + np.linspace(-0.04, 0.04, 81)[:, None])
        assert curve.high == approx(self.errors + 0.038)

    def test_sizes_at_chance_are_not_fitted(self):
        curve = learning_curve([5, 10, *self.sizes], [0.5, 0.49, *self.errors], chance=0.5)
        assert (curve.fit.sizes[0], curve.fit.b.estimate) == approx((100, 0.5))

    def test_too_few_sizes_or_a_flat_curve_have_a_reason_and_no_fit(self):
        assert "needs 5 sizes" in learning_curve(self.sizes[:4], self.errors[:4]).reason
        assert "does not fall" in learning_curve(self.sizes, [0.2] * 5).reason


def test_sweep_takes_the_last_value_within_the_margin():
    scores = [[0.80, 0.86, 0.80, 0.85, 0.7], [0.80, 0.84, 0.80, 0.83, 0.7]]
    choice = choose_strongest(scores, margin=0.01)
    assert (choice.best, choice.chosen) == (1, 3)
    assert choose_strongest([0.2, 0.1, 0.3], margin=0.05, higher_is_better=False).chosen == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_leaderboard_noise_matches_the_worked_answer(sign):
    private = np.linspace(0.7, 0.8, 11)
    noise = leaderboard_noise(sign * (private + 0.02), sign * private, higher_is_better=sign > 0)
    found = noise.winner_gap, noise.median, noise.low, noise.high
    assert found == approx((0.01, -0.02, -0.02, -0.02))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: probability_of_outperforming([1, 2, 3], [1, 2]), "paired"),
        (lambda: probability_of_outperforming([1, np.nan], [1, 2]), r"a\[1\] is nan"),
        (lambda: probability_of_outperforming([1], [2]), "at least 2"),
        (lambda: probability_of_outperforming(["x", "y"], [1, 2]), "numbers only"),
        (lambda: corrected_t_test([1, 2], [2, 4], test_to_train=0), "test_to_train is 0"),
        (lambda: five_by_two_test(np.ones((2, 5)), np.ones((2, 5))), "five rounds"),
        (lambda: friedman_test([[1], [2]]), "one column"),
        (lambda: replicability([0.2, 1.5]), "1.5"),
        (lambda: learning_curve([20, 10], [0.1, 0.2]), "ascending"),
        (lambda: choose_strongest([1, 2], margin=-1), "margin is -1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_sites_that_all_lose_the_same_give_no_interval_rather_than_a_certain_one():
    (result,) = site_drop([0.9, 0.8], [0.8, 0.7])
    assert result.drop == approx(0.1) and math.isnan(result.low) and math.isnan(result.high)


def test_runs_in_two_pandas_orders_are_not_paired_by_position():
    scores = pd.Series([0.7, 0.8, 0.9])
    with pytest.raises(InputError, match="different orders"):
        corrected_t_test(scores, scores[::-1], test_to_train=0.25)
