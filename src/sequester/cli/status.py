"""`sequester status`."""

from sequester.cli.output import JsonFlag, print_json
from sequester.cli.studies import open_study, warn_if_unfetched
from sequester.terminal import print_table, printable

_COLUMNS = {
    "state": "State",
    "n": "Cases",
    "looks": "Looks",
    "replays": "Replays",
    "standing": "Standing",
}


def command(json: JsonFlag = False) -> None:
    """Show whether each held-out set is open or sealed, and how often its cases were used."""
    from sequester.study.gate.status import status

    study = open_study()
    sets = status(study)
    if json:
        print_json({"sets": sets})
        return
    if not sets:
        print("The plan holds no set out; see split.test and data.external in params.yaml.")
        return
    rows = [
        [name, *("-" if facts[key] is None else facts[key] for key in _COLUMNS)]
        for name, facts in sets.items()
    ]
    warn_if_unfetched(study)
    print_table(["Set", *_COLUMNS.values()], rows)
    notes: dict[str, list[str]] = {}
    for name, facts in sets.items():
        if facts["note"]:
            notes.setdefault(facts["note"], []).append(name)
    if notes:
        print()
    for note, names in notes.items():
        print(printable(f"{', '.join(names)}: {note}"))
