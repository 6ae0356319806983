"""Competing risks, against worked answers, plain loops and values from R."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

from sequester import CauseSpecificCox, InputError, evaluate_survival
from sequester.analysis.assessment import assess
from sequester.analysis.curves import curves
from sequester.analysis.data import validate_inputs, weighted_metrics
from sequester.analysis.inputs import Prediction, Settings
from sequester.intervals.means import risk_interval
from sequester.intervals.resampling import Resampler
from sequester.metrics import survival
from sequester.metrics.competing import observed_pseudo_values
from sequester.metrics.weighted import Weighted, unweighted
from sequester.tasks import get_task
from sequester.tasks.survival.truth import Survival

TASK = get_task("survival").under({"competing": ["2"]})
TIME, EVENT = np.array([1.0, 2, 2, 3, 4, 6]), np.array([2.0, 1, 0, 1, 0, 0])
RISK = np.array([0.5, 0.6, 0.1, 0.3, 0.2, 0.4])
WORKED = Survival(TIME, EVENT, 3.5, competing=True)


def simulated(n=150, seed=0):
    return TASK.simulate(n, np.random.default_rng(seed))


def cases_of(truth, model):
    return validate_inputs(truth, model).cases()[0]


def estimates(truth, model):
    entries = assess(truth, model, settings=Settings(method="none"))["metrics"]
    return {name: entry["estimate"] for name, entry in entries.items()}


def aalen_johansen(time, event, horizon):
    risk, event_free = 0.0, 1.0
    for moment in np.unique(time[time <= horizon]):
        ending, at_risk = event[time == moment], (time >= moment).sum()
        risk += event_free * (ending == 1).sum() / at_risk
        event_free *= 1 - (ending > 0).sum() / at_risk
    return risk


def test_the_worked_example():
    found = estimates(WORKED, Prediction(RISK, 0.25))
    expected = {"oe_ratio": 10 / 9, "auc": 7 / 11, "brier": 133 / 600, "brier_scaled": 37 / 550}
    # Unweighted, the first event wins its 5 pairs, and the second 1 of its 3.
    expected |= {"uno_c": 61 / 89, "c_index": 6 / 8, "net_benefit": 2 / 9}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    weights = survival.horizon_weights(unweighted(cases_of(WORKED, Prediction(RISK))))
    assert weights[:, 0] == pytest.approx([1, 1, 0, 4 / 3, 4 / 3, 4 / 3])


def test_the_risk_is_not_one_minus_kaplan_meier():
    right, wrong = (
        risk_interval(TIME, event, np.arange(6), horizon=3.5, level=0.95)
        for event in (EVENT, EVENT % 2)
    )
    assert (right["estimate"], wrong["estimate"]) == pytest.approx((7 / 18, 7 / 15))
    assert right["method"] == "aalen_johansen_wilson"


@pytest.mark.parametrize("horizon", [6, None])
def test_wolbers_c_agrees_with_a_loop_over_pairs(horizon):
    truth, model, _ = simulated()
    time, event, risk = truth.time, truth.event, model.values[:, 0]

    def uncensored_before(moment):
        times = np.unique(time[time < moment])
        lost = np.array([((time == each) & (event == 0)).sum() for each in times])
        return np.prod(1 - lost / (lost + [(time > each).sum() for each in times]))

    inverse = 1 / np.array([uncensored_before(each) for each in time])
    totals = np.zeros((2, 2))
    for i in np.flatnonzero((event == 1) & (time <= (horizon or np.inf))):
        outlasts = (time > time[i]) | ((time == time[i]) & (event == 0))
        competed = (time <= time[i]) & (event == 2)
        credit = (np.sign(risk[i] - risk) + 1) / 2
        weighted = inverse[i] * (outlasts * inverse[i] + competed * inverse)
        totals += [[each @ credit, each.sum()] for each in (outlasts | competed, weighted)]
    found = estimates(Survival(time, event, horizon, competing=True), Prediction(risk))
    assert [found["c_index"], found["uno_c"]] == pytest.approx(totals[:, 0] / totals[:, 1])


@pytest.mark.parametrize("horizon", [6, 18])
def test_calibration_is_a_least_squares_fit_to_jackknife_values(horizon):
    truth, model, _ = simulated()
    truth, n = Survival(truth.time, truth.event, horizon, competing=True), len(truth)
    whole = aalen_johansen(truth.time, truth.event, horizon)
    without = [
        aalen_johansen(np.delete(truth.time, i), np.delete(truth.event, i), horizon)
        for i in range(n)
    ]
    pseudo = n * whole - (n - 1) * np.array(without)
    assert observed_pseudo_values(cases_of(truth, model)) == pytest.approx(pseudo, abs=1e-9)
    x = np.log(-np.log1p(-model.values[:, 1]))

    def fit(linear, start):
        tight = {"xtol": 1e-14, "ftol": 1e-14, "gtol": 1e-14}
        return least_squares(lambda b: pseudo + np.expm1(-np.exp(linear(b))), start, **tight).x[-1]

    found = estimates(truth, model)
    intercept, slope = fit(lambda b: b[0] + x, [0]), fit(lambda b: b[0] + b[1] * x, [0, 1])
    assert found["calibration_intercept"] == pytest.approx(intercept, abs=1e-5)
    assert found["calibration_slope"] == pytest.approx(slope, abs=1e-5)


@pytest.mark.parametrize("name", ["auc", "brier", "c_index"])
def test_influence_values_are_derivatives_in_the_weights(name):
    truth, model, _ = simulated(80)
    slopes = [
        weighted_metrics(truth, model, 1 + step * np.eye(80), metrics=[name])[name]
        for step in (1e-5, -1e-5)
    ]
    form = TASK.metrics[name].closed_form(cases_of(truth, model), 0.5)
    assert form.influence == pytest.approx((slopes[0] - slopes[1]) / 2e-5, abs=1e-8)


def test_a_weight_counts_as_that_many_rows_whatever_the_scale():
    truth, model, _ = simulated()
    counts = np.random.default_rng(2).integers(0, 4, len(truth))
    rows = np.repeat(np.arange(len(truth)), counts)
    expected = estimates(truth.take(rows), model.take(rows))
    for name, values in weighted_metrics(truth, model, np.outer(counts, [1, 1e-3])).items():
        assert values == pytest.approx(expected[name], abs=1e-7), name


@pytest.mark.parametrize("subject", [None, np.arange(150) // 2])
def test_every_metric_and_difference_has_an_interval(subject):
    truth, model, other = simulated()
    result = assess(truth, model, against=other, subject=subject, settings=Settings(n_resamples=99))
    assert list(result["metrics"]) == list(TASK.metrics)
    for entry in (*result["metrics"].values(), *result["difference"].values()):
        assert entry["low"] < entry["estimate"] < entry["high"]
    assert result["periods"]["c_index"] == "up to time 6"
    assert result["periods"]["calibration_slope"] == "at time 6"


def test_censoring_at_the_horizon_changes_no_metric_but_for_those_censored_there():
    truth, model, _ = simulated()
    whole, cut = (Survival(truth.time, truth.event, 6.5, each, True) for each in (False, True))
    assert estimates(cut, model) == pytest.approx(estimates(whole, model))


def test_with_no_censoring_the_metrics_are_those_of_two_classes():
    event, risk = np.array([1.0, 2, 2, 1, 2]), np.array([0.9, 0.5, 0.2, 0.4, 0.1])
    found = estimates(Survival(np.arange(1.0, 6), event, 9, competing=True), Prediction(risk))
    assert found["auc"] == pytest.approx(5 / 6)
    assert found["brier"] == pytest.approx((0.01 + 0.25 + 0.04 + 0.36 + 0.01) / 5)


def test_competing_events_cannot_stand_in_for_follow_up_that_ends_early():
    found = estimates(Survival(TIME, EVENT, 7, competing=True), Prediction(RISK, 0.25))
    assert {name for name, value in found.items() if value is not None} == {"c_index", "uno_c"}


def test_a_score_alone_has_no_calibration():
    result = assess(WORKED, Prediction(10 * RISK), settings=Settings(method="none"))
    assert "no probability" in result["metrics"]["calibration_slope"]["reason"]
    assert "risk_read_as_log_hazard" not in str(result["warnings"])


def test_the_worst_case_counts_pairs_with_competing_events():
    risk = np.where(EVENT == 2, np.nan, RISK)  # It loses the one concordant pair that it was in.
    worst = assess(WORKED, Prediction(risk), settings=Settings(method="none"))["worst_case"]
    assert worst["metrics"]["c_index"]["estimate"] == pytest.approx(5 / 8)


def test_curves_show_the_cumulative_incidence():
    truth, model, _ = simulated(39)  # One group of risk.
    found = curves(truth, model)
    assert "kaplan_meier" not in found and len(found["cumulative_incidence"]) > 5
    for point in found["cumulative_incidence"]:
        expected = aalen_johansen(truth.time, truth.event, point["time"])
        assert point["low"] <= point["incidence"] == pytest.approx(expected, abs=1e-5)
    risk = aalen_johansen(truth.time, truth.event, 6)
    assert found["calibration"][0]["observed"] == pytest.approx(risk, abs=1e-5)
    assert found["decision"][49]["treat_all"] == pytest.approx(2 * risk - 1, abs=1e-5)


def test_the_library_takes_several_codes_and_missing_events():
    event = pd.Series([3, 1, 0, 1, 0, 0, None, 2], dtype="Int64")
    time, risk = [*TIME, 1, None], [*RISK, 0.5, 0.5]
    result = evaluate_survival(time, event, risk, competing=[2, 3], horizon=3.5, interval="none")
    assert result["uno_c"].estimate == pytest.approx(61 / 89)
    counts = result.to_dict()["counts"]
    assert (counts["competing_events"], counts["non_events"], counts["unlabelled"]) == (1, 3, 2)


@pytest.mark.parametrize("code, message", [(1, "predicted event"), (3, "more than two values")])
def test_the_library_refuses_a_wrong_code(code, message):
    with pytest.raises(InputError, match=message):
        evaluate_survival(TIME, EVENT, RISK, competing=code)


def test_a_code_that_no_case_has_draws_a_warning():
    result = evaluate_survival(TIME, EVENT % 2, RISK, competing=2, interval="none")
    assert "no_competing_events" in result.warnings


def test_cause_specific_cox_recovers_a_known_incidence():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40_000, 2))
    hazards = np.exp(x * [0.8, -0.5])
    times = np.column_stack([rng.exponential(2, len(x)), rng.exponential(1 / hazards)])
    y = np.rec.fromarrays([times.argmin(axis=1), times.min(axis=1)], names="event,time")
    model = CauseSpecificCox().fit(x, y)
    truth = hazards[:, 0] / hazards.sum(axis=1) * -np.expm1(-0.5 * hazards.sum(axis=1))
    assert np.abs(model.predict_cumulative_incidence(x[:200], 0.5) - truth[:200]).mean() < 0.007
    linear_model = pytest.importorskip("sksurv.linear_model")
    few = np.rec.fromarrays([y.event[:300], y.time[:300].round(1)], names="event,time")
    other = np.rec.fromarrays([few.event == 2, few.time], names="event,time")
    expected = linear_model.CoxPHSurvivalAnalysis(alpha=2).fit(x[:300], other).coef_
    assert CauseSpecificCox(2).fit(x[:300], few).coef_[1] == pytest.approx(expected, abs=1e-5)


@pytest.fixture(params=["breast_competing", "pbc_competing_ties"])
def case(request, reference):
    case = json.loads((reference / "tasks" / "expected.json").read_text())[request.param]
    table = pd.read_csv(reference / "tasks" / case["file"])
    time, event = table[["time", "event"]].to_numpy(float).T
    models = (
        Prediction(table[name].to_numpy(), case["threshold"])
        for name in ("probability", "probability_b")
    )
    return case["values"], Survival(time, event, case["horizon"], competing=True), *models


def test_every_estimate_and_closed_form_agrees_with_r(case):
    expected, truth, model, other = case
    result = assess(truth, model, against=other, settings=Settings("wald", 20))
    theirs = {"uno_c": "wolbers_c", "c_index": "wolbers_c_unweighted"}
    parts = {"": result, "_b": result["against"], "_difference": {"metrics": result["difference"]}}
    found = {
        theirs.get(name, name) + suffix: entry["estimate"]
        for suffix, part in parts.items()
        for name, entry in part["metrics"].items()
    }
    for name, entry in result["metrics"].items():
        found[f"{name}_se"] = entry.get("se")
        found[f"{name}_{'log' if name == 'oe_ratio' else 'wald'}"] = entry["low"], entry["high"]
    cases, units = cases_of(truth, model), np.arange(len(truth))
    risk, wrong = (
        risk_interval(truth.time, event, units, horizon=truth.horizon, level=0.95)["estimate"]
        for event in (truth.event, truth.event % 2)
    )
    event_free = survival.horizon_weights(unweighted(cases))
    event_free[cases.competing & ~cases.event_free] = 0
    found |= {
        "n": result["n"],
        "n_events": result["counts"]["events_by_horizon"],
        "n_competing": result["counts"]["competing_by_horizon"],
        "observed_risk": risk,
        "observed_risk_se": np.linalg.norm(cases.timeline.risk_influence()),
        "wrong_observed_risk_kaplan_meier": wrong,
        "net_benefit_treat_all": (risk - model.threshold) / (1 - model.threshold),
        "auc_event_free_controls": cases.ranking.auc(event_free)[0],
    }
    for name, each in expected.items():
        if "_boot_" not in name:
            value = each["value"] if "value" in each else (each["low"], each["high"])
            assert found[name] == pytest.approx(value, abs=each["tolerance"]), name


def test_bootstrap_limits_agree_with_an_independent_run(case):
    expected, truth, model, other = case
    names = ("oe_ratio", "auc", "brier", "brier_scaled", "uno_c", "net_benefit")
    settings = Settings("percentile", 4000, metrics=names)
    result = assess(truth, model, against=other, settings=settings)
    found = {
        name.replace("uno", "wolbers") + suffix: (entry["low"], entry["high"])
        for suffix, part in (("", "metrics"), ("_difference", "difference"))
        for name, entry in result[part].items()
    }
    cases = cases_of(truth, model)
    risks = Resampler(np.zeros(len(cases), dtype=int), seed=0).replicates(
        lambda weights: survival.life_table(Weighted(cases, weights)).risk[None], 4000
    )
    found["observed_risk"] = tuple(np.quantile(risks, [0.025, 0.975]))
    for name, each in expected.items():
        if "_boot_" in name:
            limits = pytest.approx((each["low"], each["high"]), abs=each["tolerance"] * 3**0.5)
            assert found[name.removesuffix("_boot_rows_percentile")] == limits, name
