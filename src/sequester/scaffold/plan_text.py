"""Writing `params.yaml` for people to read: with comments, and with any name safely quoted."""

import math
import re
from pathlib import Path
from typing import Any

import jinja2
import yaml

SCHEMA_PATH = "stages/params.schema.json"
SCHEMA_LINE = f"# yaml-language-server: $schema={SCHEMA_PATH}"

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_./-]*")
_KEYWORDS = {"true", "false", "null", "yes", "no", "on", "off"}
_WIDTH = 100
_COMMENT_COLUMN = 40


def plan_text(**values: Any) -> str:
    """Fill in the commented plan."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["inline"] = inline
    template = environment.get_template("params.yaml.jinja")
    return template.render(values, schema_line=SCHEMA_LINE, entry=entry)


def inline(value: Any) -> str:
    """Write a value on one line, so that every version of YAML reads it alike.

    >>> inline({"no": ["age", "a: b", "010", 0.00001, None]})
    '{"no": [age, "a: b", "010", 1.0e-05, null]}'
    """
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(value[key])}" for key in value) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    style = '"' if isinstance(value, str) else None
    text: str = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=math.inf)
    return text.partition("\n")[0]


def entry(key: str, value: Any, comment: str = "", *, depth: int = 1) -> str:
    """Write a key with its value and comment. A long list or mapping gets one item per line."""
    indent = "  " * depth
    line, items = f"{indent}{inline(key)}: {inline(value)}", []
    if len(line) > _WIDTH and isinstance(value, list | dict):
        line = f"{indent}{inline(key)}:"
        if isinstance(value, list):
            items = [f"{indent}  - {inline(item)}" for item in value]
        else:
            items = [entry(name, item, depth=depth + 1) for name, item in value.items()]
    if comment:
        line = f"{line:<{_COMMENT_COLUMN - 2}}  # {comment}"
    return "\n".join([line, *items])
