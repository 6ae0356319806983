"""Slow functions of their arguments alone, which hundreds of studies call with the same ones.

Each still runs for any arguments that are new to this process. The tests of these functions call
them directly, and so never get a remembered answer.
"""

import contextlib
import copy
from functools import cache
from unittest.mock import patch

import cloudpickle
import typer.main

from sequester.intervals.profile import LogisticLikelihood
from sequester.report import rendering


def _remembered(function):
    answers = {}

    def answer(*arguments):
        key = cloudpickle.dumps(arguments)
        if key not in answers:
            answers[key] = function(*arguments)
        return copy.copy(answers[key])

    return answer


_chart_image = _remembered(rendering.chart_image)
_highest = _remembered(LogisticLikelihood.highest)
_get_command = cache(typer.main.get_command)


@contextlib.contextmanager
def remembering():
    """Draw each chart, find each calibration band and build the parser of flags only once."""
    with (
        patch.object(rendering, "chart_image", _chart_image),
        patch.object(LogisticLikelihood, "highest", _highest),
        patch.object(typer.main, "get_command", _get_command),
    ):
        yield
