"""A table of text cells that remembers where each came from."""

import unicodedata
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sequester.errors import InputError, suggestion
from sequester.tables.text import tidy_cell

UNNAMED_PREFIX = "unnamed_"
"""Starts the name of a column that has no header."""


def column_key(name: str) -> str:
    """Return the form in which column names are compared.

    >>> column_key(" Patient  ID"), column_key("patient_id")
    ('patient_id', 'patient_id')
    """
    return "_".join(unicodedata.normalize("NFKC", tidy_cell(name)).casefold().split())


def place(source: str, row: int, header: str) -> str:
    """Name a cell for a message."""
    return f"{source}, row {row}, column {header!r}"


def quoted(cell: str) -> str:
    """Show a cell in a message: escaped, and cut if it is long."""
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")


@dataclass(frozen=True)
class Table:
    """The cells of one file, as text.

    `cells` has a column for each `column_key`, and its index holds each row's number in the file.
    An empty cell is "". `headers` maps each key to the header as it was typed.
    """

    source: str
    cells: pd.DataFrame
    headers: dict[str, str]

    def has(self, name: str) -> bool:
        """Tell whether a column has this name, letter case and spacing aside."""
        return column_key(name) in self.cells.columns

    def column(self, name: str, *, setting: str) -> "pd.Series[str]":
        """Return the column that `setting` names."""
        key = column_key(name)
        if key not in self.cells.columns:
            known = (self.headers.get(other, other) for other in self.cells.columns)
            raise InputError(
                f"{self.source} has no column {name!r}, which {setting} names. "
                + suggestion(name, known)
            )
        return self.cells[key]

    def take(self, rows: ArrayLike) -> "Table":
        """Return the rows chosen by a mask or by position. They keep their numbers."""
        chosen = np.asarray(rows)
        positions = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)
        return replace(self, cells=self.cells.iloc[positions])

    def header(self, name: str) -> str:
        """Return a column's header as it was typed."""
        return self.headers.get(column_key(name), name)

    def cell(self, name: str, position: int) -> str:
        """Say for a message where a cell is and what it holds."""
        value = self.cells[column_key(name)].iloc[position]
        where = place(self.source, self.cells.index[position], self.header(name))
        return f"{where} holds {quoted(value)}" if value else f"{where} is empty"
