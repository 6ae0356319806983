"""`sequester diff`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sequester.cli.output import JsonFlag, print_json


def command(
    base: Annotated[
        str, typer.Argument(metavar="BASE", help="A git revision, such as origin/main.")
    ],
    head: Annotated[
        str | None, typer.Argument(metavar="[HEAD]", help="Another. By default, the work tree.")
    ] = None,
    fail_if_worse: Annotated[
        bool,
        typer.Option(
            "--fail-if-worse", help="Exit 1 if a headline or goal metric is worse beyond noise."
        ),
    ] = False,
    no_rebuild: Annotated[
        bool,
        typer.Option(
            "--no-rebuild", help="Never train: compare unpaired if predictions are missing."
        ),
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Print what changed in a study, as Markdown for a pull request. It never causes a look."""
    from sequester.review.comment import as_markdown
    from sequester.review.diff import diff, worse_metrics
    from sequester.trail.ledger.location import find_study

    changes = diff(find_study(Path.cwd()), base, head, may_rebuild=not no_rebuild)
    if json:
        print_json(changes)
    else:
        sys.stdout.write(as_markdown(changes))
    if fail_if_worse and (worse := worse_metrics(changes)):
        print(f"Worse beyond noise: {', '.join(worse)}.", file=sys.stderr)
        raise typer.Exit(1)
