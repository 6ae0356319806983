"""Reading users' tables: one reader for every format, and typed views of its columns.

The names load on first use, so that `column_key` costs no pandas.
"""

import importlib
from typing import TYPE_CHECKING

from sequester.tables.names import column_key

if TYPE_CHECKING:
    from sequester.tables.columns import dates, feature, identifiers, numbers, probability_columns
    from sequester.tables.labels import binary_labels, class_labels, group_labels
    from sequester.tables.normalisation import NORMALISATION, canonical
    from sequester.tables.reader import read_table
    from sequester.tables.source import ReadOptions
    from sequester.tables.table import Table

__all__ = [
    "NORMALISATION",
    "ReadOptions",
    "Table",
    "binary_labels",
    "canonical",
    "class_labels",
    "column_key",
    "dates",
    "feature",
    "group_labels",
    "identifiers",
    "numbers",
    "probability_columns",
    "read_table",
]

_HOMES = {
    "columns": ("dates", "feature", "identifiers", "numbers", "probability_columns"),
    "labels": ("binary_labels", "class_labels", "group_labels"),
    "normalisation": ("NORMALISATION", "canonical"),
    "reader": ("read_table",),
    "source": ("ReadOptions",),
    "table": ("Table",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
