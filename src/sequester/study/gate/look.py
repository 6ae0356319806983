"""A recorded look: the one way to a held-out set's results.

It checks the registration and the freeze, records the attempt before any computation and the
result after it, and hands back nothing that the ledger does not hold.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sequester.analysis.inputs import Truth
from sequester.errors import RefusedError, listing
from sequester.plan.variants import Variant
from sequester.schema.entries import AttemptBody, ResultBody
from sequester.schema.results import OpenSet, SetResults, StageResults, as_open
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.decision import Open, Sealed, decide_with_predictions
from sequester.study.gate.recorded import about_record
from sequester.study.labels.questions import refuse_changed_files
from sequester.study.labels.released import refuse_other_custody
from sequester.study.labels.store import LabelStore
from sequester.study.models.scored import Scored
from sequester.study.sets.sources import normalised_rows
from sequester.study.software import versions
from sequester.study.study import Study
from sequester.tables import Table
from sequester.terminal import warn
from sequester.trail.ledger.entry import Entry
from sequester.trail.ledger.remote import unfetched
from sequester.trail.records.corrections import CORRECTED_RELEASE, explaining, reasons
from sequester.trail.records.folder_copies import record_uses
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.pin_changes import is_corrected
from sequester.trail.records.replay import agreement
from sequester.trail.records.rows import Keying, Mask


@dataclass(frozen=True)
class Opened:
    """A held-out set, for the length of one recorded evaluation."""

    truth: Truth
    scored: Mapping[Variant, Scored]
    """The main evaluation's inputs first, and then those that the plan's lists add."""
    is_released: bool
    """Whether release 0.1.0 made the look, which a replay then repeats with nothing added."""
    earlier_use: dict[str, Mask]
    """How each case had been used when the look began."""


def look_at(
    current: CurrentState,
    name: str,
    *,
    stage: str,
    compute: Callable[[Opened], StageResults],
    replay_only: bool = False,
) -> SetResults:
    """Return a set's recorded results for a stage, or why the set is sealed.

    With `replay_only`, the set opens only if the ledger already holds this stage's results.
    """
    study = current.study
    with study.ledger.locked():
        history = study.history()
        refuse_other_custody(study.plan, history)
        decision = decide_with_predictions(current, history, name)
        if (
            isinstance(decision, Open)
            and not decision.look.is_spent
            and not replay_only
            and record_uses(
                study.ledger, history, intended={decision.freeze.entry.id: decision.pins}
            )
        ):
            history = study.history()
            decision = decide_with_predictions(current, history, name)
        if isinstance(decision, Sealed):
            return {"state": "sealed", "reason": decision.reason}
        look, freeze = decision.look, decision.freeze
        if replay_only and not look.recorded(stage):
            return {"state": "sealed", "reason": "It has no result to replay; run `dvc repro`."}
        registered, present = look.registration.pins.outputs, decision.pins.outputs
        assert registered is not None and present is not None
        was_wrong = is_corrected(registered, present)
        scored = current.every_variant(freeze, (present if was_wrong else registered).thresholds)
        labels = _checked_store(current, freeze)
        if not look.is_spent:
            if doubt := unfetched(study.ledger.location):
                warn(doubt)
            refuse_changed_files(study, history, name)
            assert current.predictions is not None
            for model in study.plan.evaluation.models:
                labels.refuse_misfit(name, current.predictions.values(model, name))
        attempt = _record_attempt(study, decision, stage)
    truth = labels.open(attempt)
    began = look.attempts[0] if look.is_spent else None
    earlier_use = history.earlier_use(freeze.entry.id, before=began)
    results = compute(
        Opened(truth, scored, look.is_spent and look.release == CORRECTED_RELEASE, earlier_use)
    )
    return _record_result(study, attempt, results, current.corrections(name) if was_wrong else [])


def release(
    current: CurrentState, name: str, *, render: Callable[[Table], bytes], reason: str
) -> bytes:
    """Return a file made of a set's labels, once a disclosure with its digest is recorded."""
    study = current.study
    with study.ledger.locked():
        decision = decide_with_predictions(current, study.history(), name)
        if isinstance(decision, Sealed):
            raise RefusedError(f"{name} is not open, so its cases stay sealed. Run `dvc repro`.")
        labels = _checked_store(current, decision.freeze)
        return labels.disclose(decision.freeze, render=render, reason=reason)


def _checked_store(current: CurrentState, freeze: Freeze) -> LabelStore:
    """Prove that the stored labels, and the features in use, are the frozen ones."""
    assert current.predictions is not None
    stored, name = current.predictions.stored, freeze.set
    labels, features = LabelStore(stored), stored.features(name)
    in_use = [key for key in current.used_columns(freeze) if key in features.cells]
    for plain in (
        labels.commitment(name),
        normalised_rows(features, stored.plan, in_use).column_digests,
    ):
        digests = (current.study.keying or Keying()).of_columns(plain)
        if edited := [key for key, now in digests.items() if freeze.columns[key] != now]:
            raise RefusedError(
                f"The stored copy of {name} differs from its freeze in {listing(edited)}. "
                "Run `dvc repro -f split` to make it again from data/raw."
            )
    return labels


def _record_attempt(study: Study, decision: Open, stage: str) -> Entry[AttemptBody]:
    assert decision.pins.outputs is not None
    sketches = decision.pins.outputs.predictions
    body: AttemptBody = {
        "set": decision.freeze.set,
        "registration": decision.look.registration.id,
        "stage": stage,
        "predictions": {model: sketch.digest for model, sketch in sketches.items()},
        "software": versions(),
    }
    return study.ledger.append("attempt", body)


def _record_result(
    study: Study, attempt: Entry[AttemptBody], results: StageResults, corrections: list[str]
) -> OpenSet:
    """Record results. A replay that agrees shows the look's own numbers, so reports stay put."""
    body: ResultBody = {
        "set": attempt.body["set"],
        "registration": attempt.body["registration"],
        "stage": attempt.body["stage"],
        "attempt": attempt.id,
        "agreement": None,
    }
    with study.ledger.locked():
        history = study.history()
        look = history.look_of[attempt.body["registration"]]
        recorded = look.recorded(attempt.body["stage"])
        verdicts = [agreement(entry.body["results"], results) for entry in recorded]
        if recorded:
            body["agreement"] = verdicts[0]
        if body["agreement"] == "diverged" and look.release == CORRECTED_RELEASE:
            codes = corrections + explaining(recorded[0].body["results"], results)
            earlier = [
                was
                for each, was in zip(recorded, verdicts, strict=True)
                if "corrected" in each.body
            ]
            # A replay that departs from the corrected result too has another cause.
            if codes and set(earlier) != {"diverged"}:
                body["corrected"] = sorted(set(codes))
        if "identical" in verdicts:
            body["same_as"] = recorded[verdicts.index("identical")].id
        else:
            body["results"] = results
        entry = study.ledger.append("result", body)
    agreeing = [
        each for each, verdict in zip(recorded, verdicts, strict=True) if verdict != "diverged"
    ]
    shown = agreeing[0] if agreeing else entry
    about = about_record(history, look, shown)
    if body["agreement"] == "diverged":
        about["diverged_from"] = recorded[0].id
        how = "diverged from its look"
        if "corrected" in body:
            how = f"corrects its look: {reasons(body['corrected'])}"
        warn(f"the replay of {body['set']} {how}. The report shows both.")
    return as_open(about, shown.body["results"])
