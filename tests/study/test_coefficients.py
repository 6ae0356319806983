"""A linear model's coefficients, against fits of the raw columns."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from support.audits import edit_json, failures, members, verify
from support.studies import simulated, small_study
from support.summaries import Page

RESULTS = "reports/validation/results.json"
ASKED = {"models.logistic.coefficients": True}


def cases():
    table = simulated(150, seed=1)
    table["b"] = (100 + 20 * table["b"]).mask(table.index < 6)
    table["sex"] = np.resize(["f", "m", "m", "x", "m", None], len(table))
    return table


def fitted(root, table, changes):
    plan = {
        "data.external": {},
        "split.test": 0,
        "evaluation.goals": [],
        "models.logistic.features": ["a", "sex", "b"],
    }
    study = small_study(root / "study", plan | ASKED | changes, tables={"main.csv": table})
    study.run()
    text = Page((study / "reports/report.html").read_text()).sections["coefficients"]
    return study, study.json(RESULTS)["coefficients"]["logistic"], text


def design(table):
    """An intercept, a, the levels f and x against m, and b with its median for a gap."""
    b = table["b"].fillna(table["b"].median())
    return np.c_[np.ones(len(table)), table["a"], table["sex"] == "f", table["sex"] == "x", b]


def flat(equation):
    a, sex, b = equation["terms"]
    assert sex["reference"] == "m"
    parts = (equation["intercepts"], a["slopes"], *map(sex["levels"].get, "fx"), b["slopes"])
    return np.array(parts)


def test_least_squares_gives_the_coefficients_of_the_raw_columns(tmp_path):
    table = cases().assign(y=lambda each: 3 * each["a"] + each["noise"])
    model = {"estimator": "sklearn.linear_model.LinearRegression", "params": {}}
    changes = {f"models.logistic.{key}": value for key, value in model.items()}
    changes["outcome"] = {"task": "regression", "column": "y"}
    _, equation, text = fitted(tmp_path, table, changes)
    expected = np.linalg.lstsq(design(table), table["y"])[0]
    assert flat(equation).ravel() == pytest.approx(expected)
    assert equation["terms"][2]["fill"] == pytest.approx(table["b"].median())
    assert f"a {expected[1]:.6g}" in text and "The prediction is LP itself" in text


def test_a_logistic_model_gets_odds_ratios_and_answers_tripod_22(tmp_path):
    table, unpenalised = cases(), {"C": 1e8, "tol": 1e-10, "max_iter": 1000}
    changes = {"models.logistic.params": unpenalised, "study.checklist": "tripod+ai"}
    study, equation, text = fitted(tmp_path, table, changes)
    raw = LogisticRegression(C=1e12, solver="newton-cholesky", fit_intercept=False, tol=1e-10)
    expected = raw.fit(design(table), table["y"]).coef_[0]
    assert flat(equation).ravel() == pytest.approx(expected, abs=1e-3)
    assert "Odds ratio" in text and f" {math.exp(expected[1]):.3g} " in text
    checklist = Page((study / "reports/report.html").read_text()).sections["checklist"]
    assert "Coefficients" in checklist.split("The full model")[1][:40]


def test_a_tuned_model_of_three_classes_has_a_column_for_each(tmp_path):
    table = cases()
    table["y"] = pd.cut(table["a"] + table["noise"], [-9, -0.6, 0.6, 9], labels=["p", "q", "r"])
    changes = {
        "outcome": {"task": "multiclass", "column": "y"},
        "models.logistic.params": {},
        "models.logistic.search": {"params": {"C": [0.1, 1]}, "trials": 2},
    }
    study, equation, text = fitted(tmp_path, table, changes)
    odds = np.exp(design(table) @ flat(equation))
    stored = pd.read_parquet(study / "data/predictions/logistic/development.parquet")
    stored = stored.astype({"id": int}).sort_values("id").filter(like="value_")
    assert odds / odds.sum(axis=1, keepdims=True) == pytest.approx(stored.to_numpy())
    assert "Term p q r" in text


def test_a_cox_model_gets_its_baseline_survival(tmp_path):
    linear_model = pytest.importorskip("sksurv.linear_model")
    table, rng = cases(), np.random.default_rng(0)
    table["time"] = rng.exponential(np.exp(-table["a"])).round(3) + 0.001
    table["y"] = rng.random(len(table)) < 0.8
    changes = {
        "outcome": {"task": "survival", "time": "time", "event": "y", "horizon": 1},
        "models.logistic.estimator": "sksurv.linear_model.CoxPHSurvivalAnalysis",
        "models.logistic.params": {},
    }
    _, equation, text = fitted(tmp_path, table, changes)
    columns, target = design(table)[:, 1:], table[["y", "time"]].to_records(index=False)
    raw = linear_model.CoxPHSurvivalAnalysis().fit(columns, target)
    assert flat(equation).ravel()[1:] == pytest.approx(raw.coef_, abs=1e-5)
    survival = equation["baseline_survival"] ** np.exp(design(table)[0] @ flat(equation)[:, 0])
    assert survival == pytest.approx(raw.predict_survival_function(columns[:1])[0](1), abs=1e-5)
    assert "Hazard ratio" in text


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ({"estimator": "sklearn.naive_bayes.GaussianNB"}, "no linear equation"),
        ({"predictions": "scores.csv"}, "has no effect for a model that is no estimator"),
    ],
)
def test_a_model_with_no_coefficients_is_refused_by_name(tmp_path, model, said):
    study = small_study(tmp_path / "study", {"models.logistic": model | {"coefficients": True}})
    refusal = study.build(expect=2).text
    assert "models.logistic.coefficients" in refusal and said in refusal


def test_they_leave_only_when_asked_for_seal_nothing_and_are_verified(looked):
    assert "coefficients" not in looked.json(RESULTS)
    looked.change_plan(ASKED)
    looked.run()
    assert {(each["state"], each["looks"]) for each in looked.status().values()} == {("open", 1)}
    looked.commit("With coefficients")
    (looked / "data/models/logistic/model.pickle").write_bytes(b"Nothing may unpickle this.")
    looked.sequester("export", "study.zip", "--no-pdf")
    assert b"Coefficients of logistic" in members(looked / "study.zip")["captions.txt"]
    verify(looked, "study.zip")

    edit_json(looked / RESULTS, "coefficients.logistic.terms.0.slopes.0", 9.0)
    looked.run("report")
    assert "slopes" in failures(looked)["validation"]
    edit_json(looked / "data/predictions/logistic/coefficients.json", "terms.0.slopes.0", 9.0)
    assert "do not give its predictions" in failures(looked)["validation"]

    looked.change_plan({"models.logistic.coefficients": False, "models.logistic.params.C": 0.1})
    looked.build()
    looked.sequester("register", "test", "--reason", "Another model")
    looked.finish()
    looked.sequester("export", "later.zip", "--no-pdf")
    files = members(looked / "later.zip")
    assert any(name.startswith("earlier/") for name in files)
    assert not any(b"slopes" in content for content in files.values())
