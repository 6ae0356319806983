"""Checking the quotation marks of CSV text, since Arrow passes over broken ones in silence."""

import re
from collections.abc import Iterator

from sequester.errors import InputError
from sequester.tables.source import Source

# Before Python 3.11.5, `*+` after a group can match wrongly. An atomic group means the same.
_INSIDE = '(?>(?:[^"]++|"")*)'
_OPENED = f'"{_INSIDE}'


class Quoting:
    """The rules for one delimiter. A mark opens a quote only at the start of a cell."""

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        mark = re.escape(delimiter)
        end = rf"(?![^{mark}\n])"
        padding = "" if delimiter == " " else " *+"
        cell = rf' *+(?:{_OPENED}"{padding}|(?!")[^{mark}\n]*+)'
        self._whole = re.compile(rf"(?>(?:{cell}{mark})*){cell}\n?")
        self._unclosed = re.compile(rf"(?>(?:{cell}{mark})*) *+{_OPENED}")

        # The rest begin with a character and then look back, which is far quicker to search for.
        began_cell = rf'(?<![^{mark}\n]")'
        on_one_line = rf'{began_cell}(?>(?:[^"\n]++|"")*)"{end}'
        inch_mark = rf'(?<=[^{mark}\n \ufeff]")'  # Arrow may drop a byte order mark before it
        self._other_marks = re.compile(rf'"(?:{on_one_line}|{inch_mark}|(?<=(")))')
        self._quoted = re.compile(rf'"{began_cell}{_INSIDE}"?')
        extra_spaces = "| ++" if delimiter == " " else ""
        self._padded = re.compile(rf'([{mark}\n])(?: *+({_OPENED}"){padding}{end}{extra_spaces})')

    def is_simple(self, text: str) -> bool:
        """Tell whether every quote fills its cell and closes on its own line."""
        return '"' not in text or not any(self._other_marks.findall(text))

    def widths(self, text: str) -> list[int]:
        """Count the cells of each row."""
        if self.delimiter == " " or ' "' in text:
            text = self.unpadded(text)
        text = self._quoted.sub("_", text)
        return [row.count(self.delimiter) + 1 for row in text.removesuffix("\n").split("\n")]

    def whole_row(self, line: str, rest: Iterator[str], row: int, source: Source) -> str:
        """Return the row that starts with a line, with no spaces around its quotes.

        Refuse quotes that are broken or that swallow whole rows.
        """
        if self.delimiter != " " and self.is_simple(line):
            return line
        lines = [line]
        while self._unclosed.fullmatch(line) and (following := next(rest, "")):
            lines.append(following)
            line = f'"{following}'
        if not self._whole.fullmatch(line):
            raise InputError(
                f"{source.name}, row {row} has a quotation mark that is not closed at the end of "
                'its cell. Close or remove it; inside a quoted cell, write it twice ("").'
            )
        if len(lines) > 1 and self._are_whole_rows(lines):
            raise InputError(
                f"{source.name}, row {row} has a quotation mark that joins "
                f"{len(lines)} lines, each of which looks like a row. Remove the mark; or, "
                "if the cell does hold a line break, save the table as Excel or Parquet."
            )
        return self.unpadded("".join(lines))

    def unpadded(self, text: str) -> str:
        """Drop the spaces around quotes, and repeated spaces if they are the delimiter."""
        return self._padded.sub(r"\1\2", f"\n{text}")[1:]

    def _are_whole_rows(self, lines: list[str]) -> bool:
        (width,) = self.widths("".join(lines))
        counts = (line.count(self.delimiter) for line in lines if line.strip())
        return width > 1 and all(count >= width - 1 for count in counts)
