"""How commands print JSON, for programs."""

import sys
from typing import Annotated

import typer

from sequester.files import json_text

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]


def print_json(value: object) -> None:
    """Print one JSON document."""
    sys.stdout.write(json_text(value))
