"""Reading one sheet of an Excel workbook."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from sequester.errors import InputError, listing, suggestion
from sequester.tables.header import HEAD_ROWS, filled, find_header, rows_to_inspect
from sequester.tables.source import Grid, Source
from sequester.tables.table import column_key
from sequester.tables.text import as_text

_ZERO_PADDED = re.compile("00+")


def read_excel(source: Source) -> Grid:
    """Read the sheet that holds the table. A formula gives the value that was last saved."""
    rows: list[list[str]] = []
    typed: set[int] = set()
    valueless: set[tuple[int, int]] = set()
    with _workbook(source, formulas=False) as workbook:
        sheet = _choose_sheet(workbook, source)
        for number, cells in enumerate(_rows(sheet), start=1):
            rows.append([_cell_text(cell) for cell in cells])
            for position, cell in enumerate(cells):
                if isinstance(cell.value, float):
                    typed.add(position)
                elif cell.value is None and cell.data_type == "n" and hasattr(cell, "row"):
                    valueless.add((number, position))
    if valueless:
        _refuse_uncalculated(source, sheet.title, valueless)
    head = rows[: rows_to_inspect(source)]
    width = max(map(len, head), default=0)
    start = find_header([row + [""] * (width - len(row)) for row in head], source) + 1
    columns = list(zip_longest(*rows[start - 1 :], fillvalue=""))
    return Grid(
        headers=[column[0] for column in columns],
        columns=[as_text(column[1:]) for column in columns],
        rows=np.arange(start, len(rows), dtype=np.int64) + 1,
        typed=frozenset(typed),
    )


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


def _refuse_uncalculated(source: Source, title: str, valueless: set[tuple[int, int]]) -> None:
    """A program that writes formulas stores no values, and those cells must not pass as empty."""
    with _workbook(source, formulas=True) as workbook:
        for number, cells in enumerate(_rows(workbook[title]), start=1):
            for position, cell in enumerate(cells):
                if cell.data_type == "f" and (number, position) in valueless:
                    raise InputError(
                        f"{source.name}, row {number}, column {cell.column_letter} holds a formula "
                        "with no saved value. Open the workbook in a spreadsheet and save it."
                    )
