"""`sequester log`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sequester.cli.output import JsonFlag, print_json
from sequester.errors import InputError, suggestion
from sequester.terminal import printable
from sequester.trail.ledger.entry import short


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="[SET]", help="Show only this set's entries.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Show the ledger's history, oldest first."""
    from sequester.trail.ledger.ledger import Ledger
    from sequester.trail.ledger.location import find_study
    from sequester.trail.records.history import History
    from sequester.trail.records.log import events

    told = events(History(Ledger.open(find_study(Path.cwd())).entries()))
    if name is not None:
        known = list(dict.fromkeys(event.set for event in told if event.set))
        if name not in known:
            raise InputError(f"The ledger has no set {name!r}. {suggestion(name, known)}")
        told = [event for event in told if event.set == name]
    if json:
        print_json({"entries": [asdict(event) for event in told]})
        return
    if not told:
        print("The ledger is empty. The first `dvc repro` freezes the held-out sets.")
    width = max((len(event.set or "") for event in told), default=0)
    heading = None
    for event in told:
        day, _, clock = event.time.partition("T")
        if heading != (day, event.actor):
            print(printable(f"{day} (UTC), {event.actor}"))
            heading = day, event.actor
        is_judged = event.kind in ("registration", "look")
        standing = f" [{event.standing}]" if is_judged else ""
        start = f"  {clock[:8]}  {short(event.id)}  {event.kind:<12}  {event.set or '':<{width}}  "
        print(printable(f"{start}{event.text}{standing}"))
        if event.reason:
            print(printable(f"{'':<{len(start)}}Reason: {event.reason}"))
