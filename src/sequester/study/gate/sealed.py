"""Why a set is sealed, and telling that it is without loading any table or prediction."""

from dataclasses import replace

from sequester.study.gate.freezes import freeze_of
from sequester.study.gate.keys import pinned_keys
from sequester.study.models.used_files import user_files, user_files_as_released
from sequester.study.sets.manifest import current_manifest
from sequester.study.study import Study
from sequester.trail.ledger.entry import short
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look
from sequester.trail.records.pin_changes import FIT


def plainly_sealed(study: Study, history: History, name: str) -> str | None:
    """Say why a set is sealed, if the plan and the models' files alone show that.

    None opens nothing: it leaves the question to `decide`, which compares the predictions too.
    """
    freeze, looks = freeze_of(study, history, name), history.looks_of(name)
    if freeze is None or study.plan.data.withhold or history.custody:
        return None
    if not looks:
        return not_registered(name)
    if _has_other_data(study, freeze, looks[-1]):
        return None
    code: dict[str, str] = {}
    for model in study.plan.evaluation.models:
        code |= user_files(study, model)
    plan, released = pinned_keys(study.plan, name), user_files_as_released(study, code)
    for look in looks:
        pins = replace(look.registration.pins, plan=plan, code=code, code_as_released=released)
        if not (changes := look.changes(replace(pins, outputs=None))):
            return None
    return changed_since(name, looks[-1], changes)


def _has_other_data(study: Study, freeze: Freeze, look: Look) -> bool:
    """Tell whether the data may have changed since registration, which only `decide` can word."""
    manifest, trained_on = current_manifest(study), look.registration.outputs.development
    if manifest is None or freeze.entry.id != look.registration.freeze_id:
        return True
    present = manifest.columns("development") if "development" in manifest.sets else {}
    pinned = {} if trained_on is None else trained_on.columns
    return any(present.get(key) != digest for key, digest in pinned.items())


def not_registered(name: str) -> str:
    """Say that a set has never been registered."""
    return f"It is not registered. When the plan is final, run `sequester register {name}`."


def pooling_waits(cohorts: list[str]) -> str:
    """Say which cohorts keep the pooled result sealed."""
    return f"Pooling waits for {', '.join(cohorts)}."


def waiting_reason(name: str) -> str:
    """Say that a set is registered, and that the next step is not the developer's."""
    return (
        "It is registered, and waits for the custodian. Commit, and run `git push` and `dvc push`; "
        f"the custodian then runs `sequester look {name} --vault DIR`."
    )


def changed_since(name: str, latest: Look, changes: dict[str, str]) -> str:
    """Say what departs from a registration, and the two ways on."""
    way_back = "Undo that"
    if changes.keys() <= {"predictions", "development", "threshold", FIT}:
        way_back = "Restore the registered predictions (`dvc pull` fetches them)"
    return (
        f"Since registration {short(latest.registration.id)}, {'; '.join(changes.values())}. "
        f'{way_back}, or run `sequester register {name} --reason "..."`.'
    )
