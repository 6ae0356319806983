"""`sequester rehearse` shows the report before the look."""

import shutil

import numpy as np
import pandas as pd
import pytest

from support.studies import simulated, small_study

MARK = "REHEARSAL: the held-out outcomes are made up"


def test_it_needs_no_label_and_changes_nothing(built):
    for path in (built / "data/labels").iterdir():
        if not path.name.startswith("development"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.rmtree(built / "data/raw")
    before = built.git("status", "--porcelain").text, built.entries()
    built.sequester("rehearse")
    page = (built / ".sequester/rehearsal.html").read_text()
    assert MARK in page
    assert "the outcomes in test, north are made up" in page
    assert "registered before any recorded look" not in page.partition("<nav")[0]
    assert (built.git("status", "--porcelain").text, built.entries()) == before
    assert MARK not in (built / "reports/report.html").read_text()


def test_it_finds_a_goal_that_could_not_be_judged(built):
    goal = {"set": "test", "metric": "auc", "subgroup": {"sex": "F"}, "above": 0.5}
    built.change_plan({"evaluation.subgroups": ["sex"], "evaluation.goals": [goal]})
    built.build()
    assert "'Female', 'Male'" in built.sequester("rehearse", expect=2).text


def test_it_keeps_out_of_the_real_reports(built):
    assert "outside reports/" in built.sequester("rehearse", "reports/report.html", expect=2).text


def test_an_open_study_has_nothing_to_rehearse(looked):
    assert "nothing to rehearse" in looked.sequester("rehearse", expect=1).text


@pytest.mark.parametrize(
    ("outcome", "model"),
    [
        ({"task": "multiclass", "column": "kind"}, None),
        ({"task": "regression", "column": "time"}, {"linear_predictor": "2 + a"}),
        (
            {"task": "survival", "time": "time", "event": "y", "horizon": [2, 1]},
            {"linear_predictor": "a", "baseline_risk": [0.3, 0.2]},
        ),
    ],
)
def test_other_tasks(tmp_path, outcome, model):
    cases = simulated(200, seed=3)
    cases = cases.assign(kind=pd.qcut(cases.noise, 3, list("abc")), time=np.exp(cases.noise))
    changes = {"data.external": {}, "outcome": outcome, "evaluation.goals": []}
    changes |= {"models.logistic": {"equation": model}} if model else {}
    study = small_study(tmp_path / "study", changes, tables={"main.csv": cases})
    study.run()
    study.sequester("rehearse", "shell.html")
    assert "the outcomes in test are made up" in (study / "shell.html").read_text()
