"""Plans that would waste a look are caught at registration, and a goal with no value says so."""

import copy

import numpy as np
import pandas as pd
import pytest
import yaml

from sequester import InputError
from sequester.analysis.inputs import Prediction
from sequester.plan.plan import Plan
from sequester.plan.variants import MAIN
from sequester.study.evaluation.goals import verdicts
from sequester.study.gate.readiness import check_readiness
from sequester.study.models.scored import Scored
from support.studies import SMALL_PLAN, StudyFolder, simulated, small_study

P = np.linspace(0.05, 0.95, 60)
OUTCOMES = {
    "binary": {"column": "y"},
    "multiclass": {"task": "multiclass", "column": "y"},
    "regression": {"task": "regression", "column": "y"},
    "survival": {"task": "survival", "time": "t", "event": "e", "horizon": 5},
    "no horizon": {"task": "survival", "time": "t", "event": "e"},
}
MODEL = Prediction(P, 0.5)


def plan_with(*goals, outcome="binary", cohorts=("north",)):
    plan = copy.deepcopy(SMALL_PLAN)
    plan["outcome"] = OUTCOMES[outcome]
    plan["data"]["external"] = {name: f"{name}.csv" for name in cohorts}
    plan["models"]["old"] = plan["models"]["logistic"]
    plan["evaluation"] |= {"against": "old", "goals": list(goals)}
    return Plan.model_validate(plan)


def goal(text):
    return {"set": "test"} | yaml.safe_load(f"{{metric: {text}}}")


def check(plan, model, against=None, *, subject=None, name="test"):
    features = pd.DataFrame(index=range(len(model)))
    scored = Scored(model, against or model, subject, {}, features, None)
    check_readiness(plan, name, {MAIN: scored})


def columns(*values):
    return Prediction(np.column_stack(values))


@pytest.mark.parametrize(
    ("outcome", "text", "model", "refusal"),
    [
        ("binary", "ece, below: 0.1", MODEL, "no interval"),
        ("binary", "brier, below: 0.2", Prediction(P.round()), "other than 0 and 1"),
        ("binary", "brier, below: 0.2", Prediction(9 * P), "from 0 to 1"),
        ("binary", "ppv, above: 0.5", Prediction(P, 0.99), "No case is predicted positive"),
        ("binary", "npv, above: 0.5", Prediction(P, 0.01), "No case is predicted negative"),
        ("binary", "net_benefit, above: 0", Prediction(P, 1.0), "a probability below 1"),
        ("binary", "ppv_at_prevalence, above: 0.5", MODEL, "target_prevalence"),
        ("binary", "calibration_slope, above: 0.5", Prediction(0 * P + 0.3), "the same score"),
        ("binary", "auc, above: 1", MODEL, "no limit can clear"),
        ("binary", "auc, difference: true, above: 0", MODEL, "the same predictions"),
        ("binary", "auc, above: 0.7", Prediction(P * np.nan), "no prediction for any case"),
        ("multiclass", "ece, below: 0.1", columns(P, 1 - P), "no interval"),
        ("multiclass", "log_loss, below: 1", columns(P.round(), 1 - P.round()), "0 and 1"),
        ("multiclass", "mcc, above: 0", columns(P / 2, 1 - P / 2), "One class is predicted"),
        ("multiclass", "auc, above: 0.7", columns(P, P), "must sum to 1"),
        ("regression", "calibration_slope, above: 0.5", Prediction(0 * P), "same prediction"),
        ("regression", "within_tolerance, above: 0.5", Prediction(P), "outcome.within"),
        ("no horizon", "auc, above: 0.7", Prediction(P), "outcome.horizon"),
        ("survival", "brier, below: 0.2", Prediction(9 * P), "from 0 to 1"),
        ("survival", "net_benefit, above: 0", Prediction(P), "evaluation.threshold"),
        ("survival", "c_index, above: 0.7", Prediction(columns(99 * P, P).values, 20), "scale"),
        ("survival", "calibration_slope, above: 0.5", Prediction(np.append(P, 1)), "log hazard"),
    ],
)
def test_a_goal_that_cannot_be_judged_is_refused(outcome, text, model, refusal):
    with pytest.raises(InputError, match=refusal):
        check(plan_with(goal(text), outcome=outcome), model)


@pytest.mark.parametrize(
    ("text", "against", "refusal"),
    [
        ("net_benefit", Prediction(P**2, 0.3), r"two thresholds \(0.5 and 0.3\)"),
        ("brier", Prediction(9 * P), "from 0 to 1 for old"),
        ("auc", Prediction(P, 50), "The threshold for old is 50"),
    ],
)
def test_a_difference_is_refused_when_the_comparator_cannot_give_it(text, against, refusal):
    with pytest.raises(InputError, match=refusal):
        check(plan_with(goal(f"{text}, difference: true, above: 0")), MODEL, against)


def test_a_goal_on_one_subject_is_refused():
    with pytest.raises(InputError, match="one subject"):
        check(plan_with(goal("auc, above: 0.7")), MODEL, subject=np.full(60, "ann"))


@pytest.mark.parametrize(
    ("outcome", "text", "model", "warning"),
    [
        ("binary", "brier, above: 0.2", MODEL, "lower is better"),
        ("binary", "auc, below: 0.8", MODEL, "higher is better"),
        ("binary", "auc, above: 0.4", MODEL, "0.5 by chance"),
        # Wilson's lower limit for 60 of 60 is 60 / (60 + 1.96²).
        ("binary", "accuracy, above: 0.95", MODEL, "only about 0.940"),
        ("binary", "log_loss, below: 0.7", Prediction(np.append(P, 1)), "0 or 1 to 1 case"),
        ("binary", "auc, above: 0.7", Prediction(100 * P - 5, 0.5), "looks like a probability"),
        ("binary", "auc, above: 0.7", Prediction(P, 0.99), "calls no case positive"),
        ("binary", "auc, above: 0.7", Prediction(np.append(P, -999)), "such as -999"),
        ("survival", "brier, below: 0.2", columns(P, 1 - P), "chance of survival"),
        ("survival", "c_index, above: 0.7", Prediction(9 * P, 0.5), "gives none"),
    ],
)
def test_a_goal_that_would_mean_little_is_warned_of(capsys, outcome, text, model, warning):
    check(plan_with(goal(text), outcome=outcome), model)
    assert warning in capsys.readouterr().err


@pytest.mark.parametrize(
    ("outcome", "text", "model"),
    [
        ("binary", "sensitivity, above: 0.7", MODEL),
        ("binary", "calibration_slope, above: 0.7, below: 1.3", MODEL),
        ("multiclass", "brier, below: 0.5", columns(P, 1 - P)),
        ("regression", "r2, above: 0", Prediction(99 * P)),
        ("survival", "auc, above: 0.5", columns(9 * P, P)),
    ],
)
def test_a_sound_goal_passes_in_silence(capsys, outcome, text, model):
    check(plan_with(goal(text), outcome=outcome), model)
    assert capsys.readouterr().err == ""


def test_one_cohort_of_three_may_lack_a_pooled_metric(capsys):
    plan = plan_with(goal("ppv, above: 0.5, set: external"), cohorts="abc")
    check(plan, Prediction(P, 0.99), name="a")
    assert "no interval in a" in capsys.readouterr().err


def judged(*goals, **limits):
    metrics = {
        name: {"estimate": low, "low": low, "high": high, "method": "bca"}
        for name, (low, high) in limits.items()
    }
    return verdicts(plan_with(*goals), {"test": {"state": "open", "metrics": metrics}})


def test_a_goal_with_no_value_is_not_evaluable_and_gates_as_a_miss_does():
    goals = goal("auc, above: 0.7"), goal("f1, above: 0.5")
    first, second = judged(*goals, auc=(None, None), f1=(0.6, 0.8))
    assert (first["outcome"], first["criteria"][0]["met"]) == ("not evaluable", False)
    assert (second["outcome"], second["weight"]) == ("met", "descriptive")


@pytest.mark.parametrize(("low", "outcome"), [(0.4, "missed"), (0.6, "not evaluable")])
def test_a_joint_goal_is_missed_only_if_a_criterion_with_a_value_is(low, outcome):
    joint = {"all": [goal("auc, above: 0.7"), goal("f1, above: 0.5")]}
    assert judged(joint, auc=(None, None), f1=(low, 0.8))[0]["outcome"] == outcome


@pytest.mark.end_to_end
def test_a_goal_on_two_pooled_cohorts_is_warned_of(tmp_path):
    cohorts = {"north": "north.csv", "south": "south.csv"}
    tables = {
        file: simulated(80, seed=seed, first_id=1000 * seed)
        for seed, file in enumerate(["main.csv", *cohorts.values()])
    }
    goals = [goal("auc, above: 0.5"), goal("auc, above: 0.5, set: external")]
    changes = {"data.external": cohorts, "evaluation.goals": goals}
    study = small_study(tmp_path / "study", changes, tables=tables)
    study.build()
    assert "pooling" not in study.sequester("register", "test").text
    printed = study.sequester("register", "external").text
    # Student's t on one degree of freedom is tan(0.475 π) = 12.7.
    assert printed.count("goal 2 rests on pooling two cohorts") == 1 and "12.7" in printed


def survival_study(folder, *flags):
    rng = np.random.default_rng(0)
    marker = rng.normal(size=200)
    time = np.ceil(rng.exponential(8 * np.exp(-marker)))
    table = {"id": range(200), "x": marker, "t": np.minimum(time, 10), "e": (time <= 10) * 1}
    pd.DataFrame(table).to_csv(folder / "cases.csv", index=False)
    words = ["init", "study", "--data", "cases.csv", "--id", "id", "--time", "t", "--event", "e"]
    StudyFolder(folder).sequester(*words, *flags)
    study = StudyFolder(folder / "study")
    study.change_plan({"intervals.n_resamples": 100})
    return study, pd.DataFrame(table)


@pytest.mark.end_to_end
def test_a_horizon_beyond_follow_up_is_warned_of_and_its_goal_is_not_evaluable(tmp_path):
    study, _ = survival_study(tmp_path, "--score", "x", "--horizon", "5", "--no-censor-at-horizon")
    study.change_plan({"outcome.horizon": 20, "evaluation.goals": [goal("auc, above: 0.5")]})
    study.build()
    printed = study.sequester("register", "test").text
    assert "goal 1 may not be evaluable" in printed and "followed to the horizon" in printed
    sets = study.look()
    assert "censor_at_horizon" not in sets["test"]
    plan = Plan.model_validate(yaml.safe_load((study / "params.yaml").read_text()))
    assert verdicts(plan, sets)[0]["outcome"] == "not evaluable"


@pytest.mark.end_to_end
def test_a_new_study_judges_up_to_its_horizon(tmp_path):
    pytest.importorskip("sksurv")
    study, table = survival_study(tmp_path, "--horizon", "5")
    study.build()
    study.sequester("register", "test")
    test = study.look()["test"]
    held_out = table[table.id.astype(str).isin(study.ids("test"))]
    assert test["counts"]["events"] == ((held_out.t <= 5) & (held_out.e == 1)).sum()
    assert test["periods"]["c_index"] == "up to time 5"
