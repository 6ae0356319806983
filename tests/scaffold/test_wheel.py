"""Sequester as a user gets it: a wheel, installed away from the checkout, with no network."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from support.newcomers import FLAGS, blocks, cases, commands, follow, scored, staged_by_add_all
from support.studies import PROJECT, QUICK, StudyFolder


def build(target, source, folder):
    command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", folder]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build("wheel", PROJECT, tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def installed(wheel, tmp_path, monkeypatch):
    """Put first on the path an environment that has the wheel, and borrows all other packages.

    Python does not follow the .pth files of a borrowed folder, so the checkout is out of reach.
    """
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    python = home / "bin/python"
    pip = [python, "-m", "pip", "--isolated", "--disable-pip-version-check"]
    options = ["--no-index", "--no-deps", "--ignore-installed"]
    subprocess.run([*pip, "install", *options, wheel], check=True, capture_output=True)
    monkeypatch.setenv("PATH", f"{python.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return home


def test_the_source_distribution_builds_the_same_wheel(wheel, tmp_path):
    shutil.unpack_archive(build("sdist", PROJECT, tmp_path / "sdist"), tmp_path / "source")
    (source,) = (tmp_path / "source").iterdir()
    assert build("wheel", source, tmp_path / "again").read_bytes() == wheel.read_bytes()


def test_a_study_runs_and_travels_with_the_installed_wheel(installed, wheel, desk):
    where = desk.command("python", "-c", "import sequester; print(sequester.__file__)").text
    assert Path(where.strip()).is_relative_to(installed)
    desk.command("sequester", "init", "study", *FLAGS, "--positive", "yes")
    study = StudyFolder(desk / "study")
    assert f"sequester @ {wheel.as_uri()}" in (study / "requirements.txt").read_text()
    study.change_plan(QUICK)
    assert "Warning" not in study.dvc("repro", "split").text

    # A cohort and a rival's predictions arrive later, and are simply dropped in.
    north = cases(60, seed=2, first_id=1001)
    study.write_table("north.csv", north)
    for table, mode in ((cases(), "w"), (north, "a")):
        path = study / "models/theirs.csv"
        scored(table)[["id", "p"]].to_csv(path, index=False, mode=mode, header=mode == "w")
    theirs = {"predictions": "theirs.csv", "score": "p"}
    study.change_plan({"data.external": {"north": "north.csv"}, "models.theirs": theirs})
    study.change_plan({"evaluation.against": "theirs"})
    study.dvc("repro", "train_predict")
    study.command("sequester", "register", "test", "external")
    assert "Warning" not in study.dvc("repro").text
    rival = study.results("external")["north"]["against"]["metrics"]["auc"]["estimate"]
    assert rival == pytest.approx(roc_auc_score(north["y"], scored(north)["p"]))
    tables = [name for name in staged_by_add_all(study) if name.endswith((".csv", ".parquet"))]
    assert all(name.startswith("reports/") for name in tables)

    desk.git("init", "-q", "--bare", "-b", "main", "origin.git")
    study.git("remote", "add", "origin", desk / "origin.git")
    sharing, checking = blocks("own-study.md", "Sharing a study")
    follow(study, commands(sharing))
    desk.git("clone", "-q", "origin.git", "clone")
    clone = StudyFolder(desk / "clone")
    assert not (clone / "data/raw").exists()
    pull, verify = commands(checking)
    follow(clone, [pull])
    assert json.loads(clone.command(*verify, "--json").text)["complete"]
    for name in ("data/raw/north.csv", "models/theirs.csv", "data/models/logistic/model.pickle"):
        assert (clone / name).read_bytes() == (study / name).read_bytes()
    assert "up to date" in clone.dvc("status").text
