"""Curves for plots, and what those of every task share. No point holds a single case's value."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.data import Data, validate_inputs
from sequester.analysis.inputs import Prediction, Truth
from sequester.limits import FEWEST_VALUES
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray
from sequester.schema.results import Curve

MOST_POINTS = 100
DECISION_THRESHOLDS = np.arange(1, 100) / 100


def curves(
    truth: Truth, model: Prediction, *, level: float = 0.95, subject: ArrayLike | None = None
) -> dict[str, Curve]:
    """Return the task's curves by name. One that these cases do not define is left out."""
    return curves_of(validate_inputs(truth, model, subject=subject), level)


def curves_of(checked: Data, level: float) -> dict[str, Curve]:
    """Return the same for one model's checked inputs."""
    data = checked.in_order()
    (cases,), cluster = data.cases(), data.clusters()
    if not len(cases):
        return {}
    found = data.truth.task.curves(data.truth, cases, level, cluster)
    return {name: curve for name, curve in found.items() if curve}


def pooled_in_groups(truth: Truth, model: Prediction) -> Prediction:
    """Give each case the mean prediction of ten or more that rank next to each other.

    The steps of an exact ROC curve are the outcomes in the order of the scores. Curves of these
    predictions are the same whichever case of a group had which outcome.
    """
    if truth.task.is_ragged:
        return model  # Its curves are coarse as they are.
    rows = np.flatnonzero(model.scored & truth.labelled)
    ranking = truth.task.ranking(model.values[rows])
    pooled = np.full(model.values.shape, np.nan)
    for group in risk_groups(ranking, most=len(rows), smallest=FEWEST_VALUES):
        values = model.values[rows[group]]
        pooled[rows[group]] = values.mean(axis=0).clip(values.min(axis=0), values.max(axis=0))
    return replace(model, values=pooled)


def points(columns: Mapping[str, ArrayLike]) -> Curve:
    """Return one dictionary per point, rounded, without the points that are undefined.

    >>> points({"x": [1, 2], "y": [1 / 3, np.nan]})
    [{'x': 1, 'y': 0.33333}]
    """
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    return [
        {name: _rounded(value) for name, value in zip(columns, row, strict=True)}
        for row in rows
        if all(map(math.isfinite, row))
    ]


def _rounded(value: float) -> float:
    """Keep five decimals, or three digits of a number too small for that."""
    return round(value, 5) + 0 if abs(value) > 1e-3 or value == 0 else float(f"{value:.3g}")


def found_by_score(
    positive: BoolArray, score: FloatArray, weights: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Return the true and the false positives at each distinct score, highest first."""
    place = np.unique(-score, return_inverse=True)[1]
    weights = np.ones(len(score)) if weights is None else weights
    true, false = (np.cumsum(np.bincount(place, weights * side)) for side in (positive, ~positive))
    return np.asarray(true, dtype=np.float64), np.asarray(false, dtype=np.float64)


def thinned(progress: FloatArray) -> IntArray:
    """Return positions spaced evenly along a rising measure, the first and last among them."""
    if len(progress) <= MOST_POINTS:
        return np.arange(len(progress))
    marks = np.linspace(progress[0], progress[-1], MOST_POINTS)[:-1]
    return np.unique(np.append(np.searchsorted(progress, marks), len(progress) - 1))


def roc(positive: BoolArray, score: FloatArray, weights: FloatArray | None = None) -> Curve:
    true, false = found_by_score(positive, score, weights)
    tpr, fpr = np.append(0, true / true[-1]), np.append(0, false / false[-1])
    kept = thinned(tpr + fpr)
    return points({"fpr": fpr[kept], "tpr": tpr[kept]})


def risk_groups(risk: FloatArray, *, most: int, smallest: int) -> list[IntArray]:
    """Split the rows into groups of about equal size by rising risk, keeping ties together."""
    order = np.argsort(risk, kind="stable")
    ordered, n_groups = risk[order], min(most, len(risk) // smallest)
    if not n_groups:
        return []
    cuts = [0]
    for group in range(1, n_groups):
        target = group * len(risk) // n_groups
        edges = (np.searchsorted(ordered, ordered[target], side) for side in ("left", "right"))
        cut = int(min(edges, key=lambda edge: abs(edge - target)))
        if cuts[-1] + smallest <= cut <= len(risk) - smallest:
            cuts.append(cut)
    return np.split(order, cuts[1:])


def round_step(span: float, most: int) -> float:
    """Return the least step of 1, 2 or 5 times a power of ten that covers a span in so many.

    >>> round_step(37.0, 20)
    2.0
    """
    power = 10.0 ** math.floor(math.log10(span / most))
    return next(power * digit for digit in (1, 2, 5, 10, 20) if power * digit * most >= span)


def design_factor(influence: FloatArray, cluster: IntArray | None) -> float:
    """Return how much repeated subjects raise a standard error; the most, if nothing varies."""
    if cluster is None:
        return 1.0
    if not (np.abs(influence) > 1e-12).any():
        influence = np.ones(len(influence))
    by_subject = (np.bincount(cluster, influence) ** 2).sum()
    return math.sqrt(max(1.0, by_subject / (influence**2).sum()))
