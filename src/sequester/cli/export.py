"""`sequester export`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from sequester.terminal import printable


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE.zip", help="The archive to write.")],
    cases: Annotated[
        bool,
        typer.Option(
            "--cases",
            help="Add each open set's ids, outcomes and predictions. This is recorded as a "
            "disclosure, so every later look at those cases is post hoc.",
        ),
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="models/FILE",
            help="Add a registered file that is no script, such as settings or weights. Repeat it "
            "for more.",
        ),
    ] = None,
    no_pdf: Annotated[bool, typer.Option("--no-pdf", help="Leave the PDF out.")] = False,
) -> None:
    """Write the report, plans, results, scripts and ledger to one archive, if they verify."""
    from sequester.audit.archive.exporting import export
    from sequester.trail.ledger.entry import entry_count
    from sequester.trail.ledger.location import find_study

    exported = export(
        find_study(Path.cwd()),
        file,
        with_cases=cases,
        overwrite=force,
        with_pdf=not no_pdf,
        include=include or (),
    )
    for text in exported.unchecked:
        print(printable(f"Not checked: {text}"))
    for text in exported.left_out:
        print(printable(f"Left out: {text}"))
    if exported.why_no_pdf:
        print(printable(exported.why_no_pdf))
    if exported.code:
        names = ", ".join(exported.code)
        print(
            printable(f"Read these before you send it, as no check knows what they hold: {names}")
        )
    if exported.disclosed:
        print(
            f"Recorded as disclosed: {', '.join(exported.disclosed)}. Keep this archive out of "
            "git. Run `dvc repro`, then commit ledger/ and reports/."
        )
    print(printable(f"Wrote {file}, with {entry_count(exported.entries)}."))
    print(f"Send its SHA-256 by another way than the file: {exported.sha256}")
    print(printable(f"Its reader checks it with `sequester verify {shlex.quote(file.name)}`."))
