"""A study's folder copied within one repository: the two share their cases' history."""

import pytest

from support.audits import failures
from support.studies import small_study


@pytest.fixture
def pair(tmp_path):
    first = small_study(tmp_path / "a", repository=tmp_path)
    first.run()
    return first, first.copy(tmp_path / "b")


def use(study):
    status = study.status()["test"]
    return status["looks"], status["standing"]


def look(study, *options):
    study.sequester("register", "test", *options)
    study.run()


def test_a_look_in_one_copy_counts_in_the_other(pair):
    first, second = pair
    look(first)
    second.change_plan({"evaluation.threshold": 0.4})
    assert "needs a reason" in second.sequester("register", "test", expect=1).text
    look(second, "--reason", "Another threshold")
    assert use(second) == (2, "post hoc")
    second.sequester("verify")

    assert "Looked at in b/" in failures(first)["copies"]
    first.sequester("sync")
    first.run()
    assert use(first) == (2, "pre-specified")
    first.sequester("verify")


def test_registering_in_both_first_does_not_hide_the_second_look(pair):
    first, second = pair
    second.change_plan({"evaluation.threshold": 0.4})
    for study in pair:
        study.sequester("register", "test")
    first.look()
    assert second.look()["test"]["standing"] == "post hoc"


def test_the_same_plan_in_both_is_one_look(pair):
    for study in pair:
        look(study, "north")
    for study in pair:
        assert use(study) == (1, "pre-specified")
        assert study.status()["north"]["standing"] == "pre-specified"
        study.sequester("verify")


def test_training_on_the_cases_in_a_copy_counts_too(pair):
    first, second = pair
    second.change_plan({"split.test": 0, "evaluation.goals": []})
    second.sequester("freeze", "test", "--reason", "Train on every row")
    second.build()
    look(first, "--reason", "As planned")
    assert use(first) == (1, "post hoc")
