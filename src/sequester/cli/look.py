"""`sequester look`."""

from pathlib import Path
from typing import Annotated

import typer

from sequester.cli.studies import SetNames, vault_flag


def command(
    sets: SetNames,
    vault: Annotated[Path, vault_flag("The folder that holds the held-out data.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what the look would spend, and stop.")
    ] = False,
    run_model: Annotated[
        bool,
        typer.Option(
            "--run-model",
            help="Run the registered model on the features, under the policy's wrapper. Needed "
            "where all held-out data is withheld.",
        ),
    ] = False,
) -> None:
    """As the custodian, evaluate registered sets and sign the results.

    This runs none of the study's code, unless you add --run-model. It prints no result: a
    developer's `dvc repro` shows them.
    """
    from sequester.custody.looking import look
    from sequester.custody.vault import Vault
    from sequester.trail.ledger.location import find_study

    root = find_study(Path.cwd())
    if look(root, Vault(vault), sets, dry_run=dry_run, may_run_model=run_model):
        print("Back the vault up. Then `git add ledger`, commit, and push with evaluation-ledger.")
