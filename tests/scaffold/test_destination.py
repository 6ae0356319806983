"""Making a study among files and repositories that are already there."""

import pytest
import yaml

from sequester.scaffold.ignores import DVC_PROJECT
from support.newcomers import FLAGS, cases, plan_of, staged_by_add_all


@pytest.fixture
def project(desk):
    """A repository with settings of its own, and the table lying in it untracked."""
    desk.git("init", "-q")
    (desk / ".gitignore").write_bytes(b"*.log\r\n/data/raw")
    (desk / ".gitattributes").write_text("* text=auto\n")
    (desk / "requirements.txt").write_text("torch\n")
    (desk / "models").mkdir()
    (desk / "models/README.md").write_text("Ours\n")
    desk.git("add", "--", ".", ":!cases.csv")
    desk.git("commit", "-qm", "Start")
    return desk


def test_at_a_repository_s_top_only_lines_are_added(project):
    before = project.contents()
    study = project.init(*FLAGS, folder=".")
    after = project.contents()
    changed = {path.name for path in before if after[path] != before[path]}
    assert changed == {".gitignore", ".gitattributes"}
    assert after[study / ".gitignore"].startswith(b"*.log\r\n/data/raw\r\n")
    assert after[study / ".gitignore"].count(b"/data/raw") == 1
    attributes = study.git("check-attr", "text", "ours.c", "ledger/entries/a.json").text
    assert attributes == "ours.c: text: auto\nledger/entries/a.json: text: unset\n"
    assert plan_of(study)["software"] == "requirements-study.txt"
    assert "-r requirements-study.txt" in (study / ".github/workflows/sequester.yml").read_text()
    assert not [name for name in staged_by_add_all(study) if name.endswith(".csv")]


@pytest.mark.parametrize("has_dvc", [False, True])
def test_a_subfolder_is_a_study_of_the_repository_around_it(project, has_dvc):
    for name, content in DVC_PROJECT.items() if has_dvc else ():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_bytes(content)
    study = project.init(*FLAGS, folder="studies/first #1")
    assert not (study / ".git").exists()
    assert (study / ".dvc").exists() != has_dvc
    workflow = yaml.safe_load((project / ".github/workflows/sequester-studies-first-1.yml").open())
    assert (
        workflow["jobs"]["evaluate"]["defaults"]["run"]["working-directory"] == "studies/first #1"
    )
    assert not [name for name in staged_by_add_all(study) if name.endswith(".csv")]
    study.run("split")
    assert "studies/first #1/ledger" in project.git("ls-tree", "-r", "evaluation-ledger").text


def test_a_repository_s_broad_ignore_rules_do_not_hide_the_record(project):
    (project / ".gitignore").write_text("data/\nmodels/\nreports/\n*.json\n*.csv\n*.lock\n")
    project.save("theirs.csv", cases()[["id", "a"]])
    study = project.init(*FLAGS, "--predictions", "theirs.csv", "--score", "a")
    study.dvc("repro", "split")
    staged = staged_by_add_all(study)
    kept = ("data/raw.dvc", "models/theirs.csv.dvc", "ledger/state.json", "dvc.lock")
    assert {f"study/{name}" for name in kept} <= staged
    assert len([name for name in staged if name.startswith("study/ledger/entries")]) == 2
    assert not [name for name in staged if name.endswith((".csv", ".parquet", "sets.json"))]


def test_a_table_that_is_already_in_data_raw_stays_there(project):
    project.save("data/raw/mine.csv", cases())
    study = project.init("--data", "data/raw/mine.csv", *FLAGS[2:], folder=".")
    assert yaml.safe_load((study / "data/raw.dvc").open())["outs"][0]["nfiles"] == 1


def test_a_table_that_git_already_has_draws_a_warning(project):
    project.commit()
    project.init(*FLAGS)
    assert "git already tracks cases.csv" in project.said


@pytest.mark.parametrize(
    "name", ["params.yaml", "dvc.yaml", "stages/split.py", "data/raw/cases.csv", "data/models/x"]
)
def test_a_file_in_the_way_is_refused_and_kept(project, name):
    (project / name).parent.mkdir(parents=True, exist_ok=True)
    (project / name).write_text("mine")
    before = project.contents()
    project.init(*FLAGS, folder=".", expect=2)
    assert f"already holds {name.removesuffix('/x')}" in project.said
    assert project.contents() == before


def test_an_ignored_folder_is_refused(project):
    before = project.contents()
    project.init(*FLAGS, folder="runs.log/study", expect=2)
    assert ".gitignore:1:*.log" in project.said
    assert project.contents() == before


@pytest.mark.parametrize("folder", [".", "new/study"])
def test_a_late_failure_leaves_nothing(project, folder):
    (project / ".dvc").mkdir()
    (project / ".dvc/config").write_text("[core]\n    no_such_setting = 1\n")
    before = project.contents()
    project.init(*FLAGS, folder=folder, expect=1)
    assert "DVC cannot read" in project.said and "no_such_setting" in project.said
    assert project.contents() == before
