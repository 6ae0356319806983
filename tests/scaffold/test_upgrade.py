"""Refreshing a study's copies of the pipeline."""

import hashlib
import json

import pytest

from support.newcomers import FLAGS
from support.studies import PROJECT

WORKFLOW = ".github/workflows/sequester.yml"


@pytest.fixture
def study(desk):
    return desk.init(*FLAGS)


def as_written_by(study, version, files):
    record = study.json("stages/copies.json") | {"version": version}
    for name, text in files.items():
        (study / name).write_text(text)
        record["sha256"][name] = hashlib.sha256(text.encode()).hexdigest()
    (study / "stages/copies.json").write_text(json.dumps(record))


def test_untouched_copies_are_refreshed(study):
    assert "up to date" in study.sequester("upgrade").text
    names = ["dvc.yaml", "stages/split.py", "requirements.txt", WORKFLOW, "stages/copies.json"]
    fresh = {name: (study / name).read_bytes() for name in names}
    as_written_by(study, "0.0.1", dict.fromkeys([*names[:-1], "stages/retired.py"], "# old\n"))
    (study / "stages/report.py").unlink()
    (study / "stages/mine.py").write_text("# mine\n")

    said = study.sequester("upgrade").text
    assert {name: (study / name).read_bytes() for name in names} == fresh
    assert "Removed stages/retired.py" in said and not (study / "stages/retired.py").exists()
    assert (study / "stages/report.py").read_bytes() == (PROJECT / "stages/report.py").read_bytes()
    assert (study / "stages/mine.py").exists()


def test_an_edited_copy_is_kept_and_shown_as_a_diff(study):
    edited = (study / "stages/split.py").read_text() + "print('mine')\n"
    (study / "stages/split.py").write_text(edited)
    (study / WORKFLOW).unlink()
    for _ in range(2):
        assert "\n-print('mine')\n" in study.sequester("upgrade").text
        assert (study / "stages/split.py").read_text() == edited
    assert not (study / WORKFLOW).exists()

    (study / "stages/split.py").write_text("")
    assert "Refreshed stages/split.py" in study.sequester("upgrade").text


def test_a_newer_study_is_not_downgraded(study):
    as_written_by(study, "999.0.0", {"dvc.yaml": "# newer\n"})
    assert "Sequester 999.0.0" in study.sequester("upgrade", expect=1).text
    assert (study / "dvc.yaml").read_text() == "# newer\n"


def test_an_older_study_has_its_generated_files_marked(study):
    assert "set" in study.git("check-attr", "linguist-generated", "dvc.lock").text.split()
    (study / ".gitattributes").write_text("* -text")
    assert "Extended .gitattributes." in study.sequester("upgrade").text
    said = study.git("check-attr", "text", "linguist-generated", "--", "dvc.lock").text
    assert said == "dvc.lock: text: unset\ndvc.lock: linguist-generated: set\n"


def test_the_pins_gain_the_plugin_of_the_remote(study):
    study.dvc("remote", "add", "store", "gs://bucket/study")
    assert "Refreshed requirements.txt." in study.sequester("upgrade").text
    assert "\ndvc-gs" in (study / "requirements.txt").read_text()
