import hashlib
import json
import struct

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

from support.studies import simulated, small_study


def stored_bytes(study):
    folders = (study / "data/features", study / "data/labels", study / "ledger")
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths}


def edit(study, file, change):
    table = study.table(file)
    changed = change(table)
    study.write_table(file, table if changed is None else changed)


def test_features_hold_no_outcome_and_each_role_has_its_own_labels(built):
    assert "y" not in pd.read_parquet(built / "data/features/test.parquet")
    labels = {
        path.relative_to(built.root).as_posix()
        for path in built.root.glob("data/labels/*/*.parquet")
    }
    assert labels == {
        "data/labels/development/development.parquet",
        "data/labels/test/test.parquet",
        "data/labels/external/north.parquet",
    }
    assert (len(built.ids("test")), len(built.ids("development"))) == (60, 140)


def test_a_column_digest_follows_the_documented_recipe(built):
    cells = built.table("north.csv").sort_values("id")["sex"].str.lower()
    lengths = b"".join(struct.pack("<q", len(cell)) for cell in cells)
    (freeze,) = [each for each in built.entries("freeze") if each["body"]["set"] == "north"]
    expected = hashlib.sha256(lengths + "".join(cells).encode()).hexdigest()
    assert freeze["body"]["columns"]["sex"] == expected


def test_the_ledger_holds_no_cell(looked):
    text = json.dumps([entry["body"] for entry in looked.entries() if entry["kind"] != "result"])
    assert not [cell for cell in looked.table("north.csv")["a"] if f'"{cell}"' in text]
    assert "Female" not in text


def test_shuffled_rows_and_other_line_ends_change_no_byte(built):
    before = stored_bytes(built)
    for file in ("main.csv", "north.csv"):
        shuffled = built.table(file).sample(frac=1, random_state=0)
        built.write_table(file, shuffled, lineterminator="\r\n")
    built.run("split")
    assert stored_bytes(built) == before


def test_a_spreadsheet_s_spelling_leaves_the_freeze_and_the_result(looked):
    before = looked.results("external")
    table = looked.table("north.csv")
    table[["a", "b", "noise"]] = table[["a", "b", "noise"]].map(
        lambda x: f"{float(x):.4f}".replace(".", ",")
    )
    table["y"] = table["y"].map({"yes": "TRUE", "no": "FALSE"})
    looked.write_table("north.csv", table.rename(columns=str.upper), sep=";", encoding="utf-16")
    looked.build()
    assert looked.look("external")["north"]["metrics"] == before["north"]["metrics"]
    assert len(looked.entries("freeze")) == 2


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda t: t.assign(noise=["9", *t["noise"][1:]]), "values changed in column noise"),
        (lambda t: t.iloc[2:], "2 cases missing"),
        (lambda t: pd.concat([t, simulated(1, seed=9, first_id=5000)]), "1 case added"),
        (lambda t: t.drop(columns="noise"), "missing column noise"),
    ],
)
def test_a_change_to_a_frozen_cohort_is_refused_with_the_way_on(looked, change, expected):
    results = looked.results("external")
    edit(looked, "north.csv", change)
    refusal = looked.run("split", expect=1).text
    assert f"The frozen set north has changed: {expected}" in refusal
    assert "sequester freeze north --reason" in refusal
    assert looked.results("external") == results


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"split.seed": 1}, "split.seed changed from 0 to 1"),
        ({"split.test": 0.2}, "split.test changed from 0.3 to 0.2"),
        ({"split.test": 0, "evaluation.goals": []}, "split.test changed from 0.3 to 0"),
    ],
)
def test_the_split_changes_only_with_a_recorded_reason(built, changes, expected):
    before = built.ids("test")
    built.change_plan(changes)
    assert expected in built.run("split", expect=1).text
    built.sequester("freeze", "test", expect=2)
    built.sequester("freeze", "test", "--reason", " ", expect=2)
    built.sequester("freeze", "test", "--reason", "A new design")
    built.run("split")
    assert built.entries("freeze")[-1]["body"]["reason"] == "A new design"
    assert set(before) & set(built.ids("development"))


def test_freezing_an_unchanged_set_records_nothing(built):
    assert "Nothing to record" in built.sequester("freeze", "north", "--reason", "No change").text
    assert len(built.entries("freeze")) == 2


def test_a_new_column_is_recorded_and_frozen_but_seals_nothing(looked):
    edit(looked, "north.csv", lambda table: table.assign(ward=np.arange(80) % 3))
    looked.build()
    assert list(looked.entries("freeze")[-1]["body"]["columns"]) == ["ward"]
    assert looked.status()["north"]["state"] == "open"
    edit(looked, "north.csv", lambda table: table.assign(ward=1))
    assert "values changed in column ward" in looked.run("split", expect=1).text


def test_a_column_added_on_one_branch_may_be_absent_on_another(looked):
    edit(looked, "north.csv", lambda table: table.assign(ward=np.arange(80) % 3))
    looked.run("split")
    looked.git("checkout", "data/raw")
    looked.build()
    assert looked.look("external")["north"]["state"] == "open"


def test_row_numbers_with_no_header_are_not_frozen(tmp_path):
    study = small_study(tmp_path / "study")
    table = study.table("north.csv")
    for rows in (table, table[::-1].reset_index(drop=True)):
        rows.to_csv(study / "data/raw/north.csv")
        study.run("split")
    assert len(study.entries("freeze")) == 2


def test_tables_that_code_the_outcome_differently_are_refused(tmp_path):
    study = small_study(tmp_path / "study", {"outcome.positive": 1})
    edit(study, "main.csv", lambda table: table.replace({"y": {"no": "0", "yes": "1"}}))
    edit(study, "north.csv", lambda table: table.replace({"y": {"no": "1", "yes": "2"}}))
    assert "0 in main.csv but 2 in north.csv" in study.run("split", expect=2).text


def test_new_development_rows_train_unless_their_subject_is_held_out(tmp_path):
    table = simulated(120, seed=1).assign(person=np.arange(120) // 2)
    changes = {"data.subject": "person", "data.external": {}}
    study = small_study(tmp_path / "study", changes, tables={"main.csv": table})
    study.run("split")
    test, development = study.ids("test"), study.ids("development")
    held_out_person = (int(test[0]) - 1) // 2
    more = simulated(2, seed=3, first_id=500).assign(person=[held_out_person, 999])
    study.write_table("main.csv", pd.concat([table, more]))
    assert "used nowhere" in study.run("split").text
    assert study.ids("test") == test
    assert set(study.ids("development")) == {*development, "501"}


def test_correcting_a_test_case_keeps_the_membership(built):
    members = built.ids("test")
    table = built.table("main.csv")
    table.loc[table["id"].isin(members[:20]), "y"] = "yes"
    built.write_table("main.csv", table)
    built.sequester("freeze", "test", "--reason", "Labels adjudicated")
    built.run("split")
    assert built.ids("test") == members


def test_renumbering_the_development_table_keeps_the_same_people_held_out(built):
    members = built.ids("test")
    edit(built, "main.csv", lambda table: table.assign(id="p" + table["id"]))
    built.sequester("freeze", "test", "--reason", "Pseudonymised")
    built.run("split")
    assert built.ids("test") == [f"p{member}" for member in members]


def test_an_earlier_commit_still_runs_after_a_later_freeze(built):
    edit(built, "north.csv", lambda table: table.iloc[1:])
    built.sequester("freeze", "north", "--reason", "Withdrew")
    built.commit()
    built.git("checkout", "-q", "HEAD~1")
    built.run("split")
    assert len(built.ids("north")) == 80


def by_rule(tmp_path, rule, **columns):
    table = simulated(90, seed=1).assign(**columns)
    changes = {"split.test": rule, "data.external": {}}
    changes |= {"data.subject": "person"} if "person" in columns else {}
    return small_study(tmp_path / "study", changes, tables={"main.csv": table})


def test_a_test_set_by_site(tmp_path):
    study = by_rule(tmp_path, {"column": "site", "values": ["b"]}, site=["A", "B", "C"] * 30)
    study.run("split")
    assert sorted(map(int, study.ids("test"))) == list(range(2, 91, 3))
    study.change_plan({"split.test.values": ["D"]})
    assert "It holds: A, B, C" in study.run("split", expect=2).text


def test_a_test_set_by_date_in_another_spelling(tmp_path):
    days = pd.date_range("2023-11-02", periods=90).strftime("%d/%m/%Y")
    study = by_rule(tmp_path, {"column": "seen", "from": "2024-01-01"}, seen=days)
    study.run("split")
    assert sorted(map(int, study.ids("test"))) == list(range(61, 91))


def test_a_subject_on_both_sides_of_a_rule_is_refused_or_held_out_whole(tmp_path):
    rule = {"column": "site", "values": ["B"]}
    study = by_rule(tmp_path, rule, site=["A"] * 61 + ["B"] * 29, person=np.arange(90) // 2)
    assert "rows of 1 subject in both" in study.run("split", expect=1).text
    study.change_plan({"split.test.whole_subjects": True})
    study.run("split")
    assert sorted(map(int, study.ids("test"))) == list(range(61, 91))


def test_leakage_is_refused_before_anything_is_frozen(tmp_path):
    test = simulated(50, seed=2, first_id=1001)
    tables = {"main.csv": pd.concat([simulated(100, seed=1), test]), "test.csv": test}
    changes = {"split.test": {"file": "test.csv"}, "data.external": {}}
    study = small_study(tmp_path / "study", changes, tables=tables)
    assert "50 of the 50 rows" in study.run("split", expect=1).text
    assert study.entries() == []
    study.write_table("test.csv", test.assign(id=range(2001, 2051)))
    study.change_plan({"data.identical_rows": "warn"})
    assert "Warning: 50 of the 50 rows" in study.run("split").text


def test_an_isolating_split_records_how_little_the_confounder_still_tells(tmp_path):
    site = np.where((simulated(90, seed=1)["y"] == "yes") ^ (np.arange(90) % 4 == 0), "A", "B")
    study = by_rule(tmp_path, {"isolate": "site", "size": 0.3}, site=site)
    study.run("split")
    test = study.table("main.csv").set_index("id").loc[study.ids("test")]
    nats = mutual_info_score(test["site"], test["y"])
    assert nats < 0.01 and f"is {nats:.3f} nats" in study.sequester("log").text


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda t: t.rename(columns={"y": "z"}), "outcome.column"),
        (lambda t: t.assign(y=["maybe", *t["y"][1:]]), "maybe"),
        (lambda t: t.assign(id=["1002", *t["id"][1:]]), "1002"),
        (lambda t: t.iloc[:0], "north.csv"),
    ],
)
def test_a_mistake_in_a_table_is_one_message_and_freezes_nothing(tmp_path, change, expected):
    study = small_study(tmp_path / "study")
    edit(study, "north.csv", change)
    message = study.run("split", expect=2).text
    assert message.startswith("Error: ") and expected in message and message.count("\n") == 1
    assert study.entries() == []
