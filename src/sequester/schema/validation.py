"""Checking stored JSON against its type."""

import json
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from sequester.schema.details import CasesDetails, DoneBenchmark, ResultsDetails
from sequester.schema.entries import DevelopmentBody, FreezeBody
from sequester.schema.results import BenchmarkFile, ResultsFile

Shape = TypeVar("Shape")


class ShapeError(ValueError):
    """Stored JSON lacks a key, or holds a value of another type."""


def validated(value: object, shape: type[Shape]) -> Shape:
    """Return the very same value, unknown keys and all, once it is known to have the shape."""
    _check(value, shape)
    _check_writable(value)
    if shape is ResultsFile:
        _check(value, ResultsDetails)
    if shape in (DevelopmentBody, FreezeBody):
        _check(value, CasesDetails)
    if shape is BenchmarkFile and cast(BenchmarkFile, value)["state"] == "done":
        _check(value, DoneBenchmark)
    return cast(Shape, value)


def _check_writable(value: object) -> None:
    """Python's parser lets through what no stage can write: NaN, and half of a character."""
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        raise ShapeError("its content: a number is not finite, or a text is not Unicode") from None


def _check(value: object, shape: type) -> None:
    try:
        _adapter(shape).validate_python(value, strict=True)
    except ValidationError as error:
        # Of a union's branches, the one that got furthest is the one that was meant.
        mistake = max(error.errors(), key=lambda each: len(each["loc"]))
        keys = [str(key) for key in mistake["loc"] if not str(key).endswith("Set")]
        raise ShapeError(f"{'.'.join(keys) or 'its content'}: {mistake['msg'].lower()}") from None


def results_schema() -> dict[str, Any]:
    """Return the JSON Schema of `results.json` and `estimates.json`."""
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return draft | _adapter(ResultsFile).json_schema()


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


if __name__ == "__main__":
    print(json.dumps(results_schema(), indent=1))
