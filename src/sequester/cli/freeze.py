"""`sequester freeze`."""

from pathlib import Path
from typing import Annotated

import typer

from sequester.cli.studies import REASON, SetNames, open_study, vault_flag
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
    vault: Annotated[
        Path | None, vault_flag("As the custodian, freeze the tables that this folder holds.")
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="With --vault: say what the study would get, and stop."),
    ] = False,
) -> None:
    """Accept a change to a frozen set or to the split, or give a set up.

    The set is sealed until it is registered again. Its cases keep their history. Naming a set
    that has left the plan gives it up, so that its cases may be used for development. That is
    recorded as a disclosure too.
    """
    if vault is not None:
        if redraw:
            raise InputError("--redraw cannot serve a vault: developers have seen every other row.")
        _in_vault(vault, sets, reason=reason, same_cases=same_cases, dry_run=dry_run)
        return
    if dry_run:
        raise InputError("--dry-run needs --vault.")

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


def _in_vault(
    vault: Path, sets: list[str], *, reason: str, same_cases: bool | None, dry_run: bool
) -> None:
    from sequester.custody.freezing import freeze_in_vault
    from sequester.custody.vault import Vault
    from sequester.trail.ledger.location import find_study

    frozen, _ = freeze_in_vault(
        find_study(Path.cwd()),
        Vault(vault),
        sets,
        reason=reason,
        same_cases=same_cases,
        dry_run=dry_run,
    )
    if not frozen:
        print(f"No change of cases or values from the freeze of {', '.join(sets)}.")
    if not dry_run:
        print("Commit, and run `git push` and `dvc push`. A set that changed must be registered.")
