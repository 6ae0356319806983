"""Reading CSV and its relatives.

Arrow reads a regular file fast, but passes over broken quotes. So it is given quotes as plain
characters, and any file that is not regular when read that way goes to Python's strict reader,
which also finds the row to blame.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from sequester.errors import InputError, counted
from sequester.tables.encoding import find_encoding
from sequester.tables.header import filled, find_header, rows_to_inspect
from sequester.tables.source import Grid, Source
from sequester.tables.text import TEXT, Text, as_mask, as_text, change_where, matches, may_hold

_DELIMITERS = ("\t", ";", ",", "|")
_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_PADDED_QUOTES = re.compile(r'("(?:[^"]|"")*+") *')
_BATCH_CELLS = 200_000
_LONGEST_CELL = 2**31 - 1


def read_delimited(source: Source) -> Grid:
    """Read a text table."""
    csv.field_size_limit(_LONGEST_CELL)
    encoding = find_encoding(source)
    with _lines(source, encoding) as lines:
        first_lines = list(islice(lines, rows_to_inspect(source)))
    delimiter = _find_delimiter(first_lines, source)
    source.check_size(columns=max((len(row) for row in _split(first_lines, delimiter)), default=0))

    with _lines(source, encoding) as lines:
        records = _records(lines, delimiter, source)
        head = list(islice(records, rows_to_inspect(source)))
        if first_lines and _SEPARATOR_LINE.fullmatch(first_lines[0]):
            head[0] = []
        start = find_header(head, source) + 1
        headers = head[start - 1]
        width = _width(headers, head[start:])
        one_line_each = not any("\n" in cell or "\r" in cell for cell in chain(*head[:start]))
        columns = (
            _read_regular(source, encoding, delimiter, start, width) if one_line_each else None
        )
        if columns is None:
            columns = _read_strictly(chain(head[start:], records), start, width, source)
    rows = np.arange(len(columns[0]), dtype=np.int64) + start + 1
    return Grid([*headers, *[""] * width][:width], columns, rows, delimiter=delimiter)


@contextmanager
def _lines(source: Source, encoding: str) -> Iterator[Iterator[str]]:
    with source.path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding) as stream:
        yield stream


def _split(lines: Iterable[str], delimiter: str) -> list[list[str]]:
    return [row for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if row]


def _find_delimiter(lines: list[str], source: Source) -> str:
    chosen = source.options.delimiter
    if chosen is not None:
        delimiter = _NAMES.get(chosen.lower(), chosen)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise InputError(
                f"{source.setting('delimiter')} is {chosen!r}; give one character, or 'tab'."
            )
        return delimiter
    if lines and (declared := _SEPARATOR_LINE.fullmatch(lines[0])):
        return declared[1]
    lines = lines[(source.options.header_row or 1) - 1 :]
    fits = {delimiter: _fit(lines, delimiter) for delimiter in _DELIMITERS}
    best = max(fits, key=lambda delimiter: fits[delimiter])
    return best if fits[best][0] else ","


def _fit(lines: list[str], delimiter: str) -> tuple[int, bool]:
    """Count the lines that a delimiter cuts into the same number of cells, header included."""
    if not any(delimiter in line for line in lines):
        return 0, False
    widths = Counter(len(row) for row in _split(lines, delimiter) if len(row) > 1)
    if not widths:
        return 0, False
    width, count = widths.most_common(1)[0]
    # A lone "|" or ";" in every row is more likely part of a cell than the only delimiter.
    return count, width > 2 or delimiter != "|"


def _records(lines: Iterator[str], delimiter: str, source: Source) -> Iterator[list[str]]:
    """Yield the rows, and refuse quotes that are broken or that swallow whole rows."""
    padding = re.compile(f'" +(?:{re.escape(delimiter)}|$)')
    spanned: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            spanned.append(line)
            padded = delimiter != " " and '" ' in line and padding.search(line)
            yield _PADDED_QUOTES.sub(r"\1", line) if padded else line

    row = 0
    try:
        reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
        for row, record in enumerate(reader, start=1):
            if len(spanned) > 1 and _are_whole_rows(spanned, delimiter, len(record)):
                raise InputError(
                    f"{source.name}, row {row} has a quotation mark that joins "
                    f"{len(spanned)} lines, each of which looks like a row. Remove the mark; or, "
                    "if the cell does hold a line break, save the table as Excel or Parquet."
                )
            spanned.clear()
            yield record
    except csv.Error:
        raise InputError(
            f"{source.name}, row {row + 1} has a quotation mark that is not closed at the end of "
            'its cell. Close or remove it; inside a quoted cell, write it twice ("").'
        ) from None


def _are_whole_rows(lines: list[str], delimiter: str, width: int) -> bool:
    return width > 1 and all(line.count(delimiter) >= width - 1 for line in lines if line.strip())


def _width(headers: list[str], body: list[list[str]]) -> int:
    """Return the number of cells in a row. Rows, or the header, may end in empty cells."""
    named = max(position for position, name in enumerate(headers) if name.strip()) + 1
    widths = Counter(len(row) for row in body if filled(row))
    usual = widths.most_common(1)[0][0] if widths else named
    beyond_header = any(filled(row[len(headers) :]) for row in body)
    return usual if usual >= named and not beyond_header else len(headers)


def _read_regular(
    source: Source, encoding: str, delimiter: str, start: int, width: int
) -> list[Text] | None:
    """Read rows that take one line each and quote no delimiter; return None for any others."""
    names = [str(position) for position in range(width)]
    try:
        with pa.OSFile(str(source.path)) as stream:
            table = arrow_csv.read_csv(
                stream,
                arrow_csv.ReadOptions(
                    column_names=names,
                    skip_rows=start,
                    encoding=encoding,
                    use_threads=False,
                    block_size=1 << 25,
                ),
                arrow_csv.ParseOptions(
                    delimiter=delimiter, quote_char=False, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
            )
    except (pa.ArrowException, UnicodeError):
        return None
    columns = table.columns
    del table  # so that each column's chunks are freed as it is replaced
    for position in range(width):
        columns[position] = _unquote(as_text(columns[position]))
        if columns[position] is None:
            return None
        if len(columns[position]) > _BATCH_CELLS:
            pa.default_memory_pool().release_unused()
    return list(columns)


def _unquote(text: Text) -> Text | None:
    if not may_hold(text, '"'):
        return text
    text = pc.ascii_trim(text, " ")
    opened = as_mask(pc.starts_with(text, '"'))
    if not matches(text.filter(opened), '"(?:[^"]|"")*"').all():
        return None
    return change_where(
        text,
        opened,
        lambda cells: pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"'),
    )


def _read_strictly(
    records: Iterator[list[str]], start: int, width: int, source: Source
) -> list[Text]:
    chunks: list[list[Text]] = [[] for _ in range(width)]
    numbered = enumerate(records, start=start + 1)
    while batch := list(islice(numbered, max(_BATCH_CELLS // width, 100))):
        source.check_size(rows=batch[-1][0] - start)
        rows = (_of_width(record, width, row, start, source) for row, record in batch)
        for chunk, cells in zip(chunks, zip(*rows, strict=True), strict=True):
            chunk.append(pa.array(cells, TEXT))
    return [as_text(pa.chunked_array(chunks.pop(0), TEXT)) for _ in range(width)]


def _of_width(record: list[str], width: int, row: int, start: int, source: Source) -> list[str]:
    if len(record) == width:
        return record
    if not filled(record):
        return [""] * width
    advice = (
        "Put quotes around a cell that holds the delimiter"
        if len(record) > width
        else "Complete the row, or remove it if it is a note"
    )
    raise InputError(
        f"{source.name}, row {row} has {counted(len(record), 'cell')}, but the table whose header "
        f"is in row {start} has {counted(width, 'column')}. {advice}. If the header or the "
        f"delimiter was misjudged, set {source.setting('header_row')} or "
        f"{source.setting('delimiter')}."
    )
