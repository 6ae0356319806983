"""From `params.yaml` to a checked plan, or to one message that says what to fix."""

from typing import TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sequester.errors import InputError, listing
from sequester.plan.base import PlanError, Section
from sequester.plan.plan import Plan
from sequester.plan.yaml12 import load_yaml

_MOST_MISTAKES_SHOWN = 5

Checked = TypeVar("Checked", bound=Section)


def parse_plan(text: str, *, source: str = "params.yaml") -> Plan:
    """Check a plan's text, and return the plan that is carried out."""
    return plan_as_written(text, source=source).in_force()


def plan_as_written(text: str, *, source: str = "params.yaml") -> Plan:
    """Check a plan's text."""
    return checked_yaml(text, Plan, source=source)


def checked_yaml(text: str, shape: type[Checked], *, source: str) -> Checked:
    """Check the text of a plan, or of another file of settings."""
    document = load_yaml(text, source=source)
    if not isinstance(document, dict):
        keys = listing(shape.model_fields, most=6)
        raise InputError(f"{source} must be a mapping, with the keys {keys}.")
    newest = max(get_args(shape.model_fields["format"].annotation))
    if isinstance(document.get("format"), int) and document["format"] > newest:
        raise InputError(
            f"{source} has format {document['format']}, and this version reads up to {newest}; "
            "upgrade Sequester."
        )
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        mistakes = [_explain(detail) for detail in error.errors()[:_MOST_MISTAKES_SHOWN]]
        separator = " " if len(mistakes) == 1 else "\n  "
        raise InputError(separator.join([f"In {source}:", *mistakes])) from None


def _explain(detail: ErrorDetails) -> str:
    """Word one mistake. List items count from 1, and the tags of unions are left out."""
    parts = [
        str(part + 1) if isinstance(part, int) and "[key]" not in detail["loc"] else str(part)
        for part in detail["loc"]
        if not str(part).startswith(("<", "[key]"))
    ]
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, PlanError):
        return f"{'.'.join(filter(None, [*parts, cause.key]))} {cause}"
    key = ".".join(parts)
    if detail["type"] == "missing":
        may_be_empty = key in ("study", "intervals", "benchmark")
        return f"{key} is missing; add {f'`{key}: {{}}`' if may_be_empty else 'it'}."
    given = "empty" if detail["input"] is None else f"{detail['input']!r:.80}"
    if detail["type"] in ("model_type", "dict_type"):
        return f"{key} is {given}; it should be a mapping, as in {{key: value}}."
    rule = detail["msg"].replace("Input should", "it should").removeprefix("Value error, ")
    return f"{key} is {given}; {rule[0].lower()}{rule[1:].rstrip('.')}."
