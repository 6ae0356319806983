"""A table that keeps what is worked out about its columns, since every pair of sets is compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from sequester.tables import Table, canonical
from sequester.tables.normalisation import canonical_text
from sequester.tables.text import Text, as_mask, as_text

_SAMPLE = 200


def person_keys(ids: "pd.Series[str]") -> "pd.Series[str]":
    """Return ids without the differences that another export may add: case, and a number's zeros.

    >>> person_keys(pd.Series(["P1", "7.0", "007", "7,00", "70", "0"])).tolist()
    ['p1', '7', '7', '7', '70', '0']
    """
    return ids.str.lower().str.replace(r"^0*([0-9]+)(?:[.,]0+)?$", r"\1", regex=True)


def among(values: Text, known: Text) -> NDArray[np.bool_]:
    """Tell for each value whether it is one of the known ones."""
    return as_mask(pc.is_in(values, value_set=known))


@dataclass(frozen=True)
class ComparedColumn:
    """One column's cells, in each of the forms that the checks compare."""

    cells: "pd.Series[str]"

    @cached_property
    def spelled(self) -> Text:
        """Each cell in its one spelling."""
        return canonical_text(as_text(self.cells))

    @cached_property
    def people(self) -> Text:
        """Each cell as the key of a person."""
        return as_text(person_keys(self.cells))

    @cached_property
    def holds_names(self) -> bool:
        """Whether the first cells are all words, or all the same."""
        sample = canonical(self.cells.iloc[:_SAMPLE])
        return bool(sample.str.contains("[a-df-z]").all() or sample.nunique() == 1)

    @cached_property
    def counts_rows(self) -> bool:
        """Whether the cells are consecutive numbers, in any order."""
        cells, whole = self.cells, r"[0-9]{1,15}"
        if len(cells) < 10 or not cells.iloc[0].isdigit() or not cells.str.fullmatch(whole).all():
            return False
        return bool((np.diff(np.sort(cells.astype("int64").to_numpy())) == 1).all())


class ComparedTable(Table):
    """Make one for each set, and pass the same one to every check."""

    @classmethod
    def of(cls, table: Table) -> "ComparedTable":
        """Wrap a table, unless it is wrapped already."""
        return table if isinstance(table, cls) else cls(table.source, table.cells, table.headers)

    @cached_property
    def columns(self) -> dict[str, ComparedColumn]:
        """The columns by key."""
        return {str(key): ComparedColumn(cells) for key, cells in self.cells.items()}
