"""Reading users' tables: one reader for every format, and typed views of its columns."""

from sequester.tables.columns import dates, feature, identifiers, numbers, probability_columns
from sequester.tables.labels import binary_labels, class_labels, group_labels
from sequester.tables.normalisation import NORMALISATION, canonical
from sequester.tables.reader import read_table
from sequester.tables.source import ReadOptions
from sequester.tables.table import Table, column_key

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
