"""All that bears on a result is pinned, and every change is listed."""

import numpy as np
import pandas as pd

from sequester.plan.reading import parse_plan
from sequester.study.gate.keys import pinned_keys
from support.studies import simulated, small_study

POOLED_GOAL = {"evaluation.goals": [{"set": "external", "metric": "auc", "above": 0.5}]}


def test_new_training_rows_are_listed_beside_a_new_model(looked):
    more = simulated(100, seed=5, first_id=5001).astype(str)
    looked.write_table("main.csv", pd.concat([looked.table("main.csv"), more]))
    v2 = {"estimator": "sklearn.linear_model.LogisticRegression", "features": ["a", "b", "noise"]}
    looked.change_plan(
        {"models.v2": v2, "evaluation.model": "v2", "evaluation.against": "logistic"}
    )
    looked.build()
    looked.sequester("register", "test", "--reason", "A second model")
    changes = looked.entries("registration")[-1]["body"]["changes"]
    assert "evaluation.model changed from logistic to v2" in changes
    assert "the training data changed" in changes
    assert "the predictions of logistic are not the registered ones" in changes


def test_another_choice_of_features_is_not_called_new_training_data(looked):
    looked.change_plan({"models.logistic.features": ["a"]})
    looked.build()
    note = looked.status()["test"]["note"]
    assert "models.logistic.features" in note and "training data" not in note


def test_a_supplied_models_development_predictions_are_pinned(tmp_path):
    plan = {"models": {"given": {"predictions": "scores.csv", "score": "p"}}}
    study = small_study(tmp_path / "study", plan | {"evaluation.model": "given"})
    cases = pd.concat([study.table("main.csv"), study.table("north.csv")])
    scores = pd.DataFrame({"id": cases["id"], "p": 1 / (1 + np.exp(-cases["a"].astype(float)))})
    scores.to_csv(study / "models/scores.csv", index=False)
    study.build()
    study.sequester("register", "test")
    study.look()

    changed = scores["p"].where(~scores["id"].isin(study.ids("development")), scores["p"] ** 2)
    scores.assign(p=changed).to_csv(study / "models/scores.csv", index=False)
    study.build()
    assert "given for the development data" in study.look()["test"]["reason"]
    scores.to_csv(study / "models/scores.csv", index=False)
    study.build()
    assert study.look()["test"]["standing"] == "pre-specified"


def add_south(study):
    study.write_table("south.csv", simulated(90, seed=3, first_id=2001))
    study.change_plan({"data.external.south": "south.csv"})
    study.build()


def test_a_later_cohort_affects_the_pooled_goal_alone(tmp_path):
    study = small_study(tmp_path / "study", POOLED_GOAL)
    study.build()
    study.sequester("register", "external")
    study.look("external")
    add_south(study)
    study.sequester("register", "external")
    study.run()
    standings = {name: each["standing"] for name, each in study.results("external").items()}
    assert standings == {"north": "pre-specified", "south": "pre-specified", "external": "post hoc"}
    assert study.status()["north"]["looks"] == 1
    study.sequester("verify")


def test_a_cohort_added_before_any_look_leaves_the_pooled_goal_pre_specified(tmp_path):
    study = small_study(tmp_path / "study", POOLED_GOAL)
    study.build()
    study.sequester("register", "external")
    add_south(study)
    study.sequester("register", "external", "--reason", "A second cohort has arrived")
    assert study.look("external")["external"]["standing"] == "pre-specified"


def test_the_pinned_keys_are_those_that_bear_on_the_set(built):
    built.change_plan({"data.missing": {"a": [-9], "noise": [-9]}, "compute.jobs": 1})
    plan = parse_plan((built / "params.yaml").read_text())
    sections = {".".join(key.split(".")[:3]) for key in pinned_keys(plan, "north")}
    assert sections == {
        *("outcome.column", "outcome.positive", "intervals.n_resamples", "data.missing.a"),
        *("evaluation.model", "evaluation.threshold"),
        *(f"models.logistic.{key}" for key in ("estimator", "params", "features")),
    }


def test_dropping_a_cohort_again_spends_no_look_on_the_others(tmp_path):
    study = small_study(tmp_path / "study", POOLED_GOAL)
    study.build()
    study.sequester("register", "external")
    add_south(study)
    study.sequester("register", "external", "--reason", "A second cohort has arrived")
    study.look("external")
    study.change_plan({"data.external.south": ...})
    study.build()
    standings = {name: each["standing"] for name, each in study.look("external").items()}
    assert standings == {"north": "pre-specified", "external": "post hoc"}


def test_missing_codes_for_scores_are_pinned_though_the_model_lists_its_features(built):
    given = {"predictions": "scores.csv", "score": "p", "features": ["a"]}
    built.change_plan({"models": {"given": given}, "evaluation.model": "given"})
    built.change_plan({"data.missing": {"p": [0.25]}})
    assert "data.missing.p" in pinned_keys(parse_plan((built / "params.yaml").read_text()), "test")
