"""Reading Parquet, with each value written as a clean CSV file would hold it."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sequester.errors import InputError
from sequester.tables.source import Grid, Source
from sequester.tables.text import TEXT, Text, as_text, map_distinct

_PANDAS_ROW_NUMBERS = "__index_level_0__"


def read_parquet(source: Source) -> Grid:
    """Read a Parquet file. Its rows are numbered from 1."""
    try:
        with source.path.open("rb") as stream:
            file = pq.ParquetFile(stream)
            source.check_size(rows=file.metadata.num_rows, columns=len(file.schema_arrow))
            table = file.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{source.name} cannot be read as Parquet ({error}). Export it again."
        ) from None
    grid = Grid([], [], np.arange(table.num_rows, dtype=np.int64) + 1)
    typed = set()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name == _PANDAS_ROW_NUMBERS and pa.types.is_integer(column.type):
            continue
        if _is_number(column.type):
            typed.add(len(grid.columns))
        grid.headers.append(name)
        grid.columns.append(_column_text(column, name, source))
    grid.typed = frozenset(typed)
    return grid


def _is_number(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(
        pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    )


def _column_text(column: Any, name: str, source: Source) -> Text:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):
        return _float_text(column)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # UTC, if it has a zone
    try:
        if not pa.types.is_duration(column.type):  # its text would be a count with no unit
            return as_text(column.cast(TEXT))
    except pa.ArrowException:
        pass
    raise InputError(
        f"{source.name}, column {name!r} holds values of type {column.type}. A cell must be one "
        "number, date or piece of text: convert the column or leave it out."
    )


def _float_text(column: Any) -> Text:
    """Print the shortest text that gives the same float back, so float32 0.7 stays 0.7."""
    if pa.types.is_float16(column.type):
        column = pa.array(column.to_numpy().astype(str)).cast(pa.float64())
    text = as_text(pc.if_else(pc.is_nan(column), None, column).cast(TEXT))
    if (pc.max(pc.abs(column)).as_py() or 0) >= 1e9:
        return map_distinct(text, _without_exponent)
    return text


def _without_exponent(cell: str) -> str:
    """Keep a long id that was stored as a float in digits."""
    return str(int(float(cell))) if "e+" in cell and _is_whole(float(cell)) else cell


def _is_whole(value: float) -> bool:
    return value.is_integer() and abs(value) < 2**53
