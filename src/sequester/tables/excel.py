"""Reading one sheet of an Excel workbook."""

import datetime
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from sequester import limits
from sequester.errors import InputError, listing, suggestion
from sequester.tables.header import HEAD_ROWS, filled, find_header, rows_to_inspect
from sequester.tables.names import column_key
from sequester.tables.source import Grid, Source
from sequester.tables.text import as_text

_ZERO_PADDED = re.compile("00+")
_ZERO = re.compile("0+|00:00:00")
_LAST_ROW = 1_048_576
# A library that writes formulas asks for them to be calculated. A spreadsheet drops the request.
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"|calcOnSave="(?:0|false)"')


class _Cells:
    """The cells of a sheet that hold something, so that a stray one far away costs nothing."""

    def __init__(self) -> None:
        self.rows: list[int] = []
        self.columns: dict[int, dict[int, str]] = defaultdict(dict)
        self.typed: set[int] = set()
        self.valueless: set[tuple[int, int]] = set()

    def add(self, number: int, cells: Any) -> None:
        """Take in one row."""
        is_filled = False
        for cell in (cell for cell in cells if hasattr(cell, "row")):
            position = cell.column - 1
            if (text := _cell_text(cell)).strip():
                self.columns[position][number], is_filled = text, True
            if isinstance(cell.value, float):
                self.typed.add(position)
            elif cell.value is None and cell.data_type == "n":
                self.valueless.add((number, position))
        if is_filled:
            self.rows.append(number)

    def grid(self, header_row: int) -> Grid:
        """Return the table whose header is in this row."""
        rows = [number for number in self.rows if number > header_row]
        empty = as_text([""] * len(rows))
        columns = [self.columns.get(at, {}) for at in range(max(self.columns) + 1)]
        return Grid(
            headers=[column.get(header_row, "") for column in columns],
            columns=[
                as_text([column.get(number, "") for number in rows]) if column else empty
                for column in columns
            ],
            rows=np.array(rows, dtype=np.int64),
            typed=frozenset(self.typed),
        )


def read_excel(source: Source) -> Grid:
    """Read the sheet that holds the table. A formula gives the value that was last saved."""
    found, head, spanned = _Cells(), [], 0
    with _workbook(source, formulas=False) as workbook:
        sheet, inspected = _choose_sheet(workbook, source), rows_to_inspect(source)
        for number, cells in enumerate(_rows(sheet), start=1):
            found.add(number, cells)
            if number <= inspected:
                head.append([_cell_text(cell) for cell in cells])
            spanned += len(cells)
            _check_extent(source, number, max(spanned, len(found.rows) * len(found.columns)))
        has_placeholders = _has_placeholders(source)
    if found.valueless or has_placeholders:
        _refuse_uncalculated(source, sheet.title, found, has_placeholders=has_placeholders)
    if source.options.header_row is None:
        width = max(map(len, head), default=0)
        head = [row + [""] * (width - len(row)) for row in head]
    return found.grid(find_header(head, source) + 1)


def _check_extent(source: Source, row: int, cells: int) -> None:
    if row > _LAST_ROW or cells > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"{source.name} spans more than {_LAST_ROW:,} rows or {limits.MAX_SHEET_CELLS:,} "
            "cells, which are the limits for a sheet. Delete the rows and columns beyond the "
            "table, or save it as CSV."
        )


def _check_package(source: Source) -> None:
    with zipfile.ZipFile(source.path) as package:
        names, unpacked = package.namelist(), sum(each.file_size for each in package.infolist())
    if "[Content_Types].xml" not in names:
        kind = "an OpenDocument file" if "content.xml" in names else "a zip file of other files"
        raise InputError(f"{source.name} is {kind}. Save the table as CSV, Parquet or .xlsx.")
    if unpacked > (most := limits.most_unpacked(source.path.stat().st_size)):
        raise InputError(f"{source.name} unpacks to more than {most:,} bytes. Save it as CSV.")


def _has_placeholders(source: Source) -> bool:
    """Tell whether there are formulas that no spreadsheet has calculated."""
    with zipfile.ZipFile(source.path) as package:
        names = package.namelist()
        books = (package.read(name) for name in names if name.endswith("workbook.xml"))
        sheets = (package.read(name) for name in names if "worksheets/" in name)
        return any(map(_NEVER_CALCULATED.search, books)) and any(b"f>" in xml for xml in sheets)


@contextmanager
def _workbook(source: Source, *, formulas: bool) -> Iterator[Any]:
    try:
        import openpyxl
    except ImportError:
        raise InputError(
            f"{source.name} is an Excel workbook, which needs the extra 'excel' "
            "(pip install openpyxl). Or save the sheet as CSV."
        ) from None
    with source.path.open("rb") as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and the like
        try:
            _check_package(source)
            yield openpyxl.load_workbook(stream, read_only=True, data_only=not formulas)
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            raise InputError(
                f"{source.name} cannot be read as an Excel workbook ({error}). "
                "Save the table as .xlsx or CSV."
            ) from None


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    yield from sheet.iter_rows()


def _choose_sheet(workbook: Any, source: Source) -> Any:
    wanted = source.options.sheet
    if wanted is not None:
        for sheet in workbook.worksheets:
            if column_key(sheet.title) == column_key(wanted):
                return sheet
        raise InputError(
            f"{source.name} has no sheet {wanted!r}, which {source.setting('sheet')} names. "
            + suggestion(wanted, workbook.sheetnames)
        )
    visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    tables = [sheet for sheet in visible if _holds_table(sheet)]
    if len(tables) > 1:
        raise InputError(
            f"{source.name} has a table on each of the sheets "
            f"{listing(repr(sheet.title) for sheet in tables)}. "
            f"Set {source.setting('sheet')} to the one to read."
        )
    return (tables or visible or workbook.worksheets)[0]


def _holds_table(sheet: Any) -> bool:
    head = ([_cell_text(cell) for cell in cells] for cells in islice(_rows(sheet), HEAD_ROWS))
    return sum(filled(row) > 1 for row in head) > 1


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if isinstance(value, int) and _ZERO_PADDED.fullmatch(cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def _refuse_uncalculated(
    source: Source, title: str, found: _Cells, *, has_placeholders: bool
) -> None:
    """A program that writes formulas stores no value for them, or else 0 for every one."""
    first_formulas: dict[int, Any] = {}
    calculated = set()
    with _workbook(source, formulas=True) as workbook:
        for number, cells in enumerate(_rows(workbook[title]), start=1):
            for position, cell in enumerate(cells):
                if cell.data_type != "f":
                    continue
                if (number, position) in found.valueless:
                    raise _uncalculated(source, cell, "with no saved value")
                first_formulas.setdefault(position, cell)
                if not _ZERO.fullmatch(found.columns.get(position, {}).get(number, "")):
                    calculated.add(position)
    for position, cell in first_formulas.items():
        if has_placeholders and position not in calculated:
            raise _uncalculated(source, cell, "that was never calculated, and so reads as 0")


def _uncalculated(source: Source, cell: Any, state: str) -> InputError:
    return InputError(
        f"{source.name}, row {cell.row}, column {cell.column_letter} holds a formula {state}. "
        "Open the workbook in a spreadsheet, recalculate it and save it."
    )
