"""What every section of the plan shares."""

import ast
import inspect
import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from sequester.errors import suggestion


class PlanError(ValueError):
    """A mistake whose message reads on from the key at fault, which `key` may narrow."""

    def __init__(self, message: str, *, key: str = "") -> None:
        super().__init__(message)
        self.key = key


DERIVED: Any = SkipJsonSchema()  # type: ignore[type-arg]
"""Marks a key that nobody writes, since `Section._in_long_form` fills it."""


def split_list(given: dict[str, Any], key: str, rest: str) -> None:
    """Keep the first item of a list under its key, and put the others under `rest`."""
    if isinstance(items := given.get(key), list):
        given[key], given[rest] = (items[0] if items else None), items[1:]


def also_written_as(shape: Any) -> BeforeValidator:
    """Tell the plan's JSON Schema all the forms in which a key may be written."""
    return BeforeValidator(lambda value: value, json_schema_input_type=shape)


@cache
def _definition(owner: type) -> ast.stmt:
    return ast.parse(inspect.getsource(owner)).body[0]


def _describe_keys(schema: dict[str, Any], section: type[BaseModel]) -> None:
    """Put each key's docstring in the JSON Schema. Pydantic would read them at every import."""
    for owner in (each for each in reversed(section.__mro__) if issubclass(each, Section)):
        for field, after in pairwise(ast.iter_child_nodes(_definition(owner))):
            match field, after:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    key = section.model_fields[name].alias or name
                    schema["properties"].get(key, {})["description"] = inspect.cleandoc(text)


class Section(BaseModel):
    """A mapping in the plan, in which an unknown key is an error that offers the nearest one."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        json_schema_extra=_describe_keys,
        protected_namespaces=(),
        defer_build=True,
        ser_json_inf_nan="strings",
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if isinstance(given, dict):
            fields = cls.model_fields.items()
            known = [field.alias or name for name, field in fields if DERIVED not in field.metadata]
            for key in given:
                if key not in known:
                    advice = suggestion(str(key), known)
                    raise PlanError(f"is not a key of the plan. {advice}", key=str(key))
            return cls._in_long_form(dict(given))
        return given

    @classmethod
    def _in_long_form(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Move what a list or a mapping adds to a plain key into derived keys.

        So a list of one is pinned as its item is, and most code needs to know the first alone.
        """
        return given

    def given(self, *names: str) -> list[str]:
        """Return those of the named fields that differ from their defaults."""
        fields = type(self).model_fields
        return [name for name in names if getattr(self, name) != fields[name].default]

    def refuse_keys(self, *names: str, because: str) -> None:
        """Refuse fields that would have no effect."""
        for name in self.given(*names):
            raise PlanError(f"has no effect {because}; remove it.", key=name)


def _as_text(value: Any) -> Any:
    """Let `positive: 1` and `positive: true` name the text in a table's cells."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _not_a_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise PlanError(f"is {str(value).lower()}; give a number.")
    return value


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise PlanError("is not a usable name; use up to 64 letters, digits, '_' and '-'.")
    return name


def inside(folder: str) -> Callable[[str], str]:
    """Return a check that a path stays inside `folder`, where DVC sees it change."""

    def check(path: str) -> str:
        if not is_inner_path(path):
            raise PlanError(f"is {path!r}; put the file in {folder}/ and give its path from there.")
        return path

    return check


def is_inner_path(path: str) -> bool:
    """Tell whether a path is relative and never climbs out of its folder."""
    spellings = PurePosixPath(path), PureWindowsPath(path)
    return bool(path) and not any(each.anchor or ".." in each.parts for each in spellings)


def scalar_or_mapping(value: Any) -> str:
    """Choose the branch of a union, so that a mistake is reported for that branch alone."""
    return "<mapping>" if isinstance(value, dict | Section) else "<scalar>"


Text = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
Name = Annotated[str, BeforeValidator(_as_text), AfterValidator(_plain_name)]
Number = Annotated[float, BeforeValidator(_not_a_boolean)]
Count = Annotated[int, BeforeValidator(_not_a_boolean)]
Share = Annotated[Number, Field(gt=0, lt=1)]
Seed = Annotated[Count, Field(ge=0, lt=2**32)]
RawFile = Annotated[str, AfterValidator(inside("data/raw"))]
ModelFile = Annotated[str, AfterValidator(inside("models"))]
