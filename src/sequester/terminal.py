"""Printing tables and users' text to a terminal."""

import sys
from collections.abc import Iterable, Sequence


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is cut or wrapped, and no text is read as markup."""
    lines = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())


def printable(text: str) -> str:
    """Replace control characters, so that users' text cannot move the cursor or fake a line."""
    return "".join(character if character.isprintable() else " " for character in text)


def warn(message: str) -> None:
    """Tell the user of something that does not stop the work."""
    print(f"Warning: {message}", file=sys.stderr)
