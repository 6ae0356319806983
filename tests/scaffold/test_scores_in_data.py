"""Predictions have one source: the set's own table, or a table in models/."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from support.newcomers import FLAGS, cases, plan_of, scored
from support.studies import simulated, small_study

ONLY_A_TEST_FILE = {
    "data": {"id": "id"},
    "split": {"test": {"file": "scored.csv"}},
    "evaluation": {"model": "supplied"},
}


def auc(table):
    return roc_auc_score(table["y"] == "yes", table["p"].astype(float))


def with_three_corrected(table):
    table = table.copy()
    table.loc[table.index[table["y"] == "yes"][:3], "p"] = "0.001"
    return table


def study_with_a_copy(root, copy="scored_scores.csv"):
    """A study as `init` of release 0.1.0 laid it out."""
    table = scored(simulated(60, seed=1))
    model = {"models": {"supplied": {"predictions": copy, "score": "p"}}}
    study = small_study(root, ONLY_A_TEST_FILE | model, tables={"scored.csv": table})
    table[["id", "p"]].to_csv(study / "models" / copy, index=False)
    return study


def test_corrected_scores_are_the_ones_evaluated(desk):
    desk.save("scored.csv", scored(cases()))
    study = desk.init("--predictions", "scored.csv", *FLAGS[2:], "--score", "p")
    assert plan_of(study)["models"] == {"supplied": {"in_data": True, "score": "p"}}
    assert [path.name for path in (study / "models").iterdir()] == ["README.md"]
    study.build()
    study.sequester("register", "test")
    first = study.look()["test"]
    assert first["metrics"]["auc"]["estimate"] == pytest.approx(auc(study.table("scored.csv")))

    corrected = with_three_corrected(study.table("scored.csv"))
    study.write_table("scored.csv", corrected)
    assert "The frozen set test has changed" in study.build(expect=1).text
    study.sequester("freeze", "test", "--reason", "Three scores were mistyped")
    study.build()
    study.sequester("register", "test", "--reason", "Corrected")
    second = study.look()["test"]
    assert second["metrics"]["auc"]["estimate"] == pytest.approx(auc(corrected))
    assert second["standing"] == "post hoc"


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_model_s_columns_are_no_features(tmp_path, task):
    from sequester.study.models.samples import feature_names
    from sequester.study.models.scored import described_columns
    from sequester.study.sets.store import StoredSets
    from sequester.study.study import Study

    table, keys = scored(simulated(90, seed=1)), {"score": "P"}
    if task == "multiclass":
        table, keys = table.assign(p_yes=table["p"], p_no=1 - table["p"]).drop(columns="p"), {}
    changes = {"data.external": ..., "models.logistic.features": ..., "evaluation.model": "theirs"}
    changes |= {"models.theirs": {"in_data": True, **keys}, "outcome.task": task}
    study = small_study(tmp_path, changes | {"outcome.positive": ...}, tables={"main.csv": table})
    study.build()
    stored = StoredSets(Study(study.root))
    assert feature_names(stored, "logistic") == ["a", "b", "noise", "sex"]
    assert described_columns(stored, list(table)) == ["a", "b", "noise", "sex"]


def test_only_the_development_table_may_lack_the_column(tmp_path):
    tables = {"main.csv": simulated(60, seed=1), "north.csv": simulated(40, seed=2, first_id=101)}
    changes = {"split.test": 0, "evaluation.goals": [], "models.logistic": {"in_data": True}}
    study = small_study(tmp_path, changes | {"models.logistic.score": "p"}, tables=tables)
    assert "north.csv has no column 'p'" in study.build(expect=2).text
    study.write_table("north.csv", scored(tables["north.csv"]))
    study.build()
    assert [path.stem for path in (study / "data/predictions/logistic").iterdir()] == ["north"]
    study.change_plan({"models.logistic.score": "Y"})
    assert "'Y', which is the outcome" in study.build(expect=2).text


def test_a_copy_that_differs_from_its_original_stops_training_and_registration(tmp_path):
    study = study_with_a_copy(tmp_path)
    assert "differ" not in study.build().text
    corrected = with_three_corrected(study.table("scored.csv"))
    study.write_table("scored.csv", corrected)
    study.sequester("freeze", "test", "--reason", "Three scores were mistyped")
    said = study.build(expect=2).text
    assert "models/scored_scores.csv and data/raw/scored.csv differ in 3 predictions" in said
    assert "`in_data: true`" in said
    assert study.sequester("register", "test", expect=None).code != 0

    study.change_plan({"models.supplied.predictions": ..., "models.supplied.in_data": True})
    study.build()
    study.sequester("register", "test")
    assert study.look()["test"]["metrics"]["auc"]["estimate"] == pytest.approx(auc(corrected))


def test_register_names_the_cause_where_predictions_are_stored_already(tmp_path):
    study = study_with_a_copy(tmp_path)
    study.build()
    copy = with_three_corrected(study.table("scored.csv"))[["id", "p"]]
    copy.to_csv(study / "models/scored_scores.csv", index=False)
    assert "differ in 3 predictions" in study.sequester("register", "test", expect=2).text
    assert study.entries("registration") == []


def test_dropped_rows_and_lost_digits_are_no_difference(tmp_path):
    study = study_with_a_copy(tmp_path)
    study.write_table("scored.csv", scored(simulated(60, seed=1))[5:], float_format="%.15g")
    assert "differ" not in study.build().text


def test_the_copy_of_a_table_that_was_replaced_draws_a_warning(tmp_path):
    study = study_with_a_copy(tmp_path, copy="first_export_scores.csv")
    study.write_table("scored.csv", with_three_corrected(study.table("scored.csv")))
    assert "differ in 3 predictions. The first is evaluated." in study.build().text


def test_predictions_in_a_file_of_their_own_may_bear_the_label_s_name(desk):
    truth = pd.DataFrame({"id": list("abcd"), "y": [0, 0, 1, 1]})
    desk.save("truth.csv", truth)
    desk.save("theirs.csv", pd.DataFrame({"id": list("dcba"), "y": np.array([9, 5, 6, 1]) / 10}))
    flags = ["--test", "truth.csv", "--id", "id", "--label", "y", "--score", "y"]
    study = desk.init(*flags, "--predictions", "theirs.csv")
    study.build()
    study.sequester("register", "test")
    # Of the four pairs, only c (0.5) against b (0.6) is in the wrong order.
    assert study.look()["test"]["metrics"]["auc"]["estimate"] == 3 / 4

    desk.save("labels again.csv", truth[::-1])
    desk.init(*flags, "--predictions", "labels again.csv", folder="second", expect=2)
    assert "equals the outcome in every row" in desk.said
    desk.init(*flags, "--predictions", "./truth.csv", folder="second", expect=2)
    assert "holds the outcome" in desk.said
