"""docs/existing-repository.md, as typed there. DVC runs the stages as far as the predictions."""

import json
import shutil

import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

from support.audits import identify
from support.newcomers import Desk, blocks, cases, commands, follow, plan_of
from support.studies import StudyFolder

PAGE = "existing-repository.md"
DEVELOPMENT = "data/labels/development/development.csv"
TRAIN = """\
import csv, json, sys
table, out, _, penalty = sys.argv[1:]
rows = list(csv.DictReader(open(table)))
sign = lambda row: 1 if row["y"] in ("yes", "1") else -1
weights = {x: sum(sign(row) * float(row[x]) for row in rows) / len(rows) for x in "ab"}
weights["b"] /= 1 + float(penalty)
json.dump(weights | {"ids": [row["id"] for row in rows], "penalty": penalty}, open(out, "w"))
"""
PREDICT = """\
import csv, json, sys
weights, features, out = sys.argv[1:]
weights = json.load(open(weights))
with open(out, "w") as file:
    print("id,score", file=file)
    for row in csv.DictReader(open(features)):
        print(row["id"], sum(weights[x] * float(row[x]) for x in "ab"), sep=",", file=file)
"""


def replace_sections(study, block):
    plan = plan_of(study) | yaml.safe_load(block)
    (study / "params.yaml").write_text(yaml.safe_dump(plan, sort_keys=False))


@pytest.fixture(scope="module")
def _adopted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adopted")
    team = Desk(folder / "team")
    team.save("data/cases.csv", cases())
    (team / "src").mkdir()
    (team / "src/train.py").write_text(TRAIN)
    (team / "src/predict.py").write_text(PREDICT)
    (team / "params.yaml").write_text("penalty: 1.0\n")
    (team / "dvc.yaml").write_text(blocks(PAGE, "The starting point", "yaml")[0])
    team.git("init", "-q", "-b", "main")
    team.dvc("init", "-q")
    identify(team)

    follow(team, commands(blocks(PAGE, "Add the study")[0]))
    (team / "dvc.yaml").write_text(blocks(PAGE, "Train on the development data", "yaml")[0])
    replace_sections(StudyFolder(team / "study"), blocks(PAGE, "Declare the model", "yaml")[0])
    lines = commands(blocks(PAGE, "Declare the model")[0])
    lines[lines.index(["dvc", "repro"])].append("train_predict")
    follow(team, lines).commit("Look")
    return team


@pytest.fixture
def study(_adopted, tmp_path):
    return StudyFolder(_adopted.copy(tmp_path / "team") / "study")


def test_the_upstream_model_learns_from_development_alone_and_has_its_look(study):
    weights, results = study.json("../weights.json"), study.results("test")["test"]
    assert weights["ids"] == study.ids("development") and len(weights["ids"]) == 84
    table = pd.read_csv(study / "../data/cases.csv", dtype={"id": str}).set_index("id")
    written = pd.read_csv(study / DEVELOPMENT, dtype={"id": str}).set_index("id")
    pd.testing.assert_frame_equal(written, table.loc[weights["ids"]], check_like=True)
    test = table.drop(weights["ids"])
    auc = roc_auc_score(test["y"], weights["a"] * test["a"] + weights["b"] * test["b"])
    assert results["metrics"]["auc"]["estimate"] == pytest.approx(auc)
    assert results["standing"] == "pre-specified"
    assert "File ../weights.json" in (study / "reports/report.html").read_text()
    assert "may have learned" not in (study / "reports/report.html").read_text()


def test_retraining_upstream_seals_the_set_and_the_earlier_weights_open_it(study):
    registered = (study / "../weights.json").read_bytes()
    (study / "../params.yaml").write_text("penalty: 9.0\n")
    study.dvc("repro", "train_predict")
    assert "../weights.json changed" in study.sequester("verify", expect=1).text
    assert blocks(PAGE, "Retraining seals the set", "text")[0] in study.run().text
    assert len(study.entries("attempt")) == 2
    study.sequester("verify")

    (study / "../weights.json").write_bytes(registered)
    study.run()
    assert study.results("test")["test"]["standing"] == "pre-specified"
    assert study.status()["test"]["looks"] == 1


def test_an_output_that_is_not_pulled_is_no_change_and_an_archive_names_it(study):
    study.sequester("export", "study.zip", "--no-pdf")
    assert "../weights.json" in study.sequester("verify", "study.zip").text
    (study / "../weights.json").unlink()
    assert "../weights.json. Run `dvc pull`" in study.sequester("verify").text


def test_a_stage_that_still_reads_the_whole_table_is_named(study):
    (study / "../dvc.yaml").write_text(blocks(PAGE, "The starting point", "yaml")[0])
    warning = "ours may have learned from held-out cases: its stage train reads ../data/cases.csv"
    assert warning in study.run().text
    assert warning in (study / "reports/report.html").read_text()


def test_a_dependency_that_dvc_does_not_watch_stops_training(study, tmp_path):
    listed = ["../src", "../weights.json", "../params.yaml"]
    study.change_plan({"models.ours.depends_on": listed})
    assert "dvc.yaml lacks ../params.yaml" in study.build(expect=2).text
    (tmp_path / "elsewhere.py").touch()
    study.change_plan({"models.ours.depends_on": [*listed, "../../elsewhere.py"]})
    assert "outside the DVC project" in study.build(expect=2).text


@pytest.mark.usefixtures("cold_start")
def test_a_sweep_runs_where_the_shell_finds_no_python(study, tmp_path):
    """Under pipx or `uv tool`, the `PATH` has the programs and not their environment."""
    replace_sections(study, blocks(PAGE, "Sweeping a parameter", "yaml")[0])
    study.sequester("upgrade")
    study.commit("Tune")
    programs = tmp_path / "programs"
    programs.mkdir()
    for name in ("sequester", "dvc", "git"):
        (programs / name).symlink_to(shutil.which(name))
    (sweep,) = commands(blocks(PAGE, "Sweeping a parameter")[0])
    study.command(*sweep, "train_predict", env={"PATH": str(programs)})
    fits = [json.loads(path.read_text()) for path in (study / "data/models/ours").glob("*/model")]
    assert len(fits) > 1 and {fit["penalty"] for fit in fits} == {"100"}

    comment = study.sequester("diff", "HEAD").text
    assert "penalty" in comment and "not available" not in comment


def test_weights_that_a_stage_writes_into_models_get_no_pointer(study):
    stages = (study / "../dvc.yaml").read_text()
    (study / "../dvc.yaml").write_text(stages.replace("weights.json", "study/models/weights.json"))
    shutil.move(study / "../weights.json", study / "models")
    (study / "models/loose.bin").write_text("placed by hand")
    predict = "python ../src/predict.py models/weights.json {features} {out}"
    study.change_plan({"models.ours.predict": predict, "models.ours.depends_on": ["../src"]})
    study.build()
    assert [path.name for path in (study / "models").glob("*.dvc")] == ["loose.bin.dvc"]
    study.dvc("dag")


def test_the_top_of_the_repository_is_no_study_and_no_way_round_it(study):
    top = StudyFolder(study / "..")
    assert "Change to study." in top.sequester("status", expect=2).text
    scoring = ("score", "data/cases.csv", "--id", "id", "--label", "y", "--score", "a")
    assert "held-out set test" in top.sequester(*scoring, expect=1).text


def test_a_diff_names_what_changed_outside_the_study(study):
    (study / "../src/train.py").write_text(f"{TRAIN}# Tidied.\n")
    (study / "../dvc.lock").write_text((study / "../dvc.lock").read_text() + "\n")
    (study / "../notes.txt").write_text("Nothing depends on this.")
    changes = json.loads(study.sequester("diff", "HEAD", "--no-rebuild", "--json").text)
    assert changes["code"] == ["../dvc.lock changed", "../src/train.py changed"]


def test_a_merge_of_two_retrainings_pins_the_merged_weights(study):
    changes = {"theirs": ("params.yaml", "penalty: 9.0\n"), "ours": ("src/train.py", TRAIN + "#\n")}
    for branch, (name, text) in changes.items():
        study.git("checkout", "-q", "-b", branch, "main")
        (study / ".." / name).write_text(text)
        study.dvc("repro", "--single-item", "../dvc.yaml:train")
        lock = study / "../dvc.lock"
        lock.write_text(f"# On {branch}\n{lock.read_text()}")
        study.git("commit", "-qam", branch)
    assert "Merge conflict in" in study.git("merge", "theirs", expect=1).text
    study.sequester("resolve")
    assert study.json("../weights.json")["penalty"] == "9.0"
    assert study.git("diff", "--name-only").text == ""
    assert "--penalty 9.0" in " ".join(study.git("show", ":dvc.lock").text.split())
