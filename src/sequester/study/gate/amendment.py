"""Telling an amendment, the same plan and model on corrected or fewer cases, from a new attempt."""

import numpy as np
import pandas as pd

from sequester.study.gate.current_state import CurrentState
from sequester.study.models.in_data import has_predictions
from sequester.study.models.store import ReleasedPredictions, model_digests
from sequester.trail.records.cases import CaseDigests
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look
from sequester.trail.records.pin_changes import HELD_OUT_KEYS
from sequester.trail.records.registration import Pins
from sequester.trail.records.rows import Mask, isin


def amended_look(
    current: CurrentState, history: History, freeze: Freeze, pins: Pins
) -> Look | None:
    """Return the look that a registration with these pins would amend, if there is one."""
    spent = [look for look in history.looks_of(freeze.set) if look.is_spent]
    if not spent:
        return None
    look = spent[-1]
    original = history.freezes[look.registration.freeze_id].cases
    is_amendment = (
        look.registration.pins.freeze != pins.freeze
        and look.changes(pins).keys() <= set(HELD_OUT_KEYS)
        and isin(freeze.cases.ids_as_in(original), original.ids).all()
        and all(
            _is_same_model(current, look, model, original, freeze)
            for model in current.study.plan.evaluation.models
        )
    )
    return look if is_amendment else None


def _is_same_model(
    current: CurrentState, look: Look, model: str, original: CaseDigests, freeze: Freeze
) -> bool:
    """Ask for an equal digest, or for equal predictions on cases that were left alone.

    Without this, a trivial correction would let a model be retrained until it is lucky.
    """
    if freeze.set not in current.study.plan.sets_with_features:
        return True  # by its other pins; the vault compares the predictions
    digest = model_digests(current.study).get(model)
    if digest is not None and digest == look.registration.entry.body["models"][model]:
        return True
    outputs = look.registration.pins.outputs
    assert current.predictions is not None and outputs is not None
    ids = pd.Index(freeze.cases.ids_as_in(original))
    if not ids.is_unique:
        return False
    positions = ids.get_indexer(pd.Index(original.ids))
    predictions = current.predictions
    if look.registration.pins.is_released:
        predictions = ReleasedPredictions(predictions)
    values = predictions.values(model, freeze.set)[positions]
    is_kept = positions >= 0
    plan, table = current.study.plan, current.predictions.stored.features(freeze.set)
    if plan.models[model].kind == "table" and has_predictions(plan, model, table):
        # A new score changes its row, which must not excuse it from the comparison.
        return outputs.predictions[model].agrees_in_part(values, comparable=is_kept)
    return any(
        outputs.predictions[model].agrees_in_part(values, comparable=comparable)
        for comparable in (is_kept, is_kept & _is_unchanged(original, freeze.cases))
    )


def _is_unchanged(original: CaseDigests, current: CaseDigests) -> Mask:
    unchanged = np.ones(len(original), dtype=bool)
    for columns in original.contents.keys() & current.contents.keys():
        unchanged &= isin(original.contents[columns].digests, current.contents[columns].digests)
    return unchanged
