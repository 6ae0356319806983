"""Reading a table of `data/raw`: in the order of its ids, with its files' digests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sequester.errors import AbsentFileError, InputError
from sequester.outcomes.reader import NO_FILE
from sequester.plan.base import is_inner_path
from sequester.plan.plan import Plan
from sequester.schema.results import SetSize
from sequester.study.sets.case_files import CaseFiles
from sequester.study.sets.outcomes import outcome_in, reader_of
from sequester.study.sets.sources import (
    DIGEST_PREFIX,
    normalised_rows,
    opener_for,
    path_in,
    refuse_labels_among_files,
)
from sequester.study.study import Study
from sequester.tables import Table, column_key, identifiers
from sequester.trail.records.rows import Mask, NormalisedRows


@dataclass(frozen=True)
class CaseTable:
    """The same rows twice: as typed, and normalised for digests."""

    table: Table
    rows: NormalisedRows
    folder: Path | None = None
    """Where its paths start."""

    @property
    def size(self) -> SetSize:
        """The numbers of rows and of subjects."""
        return {"n": len(self.rows), "subjects": len(np.unique(self.rows.subjects))}

    def take(self, chosen: Mask) -> "CaseTable":
        """Return the chosen rows."""
        return CaseTable(self.table.take(chosen), self.rows.take(chosen), self.folder)


def read_cases(study: Study, name: str, *, key: str) -> CaseTable:
    """Read a table in `data/raw`."""
    opener = opener_for(study.raw / name, study.plan.data, name=name, key=key)
    table = reader_of(study.plan).open_cases(study.raw / name, opener)
    if len(table.cells) == 0:
        raise InputError(f"{name} has no rows; {key} needs a table with at least one case.")
    return cases_of(table, study.plan, folder=study.raw, cache=study.file_cache)


def cases_of(table: Table, plan: Plan, *, folder: Path, cache: Path | None = None) -> CaseTable:
    """Check a table's ids, digest the files that it names in a folder, and read its masks."""
    files, reader = CaseFiles(cache), reader_of(plan)
    digests = {
        DIGEST_PREFIX + column_key(column): _per_file(table, column, folder, files.digest)
        for column in plan.data.files
    }
    if reader.names_files and table.has(column := plan.outcome.columns[0]):
        outcome = replace(outcome_in(plan), folder=folder)
        _per_file(table, column, folder, _is_file, missing=[*NO_FILE, *outcome.missing(column)])
        refuse_labels_among_files(table, column, plan.data.files)
        table = reader.with_contents(table, outcome, files.remembered)
    table = in_order_of_ids(replace(table, cells=table.cells.assign(**digests)), plan)
    return CaseTable(table, normalised_rows(table, plan), folder)


def in_order_of_ids(table: Table, plan: Plan) -> Table:
    """Sort a table whose ids and subjects are sound."""
    ids = identifiers(table, plan.data.id, setting="data.id", unique=True)
    if plan.data.subject is not None:
        identifiers(table, plan.data.subject, setting="data.subject", unique=False)
    return table.take(ids.argsort().to_numpy())


def _is_file(path: Path) -> str | None:
    return "" if path.is_file() else None


def _per_file(
    table: Table,
    column: str,
    folder: Path,
    fact: Callable[[Path], str | None],
    missing: Sequence[str] = (),
) -> "pd.Series[str]":
    """Return a fact about each cell's file or folder. One that is not there has none."""
    paths = table.column(column, setting="data.files")
    facts = dict.fromkeys(["", *missing], "")
    for row, path in paths.items():
        if path in facts:
            continue
        if not is_inner_path(path) or (found := fact(path_in(folder, path))) is None:
            raise AbsentFileError(
                f"{table.source}, row {row}, column {column}: {path!r} is no file in "
                f"{folder.parent.name}/{folder.name}. Give each path from that folder; if DVC "
                "tracks the files, run `dvc pull`."
            )
        facts[path] = found
    return paths.map(facts).astype(paths.dtype)
