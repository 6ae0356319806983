"""What the ledger says of a study's vault."""

from sequester.schema.entries import AttemptCustody, FreezeCustody
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look


def _statements(history: History) -> list[FreezeCustody | AttemptCustody]:
    attempts = {entry.id for entry in history.of_kind("attempt")}
    return [
        entry.body["custody"]
        for entry in history.entries
        if (entry.id in history.freezes or entry.id in attempts) and "custody" in entry.body
    ]


def vault_limit(history: History) -> int | None:
    """Return the limit on looks in the newest entry by a vault, if there is one."""
    return next((each["max_looks"] for each in reversed(_statements(history))), None)


def custodians(history: History) -> list[str]:
    """Name everyone who has held the data, in turn."""
    return list(dict.fromkeys(each["custodian"] for each in _statements(history)))


def vault_looks(history: History) -> list[tuple[Look, AttemptCustody]]:
    """Return the looks that a vault made, oldest first, each with what the vault says of it."""
    firsts = ((look, look.attempts[0].body) for look in history.spent_looks)
    return [(look, body["custody"]) for look, body in firsts if "custody" in body]
