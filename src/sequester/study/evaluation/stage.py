"""The `evaluate` and `bootstrap_ci` stages."""

from collections.abc import Mapping

from sequester.errors import InputError, suggestion
from sequester.files import write_atomically
from sequester.plan.plan import ROLES
from sequester.schema.results import OpenSet, SealedSet, SetResults, SetSize, StudyFacts
from sequester.study.gate.sealed import plainly_sealed, pooling_waits
from sequester.study.result_files import estimate_files, result_files
from sequester.study.study import Study
from sequester.study.workers import cluster


def run_evaluation(study: Study, *, role: str, stage: str) -> None:
    """Write one role's files. Every file is written whole, so no stale number is left."""
    if role not in ROLES:
        raise InputError(f"The stage needs a role, and got {role!r}. {suggestion(role, ROLES)}")
    more: StudyFacts = {}
    sets: Mapping[str, SetResults]
    if role == "validation":
        with cluster(study.plan.compute):
            sets, more = development_results(study, stage=stage)
    else:
        sets = _held_out_results(study, role=role, stage=stage)
    if stage == "evaluate":
        files = estimate_files(sets)
    else:
        files = result_files(sets, role=role, task=study.plan.task, more=more)
    for name, text in files.items():
        write_atomically(study.reports / role / name, text)
    # The report stage says the rest. This is for someone who asked for this stage alone.
    sealed = [name for name, results in sets.items() if results["state"] == "sealed"]
    if sealed and stage == "evaluate":
        print(f"{', '.join(sealed)}: sealed")


def _held_out_results(study: Study, *, role: str, stage: str) -> Mapping[str, SetResults]:
    """Load the gate and the statistics only if some set may open."""
    history, names = study.refresh_state(), study.plan.sets_of(role)
    reasons = {name: why for name in names if (why := plainly_sealed(study, history, name))}
    if len(reasons) == len(names):
        if names and role == "external" and stage == "bootstrap_ci":
            reasons["external"] = pooling_waits([*names, *study.plan.data.awaited])
        return {name: SealedSet(state="sealed", reason=why) for name, why in reasons.items()}

    from sequester.study.evaluation.held_out import held_out_sets

    # Connecting first means that a scheduler which is down cannot waste a look.
    with cluster(study.plan.compute):
        sets = held_out_sets(study, role=role, stage=stage)
    study.refresh_state()
    return sets


def development_results(study: Study, *, stage: str) -> tuple[dict[str, OpenSet], StudyFacts]:
    """Return the validation role's sets, and what its `results.json` says of the whole study."""
    from sequester.study.evaluation.validation import validation_sets
    from sequester.study.models.coefficients import stored_coefficients
    from sequester.study.models.store import StoredPredictions

    predictions = StoredPredictions.current(study)
    if predictions is None:
        raise InputError(
            "The predictions are missing or out of date. Run `dvc repro`, and if DVC sees "
            "nothing to do, `dvc repro -f train_predict`."
        )
    manifest = predictions.stored.manifest
    flow = {
        name: SetSize(n=each["n"], subjects=each["subjects"])
        for name, each in manifest.sets.items()
    }
    about: StudyFacts = {
        "flow": {"sets": flow, "withheld": manifest.withheld},
        "notes": [*manifest.notes, *predictions.notes],
    }
    if equations := stored_coefficients(predictions):
        about["coefficients"] = equations
    return validation_sets(predictions, stage=stage), about
