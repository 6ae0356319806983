"""Reading a table of `data/raw`: in the order of its ids, with its files' digests."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sequester.errors import AbsentFileError, InputError
from sequester.plan.base import is_inner_path
from sequester.plan.plan import Plan
from sequester.schema.results import SetSize
from sequester.study.sets.sources import DIGEST_PREFIX, normalised_rows, path_in, read_user_table
from sequester.study.study import Study
from sequester.tables import Table, column_key, identifiers
from sequester.trail.digests import file_digest
from sequester.trail.records.rows import Mask, NormalisedRows


@dataclass(frozen=True)
class CaseTable:
    """The same rows twice: as typed, and normalised for digests."""

    table: Table
    rows: NormalisedRows

    @property
    def size(self) -> SetSize:
        """The numbers of rows and of subjects."""
        return {"n": len(self.rows), "subjects": len(np.unique(self.rows.subjects))}

    def take(self, chosen: Mask) -> "CaseTable":
        """Return the chosen rows."""
        return CaseTable(self.table.take(chosen), self.rows.take(chosen))


def read_cases(study: Study, name: str, *, key: str) -> CaseTable:
    """Read a table in `data/raw`."""
    table = read_user_table(study.raw / name, study.plan.data, name=name, key=key)
    if len(table.cells) == 0:
        raise InputError(f"{name} has no rows; {key} needs a table with at least one case.")
    return cases_of(table, study.plan, folder=study.raw)


def cases_of(table: Table, plan: Plan, *, folder: Path) -> CaseTable:
    """Check a table's ids, and digest the files that it names in a folder."""
    digests = {
        DIGEST_PREFIX + column_key(column): _file_digests(table, column, folder)
        for column in plan.data.files
    }
    table = in_order_of_ids(replace(table, cells=table.cells.assign(**digests)), plan)
    return CaseTable(table, normalised_rows(table, plan))


def in_order_of_ids(table: Table, plan: Plan) -> Table:
    """Sort a table whose ids and subjects are sound."""
    ids = identifiers(table, plan.data.id, setting="data.id", unique=True)
    if plan.data.subject is not None:
        identifiers(table, plan.data.subject, setting="data.subject", unique=False)
    return table.take(ids.argsort().to_numpy())


def _file_digests(table: Table, column: str, folder: Path) -> "pd.Series[str]":
    paths = table.column(column, setting="data.files")
    digests = {"": ""}
    for row, path in paths.items():
        if path in digests:
            continue
        if not (is_inner_path(path) and path_in(folder, path).is_file()):
            raise AbsentFileError(
                f"{table.source}, row {row}, column {column}: {path!r} is no file in "
                f"{folder.parent.name}/{folder.name}. Give each path from that folder; if DVC "
                "tracks the files, run `dvc pull`."
            )
        digests[path] = file_digest(path_in(folder, path))
    return paths.map(digests).astype(paths.dtype)
