"""Slow functions of their arguments alone, which hundreds of studies call with the same ones.

Each still runs for any arguments that are new to this process. The tests of these functions call
them directly, and so never get a remembered answer.
"""

import contextlib
import copy
import importlib.metadata
from functools import cache
from unittest.mock import patch

import cloudpickle
import typer.main
from dvc.utils import strictyaml
from dvc.utils.serialize import _yaml

from sequester.intervals.profile import LogisticLikelihood
from sequester.report import rendering


def _remembered(function):
    answers = {}

    def answer(*arguments):
        key = cloudpickle.dumps(arguments)
        if key not in answers:
            answers[key] = function(*arguments)
        return copy.deepcopy(answers[key])

    return answer


_chart_image = _remembered(rendering.chart_image)
_highest = _remembered(LogisticLikelihood.highest)
_get_command = cache(typer.main.get_command)
_version = cache(importlib.metadata.version)
_parse_yaml = _yaml.parse_yaml
_plain_yaml = _remembered(lambda text: _parse_yaml(text, "a file of DVC's"))


def _yaml_for_dvc(text, path, typ="safe"):
    return _plain_yaml(text) if typ == "safe" else _parse_yaml(text, path, typ)


@contextlib.contextmanager
def remembering():
    """Remember charts, calibration bands, the parser of flags, versions and parsed YAML."""
    with (
        patch.object(rendering, "chart_image", _chart_image),
        patch.object(LogisticLikelihood, "highest", _highest),
        patch.object(typer.main, "get_command", _get_command),
        patch.object(importlib.metadata, "version", _version),
        patch.object(strictyaml, "parse_yaml", _yaml_for_dvc),
        patch.object(_yaml, "parse_yaml", _yaml_for_dvc),
    ):
        yield
