"""Evaluating the open sets again from the registered predictions, as recorded replays."""

from collections.abc import Mapping

from sequester.audit.differences import differences, is_reproduced
from sequester.audit.snapshot import STAGE_FILES, Snapshot
from sequester.errors import listing
from sequester.schema.results import StageResults, open_sets
from sequester.study.evaluation.held_out import pooled_results, replayed
from sequester.study.gate.current_state import CurrentState
from sequester.study.study import Study
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import short
from sequester.trail.records.corrections import reasons

_ABOUT_THE_RECORD = ("state", "standing", "record")


def verify_replays(audited: Snapshot) -> Check:
    """Replay each set that the report shows. A set that awaits its look stays sealed."""
    if audited.current is None:
        return Check(
            "recompute",
            ["--recompute needs the registered predictions. Run `dvc pull` or `dvc repro` first."],
        )
    study = Study(audited.root)
    current, names = CurrentState(study), list(audited.shown_open())
    replays = [_replay(audited, current, name, stage) for name in names for stage in STAGE_FILES]
    problems = [problem for each in replays for problem in each.problems]
    outdated = list(dict.fromkeys(line for each in replays for line in each.unchecked))
    if names:
        study.refresh_state()
    problems += _pool_again(audited)
    note = f"Replayed {listing(names, most=20)}, which spends no look. Commit the new entries."
    return Check("recompute", problems, [note if names else "No held-out set is open."], outdated)


def _replay(audited: Snapshot, current: CurrentState, name: str, stage: str) -> Check:
    role = audited.plan.held_out[name]
    shown, fresh = open_sets(audited.sets(role, stage))[name], replayed(current, name, stage=stage)
    if fresh["state"] != "open":
        return Check("recompute", [f"{name} could not be replayed. {fresh['reason']}"])
    (record,) = (entry for entry in audited.history().entries if entry.id == shown["record"])
    if not (places := _diverging(record.body["results"], fresh)):
        return Check("recompute")
    (replay,) = (entry for entry in current.study.ledger.entries() if entry.id == fresh["record"])
    if "corrected" in replay.body and "corrected" not in record.body:
        stages = " ".join(f"{each}@{role}" for each in STAGE_FILES)
        correction = (
            f"The report lacks a correction of {name}: {reasons(replay.body['corrected'])}. "
            f"`dvc repro -f -s {stages}`, then `dvc repro`, shows it."
        )
        return Check("recompute", unchecked=[correction])
    problem = (
        f"The replay of {name} diverged from reports/{role}/{STAGE_FILES[stage]} in {places}; "
        f"entry {short(fresh['record'])} holds it. Compare the software versions in the ledger. "
        f"`dvc repro -f -s {stage}@{role}`, then `dvc repro`, puts both in the report."
    )
    return Check("recompute", [problem])


def _pool_again(audited: Snapshot) -> list[str]:
    cohorts = open_sets(audited.sets("external", "bootstrap_ci"))
    pooled = cohorts.pop("external", None)
    if pooled is None:
        return []
    stored = {key: value for key, value in pooled.items() if key not in _ABOUT_THE_RECORD}
    if not (places := _diverging(stored, pooled_results(audited.plan, cohorts))):
        return []
    return [
        f"Pooling the cohorts again diverged from reports/external/results.json in {places}. "
        "`dvc repro -f -s bootstrap_ci@external` records the new values."
    ]


def _diverging(stored: Mapping[str, object], fresh: StageResults) -> str:
    return listing(each.path for each in differences(stored, fresh, is_reproduced))
