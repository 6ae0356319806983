"""Telling what release 0.1.0 got wrong in a study from damage to it."""

from sequester.audit.snapshot import Snapshot
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import short
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.records.corrections import CORRECTED_RELEASE, reasons
from sequester.trail.records.folder_copies import unrecorded_uses
from sequester.trail.records.history import History
from sequester.trail.records.standing import corrections, standings


def verify_corrections(study: Snapshot, *, is_outdated: bool) -> list[Check]:
    """Tell each corrected standing and result. `is_outdated`: the files are still as released."""
    history = study.history()
    standing = standings(history)
    notes = [
        f"The look at {look.registration.set} under registration {short(look.registration.id)} is "
        f"{standing[look]}, and not {was}: {reasons([code])}."
        for look, (was, code) in corrections(history).items()
    ]
    notes += dict.fromkeys(
        f"The result in {entry.body['set']} was corrected: {reasons(entry.body['corrected'])}."
        for entry in history.of_kind("result")
        if "corrected" in entry.body
    )
    outdated = (
        f"The study's files are as release {CORRECTED_RELEASE} made them, and lack a correction. "
        "In the study, `sequester sync` and `dvc repro` show it, and spend no look."
    )
    unchecked = [outdated] if is_outdated else []
    return [Check("corrections", [], notes, unchecked)] if notes or unchecked else []


def verify_folder_copies(ledger: Ledger, history: History) -> list[Check]:
    """Ask that the ledger knows what copies of the study's folder did with its held-out cases."""
    missed = [
        f"{body['reason']}: cases of {body['set']}. This ledger does not count that yet; "
        "run `sequester sync`, then `dvc repro`."
        for body in unrecorded_uses(ledger, history)
    ]
    missed = list(dict.fromkeys(missed))
    if not missed:
        return []
    # That release did not look for copies, so its study is not at fault.
    return [Check("copies", unchecked=missed) if history.is_from_0_1 else Check("copies", missed)]
