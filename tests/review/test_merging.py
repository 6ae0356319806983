"""Generated files: folded for a reviewer, and made again after a merge."""

import pytest

from sequester.scaffold.ignores import generated_lines
from support.audits import use_of_test, verify
from support.studies import PROJECT, heart_study, small_study


def lines_to_review(study):
    """Count the added and removed lines that GitHub would not fold."""
    study.git("add", "-A")
    visible = ":(attr:!linguist-generated)"
    changes = study.git("diff", "--cached", "--numstat", "--", visible).text.splitlines()
    return {path: int(added) + int(gone) for added, gone, path in map(str.split, changes)}


def test_a_changed_parameter_leaves_a_reviewer_the_plan_and_the_short_report(tmp_path):
    assert set(generated_lines()) <= set((PROJECT / ".gitattributes").read_text().splitlines())
    study = heart_study(tmp_path / "study")
    study.change_plan({"intervals.n_resamples": 100})
    study.build()
    study.sequester("register", "test", "external")
    study.finish()
    study.commit()
    study.change_plan({"models.logistic.params.C": 0.1})
    study.run()
    lines = lines_to_review(study)
    assert lines.keys() == {"params.yaml", "reports/report.md"}
    assert sum(lines.values()) <= 60


@pytest.fixture
def study(tmp_path):
    return small_study(tmp_path / "study", {"data.external": {}})


def test_a_conflict_in_the_plan_is_left_to_the_user(built):
    for branch, value in (("theirs", 0.1), ("ours", 10.0)):
        built.git("switch", "-qc", branch, "main")
        built.change_plan({"models.logistic.params.C": value})
        (built / "reports/report.md").write_text(branch)
        built.commit()
    built.git("merge", "theirs", expect=1)
    assert "the conflict in params.yaml." in built.sequester("resolve", expect=1).text
    assert "<<<<<<<" in (built / "reports/report.md").read_text()


def test_a_merge_takes_the_other_sides_data_and_leaves_its_look_to_be_made(study):
    def run_and_commit():
        study.run()
        study.dvc("commit", "--force")
        study.commit()

    study.dvc("add", "data/raw")
    run_and_commit()
    study.git("switch", "-qc", "theirs")
    table = study.table("main.csv")
    study.write_table("main.csv", table[table["id"] != study.ids("development")[0]])
    study.build()
    study.sequester("register", "test")
    study.run("evaluate@validation", "bootstrap_ci@validation", "report")
    study.dvc("commit", "--force")
    study.commit()
    study.git("switch", "-q", "main")
    study.dvc("checkout")
    study.change_plan({"study.title": "A better title"})
    study.run("report")
    study.dvc("commit", "--force", "report")
    study.commit()
    assert "Merge conflict in dvc.lock" in study.git("merge", "theirs", expect=1).text

    assert "the next `dvc repro` is the look: test." in study.sequester("resolve").text
    study.git("commit", "--no-edit")
    assert study.git("status", "--porcelain").text == ""
    assert len(study.table("main.csv")) == 199 and study.entries("attempt") == []
    assert "A better title" in (study / "reports/report.md").read_text()
    verify(study)
    study.dvc("repro", "evaluate@test")
    assert use_of_test(study) == (1, 0, "pre-specified")


def test_stored_numbers_are_not_passed_off_as_those_of_a_changed_model(built):
    built.change_plan({"models.logistic.features": ["noise"]})
    comment = built.sequester("diff", "HEAD", "--no-rebuild").text
    assert "Validation: not checked" in comment and "The head was not run" in comment
