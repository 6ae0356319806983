"""Curves of a score for two classes."""

import numpy as np

from sequester.analysis.calibration.smoothing import smooth_calibration
from sequester.analysis.curves import (
    DECISION_THRESHOLDS,
    design_factor,
    found_by_score,
    points,
    risk_groups,
    roc,
    round_step,
    thinned,
)
from sequester.intervals.bootstrap import normal_quantile
from sequester.intervals.proportions import wilson
from sequester.metrics.arrays import IntArray, at_or_above
from sequester.metrics.binary import BinaryCases
from sequester.schema.results import Curve

_BINS = 20


def binary_curves(cases: BinaryCases, level: float, cluster: IntArray | None) -> dict[str, Curve]:
    """Return the curves that these cases define."""
    found = _discrimination(cases)
    if cases.probabilities:
        found |= {**calibration_curves(cases, level, cluster), "decision": _decision(cases)}
    return found | {"distribution": score_distribution(cases)}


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


def calibration_curves(
    cases: BinaryCases, level: float, cluster: IntArray | None
) -> dict[str, Curve]:
    if cases.only_classes:
        return {}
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


def score_distribution(cases: BinaryCases) -> Curve:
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
