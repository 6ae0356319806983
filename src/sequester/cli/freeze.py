"""`sequester freeze`."""

from typing import Annotated

import typer

from sequester.cli.studies import REASON, SetNames, open_study


def command(
    sets: SetNames,
    reason: Annotated[str, REASON],
    redraw: Annotated[
        bool,
        typer.Option("--redraw", help="Apply split.test afresh, to take in rows added since."),
    ] = False,
) -> None:
    """Accept a change to a frozen set, or to the split.

    The set is sealed until it is registered again. Its cases keep their history.
    """
    from sequester.study.gate.registering import named_sets
    from sequester.study.sets.freezing import refreeze

    study = open_study()
    names = named_sets(study.plan, sets, also=["test"])
    if refreeze(study, names, reason=reason, redraw=redraw):
        print("Run `dvc repro`, and then `sequester register` when the plan is final.")
    else:
        print(f"Nothing to record: no change from the freeze of {', '.join(names)}.")
