"""Sample sizes, against published values, SciPy and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Prediction, Settings
from sequester.analysis.planning.goals import chance_of_meeting
from sequester.analysis.planning.riley import size_for_validation
from sequester.analysis.planning.sizes import (
    accuracy_spread,
    runs_needed,
    size_for_goal,
    size_for_width,
)
from sequester.errors import InputError
from sequester.tasks.binary.metrics import METRICS
from sequester.tasks.binary.truth import Binary

approx = pytest.approx
Z = stats.norm.ppf(0.975)


def wilson(successes, trials):
    return stats.binomtest(successes, trials).proportion_ci(method="wilson")


def binormal_auc(auc, *, events, others, rng):
    """Assess a simulated set by the default method."""
    y_true = np.repeat([1.0, 0.0], [events, others])
    scores = rng.normal(np.sqrt(2) * stats.norm.ppf(auc) * y_true)
    return assess(Binary(y_true), Prediction(scores), settings=Settings(metrics=("auc",)))


def test_accuracy_spread_matches_all_sixteen_published_cells(reference):
    cells = pd.read_csv(reference / "cases" / "accuracy_sampling_noise.csv")
    assert len(cells) == 16
    for cell in cells.itertuples():
        spread = np.array(accuracy_spread(cell.n, cell.accuracy))
        assert spread * cell.n == approx([cell.count_low, cell.count_high])
        points = np.round(100 * (spread - cell.accuracy), 1)
        assert points == approx([cell.published_low, cell.published_high])


def test_accuracy_spread_matches_the_published_points():
    assert accuracy_spread(100, 0.9) == approx((0.9 - 0.06, 0.9 + 0.05))
    assert accuracy_spread(1000, 0.9) == approx((0.9 - 0.019, 0.9 + 0.018))


def test_runs_follow_noethers_formula():
    assert (runs_needed(), runs_needed(beta=0.2)) == (29, 17)


def test_size_for_a_width_gives_that_wilson_interval():
    low, high = wilson(90, 100)
    assert size_for_width("accuracy", 0.9, width=high - low + 1e-9).n == 100
    assert size_for_width("accuracy", 0.9, width=high - low - 1e-9).n == 101
    size = size_for_width("specificity", 0.9, width=high - low + 1e-9, prevalence=0.8)
    assert (size.n, size.non_events) == (500, 100)


def test_size_for_a_goal_is_where_the_exact_power_stays_high_enough():
    def power(n):
        fewest = next(k for k in range(int(0.8 * n), n + 1) if wilson(k, n).low > 0.8)
        return stats.binom.sf(fewest - 1, n, 0.9)

    n = size_for_goal("accuracy", 0.9, above=0.8).n
    assert power(n - 1) < 0.8
    assert min(power(larger) for larger in range(n, n + 40)) >= 0.8


def test_size_for_an_auc_goal_has_its_power_under_the_default_interval():
    size, rng = size_for_goal("auc", 0.85, above=0.75, prevalence=0.4), np.random.default_rng(0)
    sets = (
        binormal_auc(0.85, events=size.events, others=size.non_events, rng=rng) for _ in range(400)
    )
    assert 0.75 < np.mean([each["metrics"]["auc"]["low"] > 0.75 for each in sets]) < 0.88


class TestRiley:
    def test_matches_the_heart_valve_example(self):
        size = size_for_validation(
            prevalence=0.018,
            auc=0.8,
            oe_width=1,
            linear_predictor=(-5, 2.5),
            threshold=0.08,
            sensitivity=0.53,
            specificity=0.96,
            net_benefit_width=2 * Z * 0.051,
        )
        expected = {"oe_ratio": 906, "calibration_slope": 4554, "auc": 4252, "net_benefit": 6443}
        assert size.criteria == expected
        assert (size.n, size.events) == (6443, 116)
        assert "prevalence of 0.052" in size.warning

    @pytest.mark.parametrize("given", [(), (-2,), (-2, 1, 3), -2])
    def test_a_linear_predictor_that_is_no_pair_is_refused(self, given):
        with pytest.raises(InputError, match=r"linear_predictor is .*give two numbers"):
            size_for_validation(prevalence=0.2, auc=0.8, linear_predictor=given)

    def test_the_default_predictor_agrees_with_a_simulated_calibrated_model(self):
        rng, sd = np.random.default_rng(0), np.sqrt(2) * stats.norm.ppf(0.8)
        is_event = rng.random(1_000_000) < 0.2
        log_odds = rng.normal(special.logit(0.2) + sd**2 * (is_event - 0.5), sd)
        risk, design = special.expit(log_odds), np.stack([np.ones_like(log_odds), log_odds])
        assert np.mean(is_event - risk) == approx(0, abs=1e-3)
        slope_variance = np.linalg.inv(design * risk * (1 - risk) @ design.T / len(risk))[1, 1]
        benefit = (risk >= 0.3) * np.where(is_event, 1, -0.3 / 0.7)
        influence = (benefit - benefit.mean() / 0.2 * is_event) / 0.2

        size = size_for_validation(prevalence=0.2, auc=0.8, threshold=0.3)
        per_variance = (2 * Z / 0.2) ** 2
        assert size.criteria["calibration_slope"] == approx(slope_variance * per_variance, rel=0.01)
        assert size.criteria["net_benefit"] == approx(influence.var() * per_variance, rel=0.01)
        assert size.warning is None


class TestChanceOfMeeting:
    @staticmethod
    def validation(name, estimate, low, high, *, n=100, part="metrics", **more):
        return {"n": n, part: {name: {"estimate": estimate, "low": low, "high": high, **more}}}

    def test_a_proportion_is_forecast_by_the_beta_binomial(self):
        counts = {"method": "wilson", "numerator": 45, "denominator": 50}
        validation = self.validation("sensitivity", 0.9, *wilson(45, 50), **counts)
        forecast = stats.betabinom(30, 45.5, 5.5)
        options = {"n": 60, "level": 0.95}
        above = sum(forecast.pmf(k) for k in range(31) if wilson(k, 30).low > 0.7)
        below = sum(forecast.pmf(k) for k in range(31) if wilson(k, 30).high < 0.95)
        for limit, is_above, expected in ((0.7, True, above), (0.95, False, below), (0.9, True, 0)):
            chance = chance_of_meeting(
                METRICS["sensitivity"], validation, limit=limit, above=is_above, **options
            )
            assert chance == approx(expected)

    def test_a_difference_matches_the_worked_answer(self):
        # The errors are 0.04 in validation and 0.03 in the new set, and so 0.05 together.
        limits = 0.1 - Z * 0.04, 0.1 + Z * 0.04
        validation = self.validation("auc", 0.1, *limits, n=90, part="difference")
        chance = chance_of_meeting(
            METRICS["auc"], validation, n=160, limit=0, above=True, level=0.95, difference=True
        )
        assert chance == approx(stats.norm.cdf((0.1 - Z * 0.03) / 0.05))

    def test_forecasts_for_auc_come_true_as_often_as_they_say(self):
        rng, chances, met = np.random.default_rng(0), [], []
        for auc in rng.uniform(0.6, 0.95, 300):
            validation = binormal_auc(auc, events=90, others=110, rng=rng)
            chances.append(
                chance_of_meeting(
                    METRICS["auc"], validation, n=100, limit=0.7, above=True, level=0.95
                )
            )
            held_out = binormal_auc(auc, events=45, others=55, rng=rng)
            met.append(held_out["metrics"]["auc"]["low"] > 0.7)
        chances, met = np.array(chances), np.array(met)
        for part in (chances < 0.5, chances >= 0.5):
            assert chances[part].mean() == approx(met[part].mean(), abs=0.08)

    def test_there_is_no_forecast_without_an_interval(self):
        options = {"n": 50, "limit": 0.2, "above": False, "level": 0.95}
        assert (
            chance_of_meeting(METRICS["ece"], self.validation("ece", 0.1, None, None), **options)
            is None
        )
        assert (
            chance_of_meeting(METRICS["brier"], self.validation("auc", 0.8, 0.7, 0.9), **options)
            is None
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: accuracy_spread(0, 0.9), "n is 0"),
        (lambda: accuracy_spread(100, 90), "accuracy is 90"),
        (lambda: size_for_width("auc", 0.8, width=0.1), "needs the prevalence"),
        (lambda: size_for_width("acuracy", 0.8, width=0.1), "Did you mean 'accuracy'"),
        (lambda: size_for_width("accuracy", 0.8, width=1e-9), "more than 1,000,000,000"),
        (lambda: size_for_goal("accuracy", 0.8, above=0.8), "lower the goal"),
        (lambda: size_for_validation(prevalence=0.1, auc=0.5), "auc is 0.5"),
        (lambda: size_for_validation(prevalence=0.1, auc=0.8, sensitivity=0.9), "threshold"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_size_for_an_auc_holds_two_cases_of_each_class():
    size = size_for_width("auc", 0.99, width=0.5, prevalence=0.01)
    assert (size.n, size.events) == (200, 2)
