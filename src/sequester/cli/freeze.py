"""`sequester freeze`."""

from typing import Annotated

import typer

from sequester.cli.studies import REASON, SetNames, open_study
from sequester.errors import InputError


def command(
    sets: SetNames,
    reason: Annotated[str, REASON],
    redraw: Annotated[
        bool,
        typer.Option("--redraw", help="Apply split.test afresh, to take in rows added since."),
    ] = False,
    same_cases: Annotated[
        bool | None,
        typer.Option(
            "--same-cases/--new-cases",
            help="Say whether cases with new ids are those that were used before. Needed only "
            "where neither ids nor content show it.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Accept a change to a frozen set or to the split, or give a set up.

    The set is sealed until it is registered again. Its cases keep their history. Naming a set
    that has left the plan gives it up, so that its cases may be used for development. That is
    recorded as a disclosure too.
    """
    from sequester.study.gate.registering import named_sets
    from sequester.study.labels.freezing import dropped_sets, refreeze

    study = open_study()
    names = named_sets(study.plan, sets, also=["test", *dropped_sets(study, study.history())])
    if refreeze(study, names, reason=reason, redraw=redraw, same_cases=same_cases):
        print("Run `dvc repro`. A set that was frozen again needs `sequester register` again.")
    elif same_cases:
        raise InputError(
            f"{', '.join(names)} is frozen already, so --same-cases comes too late. Record the "
            f'earlier use with `sequester disclose {" ".join(names)} --earlier --reason "..."`.'
        )
    else:
        print(f"Nothing to record: no change from the freeze of {', '.join(names)}.")
