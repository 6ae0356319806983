"""Getting one side's validation predictions: as stored, from DVC, or by rebuilding them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace

from sequester.errors import InputError, RefusedError, SequesterError
from sequester.plan.plan import Plan
from sequester.review.revision import Revision
from sequester.schema.results import Assessment, open_sets
from sequester.study.labels.questions import raw_digests
from sequester.study.labels.stage import rebuild_sets
from sequester.study.models.combining import Units
from sequester.study.models.development import DevelopmentData
from sequester.study.models.stage import run_training
from sequester.study.models.store import StoredPredictions
from sequester.study.result_files import read_results
from sequester.study.sets.manifest import Manifest, current_manifest
from sequester.study.upstream import dependencies


@dataclass(frozen=True)
class Side:
    """One revision's validation results, case by case if they could be had."""

    plan: Plan
    source: str
    """Where they came from, or why they are missing, as the end of a sentence."""
    manifest: Manifest | None = None
    cases: Units | None = None
    ids: tuple[str, ...] = ()
    reported: Assessment | None = None
    """The revision's own results, where the cases could not be had."""


def read_side(study: Revision, *, may_rebuild: bool) -> Side:
    """Gather a side. It needs no held-out label, and records nothing."""
    plan = study.plan
    study.plan = _with_evaluation(plan, further_comparators=[], further_against_thresholds=[])
    if not _has_rows_of_comparator(plan):
        study.plan = _with_evaluation(study.plan, against=None, against_threshold=None)
    try:
        study.fetch(["models", "data/features", "data/labels/development", "data/predictions"])
        study.fetch(dependencies(plan), dvc_only=False)
        has_sets = _has_current_sets(study)
        predictions = _stored(study) if has_sets else None
        source = "as stored" if study.commit is None else "from DVC's cache or remote"
        if predictions is None and not may_rebuild:
            raise RefusedError("they are not stored, and --no-rebuild was given")
        if predictions is None:
            predictions, source = _rebuilt(study, has_sets=has_sets), "rebuilt in a temporary copy"
        development, stored = DevelopmentData(predictions), predictions.stored
        if not development.models:
            return Side(plan, "absent, as the model has none for development data", stored.manifest)
        if not development.validated:
            return Side(plan, "absent, as the model saw the development data", stored.manifest)
        cases = development.validation()
        cases = replace(cases, scored=replace(cases.scored, against=None))
        ids = stored.ids("development").to_numpy()[development.validated_rows][cases.first_rows]
        return Side(plan, source, stored.manifest, cases, tuple(ids))
    except SequesterError as error:
        if study.commit is None and may_rebuild:
            raise
        return Side(plan, f"not available ({str(error).rstrip('.')})", reported=_reported(study))


def _has_rows_of_comparator(plan: Plan) -> bool:
    """A model from elsewhere is validated on the rows that a trained comparator is validated on."""
    return [plan.models[name].is_trained for name in plan.evaluation.pair] == [False, True]


def _with_evaluation(plan: Plan, **changes: object) -> Plan:
    return plan.model_copy(update={"evaluation": plan.evaluation.model_copy(update=changes)})


def _has_current_sets(study: Revision) -> bool:
    """Tell whether the stored sets follow from this side's own plan and data."""
    study.fetch(["data/raw"])
    manifest = current_manifest(study)
    if manifest is None:
        return False
    # Without the raw tables nothing can show that the lock file is out of date, so it stands.
    with suppress(InputError):
        return raw_digests(study, study.history()).is_stored_as(manifest)
    return True


def _stored(study: Revision) -> StoredPredictions | None:
    predictions, model = StoredPredictions.current(study), study.plan.evaluation.model
    if predictions is None or not all(
        predictions.has(model, name) for name in study.plan.sets_with_features
    ):
        return None
    return predictions


def _rebuilt(study: Revision, *, has_sets: bool) -> StoredPredictions:
    """Train again. Only a side whose sets are not stored needs the raw tables."""
    study.write_to_scratch(sets_too=not has_sets)
    if not has_sets:
        rebuild_sets(study)
    with _output_to_stderr():
        print(f"Rebuilding the validation predictions of {(study.commit or 'the work tree')[:13]}.")
        run_training(study, only=list(study.plan.evaluation.models))
    predictions = StoredPredictions.current(study)
    if predictions is None:
        raise RefusedError("the model changes its own files in models/ as it runs")
    return predictions


def _reported(study: Revision) -> Assessment | None:
    try:
        sets = read_results(study.reports / "validation" / "results.json")["sets"]
    except InputError:
        return None
    return open_sets(sets).get("validation")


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
