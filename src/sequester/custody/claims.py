"""Checking, from the vault's own copies, what a registration claims about earlier looks.

A developer writes the registration, so the vault takes none of this on trust.
"""

import numpy as np

from sequester.custody.vault import ShownError, Vault
from sequester.custody.workspace import Workspace
from sequester.ragged import are_close
from sequester.schema.results import Standing
from sequester.study.models.in_data import in_data_keys
from sequester.study.models.output import Values
from sequester.study.models.registered import (
    joined,
    no_predictions,
    positions_in,
    registration_for,
    registration_of,
)
from sequester.study.models.samples import feature_names
from sequester.study.models.store import parse_predictions
from sequester.study.sets.sources import DIGEST_PREFIX, file_columns, identity_columns
from sequester.study.sets.store import read_parquet
from sequester.tables import canonical, column_key
from sequester.trail.ledger.entry import short
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look
from sequester.trail.records.pin_changes import HELD_OUT_KEYS
from sequester.trail.records.rows import Mask
from sequester.trail.records.sketch import TOLERANCE
from sequester.trail.records.standing import amended_looks


def why_lowered(
    vault: Vault, history: History, workspace: Workspace, standing: Standing
) -> str | None:
    """Say why a look is post hoc, although the ledger alone would give it this standing."""
    if standing == "post hoc":
        return None
    if workspace.placed.was_developed_on:
        return "cases of it had served for development under other ids"
    if standing == "amended":
        original = amended_looks(history, history.look_of[workspace.registration.id])[0]
        if not _is_amendment(vault, history, workspace, original):
            return "its plan, cases or predictions are not those of the look that it amends"
    if standing == "planned reuse":
        against = str(workspace.study.plan.evaluation.against)
        if not are_close(
            kept_predictions(vault, history, workspace, against),
            _now(workspace, against),
            TOLERANCE,
        ):
            return "the comparator's predictions are not those that the vault evaluated"
    return None


def kept_predictions(vault: Vault, history: History, workspace: Workspace, model: str) -> Values:
    """Return what the vault evaluated of a model that is given by its registration."""
    named = registration_of(history, workspace.study, model)
    registration = registration_for(history, named, workspace.name)
    if registration is None and model == workspace.study.plan.evaluation.against:
        return no_predictions(workspace.study, named, len(_ids(workspace)))
    if registration is None or not history.look_of[registration.id].is_spent:
        raise ShownError(
            f"{model} stands for registration {short(named.id)}, whose model has had no look at "
            f"{workspace.name}, so the vault has no predictions of it."
        )
    look = history.look_of[registration.id]
    return joined(*_kept(vault, look, look.registration.model), _ids(workspace))


def _kept(vault: Vault, look: Look, model: str) -> tuple[np.ndarray, Values]:
    folder = vault.kept(look.registration.id) / "predictions" / model
    return parse_predictions((folder / f"{look.registration.set}.parquet").read_bytes())


def _ids(workspace: Workspace) -> np.ndarray:
    return workspace.stored.ids(workspace.name).to_numpy(dtype=object)


def _now(workspace: Workspace, model: str) -> Values:
    assert workspace.predictions is not None
    return workspace.predictions.values(model, workspace.name)


def _is_amendment(vault: Vault, history: History, workspace: Workspace, original: Look) -> bool:
    was, now = original.registration, workspace.registration
    is_same_plan = original.changes(now.pins).keys() <= set(HELD_OUT_KEYS)
    if not is_same_plan or history.freezes[was.freeze_id].digest() == workspace.frozen.digest():
        return False
    for model in workspace.study.plan.evaluation.models:
        ids, values = _kept(vault, original, model)
        positions = positions_in(ids, _ids(workspace))
        if (positions < 0).any():
            return False
        before, after = values[positions], _now(workspace, model)
        if are_close(before, after, TOLERANCE):
            continue
        same = _has_same_features(vault, workspace, original, model, positions)
        if not (same.any() and are_close(before[same], after[same], TOLERANCE)):
            return False
    return True


def _has_same_features(
    vault: Vault, workspace: Workspace, original: Look, model: str, positions: np.ndarray
) -> Mask:
    """Mark the cases whose features are as they were at the original look.

    Only the others may get another prediction. A column of scores is no feature.
    """
    plan, name = workspace.study.plan, workspace.name
    before = read_parquet(vault.kept(original.registration.id) / "features" / f"{name}.parquet")
    after = workspace.stored.features(name).cells
    no_features = {*identity_columns(plan), *file_columns(plan), *in_data_keys(plan, after.columns)}
    keys = set(before.columns) & set(after.columns) - no_features
    if plan.models[model].kind != "table":
        read = set(map(column_key, feature_names(workspace.stored, model)))
        keys = {key for key in keys if key.removeprefix(DIGEST_PREFIX) in read}
    same = np.ones(len(after), dtype=bool)
    for key in keys:
        same &= canonical(before[key]).to_numpy()[positions] == canonical(after[key]).to_numpy()
    return same
