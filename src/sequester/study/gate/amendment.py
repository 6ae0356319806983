"""Telling an amendment, the same plan and model on corrected or fewer cases, from a new attempt."""

import numpy as np
import pandas as pd

from sequester.study.gate.present import Present
from sequester.study.models.store import model_digests
from sequester.trail.cases import Cases
from sequester.trail.freeze import Freeze
from sequester.trail.history import History
from sequester.trail.looks import Look
from sequester.trail.registration import Pins
from sequester.trail.rows import Mask, among


def amended_look(present: Present, history: History, freeze: Freeze, pins: Pins) -> Look | None:
    """Return the look that a registration with these pins would amend, if there is one."""
    spent = [look for look in history.looks_of(freeze.set) if look.is_spent]
    if not spent:
        return None
    look = spent[-1]
    original = history.freezes[look.registration.freeze_id].cases
    is_amendment = (
        look.registration.pins.freeze != pins.freeze
        and look.registration.pins.has_plan_of(pins)
        and among(freeze.cases.ids, original.ids).all()
        and all(
            _is_same_model(present, look, model, original, freeze)
            for model in present.study.plan.evaluation.models
        )
    )
    return look if is_amendment else None


def _is_same_model(
    present: Present, look: Look, model: str, original: Cases, freeze: Freeze
) -> bool:
    """Ask for an equal digest, or for equal predictions on cases that were left alone.

    Without this, a trivial correction would let a model be retrained until it is lucky.
    """
    digest = model_digests(present.study).get(model)
    if digest is not None and digest == look.registration.entry.body["models"][model]:
        return True
    outputs = look.registration.pins.outputs
    assert present.predictions is not None and outputs is not None
    positions = pd.Index(freeze.cases.ids).get_indexer(pd.Index(original.ids))
    values = present.predictions.values(model, freeze.set)[positions]
    is_kept = positions >= 0
    return any(
        outputs.predictions[model].agrees_in_part(values, comparable=comparable)
        for comparable in (is_kept, is_kept & _is_unchanged(original, freeze.cases))
    )


def _is_unchanged(original: Cases, present: Cases) -> Mask:
    unchanged = np.ones(len(original), dtype=bool)
    for columns in original.contents.keys() & present.contents.keys():
        unchanged &= among(original.contents[columns].digests, present.contents[columns].digests)
    return unchanged
