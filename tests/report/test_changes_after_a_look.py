"""What the first screen says when the question, the cases or the comparator changed."""

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support.studies import simulated, small_study
from support.summaries import Page

SIMPLER = {"estimator": "sklearn.linear_model.LogisticRegression", "features": ["a", "noise"]}
BEATS_V1 = [{"set": "north", "metric": "auc", "difference": True, "above": 0}]


def report(study, *options):
    study.build()
    study.sequester("register", "north", *options)
    study.finish()
    return Page((study / "reports/report.html").read_text()).sections


@pytest.fixture
def supplied(tmp_path):
    """100 cases, of which the first 20 are misclassified."""
    table = simulated(100, seed=3)
    is_flagged = (table["y"] == "yes") != (table["id"] <= 20)
    changes = {
        "study.question": "Is it right in 4 of 5?",
        "data.development": ...,
        "split.test": 0,
        "models": {"theirs": {"predictions": "scores.csv"}},
        "evaluation": {
            "model": "theirs",
            "goals": [{"set": "north", "metric": "accuracy", "above": 0.8}],
        },
    }
    study = small_study(tmp_path / "study", changes, tables={"north.csv": table})
    scores = table[["id"]].assign(score=0.1 + 0.6 * is_flagged + table["id"] / 1000)
    scores.to_csv(study / "models/scores.csv", index=False)
    return study


def test_the_verdict_counts_the_cases_of_an_amendment_that_turned_a_miss_into_a_pass(supplied):
    assert "The primary goal was not met." in report(supplied)["summary"]
    table = supplied.table("north.csv")
    table.loc[50:52, "noise"] = "9.5"
    supplied.write_table("north.csv", table[15:])
    supplied.sequester("freeze", "north", "--reason", "Poor images")
    found = report(supplied, "--reason", "Poor images")
    change = "15 of 100 cases in north were withdrawn and 3 changed"
    assert (
        f"The primary goal was met (amended). After the look, {change}, which turned a miss of "
        "the primary goal into a pass."
    ) in found["summary"]
    assert "Accuracy was 80/100, 80.0%" in found["findings"]
    assert change in found["methods"]


def test_the_verdict_says_when_the_question_is_not_the_registered_one(supplied):
    assert "question has changed" not in report(supplied)["summary"]
    supplied.change_plan({"study.question": "Is it better than a coin?"})
    printed = supplied.run("report").text
    assert "was not met. The question has changed since registration." in printed
    assert (
        "the question was “Is it right in 4 of 5?”" in (supplied / "reports/report.md").read_text()
    )


@pytest.fixture
def first_version(tmp_path):
    changes = {"split.test": 0, "models.v1": SIMPLER, "evaluation": {"model": "v1"}}
    tables = {"main.csv": simulated(40, seed=1), "north.csv": simulated(80, seed=2, first_id=1001)}
    study = small_study(tmp_path / "study", changes, tables=tables)
    report(study)
    study.change_plan({"evaluation": {"model": "logistic", "against": "v1", "goals": BEATS_V1}})
    return study


def auc_of_v1(training):
    north, features = simulated(80, seed=2), SIMPLER["features"]
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(training[features], training["y"])
    return roc_auc_score(north["y"], model.predict_proba(north[features])[:, 1])


def test_a_comparator_that_was_refitted_is_a_finding_even_after_two_registrations(first_version):
    old = simulated(40, seed=1)
    grown = pd.concat([old, simulated(150, seed=5, first_id=41)])
    first_version.write_table("main.csv", grown)
    first_version.build()
    first_version.sequester("register", "north", "--reason", "A second version")
    first_version.change_plan({"models.logistic.params.C": 2.0})
    found = report(first_version, "--reason", "Less shrinkage")
    assert "the comparator has changed (north)" in found["summary"]
    assert "v1, differs in its predictions" in found["findings"]
    assert f"Its AUC was {auc_of_v1(old):.3f}" in found["findings"]
    assert f"and is {auc_of_v1(grown):.3f}" in found["findings"]


def test_a_comparator_that_is_as_it_was_registered_is_no_finding(first_version):
    found = report(first_version, "--reason", "A second version")
    assert "logistic minus v1" in found["comparator"]
    assert "comparator_changed" not in found["findings"]


def test_the_verdict_says_when_a_missed_primary_goal_was_replaced(supplied):
    assert "then replaced" not in report(supplied)["summary"]
    supplied.change_plan({"evaluation.goals": [{"set": "north", "metric": "auc", "above": 0.5}]})
    summary = report(supplied, "--reason", "Another goal")["summary"]
    assert "An earlier primary goal was missed, and then replaced." in summary
