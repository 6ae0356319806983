"""Reading a table of `data/raw`: in the order of its ids, with its files' digests."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sequester.errors import AbsentFileError, InputError
from sequester.plan.base import is_inner_path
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
