"""`sequester verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sequester.cli.output import JsonFlag, print_json
from sequester.cli.studies import vault_flag
from sequester.errors import InputError
from sequester.terminal import printable

if TYPE_CHECKING:
    from sequester.trail.checks import Check

_MOST_PROBLEMS_SHOWN = 20


def command(
    archive: Annotated[
        Path | None,
        typer.Argument(help="A zip file from `sequester export`. Without it, the study here."),
    ] = None,
    recompute: Annotated[
        bool,
        typer.Option(
            "--recompute",
            help="Compute every result again from the registered predictions. This is recorded "
            "as a replay, and spends no look.",
        ),
    ] = False,
    allowed_signers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Trust these SSH keys, and not ledger/allowed_signers."),
    ] = None,
    authorities: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Trust these timestamp roots (PEM), and not the study's."
        ),
    ] = None,
    vault: Annotated[
        Path | None, vault_flag("As the custodian, check the ledger and the freezes against it.")
    ] = None,
    vault_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The custodian's vault.pub, which must have signed."),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Check the ledger, the data and every reported number, and say what could not be checked."""
    from sequester.audit.archive.checking import verify_archive
    from sequester.audit.trust import Trust
    from sequester.audit.verification import verify_study
    from sequester.custody.vault import Vault
    from sequester.trail.ledger.location import find_study
    from sequester.trail.ledger.read_only import is_read_only

    if archive is not None and recompute:
        raise InputError("--recompute needs the study's data, which no archive has. Leave it out.")
    if archive is not None and vault is not None:
        raise InputError("--vault checks a study. For an archive, give --vault-key DIR/vault.pub.")
    trust = Trust.read(allowed_signers, authorities, vault_key)
    if archive is None:
        opened = None if vault is None else Vault(vault)
        audit = verify_study(
            find_study(Path.cwd()),
            trust,
            recompute=recompute,
            vault=opened,
            committed_only=is_read_only(),
        )
    else:
        audit = verify_archive(archive, trust)
    if json:
        print_json(audit.to_json())
    else:
        _print_checks(audit.checks)
        if archive is not None and not audit.passed:
            print("Do not rely on this archive. Any command above is for whoever holds the study.")
    if not audit.passed:
        raise typer.Exit(1)


def _print_checks(checks: "list[Check]") -> None:
    width = max(len(check.name) for check in checks)
    for check in checks:
        lines = check.problems[:_MOST_PROBLEMS_SHOWN]
        if more := len(check.problems) - len(lines):
            lines.append(f"And {more:,} more, which --json lists.")
        lines += [*check.unchecked, *check.notes]
        status = "FAILED" if check.problems else check.status
        start = f"{status:<7}  {check.name:<{width}}  "
        for line in lines or [""]:
            print(printable(start + line).rstrip())
            start = " " * len(start)
    print(f"\n{_verdict(checks)}")


def _verdict(checks: "list[Check]") -> str:
    if failed := [check.name for check in checks if check.problems]:
        return f"Verification failed: {', '.join(failed)}."
    if partial := [check.name for check in checks if check.unchecked]:
        return f"Verified only in part. Not checked in full: {', '.join(partial)}."
    return "Verified in full."
