"""A vault's signatures, which anyone can check offline."""

from sequester.custody.forgeries import forgeries
from sequester.errors import listing
from sequester.study.gate.signed import VAULTS_OWN
from sequester.trail.attest.vault_signatures import fingerprint
from sequester.trail.checks import Check
from sequester.trail.records.custody import custodians, vault_looks
from sequester.trail.records.history import History


def verify_custody(history: History, trusted: list[str] | None, *, has_vault: bool) -> list[Check]:
    """Check that one vault made every freeze and look. `trusted` are the verifier's own keys."""
    custody = history.custody
    if custody is None:
        claim = "The ledger has no freeze by a vault, so that key signed nothing here."
        return [] if trusted is None else [Check("custody", [claim])]
    key = fingerprint(custody["key"])
    problems, unchecked = list(forgeries(history, custody["key"])), []
    if trusted is None:
        unchecked.append(
            f"Only the ledger says that the key {key} is the custodian's. Get vault.pub from them, "
            "and give it to --vault-key."
        )
    elif custody["key"] not in trusted:
        problems.append(f"The ledger's freezes are by the key {key}, which is not the one given.")
    if not has_vault:
        unchecked.append(
            "The withheld data was not compared with its freezes, nor the ledger with the vault's "
            "copy. The custodian's `sequester verify --vault DIR` does both."
        )
    signed = sum(entry.kind in VAULTS_OWN for entry in history.entries)
    notes = [
        f"Held by {listing(custodians(history))}. "
        f"All {signed} of the vault's entries are signed by {key}."
    ]
    notes += [
        f"Look {said['number']} of {said['max_looks']} at {look.registration.set} was made by "
        f"{look.attempts[0].actor}."
        for look, said in vault_looks(history)
    ]
    return [Check("custody", problems, [] if problems else notes, unchecked)]
