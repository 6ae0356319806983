"""Curves for plots. Each is a short list of points that holds no single case's value."""

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.calibration.smoothing import smooth_calibration
from sequester.analysis.curve_parts import (
    DECISION_THRESHOLDS,
    Curve,
    design_factor,
    found_by_score,
    points,
    risk_groups,
    roc,
    round_step,
    thinned,
)
from sequester.analysis.data import validate_inputs
from sequester.analysis.inputs import Multiclass, Prediction, Truth
from sequester.analysis.survival_curves import survival_curves
from sequester.intervals.bootstrap import normal_quantile
from sequester.intervals.proportions import wilson
from sequester.metrics.arrays import IntArray
from sequester.metrics.binary import BinaryCases, at_or_above
from sequester.metrics.multiclass import MulticlassCases
from sequester.metrics.survival import SurvivalCases

_MOST_CLASSES = 20
_BINS = 20


def curves(
    truth: Truth, model: Prediction, *, level: float = 0.95, subject: ArrayLike | None = None
) -> dict[str, Curve]:
    """Return the task's curves by name. One that these cases do not define is left out."""
    data = validate_inputs(truth, model, subject=subject).in_order()
    (cases,), cluster = data.cases(), data.clusters()
    if not len(cases):
        return {}
    if isinstance(cases, SurvivalCases):
        found = survival_curves(cases, level, cluster)
    elif isinstance(cases, MulticlassCases):
        assert isinstance(truth, Multiclass)
        top = BinaryCases(cases.correct, cases.probability.max(axis=1), probabilities=True)
        found = {"roc": _roc_by_class(cases, truth.classes), **_calibration(top, level, cluster)}
        found["distribution"] = _distribution(top)
    else:
        found = _discrimination(cases)
        if cases.probabilities:
            found |= {**_calibration(cases, level, cluster), "decision": _decision(cases)}
        found["distribution"] = _distribution(cases)
    return {name: curve for name, curve in found.items() if curve}


def _discrimination(cases: BinaryCases) -> dict[str, Curve]:
    if cases.positive.all() or not cases.positive.any():
        return {}
    true, false = found_by_score(cases.positive, cases.score)
    recall, precision = true / true[-1], true / (true + false)
    kept = thinned(recall + 1 - np.maximum.accumulate(precision[::-1])[::-1])
    return {
        "roc": roc(cases.positive, cases.score),
        "precision_recall": points({"recall": recall[kept], "precision": precision[kept]}),
    }


def _roc_by_class(cases: MulticlassCases, names: tuple[str, ...]) -> Curve:
    if len(cases.present) < 2:
        return []
    sizes = np.bincount(cases.label)[cases.present]
    largest = np.sort(cases.present[np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]])
    return [
        {"class": names[label], **point}
        for label in largest
        for point in roc(cases.label == label, cases.probability[:, label])
    ]


def _calibration(cases: BinaryCases, level: float, cluster: IntArray | None) -> dict[str, Curve]:
    grouped = []
    for rows in risk_groups(cases.score, most=10, smallest=10):
        happened = cases.positive[rows]
        subjects = None if cluster is None else cluster[rows]
        z = normal_quantile(level) * design_factor(happened - happened.mean(), subjects)
        low, high = wilson(int(happened.sum()), len(rows), z)
        point = {"predicted": cases.score[rows].mean(), "observed": happened.mean()}
        point |= {"low": low, "high": high, "n": len(rows)}
        grouped += points({name: [value] for name, value in point.items()})
    smooth = smooth_calibration(cases.positive, cases.score, level, cluster)
    return {"calibration": grouped, "calibration_smooth": points(smooth) if smooth else []}


def _decision(cases: BinaryCases) -> Curve:
    odds = DECISION_THRESHOLDS / (1 - DECISION_THRESHOLDS)
    true, false = (
        np.array([at_or_above(scores, float(cut)).sum() for cut in DECISION_THRESHOLDS])
        for scores in (cases.score[cases.positive], cases.score[~cases.positive])
    )
    prevalence = cases.positive.mean()
    return points(
        {
            "threshold": DECISION_THRESHOLDS,
            "model": (true - false * odds) / len(cases),
            "treat_all": prevalence - (1 - prevalence) * odds,
        }
    )


def _distribution(cases: BinaryCases) -> Curve:
    edges = np.arange(_BINS + 1) / _BINS
    if not cases.probabilities:
        lowest, highest = float(cases.score.min()), float(cases.score.max())
        # Bins stay wide enough for their edges to differ once rounded.
        step = round_step(max(highest - lowest, 0.01, abs(highest) * 1e-9), _BINS)
        edges = np.arange(lowest // step, highest // step + 1.5, dtype=np.float64) * step
    place = np.searchsorted(edges[1:-1], cases.score, side="right")
    return points(
        {
            "from": edges[:-1],
            "to": edges[1:],
            "score": (edges[:-1] + edges[1:]) / 2,
            "negatives": np.bincount(place[~cases.positive], minlength=len(edges) - 1),
            "positives": np.bincount(place[cases.positive], minlength=len(edges) - 1),
        }
    )
