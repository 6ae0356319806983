"""The only module that reads the stored held-out labels.

It checks the registration and the freeze, records the attempt before any computation and the
result after it, and hands back nothing that the ledger does not hold.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from sequester.analysis.inputs import Truth
from sequester.errors import RefusedError, listing
from sequester.files import Json
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.decision import Open, Sealed, decide
from sequester.study.models.scored import Scored
from sequester.study.sets.outcomes import read_truth
from sequester.study.sets.sources import normalised_rows, outcome_columns
from sequester.study.sets.store import read_parquet
from sequester.study.software import versions
from sequester.study.study import Study, warn
from sequester.tables import Table
from sequester.trail.ledger.entry import Entry
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.replay import agreement
from sequester.trail.records.rows import Mask
from sequester.trail.records.standing import standings


@dataclass(frozen=True)
class Opened:
    """A held-out set, for the length of one recorded evaluation."""

    truth: Truth
    scored: Scored
    earlier_use: dict[str, Mask]
    """How each case had been used when the look began."""


def look_at(
    current: CurrentState,
    name: str,
    *,
    stage: str,
    compute: Callable[[Opened], Json],
    replay_only: bool = False,
) -> Json:
    """Return a set's recorded results for a stage, or why the set is sealed.

    With `replay_only`, the set opens only if the ledger already holds this stage's results.
    """
    study = current.study
    with study.ledger.locked():
        history = study.history()
        decision = decide(current, history, name)
        if isinstance(decision, Sealed):
            return {"state": "sealed", "reason": decision.reason}
        if decision.pins.outputs is None:
            reason = "Its predictions are missing or out of date; run `dvc repro`."
            return {"state": "sealed", "reason": reason}
        look, freeze = decision.look, decision.freeze
        if replay_only and not look.recorded(stage):
            return {"state": "sealed", "reason": "It has no result to replay; run `dvc repro`."}
        registered = look.registration.pins.outputs
        assert registered is not None
        scored = current.scored(freeze, registered.thresholds)
        labels = _frozen_labels(current, freeze)
        attempt = _record_attempt(study, decision, stage)
    assert current.predictions is not None
    truth = read_truth(labels, study.plan, current.predictions.stored.manifest.classes)
    began = look.attempts[0] if look.is_spent else None
    earlier_use = history.earlier_use(freeze.entry.id, before=began)
    return _record_result(study, attempt, compute(Opened(truth, scored, earlier_use)))


def release(
    current: CurrentState, name: str, *, render: Callable[[Table], bytes], reason: str
) -> bytes:
    """Return a file made of a set's labels, once a disclosure with its digest is recorded."""
    study = current.study
    with study.ledger.locked():
        decision = decide(current, study.history(), name)
        if isinstance(decision, Sealed) or decision.pins.outputs is None:
            raise RefusedError(f"{name} is not open, so its cases stay sealed. Run `dvc repro`.")
        content = render(_frozen_labels(current, decision.freeze))
        body = {"set": name, "freeze": decision.freeze.entry.id, "earlier": False, "reason": reason}
        study.ledger.append("disclosure", body | {"file": hashlib.sha256(content).hexdigest()})
    return content


def _frozen_labels(current: CurrentState, freeze: Freeze) -> Table:
    """Read a set's labels, and prove that they and the features in use are the frozen ones."""
    assert current.predictions is not None
    study, stored, name = current.study, current.predictions.stored, freeze.set
    path = study.labels / study.plan.held_out[name] / f"{name}.parquet"
    labels = stored.as_table(name, read_parquet(path))
    outcome = outcome_columns(study.plan)
    features = stored.features(name)
    in_use = [key for key in current.used_columns(freeze) if key in features.cells]
    subjectless = study.plan.model_copy(
        update={"data": study.plan.data.model_copy(update={"subject": None})}
    )
    for rows in (
        normalised_rows(labels, subjectless, outcome),
        normalised_rows(features, study.plan, in_use),
    ):
        if edited := [
            key for key, now in rows.column_digests.items() if freeze.columns[key] != now
        ]:
            raise RefusedError(
                f"The stored copy of {name} differs from its freeze in {listing(edited)}. "
                "Run `dvc repro -f split` to make it again from data/raw."
            )
    return labels


def _record_attempt(study: Study, decision: Open, stage: str) -> Entry:
    assert decision.pins.outputs is not None
    sketches = decision.pins.outputs.predictions
    body = {
        "set": decision.freeze.set,
        "registration": decision.look.registration.id,
        "stage": stage,
        "predictions": {model: sketch.digest for model, sketch in sketches.items()},
        "software": versions(),
    }
    return study.ledger.append("attempt", body)


def _record_result(study: Study, attempt: Entry, results: Json) -> Json:
    """Record results. A replay that agrees shows the look's own numbers, so reports stay put."""
    body = {key: attempt.body[key] for key in ("set", "registration", "stage")}
    body |= {"attempt": attempt.id, "agreement": None}
    with study.ledger.locked():
        history = study.history()
        look = history.look_of[attempt.body["registration"]]
        recorded = look.recorded(attempt.body["stage"])
        verdicts = [agreement(entry.body["results"], results) for entry in recorded]
        if recorded:
            body["agreement"] = verdicts[0]
        if "identical" in verdicts:
            body["same_as"] = recorded[verdicts.index("identical")].id
        else:
            body["results"] = results
        entry = study.ledger.append("result", body)
    agreeing = [
        each for each, verdict in zip(recorded, verdicts, strict=True) if verdict != "diverged"
    ]
    shown = agreeing[0] if agreeing else entry
    about = {
        "state": "open",
        "standing": standings(history)[look],
        "registration": look.registration.id,
        "record": shown.id,
    }
    if body["agreement"] == "diverged":
        about["diverged_from"] = recorded[0].id
        warn(f"the replay of {body['set']} diverged from its look. The report shows both.")
    return about | dict(shown.body["results"])
