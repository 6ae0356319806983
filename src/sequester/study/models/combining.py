"""Combining a subject's rows to one prediction and one outcome."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sequester.analysis.inputs import Truth
from sequester.analysis.subjects import mixed_outcomes, per_subject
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
    """Apply `evaluation.combine`. A subject's features are those of its first row."""
    if how is None or scored.subject is None:
        return Units(truth, scored, np.arange(len(truth)))
    codes, _ = pd.factorize(scored.subject)
    first_rows = np.unique(codes, return_index=True)[1]
    predictions = [
        None
        if each is None
        else truth.task.combine_predictions(per_subject(each.values, codes, how))
        for each in (scored.model, scored.against)
    ]
    assert predictions[0] is not None
    combined = replace(
        scored.take(first_rows).with_values(predictions[0], predictions[1]),
        subject=None,
        subgroups={column: _level(levels, codes) for column, levels in scored.subgroups.items()},
    )
    outcome = truth.task.combine_outcomes(truth, codes, how)
    return Units(outcome, combined, first_rows, int(mixed_outcomes(truth, codes).sum()))


def _level(levels: NDArray[Any], codes: Positions) -> NDArray[Any]:
    grouped = pd.Series(levels, dtype=object).groupby(codes)
    return np.where(grouped.nunique() > 1, "(mixed)", grouped.first()).astype(object)
