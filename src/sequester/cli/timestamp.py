"""`sequester timestamp`."""

from pathlib import Path
from typing import Annotated

import typer

from sequester.terminal import printable


def command(
    tsa: Annotated[
        str,
        typer.Option(
            metavar="URL",
            help="An RFC 3161 timestamp authority, whose root certificate is in "
            "ledger/timestamp_authorities.pem. It is sent one digest and nothing else.",
        ),
    ],
) -> None:
    """Get an outside authority's proof that the ledger, as it stands, exists now."""
    from sequester.trail.attest.timestamps import read_authorities, timestamp, timestamps
    from sequester.trail.ledger.entry import entry_count, short
    from sequester.trail.ledger.ledger import Ledger
    from sequester.trail.ledger.location import find_study

    ledger = Ledger.open(find_study(Path.cwd()))
    entry = timestamp(ledger, tsa)
    checked = timestamps(ledger.entries(), read_authorities(ledger.study))
    stamp = next(each for each in checked if each.entry.id == entry.id)
    print(printable(f"{entry_count(len(stamp.covered))} {stamp.text}."))
    print(f"Recorded as {short(entry.id)}. Commit ledger/ and push.")
