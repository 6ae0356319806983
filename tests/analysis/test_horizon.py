"""Survival metrics at a horizon: their period, their controls, and times that rounding parts."""

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from sequester import InputError, evaluate_survival
from sequester.outcomes import READERS
from sequester.tasks import get_task
from sequester.tasks.survival.truth import Survival

EVENT = [1, 1, 1, 0, 0, 0, 0]
RISK = [0.8, 0.6, 0.4, 0.1, 0.2, 0.3, 0.7]


def estimates(time, event, risk, **options):
    return evaluate_survival(time, event, risk, interval="none", **options)


def waning(n=600):
    """A marker whose effect ends at time 5, with no censoring before then."""
    rng = np.random.default_rng(0)
    marker = rng.normal(size=n)
    early = rng.exponential(10 * np.exp(-marker))
    time = np.where(early <= 5, early, 5 + rng.exponential(5, n))
    return np.minimum(time, 15), time <= 15, marker


def test_a_cox_model_of_five_years_has_a_slope_of_one_on_its_own_five_years():
    linear_model = pytest.importorskip("sksurv.linear_model")
    from sksurv.metrics import concordance_index_censored
    from sksurv.util import Surv

    time, event, marker = waning()
    cut_event, cut_time = event & (time <= 5), np.minimum(time, 5)
    cox = linear_model.CoxPHSurvivalAnalysis(ties="efron")
    risk = cox.fit(marker[:, None], Surv.from_arrays(cut_event, cut_time)).predict(marker[:, None])
    cut = estimates(time, event, risk, horizon=5, censor_at_horizon=True)
    whole = estimates(time, event, risk, horizon=5)
    assert cut["calibration_slope"].estimate == pytest.approx(1, abs=1e-4)
    assert whole["calibration_slope"].estimate < 0.8
    for result, outcome in ((cut, (cut_event, cut_time)), (whole, (event, time))):
        harrell = concordance_index_censored(*outcome, risk)[0]
        assert result["c_index"].estimate == pytest.approx(harrell)
        assert result["auc"].estimate == pytest.approx(roc_auc_score(cut_event, risk))
    assert "controls_at_horizon" not in cut.warnings


@pytest.mark.parametrize(
    ("options", "harrell", "uno", "auc"),
    [
        ({}, "over all follow-up", "over all follow-up", None),
        ({"horizon": 2.5}, "over all follow-up", "up to time 2.5", "at time 2.5"),
        ({"horizon": 4, "censor_at_horizon": True}, "up to time 4", "up to time 4", "at time 4"),
    ],
)
def test_each_metric_states_its_period(options, harrell, uno, auc):
    result = estimates(range(1, 8), EVENT, RISK, **options)
    periods = result.to_dict()["periods"]
    assert periods["c_index"] == periods["calibration_slope"] == harrell
    assert (periods["uno_c"], periods.get("auc")) == (uno, auc)
    assert set(result) <= set(periods) and f"[{harrell}]" in repr(result)
    assert all(metric.period for metric in get_task("survival").metrics.values())


def test_a_model_is_trained_on_censored_times_only_when_that_is_asked_for():
    time, event = np.array([0.1 + 0.2, 0.3, 5, 9]), np.ones(4)
    cut, whole = (READERS["survival"].target(Survival(time, event, 5, on)) for on in (True, False))
    assert cut.tolist() == [(True, 0.3), (True, 0.3), (True, 5), (False, 5)]
    assert whole.tolist() == [(True, each) for each in time]


def test_censoring_at_the_horizon_needs_one():
    with pytest.raises(InputError, match="needs a horizon"):
        estimates(range(1, 8), EVENT, RISK, censor_at_horizon=True)


def test_those_censored_at_the_horizon_are_the_controls_when_nobody_is_followed_further():
    result = estimates([1, 2, 5, 5, 5, 5, 5], EVENT, RISK, horizon=5)
    assert result["auc"].estimate == pytest.approx(10 / 12)
    assert result["brier"].estimate == pytest.approx(brier_score_loss(EVENT, RISK))
    assert "controls_at_horizon" in result.warnings and "times_tied" not in result.warnings


def test_controls_at_the_horizon_stand_in_for_those_censored_sooner():
    # One of the four who outlast time 1 is censored at 2, so the other three weigh 4/3.
    result = estimates([1, 2, 3, 5, 5], [1, 0, 1, 0, 0], [0.9, 0.5, 0.3, 0.4, 0.1], horizon=5)
    assert result["brier"].estimate == pytest.approx((0.01 + 4 / 3 * (0.49 + 0.16 + 0.01)) / 5)
    assert result["auc"].estimate == pytest.approx((1 + 4 / 3 * 0.5) / (1 + 4 / 3))


def test_a_subgroup_whose_follow_up_ends_at_the_horizon_has_controls_and_says_so():
    groups = {"site": list("aabaabb")}
    result = estimates([1, 2, 3, 5, 5, 6, 7], EVENT, RISK, horizon=5, subgroups=groups)
    assert result["auc"].estimate == pytest.approx(4 / 6)
    assert result.subgroups["site"]["a"]["auc"].estimate == 1
    assert result.warnings["controls_at_horizon"].startswith("In a subgroup")


@pytest.mark.parametrize("unit", [1e-9, 1, 86400])
@pytest.mark.parametrize("last", [5.000000000000007, 4.999999999999993])
def test_a_time_within_rounding_of_the_horizon_is_at_the_horizon(last, unit):
    time = np.array([1, 2, 3, 5, 5, 5, last]) * unit
    result = estimates(time, EVENT, RISK, horizon=5 * unit)
    assert result["auc"].estimate == pytest.approx(10 / 12)
    assert "times_tied" in result.warnings


def test_events_within_rounding_of_each_other_are_no_comparable_pair():
    assert estimates([0.3, 0.1 + 0.2, 1], [1, 1, 0], [2, 3, 1])["c_index"].estimate == 1
    assert estimates([0.3, 0.3001, 1e30], [1, 1, 0], [2, 3, 1])["c_index"].estimate == 2 / 3


@pytest.mark.parametrize(("controls", "is_warned"), [(4, True), (29, True), (30, False)])
def test_few_controls_are_warned_of_however_many_events_there_are(controls, is_warned):
    time, risk = np.arange(1, 401), np.random.default_rng(0).random(400)
    result = evaluate_survival(time, np.ones(400), risk, horizon=400.5 - controls, n_resamples=50)
    assert ("few_controls" in result.warnings) == is_warned
    for name in ("auc", "brier", "oe_ratio"):
        assert (f"With {controls} controls" in (result[name].warning or "")) == is_warned
    assert result["c_index"].warning is None


def test_a_chance_of_survival_given_as_the_risk_is_warned_of():
    time, risk = range(1, 8), np.array(RISK)
    code = "probability_against_score"
    assert code in estimates(time, EVENT, risk, probability=1 - risk, horizon=5).warnings
    both = {"probability": risk, "against": risk, "horizon": 5}
    assert code not in estimates(time, EVENT, risk, against_probability=risk, **both).warnings
    found = estimates(time, EVENT, risk, against_probability=1 - risk, **both).warnings
    assert found[code].startswith("The comparator's")


def test_competing_events_are_refused_with_their_cause():
    with pytest.raises(InputError, match="competing risks: name each code"):
        estimates([2, 4, 6], [1, 2, 0], [3, 2, 1])
