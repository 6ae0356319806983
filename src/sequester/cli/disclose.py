"""`sequester disclose`."""

from typing import Annotated

import typer

from sequester.cli.studies import REASON, SetNames, open_study


def command(
    sets: SetNames,
    reason: Annotated[str, REASON],
    earlier: Annotated[
        bool,
        typer.Option("--earlier", help="It happened before a look that is already recorded."),
    ] = False,
) -> None:
    """Record that held-out labels or results were seen outside the pipeline.

    Every later look at those cases is post hoc.
    """
    from sequester.study.gate.registering import disclose, named_sets

    study = open_study()
    names = named_sets(study.plan, sets)
    disclose(study, names, reason=reason, earlier=earlier)
    scope = "Every look" if earlier else "Every later look"
    print(f"Recorded for {', '.join(names)}. {scope} at those cases is post hoc.")
    print("Run `dvc repro` to bring the report up to date.")
