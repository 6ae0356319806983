"""`sequester rehearse`."""

from pathlib import Path
from typing import Annotated

import typer

from sequester.cli.studies import open_study
from sequester.errors import InputError


def command(
    file: Annotated[
        Path | None,
        typer.Argument(help="Where to write it. By default, .sequester/rehearsal.html."),
    ] = None,
) -> None:
    """Show the whole report with made-up outcomes in the sealed sets.

    It checks the plan as `register` does, uses no held-out label, and records nothing.
    """
    from sequester.files import write_atomically
    from sequester.report import render_html
    from sequester.study.evaluation.rehearsal import rehearsed

    study = open_study()
    target = file or study.root / ".sequester" / "rehearsal.html"
    if target.suffix != ".html" or target.resolve().is_relative_to(study.reports.resolve()):
        raise InputError("Name an .html file outside reports/, which holds real results only.")
    write_atomically(target, render_html(rehearsed(study)))
    print(f"Wrote {target}. Its held-out outcomes are made up, and nothing was recorded.")
