"""`sequester sign`."""

from pathlib import Path
from typing import Annotated

import typer

from sequester.terminal import printable


def command(
    meaning: Annotated[
        str, typer.Option(metavar="author|review|approval", help="What your signature declares.")
    ],
    key: Annotated[
        Path | None,
        typer.Option(
            help="Your SSH key: the private file, or the public one if ssh-agent holds it. "
            "Without this, git's user.signingkey. `ssh-keygen -t ed25519` makes one."
        ),
    ] = None,
) -> None:
    """Sign the ledger as it stands, with an SSH key listed in ledger/allowed_signers."""
    from sequester.trail.attest.signatures import sign
    from sequester.trail.ledger.entry import entry_count, short
    from sequester.trail.ledger.ledger import Ledger
    from sequester.trail.ledger.location import find_study

    ledger = Ledger.open(find_study(Path.cwd()))
    entry = sign(ledger, meaning, key.expanduser() if key else None)
    covered = entry_count(ledger.entries().index(entry))
    print(printable(f"{entry.body['summary']} by {entry.actor}, over {covered}."))
    print(f"Recorded as {short(entry.id)}. Commit ledger/ and push.")
    print("`sequester export FILE.zip` writes an archive that holds the signature.")
