"""The `evaluate` and `bootstrap_ci` stages."""

from collections.abc import Mapping

from sequester.errors import InputError, suggestion
from sequester.files import write_atomically
from sequester.plan.plan import ROLES
from sequester.schema.results import OpenSet, SetResults, SetSize, StudyFacts
from sequester.study.evaluation.held_out import held_out_sets
from sequester.study.evaluation.validation import validation_sets
from sequester.study.models.coefficients import stored_coefficients
from sequester.study.models.store import StoredPredictions
from sequester.study.result_files import estimate_files, result_files
from sequester.study.study import Study
from sequester.study.workers import cluster
from sequester.trail.records.log import headline


def run_evaluation(study: Study, *, role: str, stage: str) -> None:
    """Write one role's files. Every file is written whole, so no stale number is left."""
    if role not in ROLES:
        raise InputError(f"The stage needs a role, and got {role!r}. {suggestion(role, ROLES)}")
    more: StudyFacts = {}
    sets: Mapping[str, SetResults]
    # Connecting first means that a scheduler which is down cannot waste a look.
    with cluster(study.plan.compute):
        if role == "validation":
            sets, more = development_results(study, stage=stage)
        else:
            sets = held_out_sets(study, role=role, stage=stage)
            study.refresh_state()
    if stage == "evaluate":
        files = estimate_files(sets)
    else:
        files = result_files(sets, role=role, task=study.plan.task, more=more)
    for name, text in files.items():
        write_atomically(study.reports / role / name, text)
    for name, results in sets.items():
        if results["state"] == "sealed" and stage == "evaluate":
            print(f"{name}: sealed. {results['reason']}")
        elif results["state"] == "open" and stage == "bootstrap_ci" and name != "train":
            standing = f", {results['standing']}" if "standing" in results else ""
            print(f"{name}: {headline(results)}, n = {results['n']:,}{standing}")


def development_results(study: Study, *, stage: str) -> tuple[dict[str, OpenSet], StudyFacts]:
    """Return the validation role's sets, and what its `results.json` says of the whole study."""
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
