"""No entry outgrows what a git host takes, however many cases it lists."""

import pytest

from sequester.trail.records import case_parts
from support.audits import entry_files, failures, use_of_test, verify
from support.studies import small_study
from support.teams import Team


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """At 21 bytes a case, every set of these studies then needs several parts."""
    monkeypatch.setattr(case_parts, "MOST_CHARACTERS", 1000)


def test_cases_in_parts_keep_their_history(tmp_path):
    study = small_study(tmp_path / "study", {"data.external": {}})
    study.build()
    sizes = [path.stat().st_size for path in entry_files(study)]
    assert max(sizes) < 1500 and sum(sizes) > 200 * 21
    assert {entry["format"] for entry in study.entries()} == {2}
    study.sequester("register", "test")
    study.run()
    assert use_of_test(study) == (1, 0, "pre-specified")
    study.sequester("export", "study.zip", "--no-pdf")
    verify(study, "study.zip")

    study.write_table("main.csv", study.table("main.csv").assign(id=range(7001, 7201)))
    study.sequester("freeze", "test", "--redraw", "--reason", "New pseudonyms")
    study.build()
    assert "post hoc" in study.sequester("register", "test", "--reason", "Again").text
    entry_files(study, "part")[0].unlink()
    assert "branch" in failures(study)


def test_a_vault_freezes_cases_in_parts(tmp_path):
    team = Team.start(tmp_path)
    team.register()
    assert "look 1 is recorded" in team.look()
    assert team.in_vault("part")
