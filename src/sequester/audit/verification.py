"""Verifying a study in its repository."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from sequester.audit.benchmark import verify_benchmark
from sequester.audit.committed import as_committed, as_news, verify_news
from sequester.audit.corrections import verify_folder_copies
from sequester.audit.custody import verify_custody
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
from sequester.custody.checking import verify_vault
from sequester.custody.ledger import refuse_links
from sequester.custody.vault import Vault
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


def verify_study(
    root: Path,
    trust: Trust,
    *,
    recompute: bool = False,
    vault: Vault | None = None,
    committed_only: bool = False,
) -> Audit:
    """Make every check. Nothing is written, but for the replays that `recompute` records.

    With `committed_only`, what only other branches have recorded is told, and fails nothing.
    """
    audit = Audit()
    if vault is not None:
        refuse_links(root, vault)
        trust = replace(trust, vault_keys=trust.vault_keys or [vault.key])
    try:
        everywhere = find_ledger_copies(locate(root))
        found = as_committed(everywhere) if committed_only else everywhere
    except RefusedError as error:
        audit.checks.append(Check("entries", [str(error)]))
        return audit
    audit.checks += verify_all_copies(found)
    if committed_only:
        audit.run("news", lambda: verify_news(everywhere))
    history = audit.read_history(found.originals)
    audit.checks += trust.checks(audit.entries, trust_files(root), is_archive=False)
    if history is not None:
        audit.run("state", lambda: _verify_state(root, history))
        with audit.failing_as("copies"):
            missed = verify_folder_copies(Ledger(found.location), history)
            audit.checks += map(as_news, missed) if committed_only else missed
        with audit.failing_as("custody"):
            audit.checks += verify_custody(history, trust.vault_keys, has_vault=vault is not None)
    study = audit.read_study(root, history, checked_out=found.files.keys())
    if study is None:
        return audit
    audit.run("data", lambda: verify_data(study))
    audit.run("registrations", lambda: verify_registrations(study))
    audit.run_on("results", verify_held_out)
    audit.run(
        "validation", lambda: verify_validation(study, recompute=recompute, advice=_NO_PREDICTIONS)
    )
    # The benchmark fits models, and a custodian must run none of the study's code.
    audit.run("benchmark", lambda: verify_benchmark(study, recompute=recompute and vault is None))
    pinned = pins(study).get("sequester")
    audit.run_on("report", partial(verify_report, pinned=pinned, with_figures=recompute))
    audit.tell_corrections()
    may_replay = recompute and audit.passed
    if vault is not None:
        shown = study.shown_open().values() if may_replay else ()
        replay = [results["registration"] for results in shown]
        audit.run("vault", lambda: verify_vault(root, vault, replay=replay))
    elif may_replay and study.plan.data.withhold:
        skipped = "No held-out set was replayed. The custodian can, with --vault DIR."
        audit.checks.append(Check("recompute", unchecked=[skipped]))
    elif may_replay:
        audit.run("recompute", lambda: verify_replays(study))
    if recompute and not may_replay:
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
