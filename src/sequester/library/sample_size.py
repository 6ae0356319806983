"""Answering the questions of `sequester sample-size`."""

import inspect
from collections.abc import Callable
from dataclasses import asdict
from enum import StrEnum
from typing import Any

from sequester.errors import InputError, flag_for
from sequester.files import Json


class Question(StrEnum):
    """What can be asked."""

    SPREAD = "spread"
    WIDTH = "width"
    GOAL = "goal"
    VALIDATION = "validation"
    RUNS = "runs"


def answer_to(question: Question, given: Json) -> tuple[Json, Json]:
    """Return the settings, with their defaults filled in, and the answer."""
    function = _function_for(question)
    settings = _settings(function, given, question)
    return settings, _as_mapping(function(**settings))


def _function_for(question: Question) -> Callable[..., Any]:
    from sequester.analysis.planning import riley, sizes

    def spread(n: int, expected: float, level: float = 0.95) -> Json:
        low, high = sizes.accuracy_spread(n, expected, level=level)
        return {"low": low, "high": high}

    functions: dict[Question, Callable[..., Any]] = {
        Question.SPREAD: spread,
        Question.WIDTH: sizes.size_for_width,
        Question.GOAL: sizes.size_for_goal,
        Question.VALIDATION: riley.size_for_validation,
        Question.RUNS: sizes.runs_needed,
    }
    return functions[question]


def _settings(function: Callable[..., Any], given: Json, question: Question) -> Json:
    """Match the options to a function's arguments, and fill in its defaults."""
    known = inspect.signature(function).parameters
    needed = [name for name, each in known.items() if each.default is inspect.Parameter.empty]
    if unused := [name for name in given if name not in known]:
        raise InputError(
            f"`sample-size {question}` has no use for {_flags(unused)}; "
            f"it takes {_flags(list(known))}."
        )
    if missing := [name for name in needed if name not in given]:
        raise InputError(f"`sample-size {question}` needs {_flags(missing)}.")
    settings = {name: given.get(name, each.default) for name, each in known.items()}
    return {name: value for name, value in settings.items() if value is not None}


def _flags(names: list[str]) -> str:
    return ", ".join(map(flag_for, names))


def _as_mapping(answer: Any) -> Json:
    if isinstance(answer, int):
        return {"runs": answer}
    fields = answer if isinstance(answer, dict) else asdict(answer)
    return {name: value for name, value in fields.items() if value is not None}
