"""Working out the task, and checking the outcome in every table."""

import numpy as np
import pandas as pd

from sequester.errors import InputError, counted, listing
from sequester.files import Json
from sequester.scaffold.request import Request, Task
from sequester.tables import Table, binary_labels, canonical, class_labels, numbers

_FEWEST_OF_A_CLASS = 5


def outcome_section(request: Request, tables: list[Table]) -> tuple[Json, list[str] | None]:
    """Return the plan's `outcome`, and the classes of a multiclass task."""
    task, classes = request.stated_task or _detected_task(request, tables[0]), None
    if task == "survival":
        _check_survival(request, tables)
    elif task == "binary":
        _check_binary(request, tables, request.label, setting="--label")
    else:
        classes = _classes(request, tables)
    keys = {
        "task": task,
        "column": request.label,
        "time": request.time,
        "event": request.event,
        "positive": request.positive,
        "horizon": request.horizon,
    }
    return {key: value for key, value in keys.items() if value is not None}, classes


def _detected_task(request: Request, table: Table) -> Task:
    """Take over two labels for classes, unless one looks like a slip or a code for missing."""
    assert request.label is not None
    missing = request.missing_codes(request.label)
    codes, names = class_labels(table, request.label, setting="--label", missing=missing)
    if len(names) <= 2:
        return "binary"
    is_doubtful = np.bincount(codes[codes >= 0]) < _FEWEST_OF_A_CLASS
    spelled = canonical(pd.Series(names, dtype="string"))
    if {"0", "1"} <= set(spelled) and len(names) == 3:
        is_doubtful |= ~spelled.str.isdigit().to_numpy(dtype=bool)
    if is_doubtful.any():
        doubtful = int(is_doubtful.argmax())
        raise InputError(
            f"{table.cell(request.label, int(np.argmax(codes == doubtful)))}, one of "
            f"{len(names):,} labels ({listing(names)}), which may be no class. Correct it, or "
            "list it under --missing; if every label is a class, add --task multiclass."
        )
    return "multiclass"


def _check_binary(
    request: Request, tables: list[Table], column: str | None, *, setting: str
) -> None:
    assert column is not None
    missing = request.missing_codes(column)
    for table in tables:
        labels = binary_labels(
            table, column, positive=request.positive, setting=setting, missing=missing
        )
        known = labels[~np.isnan(labels)]
        if len(known) == 0:
            raise InputError(f"No row of {table.source} has a value in {column!r} ({setting}).")
        needed = {1} if setting == "--event" else {0, 1}
        if table is tables[0] and not request.is_supplied and not needed <= set(known):
            kind = "positive" if known[0] else "negative"
            raise InputError(
                f"Every label in {table.source}, column {column!r}, counts as {kind}, so no model "
                f"can be trained. Check {setting} and --positive."
            )


def _check_survival(request: Request, tables: list[Table]) -> None:
    assert request.time is not None
    _check_binary(request, tables, request.event, setting="--event")
    missing = request.missing_codes(request.time)
    for table in tables:
        times = numbers(table, request.time, setting="--time", missing=missing)
        if (times < 0).any():
            raise InputError(
                f"{table.cell(request.time, int(np.argmax(times < 0)))}, but --time cannot be "
                "negative. Correct it, or list it under --missing."
            )
        if table is tables[0] and request.horizon and not (times >= request.horizon).any():
            raise InputError(
                f"--horizon is {request.horizon:g}, past every time in {table.source}. "
                f"Give it in the unit of the column {request.time!r}."
            )


def _classes(request: Request, tables: list[Table]) -> list[str]:
    """Find the classes as the split stage will: in the development table, or else in all."""
    column = request.label
    assert column is not None
    missing = request.missing_codes(column)
    defining = tables if request.data is None else tables[:1]
    cells = pd.concat([table.column(column, setting="--label") for table in defining])
    joined = Table(tables[0].source, cells.to_frame(), tables[0].headers)
    classes = class_labels(joined, column, setting="--label", missing=missing)[1]
    if len(classes) < 2:
        found = counted(len(classes), "label")
        raise InputError(f"{joined.source} has {found} in {column!r}; --label needs at least two.")
    for table in tables:
        class_labels(table, column, setting="--label", missing=missing, classes=classes)
    return classes
