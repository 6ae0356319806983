"""Slow functions of their arguments alone, which hundreds of studies call with the same ones.

Each still runs for any arguments that are new to this run, and an error is never remembered.
The tests of these functions call them directly, and so never get a remembered answer.
"""

import contextlib
import hashlib
import importlib.metadata
import os
import pickle
import tempfile
import uuid
from functools import cache
from pathlib import Path
from unittest.mock import patch

import cloudpickle
import typer.main
from dvc.config_schema import SCHEMA
from dvc.parsing import interpolate
from dvc.utils import strictyaml
from dvc.utils.serialize import _yaml

from sequester.intervals.profile import LogisticLikelihood
from sequester.plan import reading
from sequester.report import rendering
from sequester.schema import validation

# The first process of a run makes the folder, and those that it starts share it.
if "REMEMBERED_ANSWERS" not in os.environ:
    _until_exit = tempfile.TemporaryDirectory()
    os.environ["REMEMBERED_ANSWERS"] = _until_exit.name
_ANSWERS = Path(os.environ["REMEMBERED_ANSWERS"])


def _remembered(function):
    def answer(*arguments, **options):
        asked = cloudpickle.dumps((function.__qualname__, arguments, options))
        path = _ANSWERS / hashlib.sha256(asked).hexdigest()
        if not path.exists():
            draft = path.with_suffix(f".{uuid.uuid4()}")
            draft.write_bytes(pickle.dumps(function(*arguments, **options)))
            draft.replace(path)
        return pickle.loads(path.read_bytes())

    return answer


_chart_image = _remembered(rendering.chart_image)
_highest = _remembered(LogisticLikelihood.highest)
_check_writable = _remembered(validation._check_writable)
_plan_as_written = _remembered(reading.plan_as_written)
_get_command = cache(typer.main.get_command)
_version = cache(importlib.metadata.version)

# DVC parses and checks every stage, and the address of each of its files, whenever it is opened.
_parse_expression = cache(interpolate.parse_expr)
_check_address = _remembered(SCHEMA["remote"][str])
_parse_yaml, _check_yaml = _yaml.parse_yaml, strictyaml.validate
_plain_yaml = _remembered(lambda text: _parse_yaml(text, "a file of DVC's"))
_valid_texts = set()


def _yaml_for_dvc(text, path, typ="safe"):
    return _plain_yaml(text) if typ == "safe" else _parse_yaml(text, path, typ)


def _check_yaml_once(data, schema, text=None, **source):
    key = (id(schema), text)
    if text is None or key not in _valid_texts:
        data = _check_yaml(data, schema, text, **source)
        _valid_texts.add(key)
    return data


@contextlib.contextmanager
def remembering():
    """Remember charts, calibration bands, the parser of flags, versions and parsed files."""
    with (
        patch.object(rendering, "chart_image", _chart_image),
        patch.object(LogisticLikelihood, "highest", _highest),
        patch.object(validation, "_check_writable", _check_writable),
        patch.object(reading, "plan_as_written", _plan_as_written),
        patch.object(typer.main, "get_command", _get_command),
        patch.object(importlib.metadata, "version", _version),
        patch.object(interpolate, "parse_expr", _parse_expression),
        patch.dict(SCHEMA["remote"], {str: _check_address}),
        patch.object(strictyaml, "parse_yaml", _yaml_for_dvc),
        patch.object(strictyaml, "validate", _check_yaml_once),
        patch.object(_yaml, "parse_yaml", _yaml_for_dvc),
    ):
        yield
