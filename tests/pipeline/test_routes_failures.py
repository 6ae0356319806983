"""Crashes, crowds and a ledger that cannot be written."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest

from sequester.trail.ledger.ledger import Ledger
from support.audits import BRANCH, recorded, recorded_aucs, shown_auc, use_of_test, verify

STAGE = "evaluate@test"

# The imports are paid for once, and then each writer is a process of its own.
TWELVE_WRITERS = """
import multiprocessing, runpy, sys

def write():
    start.wait()
    runpy.run_path("stages/evaluate.py")

sys.argv[1:] = ["test"]
forking = multiprocessing.get_context("fork")
start = forking.Barrier(12)
writers = [forking.Process(target=write) for _ in range(12)]
for writer in writers:
    writer.start()
for writer in writers:
    writer.join()
sys.exit(any(writer.exitcode for writer in writers))
"""


@contextmanager
def doomed_run(study):
    """Start `dvc repro`, and on leaving kill it and its stage with no warning."""
    with subprocess.Popen(
        ["dvc", "repro", "-s", STAGE],
        cwd=study.root,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            kill(process)


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def kill_at(study, kind):
    """Kill a run as soon as it has written an entry of a kind, before it can write the next."""
    ledger = Ledger.open(study.root)
    with doomed_run(study) as process:
        while process.poll() is None:
            with ledger.locked():
                if study.entries(kind):
                    kill(process)
                    return
            time.sleep(0.005)
    pytest.fail(f"the run ended with no {kind}")


@pytest.mark.usefixtures("cold_start")
def test_a_kill_before_the_attempt_spends_nothing(registered):
    with Ledger.open(registered.root).locked(), doomed_run(registered) as process:
        assert any("sequester stage evaluate" in line for line in process.stdout)
    assert shown_auc(registered) is None
    assert use_of_test(registered) == (0, 0, "pre-specified")
    verify(registered)


@pytest.mark.usefixtures("cold_start")
def test_a_kill_during_a_look_spends_it_and_the_next_run_finishes_it(registered):
    kill_at(registered, "attempt")
    assert (shown_auc(registered), recorded_aucs(registered)) == (None, [])
    assert "no result was recorded" in registered.sequester("log").text
    assert use_of_test(registered) == (1, 0, "pre-specified")

    registered.dvc("repro", STAGE)
    assert recorded_aucs(registered) == [shown_auc(registered)]
    assert use_of_test(registered) == (1, 1, "pre-specified")
    registered.run("bootstrap_ci@test", "report")
    assert "with no result recorded" in verify(registered)["looks"]["notes"][1]


@pytest.mark.usefixtures("cold_start")
def test_a_kill_after_the_result_keeps_it(registered):
    kill_at(registered, "result")
    (auc,) = recorded_aucs(registered)
    assert shown_auc(registered) in (None, auc)
    registered.dvc("repro", STAGE)
    assert recorded_aucs(registered) == [shown_auc(registered)] == [auc]
    registered.run("bootstrap_ci@test", "report")
    verify(registered)


def test_twelve_runs_at_once_are_one_look_and_eleven_replays(registered):
    registered.command("warm-python", TWELVE_WRITERS)
    agreements = [body["agreement"] for body in recorded(registered, "result")]
    assert agreements == [None] + ["identical"] * 11
    assert use_of_test(registered) == (1, 11, "pre-specified")
    registered.run("bootstrap_ci@test", "report")
    verify(registered)


def block_the_files(study):
    (study / "ledger/entries").rename(study / "ledger/moved")
    (study / "ledger/entries").symlink_to("an-unmounted-disk")


def block_the_branch(study):
    study.git("branch", "-m", BRANCH, f"{BRANCH}/in-the-way")


@pytest.mark.parametrize("block", [block_the_files, block_the_branch])
def test_a_ledger_that_cannot_be_written_shows_no_number(registered, block):
    block(registered)
    run = registered.dvc("repro", "-s", STAGE, expect=None)
    assert run.code != 0
    assert "The ledger cannot be written" in run.text
    assert shown_auc(registered) is None
    assert registered.entries("attempt") == []
