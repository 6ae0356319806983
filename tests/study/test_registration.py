import json
import shutil

import numpy as np
import pandas as pd
import pytest

from support.studies import simulated, small_study

AGAIN = ("--reason", "A second thought")
OPEN = {"state": "open", "looks": 1, "replays": 0, "standing": "pre-specified"}


def brief(status):
    return {key: status[key] for key in OPEN}


def look_again(study, name="test", role="test"):
    study.build()
    study.sequester("register", name, *AGAIN)
    return study.look(role)[name]


def test_an_unregistered_set_yields_no_number_and_records_no_look(built):
    assert built.results("test")["test"].keys() == {"state", "reason"}
    assert built.json("reports/test/metrics.json") == {"state": "sealed"}
    assert brief(built.status()["test"]) == OPEN | {"state": "sealed", "looks": 0, "standing": None}
    assert built.entries("attempt") == []


def test_a_look_is_recorded_before_its_result_and_holds_what_the_report_shows(looked):
    entries = [entry for entry in looked.entries() if entry["body"].get("set") == "test"]
    kinds = [entry["kind"] for entry in entries]
    assert kinds == ["freeze", "registration", "attempt", "result", "attempt", "result"]
    assert entries[-1]["body"]["results"]["metrics"] == looked.results("test")["test"]["metrics"]
    assert brief(looked.status()["test"]) == OPEN


def test_a_replay_is_recorded_spends_nothing_and_changes_no_report(looked):
    looked.run()
    assert brief(looked.status()["test"]) == OPEN | {"replays": 1}
    assert looked.entries("result")[-1]["body"]["agreement"] == "identical"
    assert looked.git("diff", "--stat").text == ""


def test_registering_an_open_set_records_nothing(looked):
    assert "already registered" in looked.sequester("register", "test").text
    assert len(looked.entries("registration")) == 2


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"models.logistic.params.C": 0.1}, "models.logistic.params.C changed from 1.0 to 0.1"),
        ({"evaluation.threshold": 0.4}, "evaluation.threshold changed from 0.5 to 0.4"),
        ({"evaluation.subgroups": ["sex"]}, "evaluation.subgroups"),
        ({"evaluation.goals": []}, "evaluation.goals.1"),
        ({"intervals.seed": 5}, "intervals.seed"),
        ({"data.missing": {"a": [0]}}, "data.missing.a"),
    ],
)
def test_a_change_that_bears_on_a_set_seals_it_and_is_named(looked, changes, named):
    looked.change_plan(changes)
    looked.build()
    sealed = looked.look()["test"]
    assert sealed.keys() == {"state", "reason"} and named in sealed["reason"]
    assert looked.json("reports/test/curves.json")["sets"] == {}
    assert looked.json("reports/test/estimates.json")["sets"]["test"] == sealed


def test_changes_that_do_not_bear_on_a_set_leave_it_open(looked):
    looked.write_table("south.csv", simulated(40, seed=5, first_id=3001))
    (looked / "data/raw/main.csv").rename(looked / "data/raw/renamed.csv")
    (looked / "models/unused.py").write_text("")
    goals = [{"set": name, "metric": "auc", "above": 0.5} for name in ("test", "south")]
    looked.change_plan(
        {
            "study.title": "Another title",
            "data.development": "renamed.csv",
            "data.external.south": "south.csv",
            "data.missing": {"noise": [0]},
            "split.validation.folds": 4,
            "models.spare": {"estimator": "sklearn.naive_bayes.GaussianNB"},
            "evaluation.goals": goals,
            "evaluation.max_looks": 2,
            "compute": {"jobs": 1},
        }
    )
    looked.build()
    assert looked.look()["test"]["state"] == "open"
    assert looked.entries("result")[-1]["body"]["agreement"] == "identical"
    external = looked.look("external")
    states = {name: results["state"] for name, results in external.items()}
    assert states == {"north": "open", "south": "sealed", "external": "sealed"}


def test_new_training_data_seals(looked):
    more = pd.concat([looked.table("main.csv"), simulated(3, seed=7, first_id=700)])
    looked.write_table("main.csv", more)
    looked.build()
    assert "the training data changed" in looked.look()["test"]["reason"]


def test_a_second_plan_needs_a_reason_and_is_post_hoc_while_the_first_stays_as_it_was(looked):
    first = looked.results("test")
    looked.change_plan({"models.logistic.params.C": 0.01})
    assert "dvc repro" in looked.sequester("register", "test", *AGAIN, expect=1).text
    looked.build()
    assert "needs a reason" in looked.sequester("register", "test", expect=1).text
    assert look_again(looked)["standing"] == "post hoc"
    assert looked.json("reports/test/metrics.json")["standing"] == "post hoc"
    assert brief(looked.status()["test"]) == OPEN | {"looks": 2, "standing": "post hoc"}
    log = looked.sequester("log", "test").text
    assert "[post hoc]" in log and "Reason: A second thought" in log

    looked.change_plan({"models.logistic.params.C": 1.0})
    looked.build()
    assert looked.look() == first


def test_changing_one_s_mind_before_any_look_stays_pre_specified(built):
    built.sequester("register", "test")
    built.change_plan({"models.logistic.params.C": 0.01})
    assert look_again(built)["standing"] == "pre-specified"
    built.change_plan({"models.logistic.params.C": 1.0})
    built.build()
    assert built.look()["test"]["standing"] == "post hoc"


def test_max_looks_holds_until_it_is_raised_with_a_reason(looked):
    looked.change_plan({"evaluation.max_looks": 1, "models.logistic.params.C": 0.01})
    looked.build()
    assert "max_looks" in looked.sequester("register", "test", *AGAIN, expect=1).text
    looked.change_plan({"evaluation.max_looks": 4})
    looked.sequester("register", "test", *AGAIN)
    assert "max_looks was raised from 3 to 4" in looked.sequester("log").text


def test_registrations_made_in_advance_do_not_get_round_max_looks(built):
    built.change_plan({"evaluation.max_looks": 1})
    built.sequester("register", "test")
    built.change_plan({"evaluation.threshold": 0.3})
    look_again(built)
    built.change_plan({"evaluation.threshold": 0.5})
    assert "max_looks" in built.look()["test"]["reason"]
    assert built.status()["test"]["looks"] == 1


def test_several_sets_register_together_or_not_at_all(built):
    built.sequester("disclose", "north", "--reason", "Seen in a meeting")
    built.sequester("register", "test", "north", expect=1)
    assert built.entries("registration") == []


def test_a_wrong_column_is_found_before_it_can_waste_a_look(built):
    built.change_plan({"evaluation.subgroups": ["sexx"]})
    assert "Did you mean 'sex'" in built.sequester("register", "test", expect=2).text
    assert built.entries("registration") == []


def test_a_disclosure_makes_later_looks_post_hoc_and_earlier_ones_only_if_it_says_so(looked):
    looked.sequester("disclose", "test", "--reason", "Opened in a notebook")
    assert looked.status()["test"]["standing"] == "pre-specified"
    looked.sequester("disclose", "test", "--earlier", "--reason", "It was before the look")
    assert looked.status()["test"]["standing"] == "post hoc"
    assert looked.status()["north"]["standing"] == "pre-specified"


def test_a_disclosure_between_registration_and_look_counts(built):
    built.sequester("register", "test")
    built.sequester("disclose", "test", "--reason", "Opened in a notebook")
    results = built.look()["test"]
    assert (results["standing"], results["reuse"]["disclosed"]) == ("post hoc", 60)


def correct_north(study, change):
    study.write_table("north.csv", change(study.table("north.csv")))
    study.sequester("freeze", "north", "--reason", "Source data verified")


def test_the_same_plan_on_corrected_and_withdrawn_cases_is_amended(looked):
    correct_north(looked, lambda table: table.assign(a=["0", *table["a"][1:]]).iloc[:-2])
    results = look_again(looked, "north", "external")
    assert (results["standing"], results["n"]) == ("amended", 78)
    correct_north(looked, lambda table: table.iloc[:-1])
    assert look_again(looked, "north", "external")["standing"] == "amended"


def test_another_plan_on_corrected_cases_is_post_hoc(looked):
    correct_north(looked, lambda table: table.iloc[:-2])
    looked.change_plan({"evaluation.threshold": 0.4})
    assert look_again(looked, "north", "external")["standing"] == "post hoc"


def test_added_cases_are_post_hoc_and_reported_apart_from_the_reused(looked):
    correct_north(looked, lambda table: pd.concat([table, simulated(30, seed=8, first_id=2001)]))
    results = look_again(looked, "north", "external")
    reuse = results["reuse"]
    assert results["standing"] == "post hoc"
    assert (reuse["looked_at"], reuse["reused"]["n"], reuse["new"]["n"]) == (80, 80, 30)


def test_a_redrawn_split_reports_who_was_looked_at_and_who_was_trained_on(looked):
    before = set(looked.ids("test"))
    looked.change_plan({"split.seed": 1})
    looked.sequester("freeze", "test", "--reason", "Another draw")
    results = look_again(looked)
    kept = len(before & set(looked.ids("test")))
    assert 0 < kept < 60 and results["standing"] == "post hoc"
    assert (results["reuse"]["looked_at"], results["reuse"]["developed_on"]) == (kept, 60 - kept)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda table: table,
        lambda table: table.sample(frac=1, random_state=1).assign(id=range(7001, 7081)),
        lambda table: table.assign(id=range(7001, 7081), extra=np.arange(80) % 7).iloc[:30],
        lambda table: table.drop(columns="noise").iloc[5:],
        lambda table: table.assign(noise=np.arange(80)),
    ],
    ids=["renamed", "renumbered", "a part with a new column", "less a column", "a column redone"],
)
def test_a_disguised_cohort_keeps_its_looks(looked, disguise):
    looked.write_table("east.csv", disguise(looked.table("north.csv")))
    looked.change_plan({"data.external": {"east": "east.csv"}})
    looked.build()
    assert looked.status()["east"]["looks"] == 1
    looked.sequester("register", "east", expect=1)
    assert look_again(looked, "east", "external")["standing"] == "post hoc"


def test_an_unrelated_cohort_with_the_same_ids_is_new_but_cannot_replace_one_in_the_pool(looked):
    looked.write_table("east.csv", simulated(80, seed=11, first_id=1001))
    looked.change_plan({"data.external": {"east": "east.csv"}})
    looked.build()
    looked.sequester("register", "east")
    results = looked.look("external")
    assert results["east"]["standing"] == "pre-specified"
    assert results["external"]["standing"] == "post hoc"


def test_naming_a_subject_column_after_a_look_keeps_the_history(tmp_path):
    table = simulated(200, seed=1).assign(person=[f"P{row // 2}" for row in range(200)])
    study = small_study(tmp_path / "study", {"data.external": {}}, tables={"main.csv": table})
    look_again(study)
    before = set(study.ids("test"))
    study.change_plan({"data.subject": "person"})
    study.sequester("freeze", "test", "--reason", "Rows belong to people")
    results = look_again(study)
    assert results["standing"] == "post hoc"
    assert results["reuse"]["looked_at"] >= len(before & set(study.ids("test"))) > 0


def test_removing_a_missed_goal_does_not_promote_the_next(built):
    goals = [{"set": name, "metric": "auc", "above": 0.5} for name in ("test", "north")]
    built.change_plan({"evaluation.goals": goals})
    built.sequester("register", "north")
    built.change_plan({"evaluation.goals": [goals[0] | {"set": "validation"}, goals[1]]})
    assert (
        "evaluation.goals.1.set changed from test to validation" in built.status()["north"]["note"]
    )


def test_a_threshold_off_the_scale_of_the_scores_cannot_be_registered(built):
    built.change_plan({"evaluation.threshold": 50})
    assert "scores lie from 0 to 1" in built.sequester("register", "test", expect=2).text


def test_subgroups_never_spell_out_a_held_out_case(tmp_path):
    table = simulated(60, seed=2, first_id=1001).assign(ward=["Lone", *["A"] * 59])
    tables = {"main.csv": simulated(90, seed=1).assign(ward="A"), "north.csv": table}
    study = small_study(tmp_path / "study", {"evaluation.subgroups": ["id"]}, tables=tables)
    study.build()
    assert "names a case" in study.sequester("register", "north", expect=2).text
    study.change_plan({"evaluation.subgroups": ["ward"]})
    results = look_again(study, "north", "external")
    assert list(results["subgroups"]["ward"]) == ["A"] and "Lone" not in str(study.entries())

    study.write_table("north.csv", table.assign(ward=table["ward"].str.lower()))
    study.build()
    assert study.look("external")["north"] == results


def test_a_few_coarse_columns_get_no_digests_that_could_be_tried_through(tmp_path):
    rng = np.random.default_rng(0)
    table = simulated(200, seed=1).drop(columns="noise")
    table = table.assign(a=rng.integers(30, 80, 200), b=rng.integers(100, 180, 200))
    study = small_study(tmp_path / "study", {"data.external": {}}, tables={"main.csv": table})
    study.run("split")
    assert [entry["body"]["cases"]["contents"] for entry in study.entries()] == [[], []]


def test_edited_labels_are_refused_before_the_attempt(built):
    built.sequester("register", "test")
    path = built / "data/labels/test/test.parquet"
    pd.read_parquet(path).assign(y="yes").to_parquet(path)
    assert "differs from its freeze in y" in built.run("evaluate@test", expect=1).text
    assert built.entries("attempt") == []


def test_status_on_a_clone_with_nothing_built_knows_the_plan_matches(looked):
    shutil.rmtree(looked / "data/features")
    assert brief(looked.status()["north"]) == OPEN
    assert looked.look()["test"]["state"] == "sealed"


def test_register_warns_when_the_primary_goal_is_out_of_reach(built):
    built.change_plan({"evaluation.goals": [{"set": "test", "metric": "auc", "above": 0.95}]})
    assert "the primary goal (auc in test) has a chance" in built.sequester("register", "test").text
    built.change_plan({"evaluation.goals": [{"set": "test", "metric": "auc", "above": 0.5}]})
    assert "chance" not in built.sequester("register", "test", *AGAIN).text


class TestSuppliedPredictions:
    @pytest.fixture
    def study(self, tmp_path):
        cases = simulated(200, seed=1)
        changes = {
            "data": {"external": {"north": "north.csv"}, "id": "id"},
            "split.test": 0,
            "models": {"theirs": {"predictions": "theirs.csv", "score": "p"}},
            "evaluation": {"model": "theirs"},
        }
        study = small_study(tmp_path / "study", changes, tables={"north.csv": cases[["id", "y"]]})
        self.scores = 1 / (1 + np.exp(-cases["a"] - cases["noise"] / 1000))
        self.supply(study, self.scores)
        study.sequester("register", "north")
        self.first = study.look("external")["north"]
        return study

    def supply(self, study, scores):
        table = pd.DataFrame({"id": np.arange(1, len(scores) + 1), "p": scores})
        table.to_csv(study / "models/theirs.csv", index=False)
        study.build()

    def test_last_digits_from_another_machine_are_a_replay(self, study):
        self.supply(study, self.scores + np.random.default_rng(0).uniform(-1e-9, 1e-9, 200))
        assert study.look("external")["north"] == self.first
        assert study.entries("result")[-1]["body"]["agreement"] == "within tolerance"

    def test_one_changed_prediction_seals_and_points_to_dvc_pull(self, study):
        self.supply(study, self.scores + 1e-4 * (np.arange(200) == 17))
        assert "dvc pull" in study.look("external")["north"]["reason"]

    @pytest.mark.parametrize(("power", "standing"), [(1, "amended"), (2, "post hoc")])
    def test_a_withdrawal_amends_only_with_the_same_predictions(self, study, power, standing):
        correct_north(study, lambda table: table.iloc[:-1])
        self.supply(study, self.scores[:-1] ** power)
        assert look_again(study, "north", "external")["standing"] == standing

    def test_many_withdrawals_amend_if_the_table_of_predictions_is_untouched(self, study):
        correct_north(study, lambda table: table.iloc[::2])
        assert look_again(study, "north", "external")["standing"] == "amended"

    def test_one_huge_score_does_not_hide_a_change_to_the_others(self, study):
        self.supply(study, np.append(self.scores[:-1], 1e8))
        study.sequester("register", "north", *AGAIN)
        self.supply(study, np.append(self.scores[:-1] ** 2, 1e8))
        assert study.status()["north"]["state"] == "sealed"

    def test_a_frozen_cohort_becomes_development_data_only_when_given_up(self, study):
        study.change_plan({"data": {"development": "north.csv", "id": "id"}})
        assert "sequester freeze north --reason" in study.run("split", expect=1).text
        study.sequester("freeze", "north", "--reason", "Needed for development")
        study.run("split")
        assert study.entries("disclosure")[0]["body"]["set"] == "north"

    def test_a_table_of_labels_alone_is_not_spelled_out_in_digests(self, study):
        assert study.entries("freeze")[0]["body"]["cases"]["contents"] == []

    def test_naming_a_subject_column_seals_although_no_cell_changed(self, study):
        study.change_plan({"data.subject": "id"})
        study.sequester("freeze", "north", "--reason", "Rows belong to people")
        study.build()
        assert "data.subject is now set" in study.look("external")["north"]["reason"]

    def test_renaming_such_a_table_keeps_its_looks(self, study):
        study.change_plan({"data.external": {"east": "north.csv"}})
        study.build()
        assert study.status()["east"]["looks"] == 1


def test_log_as_json_has_one_item_an_entry(looked):
    told = json.loads(looked.sequester("log", "--json").text)["entries"]
    assert {item["id"] for item in told} == {
        path.stem for path in looked.root.glob("ledger/entries/*")
    }
