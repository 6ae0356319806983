"""`sequester push`."""

from pathlib import Path
from typing import Annotated

import typer

from sequester.terminal import printable


def command(
    remote: Annotated[str, typer.Argument(help="The name of a git remote.")] = "origin",
    always: Annotated[
        bool,
        typer.Option(
            "--always", help="Push a commit even if nothing is new, to prove that one is accepted."
        ),
    ] = False,
) -> None:
    """Push the branch evaluation-ledger, after merging what others have pushed to it.

    It changes no file of the study, and pushes no other branch.
    """
    from sequester.trail.ledger.branch import BRANCH
    from sequester.trail.ledger.ledger import Ledger
    from sequester.trail.ledger.location import find_study
    from sequester.trail.ledger.remote import push

    if push(Ledger.open(find_study(Path.cwd())), remote, even_if_unchanged=always):
        print(printable(f"Pushed {BRANCH} to {remote}."))
    else:
        print(printable(f"{remote} has every entry already."))
