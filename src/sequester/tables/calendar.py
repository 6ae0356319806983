"""Rewriting dates in ISO 8601, with the order of day and month told from the whole file."""

import re
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from sequester.errors import InputError
from sequester.tables.source import Grid, Source
from sequester.tables.table import place, quoted
from sequester.tables.text import TEXT, Text, distinct

_ZONE = r"(?: ?(?:Z|UTC|[-+]\d\d:?(?:\d\d)?))?"
_TIME = rf"(?:(?:T|,? +)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?{_ZONE})?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_FLAGS = re.IGNORECASE | re.ASCII
_PLAIN = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|{_DAY}[- /]?{_MONTH}[- /,]*\d{{4}}|{_MONTH} {_DAY},? \d{{4}})"
    + _TIME,
    _FLAGS,
)
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d)({_TIME})", _FLAGS)
_SHORT_NAMED = re.compile(rf"\d\d?[- ]{_MONTH}[- ]\d\d", _FLAGS)
_SAS = re.compile(rf"(\d\d?{_MONTH}\d{{4}}):(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)", _FLAGS)
_SERIAL = re.compile(r"\d{5}(?:\.\d+)?")
_ORDERS = ("day_first", "month_first")
_SHORTEST_DATE = 6
_SAMPLE = 50


def resolve_dates(grid: Grid, positions: list[int], source: Source) -> None:
    """Rewrite the dates in these columns. A cell that is no valid date stays as it is."""
    chosen = source.options.dates
    if chosen not in (None, *_ORDERS):
        raise InputError(
            f"{source.setting('dates')} is {chosen!r}; set it to day_first or month_first."
        )
    columns = {at: distinct(grid.columns[at]) for at in positions if _has_dates(grid.columns[at])}
    proven = {at: _proven_orders(values) for at, (values, _) in columns.items()}
    in_file = set().union(*proven.values())
    for position, (values, codes) in columns.items():
        orders = {chosen} if chosen else proven[position] or in_file
        if len(orders) != 1:
            _refuse_doubt(grid, position, values, codes, source)
        day_first = "day_first" in orders
        written = [_iso(value, day_first=day_first, short_years=bool(chosen)) for value in values]
        grid.columns[position] = pa.array(written, TEXT).take(codes)


def moment_of(cell: str) -> datetime:
    """Read a cell that `resolve_dates` has seen, or raise `ValueError`.

    SAS's spelling is read here and not rewritten there, since recorded freezes hold it as typed.

    >>> moment_of("01JAN2023:10:30:00").isoformat()
    '2023-01-01T10:30:00'
    """
    if found := _SAS.fullmatch(cell):
        return parser.parse(f"{found[1]} {found[2]}")
    return datetime.fromisoformat(cell).replace(tzinfo=None)


def is_date(cell: str) -> bool:
    """Tell whether a cell is spelled as a date."""
    return bool(_PLAIN.fullmatch(cell) or _SAS.fullmatch(cell))


def is_day_count(cell: str) -> bool:
    """Tell whether a cell may be a date as a spreadsheet stores it, such as 45292."""
    return bool(_SERIAL.fullmatch(cell))


def why_no_date(cell: str) -> str:
    """Say how to fix a cell that `moment_of` refuses."""
    if is_day_count(cell):
        return (
            "It looks like a count of days, which Excel, SAS and R each start from another year. "
            "Format the column as dates, and save the table again."
        )
    return "Write it like 2024-01-31; for years of two digits, set data.read.dates."


def _has_dates(text: Text) -> bool:
    long_enough = np.flatnonzero(pc.binary_length(text).to_numpy() >= _SHORTEST_DATE)
    return any(
        _PLAIN.fullmatch(cell) or _YEAR_LAST.fullmatch(cell) or _SHORT_NAMED.fullmatch(cell)
        for cell in text.take(long_enough[:_SAMPLE]).to_pylist()
    )


def _day_and_month(cell: str) -> tuple[int, int] | None:
    """Return the two leading numbers of a date whose order is open. With dots the day leads."""
    found = _YEAR_LAST.fullmatch(cell)
    if not found or len(found[4]) != 4:
        return None
    first, second = int(found[1]), int(found[3])
    return None if found[2] == "." and second <= 12 else (first, second)


def _proven_orders(values: list[str]) -> set[str]:
    pairs = [pair for value in values if (pair := _day_and_month(value))]
    orders = {"day_first" for first, second in pairs if second <= 12 < first <= 31}
    return orders | {"month_first" for first, second in pairs if first <= 12 < second <= 31}


def _refuse_doubt(
    grid: Grid, position: int, values: list[str], codes: np.ndarray, source: Source
) -> None:
    for code, value in enumerate(values):
        pair = _day_and_month(value)
        if pair and pair[0] != pair[1] and min(pair) <= 12 and max(pair) <= 31:
            row = grid.rows[np.argmax(codes == code)]
            raise InputError(
                f"{place(source.name, row, grid.headers[position])} holds {quoted(value)}, and the "
                "file does not settle whether the day or the month comes first. "
                f"Set {source.setting('dates')} to day_first or month_first."
            )


def _iso(cell: str, *, day_first: bool, short_years: bool) -> str:
    try:
        moment = _parse(cell, day_first=day_first, short_years=short_years)
        if moment and moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return cell
    return moment.isoformat().removesuffix("T00:00:00") if moment else cell


def _parse(cell: str, *, day_first: bool, short_years: bool) -> datetime | None:
    if _PLAIN.fullmatch(cell):
        return _parse_plain(cell)
    if short_years and _SHORT_NAMED.fullmatch(cell):
        return _parse_plain(cell[:-2] + _full_year(cell[-2:]))
    found = _YEAR_LAST.fullmatch(cell)
    if not found or (len(found[4]) == 2 and not short_years):
        return None
    first, mark, second, year, time = found.groups()
    if mark == "." and not short_years:
        day_first = day_first or int(second) <= 12
    day, month = (first, second) if day_first else (second, first)
    if int(month) > 12:
        return None
    return _parse_plain(f"{_full_year(year)}-{month:0>2}-{day:0>2}{time}")


def _full_year(year: str) -> str:
    """Read a two-digit year as POSIX does, whatever today's date is."""
    return year if len(year) == 4 else ("19" if int(year) >= 69 else "20") + year


def _parse_plain(cell: str) -> datetime:
    try:
        return datetime.fromisoformat(cell)
    except ValueError:
        return parser.parse(cell)
