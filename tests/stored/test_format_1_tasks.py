"""A binary, a multiclass and a survival study, each as release 0.1.0 left it after its look.

Between them they use subjects, combining, a fitted threshold, a comparator, subgroups, a
confounder, a target population, unlabelled cases, two cohorts and the benchmark. The stored numbers
guard against unintended change. They are no proof that a value is right.
"""

import zipfile
from pathlib import Path

import pytest

from support.predictions import leaves
from support.studies import StudyFolder

pytestmark = pytest.mark.parametrize("task", ["binary", "multiclass", "survival"])


@pytest.fixture
def study(task, tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format-1-tasks.zip")) as stored:
        stored.extractall(tmp_path, [name for name in stored.namelist() if name.startswith(task)])
    study = StudyFolder(tmp_path / task)
    study.git("init", "-q", "-b", "main")
    study.commit("The stored study")
    return study


def values(study):
    files = sorted((study / "reports").rglob("*.json"))
    return leaves({path.relative_to(study.root): study.json(path) for path in files})


def test_a_replay_gives_the_same_results(study):
    study.sequester("verify")
    stored = {
        place: pytest.approx(value, abs=2e-5, rel=1e-5) if isinstance(value, float) else value
        for place, value in values(study).items()
        if "warnings" not in place and not isinstance(value, str)
    }
    study.run()
    replays = [entry["body"]["agreement"] for entry in study.entries("result")[6:]]
    assert len(replays) == 6 and set(replays) <= {"identical", "within tolerance"}
    now = values(study)
    assert {place: now.get(place) for place in stored} == stored
    study.sequester("verify")
