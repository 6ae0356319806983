import shutil
import subprocess
import sys

import pytest

from sequester.errors import InputError, RefusedError
from sequester.trail.ledger.integrity import verify_ledger
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.ledger.location import find_study
from support.ledgers import (
    append,
    commit_all,
    committed_study,
    git,
    kinds,
    new_repository,
    new_study,
)

STAGE = """
from pathlib import Path
from sequester.trail.ledger.ledger import Ledger
ledger = Ledger.open(Path.cwd())
ledger.append("look", {"saw": len(ledger.entries()), "in_place": Path.cwd() == ledger.study})
"""


def test_finds_the_nearest_study_from_a_subfolder(tmp_path):
    inner = new_study(new_study(tmp_path) / "inner")
    (inner / "models").mkdir()
    (inner / "models" / "params.yaml").touch()
    assert find_study(inner / "models") == inner


def test_says_when_there_is_no_study(tmp_path):
    with pytest.raises(InputError, match="is not in a study"):
        find_study(tmp_path)


def test_refuses_outside_a_repository(tmp_path):
    with pytest.raises(RefusedError, match="git init"):
        Ledger.open(tmp_path)


def test_studies_in_one_repository_keep_apart(tmp_path):
    names = ["", "a", "a/b", 'é "odd" \\ [*]']
    root = new_repository(tmp_path)
    for name in names:
        append(new_study(root / name), f"of {name}")
    git(root, "clean", "-fdq", "--", "*.json")
    assert [kinds(root / name) for name in names] == [[f"of {name}"] for name in names]


def test_a_removed_study_leaves_nothing_to_its_neighbour(tmp_path):
    root = new_repository(tmp_path)
    append(new_study(root / "a"), "of a")
    append(new_study(root / "b"), "of b")
    commit_all(root)
    shutil.rmtree(root / "b")
    commit_all(root)
    assert kinds(root / "a") == ["of a"]
    assert all(check.passed for check in verify_ledger(Ledger.open(root / "a")))


def test_a_renamed_study_keeps_entries_that_only_the_branch_holds(tmp_path):
    root = new_repository(tmp_path)
    append(new_study(root / "old"), "freeze")
    commit_all(root)
    append(root / "old", "look")
    git(root, "clean", "-fdq")
    (root / "old").rename(root / "new")
    append(root / "new", "second look")
    assert kinds(root / "new") == ["freeze", "look", "second look"]

    git(root, "reset", "-q", "--hard")
    git(root, "clean", "-fdq")
    assert kinds(root / "old") == ["freeze", "look", "second look"]


def test_a_study_moved_after_losing_all_its_files_keeps_its_ledger(tmp_path):
    root = new_repository(tmp_path)
    new_study(root / "first")
    commit_all(root)
    append(root / "first", "look")
    git(root, "clean", "-fdq")
    for old, new in [("first", "second"), ("second", "third")]:
        git(root, "mv", old, new)
        assert kinds(root / new) == ["look"]
        commit_all(root)
        assert kinds(root / new) == ["look"]


def test_a_copied_study_goes_its_own_way(tmp_path):
    root = new_repository(tmp_path)
    append(new_study(root / "a"), "shared")
    shutil.copytree(root / "a", root / "b")
    append(root / "b", "of b")
    assert (kinds(root / "a"), kinds(root / "b")) == (["shared"], ["shared", "of b"])


def test_ignores_the_dvc_root_of_another_project(tmp_path, monkeypatch):
    outer = committed_study(tmp_path / "outer")
    inner = committed_study(outer / "nested" / "repository")
    monkeypatch.setenv("DVC_ROOT", str(outer))
    append(inner)
    assert (kinds(inner), kinds(outer)) == (["note"], [])


def test_dvc_root_leads_back_when_experiments_run_on_another_disk(tmp_path, monkeypatch):
    study = committed_study(tmp_path / "study")
    throwaway = committed_study(tmp_path / "scratch" / "exps" / "tmp1234")
    (study / ".dvc").mkdir()
    (study / ".dvc" / "tmp").symlink_to(tmp_path / "scratch")
    monkeypatch.setenv("DVC_ROOT", str(study))
    assert Ledger.open(throwaway).study == study


def test_experiments_record_in_the_study_that_started_them(tmp_path):
    def dvc(*arguments):
        done = subprocess.run(["dvc", *arguments], cwd=study, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    study = new_study(new_repository(tmp_path) / "studies" / "heart")
    (study / ".dvc").mkdir()
    (study / ".dvc" / "config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    (study / ".dvc" / ".gitignore").write_text("/tmp\n/cache\n/config.local\n")
    (study / "stage.py").write_text(STAGE)
    (study / "dvc.yaml").write_text(f"stages: {{look: {{cmd: '\"{sys.executable}\" stage.py'}}}}")
    commit = commit_all(study)

    dvc("exp", "run")
    dvc("exp", "run", "--temp")
    dvc("exp", "run", "--queue")
    dvc("exp", "run", "--run-all")

    ledger = Ledger.open(study)
    assert [(entry.body, entry.commit) for entry in ledger.entries()] == [
        ({"saw": 0, "in_place": True}, commit),
        ({"saw": 1, "in_place": False}, commit),
        ({"saw": 2, "in_place": False}, commit),
    ]
    assert len(ledger.in_files()) == 3
