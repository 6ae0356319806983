"""Combining a subject's rows to one prediction and one outcome."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sequester.analysis.inputs import Binary, Multiclass, Survival, Truth
from sequester.study.models.output import Values
from sequester.study.models.scored import Scored
from sequester.study.sets.splits import Positions


@dataclass(frozen=True)
class Units:
    """What is evaluated: rows, or subjects."""

    truth: Truth
    scored: Scored
    first_rows: Positions
    """The first row of each unit."""
    mixed_outcomes: int = 0
    """Subjects whose rows differ in their outcome."""


def units(truth: Truth, scored: Scored, how: str | None) -> Units:
    """Apply `evaluation.combine`.

    A subject is positive if any row is. In the other tasks, rows that differ in their outcome
    leave the subject with none. Features are those of the first row.
    """
    if how is None or scored.subject is None:
        return Units(truth, scored, np.arange(len(truth)))
    codes, _ = pd.factorize(scored.subject)
    first_rows = np.unique(codes, return_index=True)[1]
    predictions = [
        None if each is None else _predictions(each.values, codes, how, truth)
        for each in (scored.model, scored.against)
    ]
    assert predictions[0] is not None
    combined = replace(
        scored.take(first_rows).with_values(predictions[0], predictions[1]),
        subject=None,
        subgroups={column: _level(levels, codes) for column, levels in scored.subgroups.items()},
    )
    outcome, mixed = _outcome(truth, codes)
    return Units(outcome, combined, first_rows, mixed)


def _predictions(values: Values, codes: Positions, how: str, truth: Truth) -> Values:
    frame = pd.DataFrame(values.reshape(len(values), -1))
    combined = frame.groupby(codes).agg(how).to_numpy(dtype=np.float64)
    if isinstance(truth, Multiclass):
        return np.asarray(combined / combined.sum(axis=1, keepdims=True))
    return combined[:, 0] if values.ndim == 1 else combined


def _level(levels: NDArray[Any], codes: Positions) -> NDArray[Any]:
    grouped = pd.Series(levels, dtype=object).groupby(codes)
    return np.where(grouped.nunique() > 1, "(mixed)", grouped.first()).astype(object)


def _outcome(truth: Truth, codes: Positions) -> tuple[Truth, int]:
    columns = [truth.time, truth.event] if isinstance(truth, Survival) else [truth.y_true]
    known = np.where(truth.labelled[:, None], np.column_stack(columns), np.nan)
    grouped = pd.DataFrame(known).groupby(codes)
    highest = grouped.max().to_numpy()
    is_mixed = (grouped.max() > grouped.min()).any(axis="columns").to_numpy()
    agreed = np.where(is_mixed[:, None], np.nan, highest)
    outcome: Truth
    if isinstance(truth, Binary):
        outcome = Binary(highest[:, 0])
    elif isinstance(truth, Multiclass):
        outcome = Multiclass(np.nan_to_num(agreed[:, 0], nan=-1).astype(np.int64), truth.classes)
    else:
        outcome = Survival(agreed[:, 0], agreed[:, 1], truth.horizon)
    return outcome, int(is_mixed.sum())
