"""The page that `score --html` writes."""

import sys
from pathlib import Path

from sequester.errors import InputError
from sequester.files import write_atomically
from sequester.library.results import Evaluation
from sequester.score.request import ScoreRequest
from sequester.terminal import printable


def check_page_path(path: Path) -> None:
    """Refuse a name that may be a table's, as when the file after `--html` was forgotten."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"--html is {path}; name a file that ends in .html, such as score.html.")


def write_page(evaluation: Evaluation, path: Path, table: Path, request: ScoreRequest) -> None:
    """Write the page, and say so on standard error, which leaves `--json` whole."""
    page = evaluation.to_html(table.name, note=request.columns_in_words)
    try:
        write_atomically(path, page)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Give --html another place."
        ) from None
    print(printable(f"The report is {path}"), file=sys.stderr)
