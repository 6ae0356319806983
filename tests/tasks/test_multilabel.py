"""Several labels per case."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from sequester import InputError, evaluate_multilabel

Y, P = {"a": [1, 0, None], "b": [1, 0, 0]}, {"a": [0.9, 0.6, 0.95], "b": [0.3, 0.2, 0.1]}


def test_an_unknown_label_leaves_out_the_cell_alone():
    result = evaluate_multilabel(Y, P, threshold={"a": 0.7, "b": 0.15})
    names = ("auc", "auc_micro", "average_precision_micro")
    assert [result[name].estimate for name in names] == pytest.approx([1, 5 / 6, 5 / 6])
    assert {
        name: (each.n, each["specificity"].estimate) for name, each in result.classes.items()
    } == {"a": (2, 1), "b": (3, 0.5)}


def test_a_label_with_one_class_leaves_the_mean_undefined():
    result = evaluate_multilabel(Y | {"b": [0, 0, 0]}, P)
    assert math.isnan(result["auc"].estimate) and result["auc_micro"].estimate == 1
    # Two known cells of one label: a resample holds both with a chance of 12 in 27.
    undefined = evaluate_multilabel(Y, P)["auc"].undefined_resamples
    assert undefined / 2000 == pytest.approx(15 / 27, abs=0.04)


def test_a_difference_in_mean_average_precision_is_always_doubted():
    rng = np.random.default_rng(0)
    y, (one, other) = rng.integers(0, 2, (200, 2)), rng.random((2, 200, 2))
    result = evaluate_multilabel(y, one, against=other, n_resamples=100)
    assert "too narrow" in result.comparison["average_precision"].warning
    assert result["average_precision"].warning is result.comparison["auc"].warning is None


def test_a_threshold_must_name_a_label():
    with pytest.raises(InputError, match="'c', which is no label"):
        evaluate_multilabel(Y, P, threshold={"c": 0.5})


def test_score_matches_columns_by_name(desk):
    columns = {"p_b": P["b"], "Y_A": Y["a"], "y_b": ["yes", "no", "no"], "p_a": P["a"]}
    desk.save("t.csv", pd.DataFrame(columns))
    flags = ("t.csv", "--labels", "y_", "--probabilities", "p_", "--label-threshold", "b=0.15")
    result = json.loads(desk.sequester("score", *flags, "--json").text)
    assert result["metrics"]["auc_micro"]["estimate"] == pytest.approx(5 / 6)
    assert result["classes"]["b"]["confusion"] == {"tp": 1, "fp": 1, "fn": 0, "tn": 1}
    assert "specificity" in desk.sequester("score", *flags, "--html", "t.html").text


@pytest.mark.end_to_end
def test_a_study_has_one_look_and_goals_for_each_label(desk):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2)).round(3)
    y = (rng.random((400, 2)) < expit(2 * x - [0, 1.5])).astype(float)
    y[::7, 1] = np.nan
    table = pd.DataFrame(
        {"id": range(400), "u": x[:, 0], "v": x[:, 1], "y_flu": y[:, 0], "y_rsv": y[:, 1]}
    )
    desk.save("t.csv", table)
    study = desk.init("--data", "t.csv", "--id", "id", "--labels", "y_")
    goal = {"set": "test", "metric": "sensitivity", "class": "rsv", "above": 0.5}
    better = goal | {"metric": "auc", "difference": True, "above": 0}
    study.change_plan(
        {
            "models.weak": {
                "estimator": "sklearn.linear_model.LogisticRegression",
                "features": ["u"],
            },
            "evaluation.against": "weak",
            "evaluation.label_thresholds": {"rsv": 0.15},
            "evaluation.goals": [goal | {"metric": "ece"}],
            "intervals.n_resamples": 200,
        }
    )
    study.build()
    assert "no interval" in study.sequester("register", "test", expect=2).text
    study.change_plan(
        {"evaluation.goals": [goal | {"threshold": 0.5}], "evaluation.threshold": 0.5}
    )
    assert "label_thresholds sets that of rsv" in study.sequester("register", "test", expect=2).text
    study.change_plan({"evaluation.goals": [goal, better]})
    study.sequester("register", "test")
    study.run()

    is_test = table.id.astype(str).isin(study.ids("test"))
    train, test = table[~is_test], table[is_test].dropna()
    scaler, known = StandardScaler().fit(train[["u", "v"]]), train.dropna()
    fit = LogisticRegression().fit(scaler.transform(known[["u", "v"]]), known.y_rsv)
    flagged = fit.predict_proba(scaler.transform(test[["u", "v"]]))[:, 1] >= 0.15
    first, second = study.results("test")["test"]["goals"]
    assert first["estimate"] == pytest.approx(flagged[test.y_rsv == 1].mean())
    assert first["met"] and second["met"] and study.status()["test"]["looks"] == 1
    assert (
        "0.15 for rsv and 0.5 for the other labels" in (study / "reports/report.html").read_text()
    )


def test_agrees_with_r(task_case):
    table, agrees = task_case("nafld_diagnoses")
    y, p, b = (
        table.filter(regex=f"^{start}_").rename(columns=lambda name: name[2:]) for start in "ypb"
    )
    result = evaluate_multilabel(
        y,
        p,
        against=b,
        interval="percentile",
        n_resamples=4000,
        metrics=["auc", "average_precision", "auc_micro", "average_precision_micro"],
    )
    agrees("n", result.counts["rows"])
    for name in result:
        key = name if name.endswith("micro") else f"{name}_macro"
        agrees(f"{key}_b", result.comparison.against[name].estimate)
        for own, entry in ((key, result[name]), (f"{key}_difference", result.comparison[name])):
            agrees(own, entry.estimate)
            agrees(f"{own}_boot_rows_percentile", entry.low, entry.high, slack=2)
    for label, own in result.classes.items():
        agrees(f"n_{label}", own.n)
        agrees(f"auc_{label}", own["auc"].estimate)
        agrees(f"auc_delong_se_{label}", own["auc"].se)
        agrees(f"average_precision_{label}", own["average_precision"].estimate)
