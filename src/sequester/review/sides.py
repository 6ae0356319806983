"""Getting one side's validation predictions: as stored, from DVC, or by rebuilding them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass

from sequester.errors import InputError, RefusedError, SequesterError
from sequester.files import Json
from sequester.plan.plan import Plan
from sequester.review.revision import Revision
from sequester.study.labels.freezing import refuse_changes
from sequester.study.labels.lineage import frozen_among, unrecorded_development
from sequester.study.labels.partition import Partition, partition
from sequester.study.labels.stage import write_sets
from sequester.study.models.combining import Units
from sequester.study.models.development import DevelopmentData
from sequester.study.models.stage import run_training
from sequester.study.models.store import StoredPredictions
from sequester.study.result_files import read_report_file
from sequester.study.sets.store import Manifest


@dataclass(frozen=True)
class Side:
    """One revision's validation results, case by case if they could be had."""

    plan: Plan
    source: str
    """Where they came from, or why they are missing, as the end of a sentence."""
    manifest: Manifest | None = None
    cases: Units | None = None
    ids: tuple[str, ...] = ()
    reported: Json | None = None
    """The revision's own results, where the cases could not be had."""


def read_side(study: Revision, *, may_rebuild: bool) -> Side:
    """Gather a side. Held-out labels are never fetched, and nothing is recorded."""
    plan = study.plan
    study.plan = _with_evaluation(plan, against=None, against_threshold=None)
    try:
        study.fetch(["models", "data/features", "data/labels/development", "data/predictions"])
        predictions = _stored(study)
        source = "as stored" if study.commit is None else "from DVC's cache or remote"
        if predictions is None and not may_rebuild:
            raise RefusedError("they are not stored, and --no-rebuild was given")
        if predictions is None:
            predictions, source = _rebuilt(study), "rebuilt in a temporary copy"
        development, stored = DevelopmentData(predictions), predictions.stored
        if not development.models:
            return Side(plan, "absent, as the model has none for development data", stored.manifest)
        cases = development.validation()
        ids = stored.ids("development").to_numpy()[development.validated_rows][cases.first_rows]
        return Side(plan, source, stored.manifest, cases, tuple(ids))
    except SequesterError as error:
        if study.commit is None and may_rebuild:
            raise
        return Side(plan, f"not available ({str(error).rstrip('.')})", reported=_reported(study))


def _with_evaluation(plan: Plan, **changes: object) -> Plan:
    return plan.model_copy(update={"evaluation": plan.evaluation.model_copy(update=changes)})


def _stored(study: Revision) -> StoredPredictions | None:
    """Return stored predictions, if they follow from this side's own plan and data."""
    predictions = StoredPredictions.current(study)
    if predictions is None:
        return None
    study.fetch(["data/raw"])
    # Without the raw tables nothing can show that the lock file is out of date, so it stands.
    with suppress(InputError):
        if not partition(study, study.history()).is_stored_as(predictions.stored.manifest):
            return None
    has_files = all(
        predictions.has(study.plan.evaluation.model, name) for name in study.plan.held_out
    )
    return predictions if has_files else None


def _rebuilt(study: Revision) -> StoredPredictions:
    study.fetch(["data/raw"])
    sets = partition(study, study.history())
    refuse_changes(sets)
    _refuse_frozen_cases(study, sets)
    study.write_to_scratch()
    write_sets(study, sets, notes=[])
    with _output_to_stderr():
        print(f"Rebuilding the validation predictions of {(study.commit or 'the work tree')[:13]}.")
        run_training(study, only=[study.plan.evaluation.model])
    predictions = StoredPredictions.current(study)
    if predictions is None:
        raise RefusedError("the model changes its own files in models/ as it runs")
    return predictions


def _refuse_frozen_cases(study: Revision, sets: Partition) -> None:
    """Validating on frozen cases would be a look, unless the ledger shows them as development."""
    history = study.history()
    unrecorded = unrecorded_development(history, sets)
    if unrecorded is None:
        return
    if freeze := frozen_among(unrecorded, history.freezes.values(), study.plan, history):
        raise RefusedError(
            f"The development data holds cases of the frozen set {freeze.set}, and `diff` "
            "records nothing. Run `dvc repro` there first."
        )


def _reported(study: Revision) -> Json | None:
    try:
        sets = read_report_file(study.reports / "validation" / "results.json")["sets"]
    except InputError:
        return None
    return dict(sets["validation"]) if "validation" in sets else None


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Keep what models print, from Python or from a command, out of the Markdown."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
