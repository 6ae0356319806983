"""A table of text cells that remembers where each came from."""

import difflib
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sequester.errors import InputError, suggestion
from sequester.tables.names import column_key

UNNAMED_PREFIX = "unnamed_"
"""Starts the name of a column that has no header."""

_REPEAT = re.compile(r"(.+)_\(\d+_of_\d+\)")
_DIGITS = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_ROWS_COMPARED = 1_000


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
            self.refuse_repeated(name, setting=setting)
            raise InputError(
                f"{self.source} has no column {name!r}, which {setting} names. {self._advice(name)}"
            )
        return self.cells[key]

    def refuse_repeated(self, name: str, *, setting: str) -> None:
        """Refuse a name that stands for one or all of several columns with the same header."""
        key = column_key(name)
        shared = found[1] if (found := _REPEAT.fullmatch(key)) else key
        if any(other.startswith(f"{shared}_(2_of_") for other in self.cells.columns):
            raise InputError(
                f"{self.source} has more than one column named {shared!r}, and they differ, so "
                f"{setting} cannot tell which is meant. Rename one; letter case and spacing do "
                "not tell names apart."
            )

    def _advice(self, name: str) -> str:
        """Offer the headers, unless they may be a case's cells, which could be held out."""
        headers = {key: self.headers.get(key, key) for key in self.cells.columns}
        is_divided = len(headers) > 1
        if is_divided and not any(self._resembles_cells(*pair) for pair in headers.items()):
            return suggestion(name, headers.values())
        if nearest := difflib.get_close_matches(name, headers.values(), n=1, cutoff=0.8):
            return f"Did you mean {nearest[0]!r}?"
        if not is_divided:
            return "It was read as a single column. Check its header and its delimiter."
        return (
            "The row that was taken for its header looks like a case, and is not shown. If the "
            "table has no header, add a first row that names the columns."
        )

    def _resembles_cells(self, key: str, header: str) -> bool:
        shape = _DIGITS.sub("0", header).removesuffix(" (0 of 0)")
        below = self.cells[key].iloc[:_ROWS_COMPARED].unique()
        return shape == "0" or any(_DIGITS.sub("0", cell) == shape for cell in below)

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
