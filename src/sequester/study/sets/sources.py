"""Reading a raw table into cases: in the order of their ids, with their files' digests."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from sequester.errors import AbsentFileError, InputError, suggestion
from sequester.plan.base import is_inner_path
from sequester.plan.data import DataPlan
from sequester.plan.plan import Plan
from sequester.study.study import Study
from sequester.tables import ReadOptions, Table, canonical, column_key, identifiers, read_table
from sequester.tables.table import UNNAMED_PREFIX
from sequester.trail.digests import file_digest
from sequester.trail.records.rows import Mask, NormalisedRows

DIGEST_PREFIX = "sha256:"
"""Starts the name of the column that holds the digests of a column of paths."""


@dataclass(frozen=True)
class CaseTable:
    """The same rows twice: as typed, and normalised for digests."""

    table: Table
    rows: NormalisedRows

    def take(self, chosen: Mask) -> "CaseTable":
        """Return the chosen rows."""
        return CaseTable(self.table.take(chosen), self.rows.take(chosen))


def read_user_table(path: Path, data: DataPlan, *, name: str, key: str) -> Table:
    """Read the table that the plan's `key` calls `name`, with the plan's reading settings."""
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
    text_columns = [data.id, *([data.subject] if data.subject else []), *data.files]
    return read_table(path, options=ReadOptions(**settings), text_columns=text_columns)


def read_cases(study: Study, name: str, *, key: str) -> CaseTable:
    """Read a table in `data/raw`."""
    data = study.plan.data
    table = read_user_table(study.raw / name, data, name=name, key=key)
    if len(table.cells) == 0:
        raise InputError(f"{name} has no rows; {key} needs a table with at least one case.")
    ids = identifiers(table, data.id, setting="data.id", unique=True)
    if data.subject is not None:
        identifiers(table, data.subject, setting="data.subject", unique=False)
    digests = {
        DIGEST_PREFIX + column_key(column): _file_digests(table, column, study.raw)
        for column in data.files
    }
    table = replace(table, cells=table.cells.assign(**digests)).take(ids.argsort().to_numpy())
    return CaseTable(table, normalised_rows(table, study.plan))


def _file_digests(table: Table, column: str, folder: Path) -> "pd.Series[str]":
    paths = table.column(column, setting="data.files")
    digests = {"": ""}
    for row, path in paths.items():
        if path in digests:
            continue
        if not (is_inner_path(path) and path_in(folder, path).is_file()):
            raise AbsentFileError(
                f"{table.source}, row {row}, column {column}: {path!r} is no file in data/raw. "
                "Give each path from that folder; if DVC tracks the files, run `dvc pull`."
            )
        digests[path] = file_digest(path_in(folder, path))
    return paths.map(digests).astype(paths.dtype)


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
        elif name in outcome_columns(plan) or not name.startswith((DIGEST_PREFIX, UNNAMED_PREFIX)):
            cells[name] = canonical(table.cells[name])
    return NormalisedRows.of(pd.DataFrame(cells), id=id, subject=subject)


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
