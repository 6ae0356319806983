"""A model from elsewhere that learned from the development rows cannot be validated on them."""

import pytest
from sklearn.metrics import roc_auc_score

from support.newcomers import scored
from support.studies import simulated, small_study

SEEN = {"models.theirs.saw_development": True}
FITTED = {"evaluation.threshold": {"sensitivity": 0.85}}
AS_COMPARATOR = {"evaluation.model": "logistic", "evaluation.against": "theirs"}
ON_VALIDATION = {"set": "validation", "metric": "auc", "above": 0}


@pytest.fixture
def study(tmp_path):
    changes = {"data.external": ..., "evaluation.model": "theirs"}
    changes["models.theirs"] = {"in_data": True, "score": "p"}
    return small_study(tmp_path, changes, tables={"main.csv": scored(simulated(150, seed=1))})


def test_its_development_results_are_resubstitution(study):
    study.change_plan(SEEN)
    study.run()
    sets = study.results("validation")
    rows = study.table("main.csv").set_index("id").loc[study.ids("development")]
    expected = roc_auc_score(rows["y"] == "yes", rows["p"].astype(float))
    assert list(sets) == ["train"] and "Resubstitution" in sets["train"]["note"]
    assert sets["train"]["metrics"]["auc"]["estimate"] == pytest.approx(expected)
    study.sequester("register", "test")
    study.run()
    assert study.results("test")["test"]["standing"] == "pre-specified"


def test_as_a_comparator_it_stays_out_of_validation(study):
    study.change_plan(SEEN | AS_COMPARATOR | FITTED | {"evaluation.against_threshold": 0.5})
    study.build()
    assert "against" not in study.look("validation")["validation"]
    study.sequester("register", "test")
    assert "against" in study.look()["test"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (FITTED, "saw_development is true. Set it to a number."),
        (FITTED | AS_COMPARATOR, "Set evaluation.against_threshold to a number."),
        ({"evaluation.goals": [ON_VALIDATION]}, "Name a held-out set."),
        (
            AS_COMPARATOR | {"evaluation.goals": [ON_VALIDATION | {"difference": True}]},
            "Name a held-out set.",
        ),
        ({"models.logistic.saw_development": False}, "no effect for a model that is trained here"),
    ],
)
def test_nothing_is_fitted_or_judged_on_those_rows(study, changes, expected):
    study.change_plan(SEEN | changes)
    assert expected in study.build(expect=2).text


def test_a_plan_that_does_not_say_draws_a_warning(study):
    for changes, count in (({}, 1), ({"models.theirs.saw_development": False}, 0)):
        study.change_plan(changes)
        study.build()
        assert "validation" in study.look("validation")
        notes = study.json("reports/validation/results.json")["notes"]
        assert sum("models.theirs.saw_development" in note for note in notes) == count


def test_saying_so_after_the_look_seals_nothing_and_the_study_verifies(study):
    study.build()
    study.sequester("register", "test")
    first = study.look()["test"]
    study.change_plan(SEEN)
    study.run()
    assert study.results("test")["test"] == first
    study.commit()
    study.sequester("verify")
