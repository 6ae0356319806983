"""How commands print: a table for people, JSON for programs."""

import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from sequester.files import json_text

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]


def print_json(value: object) -> None:
    """Print one JSON document."""
    sys.stdout.write(json_text(value))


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
