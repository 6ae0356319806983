"""Verifying a study in its repository."""

from functools import partial
from pathlib import Path

from sequester.audit.benchmark import verify_benchmark
from sequester.audit.corrections import verify_folder_copies
from sequester.audit.differences import mismatches
from sequester.audit.held_out import verify_held_out
from sequester.audit.raw_data import verify_data
from sequester.audit.registrations import verify_registrations
from sequester.audit.rendering import verify_report
from sequester.audit.replays import verify_replays
from sequester.audit.running import Audit
from sequester.audit.snapshot import parsed
from sequester.audit.trust import Trust, trust_files
from sequester.audit.validation import verify_validation
from sequester.errors import RefusedError
from sequester.study.software import pins
from sequester.trail.checks import Check
from sequester.trail.ledger.copies import find_ledger_copies
from sequester.trail.ledger.integrity import verify_all_copies
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.ledger.location import locate
from sequester.trail.records.history import History
from sequester.trail.records.state import STATE_PATH, state_of

_NO_PREDICTIONS = "No current predictions are here: run `dvc pull` or `dvc repro`."


def verify_study(root: Path, trust: Trust, *, recompute: bool = False) -> Audit:
    """Make every check. Nothing is written, but for the replays that `recompute` records."""
    audit = Audit()
    try:
        found = find_ledger_copies(locate(root))
    except RefusedError as error:
        audit.checks.append(Check("entries", [str(error)]))
        return audit
    audit.checks += verify_all_copies(found)
    history = audit.read_history(found.originals)
    audit.checks += trust.checks(audit.entries, trust_files(root), is_archive=False)
    if history is not None:
        audit.run("state", lambda: _verify_state(root, history))
        with audit.failing_as("copies"):
            audit.checks += verify_folder_copies(Ledger(found.location), history)
    study = audit.read_study(root, history, checked_out=found.files.keys())
    if study is None:
        return audit
    audit.run("data", lambda: verify_data(study))
    audit.run("registrations", lambda: verify_registrations(study))
    audit.run_on("results", verify_held_out)
    audit.run(
        "validation", lambda: verify_validation(study, recompute=recompute, advice=_NO_PREDICTIONS)
    )
    audit.run("benchmark", lambda: verify_benchmark(study, recompute=recompute))
    pinned = pins(study).get("sequester")
    audit.run_on("report", partial(verify_report, pinned=pinned, with_figures=recompute))
    audit.tell_corrections()
    if recompute and audit.passed:
        audit.run("recompute", lambda: verify_replays(study))
    elif recompute:
        skipped = "No held-out set was replayed. Fix the failures, and verify again."
        audit.checks.append(Check("recompute", unchecked=[skipped]))
    return audit


def _verify_state(root: Path, history: History) -> Check:
    name, advice = STATE_PATH.as_posix(), "Run `sequester sync`, then `dvc repro`."
    try:
        stored = parsed(name, (root / STATE_PATH).read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return Check("state", [f"{name} is missing, damaged or in conflict. {advice}"])
    expected = state_of(history)
    if (
        stored != expected
        and history.is_from_0_1
        and stored == state_of(History(history.entries, as_released=True))
    ):
        return Check("state", unchecked=[f"{name} is as 0.1.0 read the ledger. {advice}"])
    return Check("state", mismatches(name, stored, expected, source="the ledger", advice=advice))
