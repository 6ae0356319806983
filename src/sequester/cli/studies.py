"""What the commands that work on a study share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sequester.terminal import warn

if TYPE_CHECKING:
    from sequester.study.study import Study


def open_study() -> "Study":
    """Open the study that holds the working folder."""
    from sequester.study.study import Study
    from sequester.trail.ledger.location import find_study

    return Study(find_study(Path.cwd()))


def warn_if_unfetched(study: "Study") -> None:
    """Warn, while a look can still wait, that this clone may lack part of the ledger."""
    from sequester.trail.ledger.remote import unfetched

    if doubt := unfetched(study.ledger.location):
        warn(doubt)


def _in_words(reason: str | None) -> str | None:
    if reason is not None and not reason.strip():
        raise typer.BadParameter("say why, in words that an auditor can follow.")
    return reason and reason.strip()


SetNames = Annotated[
    list[str],
    typer.Argument(
        metavar="SET...", help="`test`, a cohort's name, or `external` for all cohorts."
    ),
]
REASON = typer.Option(
    "--reason",
    metavar="TEXT",
    callback=_in_words,
    help="Why. It goes into the ledger and the report.",
)


def vault_flag(text: str) -> Any:
    """Declare `--vault`, with what it does in one command."""
    return typer.Option("--vault", metavar="DIR", help=text)
