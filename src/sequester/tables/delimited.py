"""Reading CSV and its relatives: finding the layout, and giving Arrow the rows to parse."""

import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from sequester.errors import InputError, counted
from sequester.tables.encoding import find_encoding
from sequester.tables.header import filled, find_header, rows_to_inspect
from sequester.tables.quoting import Quoting
from sequester.tables.source import Grid, Source
from sequester.tables.text import TEXT, Text, as_text

_DELIMITERS = ("\t", ";", ",", "|")
_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_SEPARATOR_LINE = re.compile(r'"?sep=([\t !#-~])"?\s*', re.IGNORECASE)
_QUOTED_WORDS = re.compile(r'"[^"]*"(?: "[^"]+")+\n')
_QUOTED_NUMBER = re.compile('"[0-9]+"')
_BLOCK_CHARACTERS = 1 << 24
"""Smaller blocks leave memory in pieces too small to give back."""
_BLOCK_CHARACTERS_PER_COLUMN = 2_000


def read_delimited(source: Source) -> Grid:
    """Read a text table."""
    encoding = find_encoding(source)
    with source.path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding) as stream:
        first_lines = list(islice(stream, rows_to_inspect(source)))
        quoting = Quoting(_find_delimiter(first_lines, source))
        source.check_size(columns=max(quoting.widths("".join(first_lines))))

        stream.seek(0)
        head_rows = list(islice(_rows(stream, stream, 1, quoting, source), rows_to_inspect(source)))
        head = _ragged_cells(head_rows, quoting)
        if first_lines and _SEPARATOR_LINE.fullmatch(first_lines[0]):
            head[0] = []
        start = find_header(head, source) + 1
        headers = head[start - 1]
        if _has_row_names(headers, head[start:]):
            _check_row_names(head_rows[start:], quoting, source)
            headers = ["", *headers]
        width = _width(headers, head[start:])

        stream.seek(0)
        for _ in islice(_rows(stream, stream, 1, quoting, source), start):
            pass
        columns = _read_body(stream, start, width, quoting, source)
    rows = np.arange(len(columns[0]), dtype=np.int64) + start + 1
    return Grid([*headers, *[""] * width][:width], columns, rows, delimiter=quoting.delimiter)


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
    if _is_spaced(lines, rival=fits[best][0]):
        return " "
    return best if fits[best][0] else ","


def _is_spaced(lines: list[str], *, rival: int) -> bool:
    """Tell whether spaces separate the cells, as R's `write.table` has it by default."""
    if lines and _QUOTED_WORDS.fullmatch(lines[0]):
        return True
    return rival == 0 and _fit(lines, " ")[0] >= max(len(lines) - 1, 2)


def _fit(lines: list[str], delimiter: str) -> tuple[int, bool]:
    """Count the lines that a delimiter cuts into the same number of cells, header included."""
    if not any(delimiter in line for line in lines):
        return 0, False
    widths = Counter(width for width in Quoting(delimiter).widths("".join(lines)) if width > 1)
    if not widths:
        return 0, False
    width, count = widths.most_common(1)[0]
    # A lone "|" or ";" in every row is more likely part of a cell than the only delimiter.
    return count, width > 2 or delimiter != "|"


def _rows(
    lines: Iterator[str], beyond: Iterator[str], first: int, quoting: Quoting, source: Source
) -> Iterator[str]:
    """Yield the text of each row that starts in `lines`. The last may run on into `beyond`."""
    rest = chain(lines, beyond)
    for row, line in enumerate(lines, start=first):
        yield quoting.whole_row(line, rest, row, source).removesuffix("\n")


def _parse(text: str, width: int, delimiter: str, *, line_breaks: bool = False) -> pa.Table:
    content, names = text.encode(), [str(position) for position in range(width)]
    return arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
        arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=line_breaks, ignore_empty_lines=False
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
    )


def _parse_rows(rows: list[str], width: int, delimiter: str) -> pa.Table:
    # The empty row keeps Arrow from dropping a byte order mark that `Quoting` took for text.
    return _parse("\n".join(["", *rows, ""]), width, delimiter, line_breaks=True).slice(1)


def _ragged_cells(rows: list[str], quoting: Quoting) -> list[list[str]]:
    """Parse rows of unequal widths, such as a title above a table."""
    widths = [quoting.widths(row)[0] for row in rows]
    widest = max(widths, default=1)
    padded = [
        row + quoting.delimiter * (widest - width) for row, width in zip(rows, widths, strict=True)
    ]
    columns = [column.to_pylist() for column in _parse_rows(padded, widest, quoting.delimiter)]
    return [[column[at] for column in columns[:width]] for at, width in enumerate(widths)]


def _has_row_names(headers: list[str], body: list[list[str]]) -> bool:
    """Tell whether each row starts with a name of its own that has no header, as R writes it."""
    rows = [row for row in body if filled(row)]
    return (
        all(len(row) == len(headers) + 1 and row[0].strip() for row in rows)
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _check_row_names(rows: list[str], quoting: Quoting, source: Source) -> None:
    """Without R's quotes, the extra cell could also be the last, or half of a number."""
    if all(_QUOTED_NUMBER.match(row) for row in rows if row.strip()) and quoting.delimiter != ",":
        return
    if quoting.delimiter == "," and not all(row.startswith('"') for row in rows if row.strip()):
        raise InputError(
            f"The rows of {source.name} have one cell more than its header. If they begin with "
            "row names, as from R, put a comma before the header. Otherwise name the last column, "
            "or put quotes around cells that hold a comma."
        )
    print(
        f"The rows of {source.name} have one cell more than its header, so each first cell "
        "was read as a row name, as R writes it. If that is wrong, complete the header.",
        file=sys.stderr,
    )


def _width(headers: list[str], body: list[list[str]]) -> int:
    """Return the number of cells in a row. Rows, or the header, may end in empty cells."""
    named = max(position for position, name in enumerate(headers) if name.strip()) + 1
    widths = Counter(len(row) for row in body if filled(row))
    usual = widths.most_common(1)[0][0] if widths else named
    beyond_header = any(filled(row[len(headers) :]) for row in body)
    return usual if usual >= named and not beyond_header else len(headers)


def _read_body(
    stream: TextIO, start: int, width: int, quoting: Quoting, source: Source
) -> list[Text]:
    chunks: list[list[Text]] = [[] for _ in range(width)]
    size, last = max(_BLOCK_CHARACTERS, width * _BLOCK_CHARACTERS_PER_COLUMN), start
    while block := stream.read(size) + stream.readline():
        table = _parse_if_regular(block, width, quoting)
        if table is None:
            rows = _rows(io.StringIO(block), stream, last + 1, quoting, source)
            checked = [
                _of_width(text, width, row, start, quoting, source)
                for row, text in enumerate(rows, start=last + 1)
            ]
            table = _parse_rows(checked, width, quoting.delimiter)
        last += len(table)
        source.check_size(rows=last - start)
        for chunk, column in zip(chunks, table.columns, strict=True):
            chunk += column.chunks
    return [_joined(chunks.pop(0)) for _ in range(width)]


def _parse_if_regular(block: str, width: int, quoting: Quoting) -> pa.Table | None:
    """Return None for a block that must be checked row by row."""
    if not (quoting.is_simple(block) or quoting.is_simple(block := quoting.unpadded(block))):
        return None
    try:
        return _parse(block, width, quoting.delimiter)
    except pa.ArrowInvalid:
        return None


def _joined(chunks: list[Text]) -> Text:
    if len(chunks) > 1:
        pa.default_memory_pool().release_unused()
    return as_text(pa.chunked_array(chunks, TEXT))


def _of_width(text: str, width: int, row: int, start: int, quoting: Quoting, source: Source) -> str:
    (cells,) = quoting.widths(text)
    if cells == width:
        return text
    if not filled(
        _ragged_cells([text], quoting)[0] if '"' in text else text.split(quoting.delimiter)
    ):
        return ""
    advice = (
        "Put quotes around a cell that holds the delimiter"
        if cells > width
        else "Complete the row, or remove it if it is a note"
    )
    raise InputError(
        f"{source.name}, row {row} has {counted(cells, 'cell')}, but the table whose header "
        f"is in row {start} has {counted(width, 'column')}. {advice}. If the header or the "
        f"delimiter was misjudged, set {source.setting('header_row')} or "
        f"{source.setting('delimiter')}."
    )
