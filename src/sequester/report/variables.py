"""The labels and units that the plan's `study` section gives to columns and to time."""

import re

from sequester.files import Json
from sequester.report.blocks import Cell
from sequester.tables import column_key

_TIME = re.compile(r"\btime (\d[\d.]*(?:e[-+]\d+)?)")
_REGULAR_PLURAL = re.compile(r"(second|minute|hour|day|week|month|year|cycle)s", re.IGNORECASE)


def variable_cell(study: Json, column: str) -> Cell:
    """Name a column by its label and unit. Its own name, which other tables use, is the remark.

    >>> cell = variable_cell({"variables": {"AGE": {"label": "Age", "unit": "years"}}}, "age")
    >>> cell.text, cell.remark
    ('Age, years', '')
    """
    given = _given(study, column)
    label = given.get("label") or column
    text = ", ".join(filter(None, (label, given.get("unit"))))
    return Cell(text, "" if column_key(label) == column_key(column) else f"({column})")


def given_label(study: Json, column: str) -> str | None:
    """Return the label that the plan gives to a column, if any."""
    return _given(study, column).get("label")


def _given(study: Json, column: str) -> Json:
    known = {column_key(name): each for name, each in study.get("variables", {}).items()}
    return dict(known.get(column_key(column), {}))


def with_time_unit(study: Json, period: str) -> str:
    """Give the time in a metric's period its unit.

    >>> [with_time_unit({"time_unit": "years"}, each) for each in ("at time 2.5", "up to time 1")]
    ['at 2.5 years', 'up to 1 year']
    """
    if not (unit := study.get("time_unit")):
        return period
    singular = unit[:-1] if _REGULAR_PLURAL.fullmatch(unit) else unit
    return _TIME.sub(lambda time: f"{time[1]} {singular if time[1] == '1' else unit}", period)


def time_title(study: Json) -> str:
    """Head an axis or a row of times."""
    return f"Time, {study['time_unit']}" if study.get("time_unit") else "Time"
