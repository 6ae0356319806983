import shutil

import pandas as pd
import pytest

from sequester.study.evaluation import held_out
from support.audits import edit_json, failures, file_digests, unchecked, verify


def shift_predictions(study, by):
    for path in (study / "data/predictions").glob("*/*.parquet"):
        frame = pd.read_parquet(path)
        frame.assign(score=frame["score"] * (1 - by)).to_parquet(path, index=False)


def test_recompute_is_a_recorded_replay_that_leaves_nothing_unchecked(looked):
    before = file_digests(looked / "reports"), looked.json("ledger/state.json")
    assert looked.sequester("verify", "--recompute").text.endswith("Verified in full.\n")
    assert [(each["looks"], each["replays"]) for each in looked.status().values()] == [(1, 1)] * 2
    assert (file_digests(looked / "reports"), looked.json("ledger/state.json")) == before
    verify(looked)


def test_recompute_is_never_a_first_look(built):
    built.sequester("register", "test")
    assert verify(built, "--recompute")["recompute"]["notes"] == ["No held-out set is open."]
    assert built.entries("attempt") == []


def test_recompute_does_not_finish_a_look_that_was_half_made(built):
    built.sequester("register", "test")
    built.run("evaluate@test")
    assert (
        "No held-out set was replayed"
        in unchecked(verify(built, "--recompute", expect=1))["recompute"]
    )
    assert len(built.entries("attempt")) == 1


def test_recompute_without_predictions_fails(looked):
    shutil.rmtree(looked / "data/predictions")
    assert "dvc pull" in failures(looked, "--recompute")["recompute"]


def test_other_last_digits_pass_before_and_after_a_run(looked):
    shift_predictions(looked, by=1e-9)
    verify(looked, "--recompute")
    assert looked.entries("result")[-1]["body"]["agreement"] == "within tolerance"
    looked.look()
    looked.look("validation")
    looked.run("report")
    verify(looked)


def test_other_predictions_fail_and_open_nothing(looked):
    shift_predictions(looked, by=0.01)
    count = len(looked.entries())
    assert "not the registered ones" in failures(looked, "--recompute")["registrations"]
    assert len(looked.entries()) == count


def test_recompute_finds_an_edited_validation_interval(looked):
    edit_json(looked / "reports/validation/results.json", "sets.validation.metrics.auc.low", 0.123)
    looked.run("report")
    assert "--recompute adds intervals" in unchecked(verify(looked))["validation"]
    assert "metrics.auc.low is 0.123" in failures(looked, "--recompute")["validation"]


def test_recompute_finds_an_edited_benchmark(built):
    built.change_plan({"benchmark": {"models": ["logistic"], "runs": 3}})
    built.run("benchmark", "report")
    assert "not run again" in unchecked(verify(built))["benchmark"]
    assert verify(built, "--recompute")["benchmark"]["status"] == "passed"
    edit_json(built / "reports/benchmark/results.json", "best", 0.99)
    assert "best is 0.99" in failures(built, "--recompute")["benchmark"]


def test_a_divergence_fails_until_the_report_shows_both_results(built):
    """The look is made by a library with a fault, which the installed one no longer has."""
    sound = held_out.full_results

    def faulty(*arguments, **options):
        results = sound(*arguments, **options)
        results["metrics"]["auc"]["low"] += 0.01
        return results

    built.sequester("register", "test")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(held_out, "full_results", faulty)
        built.run()
    verify(built)
    printed = built.sequester("verify", "--recompute", expect=1).text
    assert "diverged from reports/test/results.json in metrics.auc.low" in printed
    assert "report" in failures(built)

    built.run("bootstrap_ci@test", "report")
    assert "diverged from their look" in verify(built)["looks"]["notes"][-1]
    built.sequester("verify", "--recompute")
    results = built.json("reports/test/results.json")["sets"]["test"]
    del results["diverged_from"]
    edit_json(built / "reports/test/results.json", "sets.test", results)
    assert "diverged_from is absent" in failures(built)["results"]
