"""No way of running DVC shows a held-out number that the ledger does not hold."""

import json
import sys

import pytest

from support.audits import (
    edit_json,
    edit_unseen,
    failures,
    identify,
    recorded,
    recorded_aucs,
    shown_auc,
    use_of_test,
    verify,
)
from support.studies import StudyFolder, small_study

STAGE = "evaluate@test"


def test_a_look_is_recorded_and_the_next_run_has_nothing_to_do(evaluated):
    assert recorded_aucs(evaluated) == [shown_auc(evaluated)]
    assert "up to date" in evaluated.dvc("repro").text
    assert use_of_test(evaluated) == (1, 0, "pre-specified")
    verify(evaluated)


def test_reruns_with_no_commit_are_all_recorded_and_none_comes_from_a_cache(evaluated):
    evaluated.change_plan({"evaluation.threshold": 0.4})
    evaluated.sequester("register", "test", "--reason", "Another threshold")
    evaluated.dvc("repro", STAGE)
    assert use_of_test(evaluated) == (2, 0, "post hoc")
    evaluated.git("checkout", "params.yaml")
    evaluated.dvc("repro", STAGE)
    assert use_of_test(evaluated) == (2, 1, "pre-specified")
    assert len(recorded(evaluated, "result")) == 3


@pytest.mark.parametrize("options", [["-f"], ["-f", "-s"]], ids=["force", "single"])
def test_a_forced_run_is_a_recorded_replay(evaluated, options):
    evaluated.dvc("repro", *options, STAGE)
    assert [body["agreement"] for body in recorded(evaluated, "result")] == [None, "identical"]
    assert use_of_test(evaluated) == (1, 1, "pre-specified")
    verify(evaluated)


def test_a_single_stage_after_a_change_of_plan_shows_nothing(evaluated):
    evaluated.change_plan({"models.logistic.params.C": 0.01})
    assert "test: sealed" in evaluated.dvc("repro", "-s", STAGE).text
    assert (
        "params.C changed"
        in evaluated.json("reports/test/estimates.json")["sets"]["test"]["reason"]
    )
    assert shown_auc(evaluated) is None
    assert len(recorded(evaluated, "attempt")) == 1


def test_the_second_stage_alone_is_a_look(registered):
    registered.dvc("repro", "-s", "bootstrap_ci@test")
    assert use_of_test(registered) == (1, 0, "pre-specified")


def test_a_run_that_dvc_does_not_commit_is_recorded(registered):
    registered.dvc("repro", "--no-commit", STAGE)
    assert recorded_aucs(registered) == [shown_auc(registered)]


def test_a_deleted_output_comes_back_only_by_a_recorded_replay(evaluated):
    (evaluated / "reports/test/estimates.json").unlink()
    evaluated.dvc("repro")
    assert use_of_test(evaluated) == (1, 1, "pre-specified")
    verify(evaluated)


def test_a_stage_script_called_directly_is_recorded(registered):
    registered.command(sys.executable, "stages/evaluate.py", "test")
    assert recorded_aucs(registered) == [shown_auc(registered)]


def test_an_experiment_in_the_workspace_is_recorded_and_outlives_its_removal(registered):
    identify(registered)
    registered.dvc("exp", "run", STAGE)
    auc = shown_auc(registered)
    assert recorded_aucs(registered) == [auc]
    registered.dvc("exp", "remove", "--all-commits")
    registered.git("reset", "--hard")
    registered.git("clean", "-fd")
    registered.sequester("sync")
    assert (shown_auc(registered), recorded_aucs(registered)) == (None, [auc])


def experiment_file(study, path):
    (ref,) = study.git("for-each-ref", "--format=%(refname)", "refs/exps/*/*/one").text.split()
    return json.loads(study.git("show", f"{ref}:./{path}").text)


def experiment_auc(study):
    shown = experiment_file(study, "reports/test/estimates.json")["sets"]["test"]
    return shown["metrics"]["auc"]["estimate"]


def test_a_temporary_experiment_is_recorded_in_the_real_study(registered):
    registered.dvc("exp", "run", "--temp", "--name", "one", STAGE)
    assert recorded_aucs(registered) == [experiment_auc(registered)]
    assert shown_auc(registered) is None
    assert "report" in failures(registered)

    registered.run()
    assert use_of_test(registered) == (1, 1, "pre-specified")
    verify(registered)


def test_a_queued_experiment_is_recorded_in_the_real_study(registered):
    registered.dvc("exp", "run", "--queue", "--name", "one", STAGE)
    assert recorded(registered, "attempt") == []
    registered.dvc("exp", "run", "--run-all")
    assert recorded_aucs(registered) == [experiment_auc(registered)]


def test_an_experiment_with_other_parameters_stays_sealed(evaluated):
    evaluated.commit("Look")
    evaluated.dvc("exp", "run", "--name", "one", "-S", "evaluation.goals.0.above=0.6", STAGE)
    assert experiment_file(evaluated, "reports/test/estimates.json")["sets"]["test"].keys() == {
        "state",
        "reason",
    }
    assert len(recorded(evaluated, "attempt")) == 1


def test_a_study_in_a_subfolder_records_under_its_own_path(tmp_path):
    repository = StudyFolder(tmp_path / "repository")
    study = small_study(repository / "studies/first one", repository=repository.root)
    study.run()
    study.dvc("commit", "--force")
    study.sequester("register", "test")
    study.commit("Register")
    study.dvc("exp", "run", "--temp", "--name", "one", STAGE)
    assert recorded_aucs(study) == [experiment_auc(study)]
    assert repository.git("ls-tree", "--name-only", "evaluation-ledger").text == "studies\n"
    study.run()
    verify(StudyFolder(study / "reports/test"))


def test_an_edited_metric_that_dvc_commit_accepts_fails_verification(evaluated):
    edit_json(evaluated / "reports/test/metrics.json", "auc", 0.99)
    evaluated.dvc("commit", "--force")
    assert "up to date" in evaluated.dvc("repro").text
    assert "metrics.json differs from the ledger: auc is 0.99" in failures(evaluated)["results"]


def test_a_data_edit_that_dvc_overlooks_fails_verification(evaluated):
    evaluated.dvc("status")
    edit_unseen(evaluated, "main.csv", evaluated.ids("test")[0], "a")
    assert "up to date" in evaluated.dvc("repro").text
    assert (
        "The frozen set test has changed: values changed in column a" in failures(evaluated)["data"]
    )
