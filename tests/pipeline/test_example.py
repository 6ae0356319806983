"""The heart example, driven through real DVC and recomputed with scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from support.studies import PROJECT, StudyFolder, heart_study

COHORTS = {"hungary": 294, "switzerland": 123, "long_beach": 200}
HELD_OUT = ["test", *COHORTS]


def heart_table(site):
    table = pd.read_csv(PROJECT / f"data/raw/{site}.csv", dtype={"id": str}).set_index("id")
    table["trestbps"] = table["trestbps"].replace(0, np.nan)
    table["exang"] = table["exang"].map({True: 1.0, False: 0.0})
    return table.assign(disease=table["disease"] == "yes")


def fitted(train, numbers, categories):
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(), categories),
    )
    return make_pipeline(prepare, LogisticRegression(C=1.0)).fit(train, train["disease"])


def assert_recomputed(study, test_ids):
    cleveland = heart_table("cleveland")
    train = cleveland.drop(test_ids)
    model = fitted(train, ["age", "trestbps", "thalch", "exang", "oldpeak"], ["sex", "cp"])
    baseline = fitted(train, ["age"], ["sex"])
    tables = {"test": cleveland.loc[test_ids]} | {name: heart_table(name) for name in COHORTS}
    results = study.results("test") | study.results("external")
    for name, table in tables.items():
        y, p = table["disease"], model.predict_proba(table)[:, 1]
        expected = {
            "auc": metrics.roc_auc_score(y, p),
            "average_precision": metrics.average_precision_score(y, p),
            "sensitivity": metrics.recall_score(y, p >= 0.5),
            "specificity": metrics.recall_score(~y, p < 0.5),
            "ppv": metrics.precision_score(y, p >= 0.5),
            "mcc": metrics.matthews_corrcoef(y, p >= 0.5),
            "brier": metrics.brier_score_loss(y, p),
            "log_loss": metrics.log_loss(y, p),
            "oe_ratio": y.sum() / p.sum(),
        }
        found = {key: results[name]["metrics"][key]["estimate"] for key in expected}
        assert found == pytest.approx(expected, abs=1e-6)
        gain = expected["auc"] - metrics.roc_auc_score(y, baseline.predict_proba(table)[:, 1])
        assert results[name]["difference"]["auc"]["estimate"] == pytest.approx(gain, abs=1e-6)
        assert (results[name]["n"], results[name]["standing"]) == (len(table), "pre-specified")


def test_the_committed_results_are_what_scikit_learn_gives(tmp_path):
    fresh = heart_study(tmp_path / "study")
    fresh.run("split")
    assert_recomputed(StudyFolder(PROJECT), fresh.ids("test"))


def test_the_example_s_way_of_working_through_dvc(tmp_path):
    study = heart_study(tmp_path / "study")
    study.change_plan({"intervals.n_resamples": 200})
    study.build()
    study.sequester("register", "test", "external")
    assert "reports/report.html" in study.dvc("repro").text
    assert_recomputed(study, study.ids("test"))
    assert "up to date" in study.dvc("status").text
    study.commit()

    table = study.dvc("metrics", "show").text.splitlines()
    assert len([line for line in table if line.startswith("reports/")]) == 6
    assert max(map(len, table)) < 180
    plots = json.loads(study.dvc("plots", "show", "--json").text)["data"]
    drawn = {point["set"] for point in plots["ROC"][0]["content"]["data"]["values"]}
    assert drawn == {"validation", *HELD_OUT}

    study.dvc("repro", "-f")
    assert study.git("diff", "--stat", "--", "reports", "ledger/state.json").text == ""
    counts = {name: (each["looks"], each["replays"]) for name, each in study.status().items()}
    assert counts == dict.fromkeys(HELD_OUT, (1, 1))

    before = study.json("reports/validation/metrics.json")
    study.change_plan({"models.logistic.params.C": 0.01})
    assert "models.logistic.params.C changed from 1.0 to 0.01" in study.dvc("repro").text
    assert study.json("reports/validation/metrics.json")["brier"] != before["brier"]
    for results in (study.results("test") | study.results("external")).values():
        assert results.keys() == {"state", "reason"}
    assert len(study.dvc("params", "diff").text.splitlines()) < 5

    study.change_plan({"split.seed": 1})
    assert "sequester freeze test --reason" in study.dvc("repro", expect=None).text
    study.change_plan({"split.seed": 0, "evalution": {}, "evaluation": ...})
    assert "Did you mean 'evaluation'?" in study.dvc("repro", expect=None).text
