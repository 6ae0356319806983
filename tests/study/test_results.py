import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import sequester.analysis.assessment
from sequester.plan.reading import parse_plan
from sequester.study.evaluation.goals import verdicts
from support.studies import SMALL_PLAN, simulated, small_study


def joined(study, name, file="main.csv", model="logistic"):
    scores = pd.read_parquet(study / f"data/predictions/{model}/{name}.parquet")
    return scores.merge(study.table(file), on="id")


def auc(table):
    return metrics.roc_auc_score(table["y"] == "yes", table["score"])


@pytest.mark.parametrize(
    "validation",
    [
        {"method": "holdout", "size": 0.4},
        {"method": "kfold", "folds": 4},
        {"method": "repeated", "repeats": 4},
        {"method": "bootstrap", "repeats": 4},
    ],
    ids=lambda validation: validation["method"],
)
def test_validation_counts_no_case_twice_and_shows_the_spread_over_splits(built, validation):
    built.change_plan({"split.validation": validation})
    built.build()
    results = built.look("validation")["validation"]
    table = joined(built, "validation")
    once = table.drop_duplicates("id")
    by_split = [auc(rows) for _, rows in table.groupby("split")]
    assert results["n"] == len(once)
    assert results["metrics"]["auc"]["estimate"] == pytest.approx(auc(once))
    spread = results["splits"]["metrics"]["auc"]
    assert spread["mean"] == pytest.approx(np.mean(by_split))
    assert spread["sd"] == (pytest.approx(np.std(by_split, ddof=1)) if by_split[1:] else None)


def test_a_threshold_is_fitted_on_validation_data_and_carried_to_the_test_set(built):
    built.change_plan({"evaluation.threshold": {"sensitivity": 0.9}})
    built.sequester("register", "test")
    results = built.look()["test"]
    validation, test = joined(built, "validation"), joined(built, "test")
    ill = np.sort(validation.loc[validation["y"] == "yes", "score"])[::-1]
    last_needed = ill[int(np.ceil(0.9 * len(ill))) - 1]
    next_below = validation.loc[validation["score"] < last_needed, "score"].max()
    assert results["threshold"] == pytest.approx((last_needed + next_below) / 2)
    found = metrics.recall_score(test["y"] == "yes", test["score"] >= results["threshold"])
    assert results["metrics"]["sensitivity"]["estimate"] == pytest.approx(found)


def test_a_subject_s_rows_are_clustered_or_combined(tmp_path):
    table = simulated(240, seed=1).assign(person=np.arange(240) // 3)
    changes = {"data.subject": "person", "data.external": {}}
    study = small_study(tmp_path / "study", changes, tables={"main.csv": table})
    study.build()
    by_row = study.look("validation")["validation"]
    assert (by_row["n"], by_row["counts"]["subjects"]) == (168, 56)
    assert "cluster" in by_row["metrics"]["auc"]["method"]

    study.change_plan({"evaluation.combine": "max"})
    study.sequester("register", "test")
    combined = study.look()["test"]
    people = joined(study, "test").groupby("person")[["score", "y"]].max()
    assert combined["n"] == 24
    assert combined["metrics"]["auc"]["estimate"] == pytest.approx(auc(people))
    assert "mixed_outcomes" in [warning["code"] for warning in combined["warnings"]]


def test_cases_with_no_label_are_counted_and_do_not_train(tmp_path):
    table = simulated(120, seed=1)
    table.loc[:9, "y"] = ""
    study = small_study(tmp_path / "study", {"data.external": {}}, tables={"main.csv": table})
    study.build()
    results = study.look("validation")["validation"]
    assert (results["n"], results["counts"]["unlabelled"]) == (77, 7)


def test_a_multiclass_study(tmp_path):
    table = simulated(240, seed=1)
    table["y"] = pd.cut(
        table["a"] + table["noise"], [-9, -0.6, 0.6, 9], labels=["low", "mid", "high"]
    )
    changes = {"outcome": {"task": "multiclass", "column": "y"}, "data.external": {}}
    study = small_study(tmp_path / "study", changes, tables={"main.csv": table})
    study.build()
    study.sequester("register", "test")
    results, test = study.look()["test"], joined(study, "test")
    probabilities = test.filter(like="value_")
    assert results["confusion"]["classes"] == ["high", "low", "mid"]
    expected = metrics.roc_auc_score(test["y"], probabilities, multi_class="ovr")
    assert results["metrics"]["auc"]["estimate"] == pytest.approx(expected)
    assert expected > 0.7


def test_a_survival_study_with_a_scikit_survival_estimator(tmp_path):
    concordance = pytest.importorskip("sksurv.metrics").concordance_index_censored
    table, rng = simulated(240, seed=1), np.random.default_rng(2)
    onset, leaving = rng.exponential(np.exp(-table["a"])), rng.exponential(2, 240)
    table = table.assign(t=np.minimum(onset, leaving).round(3), died=onset <= leaving)
    changes = {
        "outcome": {"task": "survival", "time": "t", "event": "died", "horizon": 1},
        "data.external": {},
        "models.logistic": {
            "estimator": "sksurv.linear_model.CoxPHSurvivalAnalysis",
            "features": ["a", "sex"],
        },
        "evaluation.goals": [{"set": "test", "metric": "c_index", "above": 0.5}],
    }
    study = small_study(tmp_path / "study", changes, tables={"main.csv": table})
    study.build()
    study.sequester("register", "test")
    results, test = study.look()["test"], joined(study, "test")
    expected = concordance(test["died"] == "True", test["t"].astype(float), test["value_0"])[0]
    assert results["metrics"]["c_index"]["estimate"] == pytest.approx(expected)
    assert 0.7 < results["metrics"]["oe_ratio"]["estimate"] < 1.4
    assert results["goals"][0]["met"]


def test_a_replay_that_diverges_is_recorded_and_shown_beside_the_look(looked, monkeypatch):
    first = looked.results("test")["test"]
    assess = sequester.analysis.assessment.assess

    def corrected_library(*arguments, **options):
        results = assess(*arguments, **options)
        results["metrics"]["auc"]["estimate"] -= 0.01
        return results

    monkeypatch.setattr(sequester.analysis.assessment, "assess", corrected_library)
    replay = looked.look()["test"]
    assert replay["diverged_from"] == first["record"]
    assert replay["metrics"]["auc"]["estimate"] == first["metrics"]["auc"]["estimate"] - 0.01
    assert looked.status()["test"]["looks"] == 1
    assert "Replay diverged from the look" in looked.sequester("log", "test").text


def judged(goals, **sets):
    evaluation = {"model": "logistic", "goals": goals}
    plan = parse_plan(json.dumps(SMALL_PLAN | {"evaluation": evaluation}))
    return [(goal["outcome"], goal["weight"]) for goal in verdicts(plan, sets)]


def opened(low, high, standing="pre-specified"):
    auc = {"estimate": 0.8, "low": low, "high": high, "method": "bca"}
    return {"state": "open", "standing": standing, "metrics": {"auc": auc}}


def goal(name, **bounds):
    return {"set": name, "metric": "auc", **bounds}


@pytest.mark.parametrize(
    ("bounds", "limits", "outcome"),
    [
        ({"above": 0.7}, (0.71, 0.9), "met"),
        ({"above": 0.7}, (0.7, 0.9), "missed"),
        ({"below": 0.9}, (0.7, 0.89), "met"),
        ({"above": 0.7, "below": 0.85}, (0.75, 0.86), "missed"),
        ({"above": 0.7}, (None, None), "not evaluable"),
        ({"above": 0.7}, (0.8, 0.8), "not evaluable"),
    ],
)
def test_a_goal_is_judged_on_its_limit_and_never_on_an_empty_interval(bounds, limits, outcome):
    assert judged([goal("test", **bounds)], test=opened(*limits)) == [(outcome, "primary")]


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (opened(0.75, 0.9), [("met", "primary"), ("met", "secondary")]),
        (opened(0.65, 0.9), [("missed", "primary"), ("met", "descriptive")]),
        (opened(0.75, 0.9, "post hoc"), [("met", "primary"), ("met", "descriptive")]),
        ({"state": "sealed"}, [("pending", "primary"), ("met", "waiting")]),
    ],
)
def test_a_later_goal_counts_only_after_the_earlier_one_was_met_as_planned(first, expected):
    goals = [goal("test", above=0.7), goal("north", above=0.7)]
    assert judged(goals, test=first, north=opened(0.75, 0.9)) == expected


def test_co_primary_criteria_must_all_be_met():
    goals = [{"all": [goal("test", above=0.7), goal("north", above=0.7)]}]
    assert judged(goals, test=opened(0.75, 0.9), north=opened(0.6, 0.9)) == [("missed", "primary")]
