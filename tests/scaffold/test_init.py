"""From flags and tables to a plan that runs."""

import numpy as np
import pandas as pd
import pytest
from dvc.utils.serialize import load_yaml
from sklearn.metrics import roc_auc_score

from support.newcomers import FLAGS, cases, commands, follow, plan_of, scored, staged_by_add_all
from support.studies import PROJECT


def features_of(study):
    (model,) = plan_of(study)["models"].values()
    return model.get("features")


def test_git_takes_the_pipeline_and_no_data(desk):
    desk.save("north.csv", cases(40, seed=2, first_id=1001))
    study = desk.init(*FLAGS, "--positive", "yes", "--external", "north=north.csv")
    assert "sequester register test external" in desk.said
    assert (study / "data/raw/cases.csv").read_bytes() == (desk / "cases.csv").read_bytes()
    assert "Cases: development 84, test 36, north 40" in study.build().text

    for name in ("weights.pt", "theirs.csv", "deep/scores.json", "deep/net.py", "fit.R"):
        (study / "models" / name).parent.mkdir(exist_ok=True)
        (study / "models" / name).write_text("later")
    (study / "data/raw/later.csv").write_text("later")
    staged = staged_by_add_all(study)
    assert {name for name in staged if name.startswith(("data/", "models/"))} == {
        "data/raw.dvc",
        "models/README.md",
        "models/deep/net.py",
        "models/fit.R",
    }
    assert {"dvc.yaml", "stages/split.py", ".github/workflows/sequester.yml"} <= staged
    assert "analytics = false\n    check_update = false" in (study / ".dvc/config").read_text()


def test_the_example_is_the_heart_study_with_an_empty_ledger(desk):
    study = desk.init("--example")
    expected = load_yaml(PROJECT / "params.yaml") | {"software": "requirements.txt"}
    assert plan_of(study) == expected
    assert not (study / "ledger").exists()
    assert "hungary 294, switzerland 123, long_beach 200" in study.run("split").text


def test_columns_that_cannot_serve_are_left_out_and_named(desk):
    table = cases().assign(unit="mg", surname=[f"Name{n}x" for n in range(120)], ward=1.5)
    table.assign(ward=np.arange(120) % 4).to_csv(desk / "cases.csv")
    desk.save("north.csv", table.drop(columns="ward")[:30].assign(id=range(500, 530)))
    study = desk.init(*FLAGS, "--external", "north=north.csv")
    assert features_of(study) == ["a", "b", "noise", "sex", "hospital"]
    for reason in ("admitted (dates)", "unit (the same", "surname (names", "ward (not in north"):
        assert reason in desk.said


def test_codes_can_be_declared_as_categories(desk):
    desk.save("cases.csv", cases().assign(stage=np.resize([1, 2, 3, 1, 2, 3, "3b"], 120)))
    desk.init(*FLAGS, expect=2)
    assert "list it under --categorical" in desk.said
    study = desk.init(*FLAGS, "--categorical", "stage")
    assert "stage" in features_of(study)
    assert "Predicted with logistic" in study.build().text


def test_many_features_are_not_listed(desk):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 70))).add_prefix("x")
    desk.save("cases.csv", wide.join(cases()[["id", "y"]]))
    assert features_of(desk.init(*FLAGS)) is None
    assert "70 features" in desk.said


def test_awkward_names_mean_the_same_to_sequester_and_to_dvc(desk):
    names = ["no", "1e3", "010", "2024-01-01", "a: b # c", "x, [y]", "${data}", "größe", "a.b", '"']
    values = np.random.default_rng(0).normal(size=(120, len(names))).round(2)
    table = pd.DataFrame(values, columns=names).assign(null=range(120))
    desk.save("my cases: 1.csv", table.assign(on=np.resize(["007", "7"], 120)))
    flags = ["--data", "my cases: 1.csv", "--id", "null", "--label", "on", "--positive", "007"]
    study = desk.init(*flags, "--missing", "-99", "--header-row", "1", folder="2024")
    for plan in (plan_of(study), load_yaml(study / "params.yaml")):
        assert plan["models"]["logistic"]["features"] == names
        assert plan["data"]["missing"] == {name: ["-99"] for name in [*names, "on"]}
        assert plan["outcome"] == {"task": "binary", "column": "on", "positive": "007"}
        assert (plan["data"]["id"], plan["study"]["title"]) == ("null", "2024")
    assert "Predicted with logistic" in study.build().text


@pytest.mark.parametrize(
    ("flags", "held_out"),
    [
        (["--test", "25%"], 30),
        (["--test-site", "hospital=B", "--test-site", "Hospital=C"], 80),
        (["--test-from", "admitted=2024-01-01"], 120 - 92),
    ],
)
def test_the_test_set_is_chosen_by_share_site_or_date(desk, flags, held_out):
    study = desk.init(*FLAGS, *flags)
    study.run("split")
    assert len(study.ids("test")) == held_out
    assert ("hospital" in features_of(study)) == (flags[0] != "--test-site")


def test_classes_are_detected(desk):
    desk.save("cases.csv", cases().assign(y=np.resize(["low", "mid", "high", "mid"], 120)))
    study = desk.init(*FLAGS, "--features", "A,b", "--features", "sex")
    assert plan_of(study)["outcome"] == {"task": "multiclass", "column": "y"}
    assert features_of(study) == ["a", "b", "sex"]
    study.build()
    assert set(study.look("validation")["validation"]["classes"]) == {"low", "mid", "high"}


def test_survival_gets_a_cox_model_and_its_pin(desk):
    pytest.importorskip("sksurv")
    table = cases()
    luck = np.random.default_rng(2).normal(scale=0.5, size=len(table))
    desk.save("cases.csv", table.assign(days=np.ceil(100 * np.exp(luck - table["a"]))))
    study = desk.init(*FLAGS[:4], "--time", "days", "--event", "y", "--horizon", "90")
    assert "\nscikit-survival==" in (study / "requirements.txt").read_text()
    study.build()
    assert study.look("validation")["validation"]["metrics"]["c_index"]["estimate"] > 0.7


def test_labels_never_reach_the_models_folder(desk):
    table = scored(cases())
    with (desk / "truth.csv").open("w") as stream:
        stream.write("Ward export\n")
        table[["id", "y"]].to_csv(stream, index=False, sep=";")
    with (desk / "scored.csv").open("w") as stream:
        stream.write("Ward export\n")
        table.to_csv(stream, index=False, sep=";", decimal=",")
    reading = ["--delimiter", ";", "--header-row", "2"]
    tables = ["--test", "truth.csv", "--predictions", "scored.csv"]
    study = desk.init(*tables, *FLAGS[2:], "--score", "p", *reading)
    assert list(pd.read_csv(study / "models/scored_predictions.csv")) == ["id", "p"]
    assert {name for name in staged_by_add_all(study) if "scored" in name} == {
        "models/scored_predictions.csv.dvc"
    }
    study.build()
    study.sequester("register", "test")
    auc = study.look()["test"]["metrics"]["auc"]["estimate"]
    assert auc == pytest.approx(roc_auc_score(table["y"], table["p"]))


def test_cohorts_that_share_ids_and_file_names_bring_their_own_scores(desk):
    tables = {"north": scored(cases(seed=2)), "south": scored(cases(seed=3))}
    for name, table in tables.items():
        desk.save(f"{name}/export.csv", table.drop(columns=["hospital", "admitted"]))
    cohorts = ["--external", "north=north/export.csv", "--external", "south=south/export.csv"]
    study = desk.init(*cohorts, *FLAGS[2:], "--score", "p")
    study.build()
    for name, table in tables.items():
        stored = pd.read_parquet(study / f"data/predictions/supplied/{name}.parquet")
        assert stored["score"].sum() == pytest.approx(table["p"].sum())


def test_supplied_class_probabilities_are_matched_by_name(desk):
    labels = np.resize(["low", "mid", "high"], 120)
    shares = {f"p_{name}": np.where(labels == name, 0.8, 0.1) for name in ("mid", "high", "low")}
    desk.save("scored.csv", pd.DataFrame({"id": range(120), "p_truth": labels, **shares}))
    flags = ["--id", "id", "--label", "p_truth", "--probabilities", "p_"]
    study = desk.init("--predictions", "scored.csv", *flags)
    study.build()
    study.sequester("register", "test")
    assert study.look()["test"]["metrics"]["accuracy"]["estimate"] == 1


def test_supplied_risks_serve_the_drawn_test_set_too(desk):
    desk.save("cases.csv", scored(cases()).assign(days=np.arange(120) + 1))
    desk.save("north.csv", scored(cases(50, seed=2, first_id=1001)).assign(days=np.arange(50) + 1))
    outcome = ["--time", "days", "--event", "y", "--horizon", "40"]
    model = ["--score", "a", "--probability", "p", "--external", "north=north.csv"]
    study = desk.init(*FLAGS[:4], *outcome, *model)
    study.build()
    stored = pd.read_parquet(study / "data/predictions/supplied/test.parquet")
    assert stored.dropna().shape == (36, 3)


def test_gaps_in_predictions_are_reported(desk):
    desk.save("theirs.csv", scored(cases(125))[["id", "a"]][3:])
    desk.init(*FLAGS, "--predictions", "theirs.csv", "--score", "a")
    assert "no prediction for 3 cases of cases.csv" in desk.said
    assert "5 ids that no other table holds" in desk.said


def test_only_probabilities_get_a_threshold_unasked(desk):
    desk.save("cases.csv", scored(cases()))
    assert plan_of(desk.init(*FLAGS, "--score", "p"))["evaluation"]["threshold"] == 0.5
    study = desk.init(*FLAGS, "--score", "a", folder="log-odds")
    assert "not probabilities" in desk.said
    assert plan_of(study)["evaluation"]["threshold"] is None


def test_the_printed_steps_lead_to_a_signed_archive_that_git_ignores(desk):
    study = desk.init(*FLAGS)
    steps = [line.partition("#")[0] for line in desk.said.partition("Then:\n")[2].splitlines()]
    *before, sign, export = commands("\n".join(steps[:-1]).replace(" && ", "\n"))
    follow(desk, before)
    desk.command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
    sign = [*sign[1:], "--key", desk / "key"]
    line = study.sequester(*sign, expect=1).text.splitlines()[-1]
    (study / "ledger/allowed_signers").write_text(f"{line}\n")
    assert "sequester export" in study.sequester(*sign).text
    assert "sequester verify study.zip" in study.sequester(*export[1:], "--cases").text
    assert "author by YOUR NAME" in study.sequester("verify", "study.zip").text
    assert {entry["actor"] for entry in study.entries()} == {"YOUR NAME <YOUR@EMAIL>"}
    assert "study.zip" not in staged_by_add_all(study)


def test_git_s_identity_is_asked_for_only_where_it_is_missing(desk, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Author")
    desk.init(*FLAGS)
    assert "user.email" in desk.said and "user.name" not in desk.said


def test_registering_a_plan_with_no_goal_says_so(desk):
    study = desk.init(*FLAGS)
    study.build()
    assert "has no goal" in study.sequester("register", "test").text
    study.change_plan({"evaluation.goals": [{"set": "test", "metric": "auc", "above": 0.5}]})
    said = study.sequester("register", "test", "--reason", "A goal").text
    assert "pre-specified" in said and "has no goal" not in said


def test_a_table_of_paths_alone_runs_with_a_placeholder(desk):
    table = cases(30)[["id", "y"]].assign(scan=[f"scans\\{n}.bin" for n in range(30)])
    desk.save("export/cases.csv", table)
    (desk / "export/scans").mkdir()
    for number in range(31):
        (desk / f"export/scans/{number}.bin").write_text(str(number))
    study = desk.init("--data", "export/cases.csv", *FLAGS[2:], "--files", "scan")
    assert len(list((study / "data/raw/scans").iterdir())) == 30
    assert "Predicted with placeholder" in study.build().text


DATA, ID = "--data cases.csv", "--data cases.csv --id id"
BINARY = f"{ID} --label y"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Name a table"),
        (f"--example {DATA}", "omit --data"),
        (f"{DATA} --label y", "--id is missing"),
        (ID, "--label is missing"),
        (f"{ID} --time a", "--event is missing"),
        ("--data nothing.csv --id id --label y", "nothing.csv does not exist"),
        (f"{DATA} --id sex --label y", "--id must differ from row to row"),
        (f"{ID} --label sax", "Did you mean 'sex'?"),
        (f"{ID} --label sex", "Set --positive"),
        (f"{ID} --label a", "set --task to regression"),
        (f"{ID} --label answer", "'unknown', one of 3 labels"),
        (f"{ID} --label constant", "counts as positive"),
        (f"{BINARY} --positive ill", "--positive is 'ill'"),
        (f"{BINARY} --horizon 5", "--horizon has no effect"),
        (f"{BINARY} --features a,y", "'y' holds the outcome"),
        (f"{BINARY} --features a,bb", "no column 'bb'"),
        (BINARY, "row 2, column 'dose' holds '<5'"),
        (f"{BINARY} --features a --test 30", "--test is 30"),
        (f"{BINARY} --features a --test 0.001", "--test is 0.001, which leaves one side"),
        (f"{BINARY} --features a --test-site hospital=D", "It holds: A, B, C"),
        (f"{BINARY} --features a --test-from admitted=2030-01-01", "picks no row"),
        (f"{BINARY} --test-from admitted=1/2/2024", "write it as 2024-01-31"),
        (f"{BINARY} --test 0.2 --test-site hospital=B", "give one"),
        (f"{BINARY} --test cases.csv", "both development and test"),
        (f"{BINARY} --external other.csv", "NAME=FILE"),
        (f"{BINARY} --external test=other.csv", "the name of another set"),
        (f"{BINARY} --features a --external n.1=other.csv", "not a usable name"),
        (f"{BINARY} --missing dosis=0", "Did you mean 'dose'?"),
        (f"{BINARY} --subgroup site", "which --subgroup names"),
        (f"{BINARY} --files sex", "is no file under"),
        (f"{BINARY} --predictions other.csv", "Say where the predictions are"),
        (f"{BINARY} --predictions other.csv --score a", "Ids are matched as typed"),
        (f"{ID} --time a --event y", "--time needs a number of 0 or more"),
        (f"{ID} --time constant --event y --horizon 9", "past every time"),
        ("--test cases.csv --id id --label y", "--data is missing"),
    ],
)
def test_a_mistake_is_named_before_anything_is_made(desk, flags, message):
    answers = np.resize(["yes", "no", "unknown"], 120)
    desk.save("cases.csv", cases().assign(dose=["<5", *range(119)], answer=answers, constant=1))
    desk.save("other.csv", cases(first_id=1001))
    study = desk.init(*flags.split(), expect=2)
    assert message in desk.said
    assert not study.root.exists()
