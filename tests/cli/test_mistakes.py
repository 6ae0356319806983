"""Slips in flags and columns end in a message that names them, and never in a wrong analysis."""

import signal
import subprocess
import sys
import time

import pytest
import typer.main

from sequester.cli.main import app
from support.studies import StudyFolder

COMMANDS = typer.main.get_command(app).commands
SURVIVAL = "--time t --event e --score r"


@pytest.fixture
def run(tmp_path):
    def command(words, table="", expect=0):
        (tmp_path / "data.csv").write_text(table.replace(" ", "\n") + "\n")
        return StudyFolder(tmp_path).sequester(*words.split(), expect=expect).text

    return command


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_that_takes_no_list_is_refused_when_repeated(run, name):
    for flag in COMMANDS[name].params:
        if flag.param_type_name == "option" and not flag.multiple:
            words = flag.opts[0] + ("" if flag.is_flag else " 1" * flag.nargs)
            printed = run(f"{name} {words} {words}", expect=2)
            assert f"{flag.opts[0]} is given more than once" in printed


def test_a_list_may_be_repeated_and_the_columns_are_named(run):
    flags = "--label y --score new --against old --metric auc --metric brier --interval none"
    printed = run(f"score data.csv {flags}", "y,new,old 0,.1,.5 1,.7,.4")
    assert "Columns: label 'y', score 'new', against 'old'." in printed
    assert "auc     1.000" in printed and "brier   0.050" in printed


@pytest.mark.parametrize("command", [f"score data.csv {SURVIVAL}", None])
def test_competing_events_are_never_called_missing(run, command):
    command = command or "init study --data data.csv --id t --time r --event e"
    printed = run(command, "t,e,r 2,1,.9 4,2,.5 6,1,.7 8,0,.1 9,0,.2", expect=2)
    assert "row 3, column 'e' holds '2'" in printed
    assert "under --competing" in printed and "biases" in printed
    assert "--missing" not in printed and "multiclass" not in printed


def test_a_code_for_an_unknown_event_may_still_be_listed_as_missing(run):
    table = "t,e,r 2,1,.9 4,-99,.5 6,1,.7 8,0,.1 9,0,.2"
    assert "--missing only if" in run(f"score data.csv {SURVIVAL}", table, expect=2)
    assert "4 cases, 2 events" in run(f"score data.csv {SURVIVAL} --missing e=-99", table)


@pytest.mark.parametrize("command", ["score data.csv --score s", "init x --data data.csv --id s"])
def test_a_continuous_label_points_to_regression(run, command):
    printed = run(f"{command} --label y", "y,s 1.5,1 2.25,2 3.1,3 4.7,4 5.2,5", expect=2)
    assert "set --task to regression" in printed and "--missing" not in printed


def test_a_third_class_points_to_multiclass(run):
    printed = run("score data.csv --label y --score s", "y,s 0,1 1,2 2,3", expect=2)
    assert "set --task to multiclass" in printed


def test_a_probability_past_one_is_tolerated_as_rounding_or_else_its_row_is_named(run):
    table, flags = "y,s 0,.1 0,.2 0,.6 1,.5 1,.8 1,", "--label y --score s --metric brier"
    assert "brier   0.117" in run(f"score data.csv {flags}", table + "1.0000000000000002")
    assert "row 7, column 's' holds '1.01'" in run(f"score data.csv {flags}", table + "1.01")
    flags = "--time t --event e --probability p --horizon 5 --metric brier"
    table = "t,e,p 9,0,.2 1,1,"
    assert "0.020" in run(f"score data.csv {flags}", table + "1.0000000000000002")
    assert "row 3, column 'p'" in run(f"score data.csv {flags}", table + "1.01", expect=2)


def test_score_gives_the_period_and_can_censor_at_the_horizon(run):
    # Of the six pairs, only that of the events at 6 and 7 is discordant.
    table, command = "t,e,r 1,1,4 2,1,3 6,1,1 7,1,2", f"score data.csv {SURVIVAL} --interval none"
    whole = " ".join(run(f"{command} --horizon 5", table).split())
    assert "c_index 0.833 over all follow-up" in whole and "auc 1.000 at time 5" in whole
    cut = " ".join(run(f"{command} --horizon 5 --censor-at-horizon", table).split())
    assert "c_index 1.000 up to time 5" in cut
    assert "needs --horizon" in run(f"{command} --censor-at-horizon", table, expect=2)


def test_small_quantities_keep_their_digits(run):
    flags = "--task regression --label y --score p --interval none"
    printed = run(f"score data.csv {flags}", "y,p .01,.011234 .02,.021234 .03,.031234")
    assert "mae 0.001234" in " ".join(printed.split())


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a POSIX signal.")
def test_an_interrupt_ends_a_command_with_no_traceback(tmp_path):
    rows = (f"{row % 2},{row * 7919 % 10007 / 10007}" for row in range(50_000))
    (tmp_path / "data.csv").write_text("\n".join(["y,s", *rows]))
    script = "from sequester.cli.main import main; print(flush=True); main()"
    words = ["score", "data.csv", "--label", "y", "--score", "s", "--resamples", "100000"]
    with subprocess.Popen(
        [sys.executable, "-c", script, *words],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell makes its background jobs ignore the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 130 and "Traceback" not in errors
