"""How `--help` groups the flags of `init` and `score`, and which tasks it offers."""

import pytest
import typer.main

from sequester.cli.main import app
from sequester.tasks import TASK_NAMES, get_task

COMMANDS = typer.main.get_command(app).commands


def option(command, flag):
    return next(each for each in COMMANDS[command].params if flag in each.opts)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_explained(command):
    flags = [each for each in COMMANDS[command].params if each.opts[0].startswith("--")]
    assert [each.opts[0] for each in flags if not each.help] == []


def test_each_command_offers_the_tasks_that_it_takes():
    for name in TASK_NAMES:
        assert name in option("score", "--task").help
        assert (name in option("init", "--task").help) == get_task(name).in_studies


@pytest.mark.parametrize("command", ["init", "score"])
@pytest.mark.parametrize(
    "flags",
    [
        "--time --event --competing --horizon --censor-at-horizon --probability",
        "--iou --max-detections --tolerance",
        "--classes --probabilities --labels",
        "--within",
    ],
)
def test_the_flags_of_a_task_share_a_panel_apart_from_the_common_ones(command, flags):
    (panel,) = {option(command, flag).rich_help_panel for flag in flags.split()}
    assert panel not in (None, option(command, "--label").rich_help_panel)
