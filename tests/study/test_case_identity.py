"""A case keeps its history however its id is saved, and whichever set it moves to."""

import numpy as np
import pandas as pd
import pytest

from support.studies import simulated, small_study

REASON = ("--reason", "Another model")
SUPPLIED = {
    "data": {"external": {"north": "north.csv"}, "id": "id"},
    "split": {"test": 0},
    "models": {"supplied": {"predictions": "scores.csv", "score": "score"}},
    "evaluation": {"model": "supplied"},
}


def supply(study, table, *, seed, file="north.csv"):
    """Save a model's output as people do: ids, outcomes and scores, and nothing else."""
    scores = np.random.default_rng(seed).random(len(table)).round(4)
    table = table[["id", "y"]].assign(score=scores)
    study.write_table(file, table)
    table[["id", "score"]].to_csv(study / "models/scores.csv", index=False)


def after_a_look(tmp_path, table):
    study = small_study(tmp_path / "study", SUPPLIED, tables={})
    supply(study, table, seed=1)
    study.build()
    study.sequester("register", "north")
    study.look("external")
    return study


def second_look(study, name="north"):
    study.build()
    study.sequester("register", name, *REASON)
    study.look("external")
    status = study.status()[name]
    return status["looks"], status["standing"]


@pytest.mark.parametrize(
    ("first", "second"), [("{}", "{}.0"), ("P{}", "p{}"), ("{:04}", "{}"), ("{}.0", "{:03}")]
)
def test_a_respelled_id_keeps_its_looks(tmp_path, first, second):
    table = simulated(80, seed=2)
    study = after_a_look(tmp_path, table.assign(id=table["id"].map(first.format)))
    # Half of the cases are new, so that neither the size nor the outcomes give the others away.
    both = pd.concat([table, simulated(80, seed=3, first_id=81)])
    supply(study, both.assign(id=both["id"].map(second.format)), seed=2)
    study.sequester("freeze", "north", *REASON)
    assert second_look(study) == (2, "post hoc")
    assert study.results("external")["north"]["reuse"]["looked_at"] == 80


def test_a_respelled_id_keeps_its_looks_in_a_renamed_cohort(tmp_path):
    table = simulated(80, seed=2)
    study = after_a_look(tmp_path, table)
    supply(study, table.assign(id=table["id"].astype(float)), seed=2, file="other.csv")
    study.change_plan({"data.external": {"other": "other.csv"}})
    assert second_look(study, "other") == (2, "post hoc")


def test_a_drawn_test_set_keeps_its_members_when_ids_are_respelled(looked):
    members, table = looked.ids("test"), looked.table("main.csv")
    looked.write_table("main.csv", table.assign(id=table["id"] + ".0", noise=range(200)))
    looked.sequester("freeze", "test", *REASON)
    looked.build()
    assert sorted(looked.ids("test")) == sorted(f"{each}.0" for each in members)
    assert looked.status()["test"]["looks"] == 1


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("--same-cases", (2, "post hoc")), ("--new-cases", (1, "pre-specified"))],
)
def test_new_ids_with_the_old_outcomes_stop_the_freeze_until_the_user_says_whose_they_are(
    tmp_path, answer, expected
):
    table = simulated(80, seed=2)
    study = after_a_look(tmp_path, table)
    supply(study, table.assign(id=np.random.default_rng(0).permutation(80) + 500), seed=2)
    before = len(study.entries())
    refusal = study.sequester("freeze", "north", *REASON, expect=1).text
    assert "--same-cases" in refusal and len(study.entries()) == before
    study.sequester("freeze", "north", *REASON, answer)
    assert second_look(study) == expected
    study.run()
    study.sequester("verify")


def test_the_pipeline_stops_too_when_the_cohort_is_also_renamed(tmp_path):
    table = simulated(80, seed=2)
    study = after_a_look(tmp_path, table)
    supply(study, table.assign(id="case-" + table["id"].astype(str)), seed=2, file="other.csv")
    study.change_plan({"data.external": {"other": "other.csv"}})
    assert "`sequester freeze other" in study.build(expect=1).text


def test_cases_that_their_content_shows_to_be_new_need_no_declaration(looked):
    looked.write_table("north.csv", simulated(120, seed=3, first_id=3001))
    looked.sequester("freeze", "north", *REASON)
    assert second_look(looked) == (1, "pre-specified")


def assert_not_fresh(study, name, count):
    study.build()
    refusal = study.sequester("register", name, expect=1).text
    assert f"{count} of its cases have served for training or validation" in refusal
    assert "post hoc" in study.sequester("register", name, *REASON).text
    study.run()
    assert study.status()[name]["standing"] == "post hoc"
    study.sequester("verify")


def test_a_site_that_validated_meanwhile_is_not_fresh(tmp_path):
    table = simulated(240, seed=1).assign(site=np.tile(["A", "B", "C"], 80))
    plan = {"split.test": {"column": "site", "values": ["B"]}, "data.external": {}}
    study = small_study(tmp_path / "study", plan, tables={"main.csv": table})
    study.build()
    for site in "AB":
        study.change_plan({"split.test.values": [site]})
        study.sequester("freeze", "test", *REASON)
        study.build()
    assert_not_fresh(study, "test", 80)


def test_a_test_set_drawn_after_training_on_every_row_is_not_fresh(tmp_path):
    study = small_study(tmp_path / "study", {"split.test": 0, "evaluation.goals": []})
    study.build()
    study.change_plan({"split.test": 0.3})
    assert_not_fresh(study, "test", 60)


def test_a_frozen_cohort_cannot_serve_as_development_data_unnoticed(built):
    built.change_plan({"data.development": "north.csv", "data.external": {}, "split.test": 0})
    built.change_plan({"evaluation.goals": []})
    built.sequester("freeze", "test", *REASON)
    assert "frozen set north" in built.build(expect=1).text


def test_training_on_a_set_after_its_look_leaves_that_look_pre_specified(looked):
    looked.change_plan({"split.test": 0, "evaluation.goals": []})
    looked.sequester("freeze", "test", *REASON)
    looked.build()
    assert "post hoc" not in looked.sequester("log", "test").text


def test_an_identical_row_that_the_plan_calls_another_person_is_fresh(tmp_path):
    main, north = simulated(200, seed=1), simulated(80, seed=2, first_id=1001)
    north.iloc[0, 1:] = main.iloc[0, 1:]
    plan = {"data.identical_rows": "warn", "split.test": 0, "evaluation.goals": []}
    study = small_study(tmp_path / "study", plan, tables={"main.csv": main, "north.csv": north})
    study.build()
    assert "pre-specified" in study.sequester("register", "north").text


@pytest.mark.parametrize("identical_rows", ["refuse", "warn"])
def test_rows_that_move_from_development_to_a_new_cohort_are_not_fresh(tmp_path, identical_rows):
    table = simulated(240, seed=1).assign(site=np.repeat(["A", "A", "B"], 80))
    plan = {"data.external": {}, "split.test": 0, "evaluation.goals": []}
    plan["data.identical_rows"] = identical_rows
    study = small_study(tmp_path / "study", plan, tables={"main.csv": table})
    study.build()
    moved = pd.concat([table[160:], simulated(100, seed=9, first_id=5000)])
    study.write_table("main.csv", table[:160])
    study.write_table("b.csv", moved.drop(columns="site"))
    study.change_plan({"data.external.b": "b.csv"})
    assert_not_fresh(study, "b", 80)


def test_half_of_a_used_cohort_keeps_its_look_under_a_new_name(looked):
    north = looked.table("north.csv")
    looked.write_table("north.csv", north[:40])
    looked.write_table("b.csv", north[40:].drop(columns="noise"))
    looked.change_plan({"data.external.b": "b.csv"})
    looked.sequester("freeze", "north", *REASON)
    assert second_look(looked, "b") == (2, "post hoc")


def test_a_cohort_that_is_only_numbered_like_another_is_fresh(looked):
    looked.write_table("b.csv", simulated(90, seed=7).drop(columns="noise"))
    looked.change_plan({"data.external.b": "b.csv"})
    assert second_look(looked, "b") == (1, "pre-specified")


def test_a_much_smaller_export_with_new_ids_and_scores_is_asked_about_too(tmp_path):
    table = simulated(80, seed=2)
    study = after_a_look(tmp_path, table)
    supply(study, table[:30].assign(id="IMG_" + table["id"][:30].astype(str)), seed=2)
    assert "--same-cases" in study.sequester("freeze", "north", *REASON, expect=1).text
    study.sequester("freeze", "north", *REASON, "--new-cases")
    late = study.sequester("freeze", "north", *REASON, "--same-cases", expect=2)
    assert "sequester disclose north --earlier" in late.text
