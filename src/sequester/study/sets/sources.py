"""A study's tables: how they are read and normalised, and what the plan says of their columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from sequester.errors import AbsentFileError, InputError, suggestion
from sequester.outcomes import READERS
from sequester.outcomes.reader import Opener
from sequester.plan.data import DataPlan
from sequester.plan.plan import Plan
from sequester.tables import ReadOptions, Table, canonical, column_key
from sequester.tables.table import UNNAMED_PREFIX
from sequester.trail.records.rows import NormalisedRows

DIGEST_PREFIX = "sha256:"
"""Starts the name of the column that holds the digests of a column of paths."""


def opener_for(path: Path, data: DataPlan, *, name: str, key: str) -> Opener:
    """Return the plan's way to read the file that its `key` calls `name`, which must exist."""
    if not path.is_file():
        neighbours = sorted(each.name for each in path.parent.glob("[!.]*") if each.is_file())
        advice = suggestion(path.name, neighbours) if neighbours else "Put it there."
        raise AbsentFileError(
            f"{key} names {name}, which is not in the folder {path.parent.name}. {advice} "
            "If DVC tracks it, run `dvc pull`."
        )
    settings = data.read.model_dump()
    if name in data.read_by_file:
        settings |= data.read_by_file[name].model_dump(exclude_none=True)
    named = [*filter(None, [data.subject]), *data.files]
    return Opener(options=ReadOptions(**settings), id=data.id, as_typed=named)


def path_in(folder: Path, path: str) -> Path:
    """Return the file that a cell names, with either kind of slash."""
    return folder / path.replace("\\", "/")


def normalised_rows(
    table: Table, plan: Plan, columns: Iterable[str] | None = None
) -> NormalisedRows:
    """Normalise a table, or some of its columns, as the freeze sees it.

    Ids stay as typed, and a file's digest stands in for its path. A column with no header is
    left out: it is the row numbers that R and pandas write.
    """
    id = column_key(plan.data.id)
    subject = None if plan.data.subject is None else column_key(plan.data.subject)
    names = table.cells.columns if columns is None else [*identity_columns(plan), *columns]
    cells = {}
    for name in dict.fromkeys(names):
        if name in (id, subject):
            cells[name] = table.cells[name]
        elif DIGEST_PREFIX + name in table.cells:
            cells[name] = table.cells[DIGEST_PREFIX + name]
        elif name in outcome_columns(plan):
            cells[name] = READERS[plan.outcome.task].as_frozen(table.cells[name])
        elif not name.startswith((DIGEST_PREFIX, UNNAMED_PREFIX)):
            cells[name] = canonical(table.cells[name])
    rows = NormalisedRows.of(pd.DataFrame(cells), id=id, subject=subject)
    return replace(rows, unlinked=frozenset(outcome_columns(plan))) if plan.data.withhold else rows


def identity_columns(plan: Plan) -> list[str]:
    """Return the keys of the id column and, if there is one, the subject column."""
    names = [plan.data.id, plan.data.subject]
    return list(dict.fromkeys(column_key(name) for name in names if name is not None))


def outcome_columns(plan: Plan) -> list[str]:
    """Return the keys of the columns that hold the outcome."""
    return [column_key(name) for name in plan.outcome.columns]


def file_columns(plan: Plan) -> list[str]:
    """Return the keys of the columns that hold paths of files."""
    return [column_key(name) for name in plan.data.files]


def is_categorical(plan: Plan, column: str) -> bool:
    """Tell whether the plan says that a column's numbers are codes."""
    return column_key(column) in map(column_key, plan.data.categorical)


def missing_codes(plan: Plan, column: str) -> list[str]:
    """Return the plan's missing codes for a column."""
    by_key = {column_key(name): codes for name, codes in plan.data.missing.items()}
    return by_key.get(column_key(column), [])


def as_typed(table: Table, plan: Plan) -> Table:
    """Give the outcome's cells back the paths that they were read from, if they were."""
    reader = READERS[plan.outcome.task]
    typed = {
        key: reader.as_typed(table.cells[key]) for key in outcome_columns(plan) if table.has(key)
    }
    return replace(table, cells=table.cells.assign(**typed)) if reader.names_files else table


def path_columns(plan: Plan) -> list[str]:
    """Return the keys of all columns of paths, the outcome's included."""
    return file_columns(plan) + outcome_columns(plan) * READERS[plan.outcome.task].names_files


def plain_csv(table: Table, plan: Plan, *, without: Iterable[str] = ()) -> bytes:
    """Write a table with its id first, and with no row numbers, which would tell its old order."""
    left_out = set(without)
    keys = [
        key
        for key in dict.fromkeys([column_key(plan.data.id), *table.cells.columns])
        if key not in left_out
        and not key.startswith(DIGEST_PREFIX)
        and (key in outcome_columns(plan) or not key.startswith(UNNAMED_PREFIX))
    ]
    names = [table.headers[key] for key in keys]
    table, content = as_typed(table, plan), pa.BufferOutputStream()
    pa.csv.write_csv(pa.table([pa.array(table.cells[key]) for key in keys], names=names), content)
    return bytes(content.getvalue())


def refuse_labels_among_files(table: Table, outcome: str, files: Sequence[str]) -> None:
    """A model is given its cases' files, so no true mask may be one, or lie in a case's folder."""
    given = {
        PurePosixPath(path.replace("\\", "/")): column
        for column in files
        for path in filter(None, table.cells[column_key(column)])
    }
    for position, cell in enumerate(table.cells[column_key(outcome)]):
        mask = PurePosixPath(cell.replace("\\", "/"))
        for place in filter(given.__contains__, (mask, *mask.parents) if cell else ()):
            raise InputError(
                f"{table.cell(outcome, position)}, and the model would be given that true mask "
                f"through the column {given[place]!r}. Keep the masks in a folder of their own, or "
                "name each image in a column of its own."
            )
