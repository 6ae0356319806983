"""Checking stored JSON against its type."""

import json
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from sequester.schema.results import ResultsFile

Shape = TypeVar("Shape")


class ShapeError(ValueError):
    """Stored JSON lacks a key, or holds a value of another type."""


def validated(value: object, shape: type[Shape]) -> Shape:
    """Return the very same value, unknown keys and all, once it is known to have the shape."""
    try:
        _adapter(shape).validate_python(value, strict=True)  # type: ignore[arg-type]
    except ValidationError as error:
        # Of a union's branches, the one that got furthest is the one that was meant.
        mistake = max(error.errors(), key=lambda each: len(each["loc"]))
        keys = [str(key) for key in mistake["loc"] if not str(key).endswith("Set")]
        raise ShapeError(f"{'.'.join(keys) or 'its content'}: {mistake['msg'].lower()}") from None
    return cast(Shape, value)


def results_schema() -> dict[str, Any]:
    """Return the JSON Schema of `results.json` and `estimates.json`."""
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return draft | _adapter(ResultsFile).json_schema()


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


if __name__ == "__main__":
    print(json.dumps(results_schema(), indent=1))
