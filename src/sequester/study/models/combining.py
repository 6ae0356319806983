"""Combining a subject's rows to one prediction and one outcome."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sequester.analysis.inputs import Prediction, Truth
from sequester.analysis.sampled import with_sampling
from sequester.analysis.subjects import MIXED_GROUP, mixed_outcomes, per_subject
from sequester.analysis.task import AnyTask
from sequester.metrics.arrays import FloatArray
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
    """Apply any weights, or `evaluation.combine`. A unit has the features of its first row."""
    if (design := scored.sampling) is not None:
        truth = with_sampling(truth, design.weight, design.stratum, scored.subject)
    if how is None or scored.subject is None:
        return Units(truth, scored, np.arange(len(truth)))
    codes, _ = pd.factorize(scored.subject)
    if scored.unit is not None:  # Each subject may number its own slides from 1.
        codes, _ = pd.factorize(codes * len(codes) + pd.factorize(scored.unit)[0])
    first_rows = np.unique(codes, return_index=True)[1]
    rows = _rows_to_combine(truth, scored.model, codes)
    truth, subject = truth.take(rows), codes[rows]
    predictions = [
        None if each is None else _combined(truth.task, each.take(rows), subject, how)
        for each in (scored.model, scored.against)
    ]
    assert predictions[0] is not None
    combined = replace(
        scored.take(first_rows).with_values(predictions[0], predictions[1]),
        subject=None if scored.unit is None else scored.subject[first_rows],
        subgroups={column: _level(levels, codes) for column, levels in scored.subgroups.items()},
    )
    outcome = truth.task.combine_outcomes(truth, subject, how)
    return Units(outcome, combined, first_rows, int(mixed_outcomes(truth, subject).sum()))


def _rows_to_combine(truth: Truth, model: Prediction, subject: Positions) -> Positions:
    """Where the rows must match, keep each subject's most complete ones.

    Those have an outcome and a prediction; failing that an outcome, which leaves the subject
    unscored; failing that a prediction, which leaves it unlabelled.
    """
    if not truth.task.combines_same_rows:
        return np.arange(len(truth))
    completeness = 2.0 * truth.labelled + model.scored
    return np.flatnonzero(completeness == per_subject(completeness, subject, "max")[subject])


def _combined(task: AnyTask, prediction: Prediction, subject: Positions, how: str) -> FloatArray:
    combined = per_subject(prediction.values, subject, how)
    if task.combines_same_rows:
        lacks_a_row = np.bincount(subject, ~prediction.scored) > 0
        combined = np.where(lacks_a_row, np.nan, combined)
    return task.combine_predictions(combined)


def _level(levels: NDArray[Any], codes: Positions) -> NDArray[Any]:
    grouped = pd.Series(levels, dtype=object).groupby(codes)
    return np.where(grouped.nunique() > 1, MIXED_GROUP, grouped.first()).astype(object)
