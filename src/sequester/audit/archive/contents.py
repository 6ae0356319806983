"""The files that an archive adds for its readers. Each follows from the ledger alone."""

from importlib import resources

from sequester.audit.archive.spreadsheets import csv_file
from sequester.files import Json, json_text
from sequester.terminal import printable
from sequester.trail.attest.vault_signatures import fingerprint
from sequester.trail.digests import digest_of
from sequester.trail.records.custody import custodians, vault_looks
from sequester.trail.records.history import History
from sequester.trail.records.log import events

FORMAT = 2
"""Format 1 has no cover page, figures, tables, PDF, code or earlier reports."""
ABOUT = "archive.json"
ID_LENGTH = 12
"""Of an id in an archive's file names and `custody.txt`, which `verify` compares."""

PLAN = "params.yaml"
PDF = "report.pdf"

_COLUMNS = ("time", "kind", "set", "text", "standing", "reason", "actor", "commit", "id")


def registered_plans(history: History) -> dict[str, bytes]:
    """Return params.yaml as it stood at each registration."""
    return {
        f"plans/{entry.body['set']}-{entry.id[:ID_LENGTH]}.yaml": entry.body["params"].encode()
        for entry in history.of_kind("registration")
    }


def worded_files(history: History) -> dict[str, bytes]:
    """Return the files whose wording may change from one version of Sequester to the next."""
    return {
        "README.txt": resources.files(__package__).joinpath("README.txt").read_bytes(),
        "ledger.csv": _table(history),
        "software.json": _software(history),
    } | _custody(history)


def _custody(history: History) -> dict[str, bytes]:
    if history.custody is None:
        return {}
    key = history.custody["key"]
    withheld = "all held-out data" if history.custody["withhold"] == "all" else "held-out labels"
    lines = [
        f"Withheld from the developers: {withheld}",
        *(f"Held by: {custodian}" for custodian in custodians(history)),
        f"The vault's key: {key}",
        f"Its fingerprint: {fingerprint(key)}",
        *(
            f"Look {said['number']} of {said['max_looks']} at {look.registration.set}: by "
            f"{look.attempts[0].actor} at {look.attempts[0].time}, under "
            f"registration {look.registration.id[:ID_LENGTH]}"
            for look, said in vault_looks(history)
        ),
        "",
        "Anyone can write this file. Get vault.pub from the custodian, and check each signature:",
        "    sequester verify ARCHIVE.zip --vault-key vault.pub",
    ]
    return {"custody.txt": "".join(f"{printable(line)}\n" for line in lines).encode()}


def _table(history: History) -> bytes:
    rows = (
        [*(getattr(event, column) for column in _COLUMNS), " ".join(entry.parents)]
        for entry, event in zip(history.entries, events(history), strict=True)
    )
    return csv_file([*_COLUMNS, "parents"], rows)


def _software(history: History) -> bytes:
    """List each combination of versions that registered or evaluated a set."""
    used: dict[str, Json] = {}
    for entry in history.entries:
        if versions := entry.body.get("software"):
            first = {"versions": versions, "first_used": entry.time, "first_entry": entry.id}
            used.setdefault(digest_of(versions), first)
    return json_text(list(used.values())).encode()
