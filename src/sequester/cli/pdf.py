"""`sequester pdf`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[
        Path | None, typer.Argument(help="Where to write it. By default, reports/report.pdf.")
    ] = None,
) -> None:
    """Convert the study's reports/report.html to PDF. This needs the `pdf` extra."""
    from sequester.report.pdf import write_pdf
    from sequester.trail.ledger.location import find_study

    reports = find_study(Path.cwd()) / "reports"
    target = file or reports / "report.pdf"
    write_pdf(reports / "report.html", target)
    print(f"Wrote {target}")
