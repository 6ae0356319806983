"""The one way in for every table."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from sequester.errors import InputError
from sequester.tables.calendar import resolve_dates
from sequester.tables.decimals import resolve_decimals
from sequester.tables.delimited import read_delimited
from sequester.tables.excel import read_excel
from sequester.tables.names import column_key, tidy_cell
from sequester.tables.parquet import read_parquet
from sequester.tables.source import Grid, ReadOptions, Source
from sequester.tables.table import UNNAMED_PREFIX, Table
from sequester.tables.text import as_mask, as_series, is_empty, tidy

_DETECT = ReadOptions()
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"\x1f\x8b": "compressed",
    b"%PDF": "a PDF document",
    b"$FL2": "an SPSS file",
    b"<stata_dta>": "a Stata file",
    **{
        bytes([release, order, 1, 0]): "a Stata file"
        for release in range(104, 116)
        for order in (1, 2)
    },
    bytes(12) + b"\xc2\xea\x81\x60": "a SAS file",
    b"HEADER RECORD*******": "a SAS transport file",
    b"$FL3": "an SPSS file",
    **dict.fromkeys([b"RDX2\n", b"RDX3\n", b"X\n\0\0\0"], "an R data file"),
    **dict.fromkeys([b"BZh91AY&SY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"], "compressed"),
    **dict.fromkeys([b"\x80\x04\x95", b"\x80\x05\x95"], "a Python pickle"),
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy file",
    b"MATLAB 5.0 MAT-file": "a MATLAB file",
    b"SQLite format 3\0": "an SQLite database",
    b"ARROW1": "a Feather file",
    b"version https://git-lfs": "a Git LFS pointer",
}
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}


def read_table(
    path: Path,
    *,
    options: ReadOptions = _DETECT,
    text_columns: Collection[str] = (),
    hint: str = "data.read.{}",
) -> Table:
    """Read a CSV, TSV, Parquet or Excel file, told apart by content.

    Decimal commas become points and dates become ISO 8601, except in `text_columns`. All else
    stays as typed, but for spaces around it. `hint` formats an option's name for messages.
    """
    source = Source(path, options, hint)
    grid = _read_grid(source)
    for position, column in enumerate(grid.columns):
        grid.columns[position] = tidy(column)
    _drop_empty(grid, source)
    _refuse_repeated_header(grid, source)
    _refuse_totals(grid, source)
    _tell_names_apart(grid)
    keys = [column_key(header) for header in grid.headers]

    kept_as_typed = {column_key(name) for name in text_columns}
    free = [at for at, key in enumerate(keys) if key not in kept_as_typed and at not in grid.typed]
    resolve_decimals(grid, free, source)
    resolve_dates(grid, free, source)

    index = pd.Index(grid.rows, name="row")
    columns = {key: as_series(text, index) for key, text in zip(keys, grid.columns, strict=True)}
    headers = dict(zip(keys, grid.headers, strict=True))
    return Table(source.name, pd.DataFrame(columns, index=index, copy=False), headers)


def _read_grid(source: Source) -> Grid:
    if source.path.is_dir():
        raise InputError(f"{source.path} is a folder. Name one CSV, TSV, Parquet or Excel file.")
    if source.path.exists() and not source.path.is_file():
        raise InputError(f"{source.path} is a pipe or a device. Save the table to a file first.")
    try:
        with source.path.open("rb") as stream:
            start = stream.read(32)
    except FileNotFoundError:
        raise InputError(f"{source.path} does not exist. Check the file's name.") from None
    except OSError as error:
        raise InputError(f"{source.path} cannot be opened: {error.strerror}.") from None
    if start.startswith(b"PAR1\x15") or source.path.suffix.lower() == ".parquet":
        return read_parquet(source)
    if start.startswith(b"PK\x03\x04"):
        return read_excel(source)
    for signature, kind in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{source.name} is {kind}. Save the table as CSV, Parquet or .xlsx.")
    return read_delimited(source)


def _drop_empty(grid: Grid, source: Source) -> None:
    """Drop empty rows and nameless empty columns, and name the other nameless columns."""
    blank = np.ones(len(grid.rows), dtype=bool)
    kept = []
    for position, column in enumerate(grid.columns):
        empty = is_empty(column)
        blank &= empty
        if tidy_cell(grid.headers[position]) or not empty.all():
            kept.append(position)
    if blank.all():
        raise InputError(f"{source.name} has a header but no rows below it.")
    grid.headers = [
        tidy_cell(header) or f"{UNNAMED_PREFIX}{number}"
        for number, header in enumerate(grid.headers, start=1)
    ]
    grid.keep(kept)
    if blank.any():
        grid.rows = grid.rows[~blank]
        for position, column in enumerate(grid.columns):
            grid.columns[position] = column.filter(~blank)
    source.check_size(rows=len(grid.rows), columns=len(kept))


def _tell_names_apart(grid: Grid) -> None:
    """Keep one of two equal columns with one name, as a join leaves them. Number unequal ones."""
    by_key: dict[str, list[int]] = {}
    for position, header in enumerate(grid.headers):
        earlier = by_key.setdefault(column_key(header), [])
        if not (earlier and grid.columns[earlier[0]].equals(grid.columns[position])):
            earlier.append(position)
    for positions in (each for each in by_key.values() if len(each) > 1):
        for number, position in enumerate(positions, start=1):
            grid.headers[position] += f" ({number} of {len(positions)})"
    grid.keep(sorted(position for positions in by_key.values() for position in positions))


def _refuse_repeated_header(grid: Grid, source: Source) -> None:
    """Files that were joined end to end leave a header that would count as a case."""
    repeats = np.ones(len(grid.rows), dtype=bool)
    for header, column in zip(grid.headers, grid.columns, strict=True):
        if repeats.any() and not header.startswith(UNNAMED_PREFIX):
            repeats &= as_mask(pc.equal(column, header))
    if repeats.any() and len(grid.columns) > 1:
        raise InputError(
            f"{source.name}, row {grid.rows[repeats.argmax()]} repeats the header. Remove that row."
        )


def _refuse_totals(grid: Grid, source: Source) -> None:
    column = next(column for column in grid.columns if column[-1].as_py())
    start = column[-1].as_py()
    if start.casefold().rstrip(":") in _TOTALS and as_mask(pc.equal(column, start)).sum() == 1:
        raise InputError(
            f"{source.name}, row {grid.rows[-1]} begins with {start!r}, so it looks like a "
            "summary and not a case. Remove that row, or move it up if it is a case."
        )
