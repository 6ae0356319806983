"""Reducing the rows of each subject to one."""

import numpy as np

from sequester.analysis.inputs import Truth
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray

MIXED_GROUP = "(mixed)"
"""The subgroup of a subject whose rows lie in several."""


def per_subject(values: FloatArray, subject: IntArray, how: str) -> FloatArray:
    """Take each subject's mean, median, max or min, column by column and passing over NaN."""
    import pandas as pd

    frame = pd.DataFrame(values.reshape(len(values), -1))
    reduced = frame.groupby(subject).agg(how).to_numpy(dtype=np.float64)
    return reduced[:, 0] if values.ndim == 1 else reduced


def mixed_outcomes(truth: Truth, subject: IntArray) -> BoolArray:
    """Tell which subjects have labelled rows that differ in outcome."""
    known = _known(truth)
    return np.asarray(
        (per_subject(known, subject, "max") > per_subject(known, subject, "min")).any(axis=1)
    )


def agreed_outcomes(truth: Truth, subject: IntArray) -> FloatArray:
    """Return each subject's sort keys, as columns, with NaN where its rows differ."""
    highest = per_subject(_known(truth), subject, "max")
    return np.where(mixed_outcomes(truth, subject)[:, None], np.nan, highest)


def _known(truth: Truth) -> FloatArray:
    return np.where(truth.labelled[:, None], np.column_stack(truth.sort_keys), np.nan)
