"""Curves of a score for two classes."""

from dataclasses import replace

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
from sequester.intervals.design import effective_size
from sequester.intervals.proportions import wilson
from sequester.metrics.arrays import FloatArray, IntArray, at_or_above
from sequester.metrics.binary import BinaryCases
from sequester.schema.results import Curve

_BINS = 20


def binary_curves(
    cases: BinaryCases, level: float, cluster: IntArray | None, weights: FloatArray | None = None
) -> dict[str, Curve]:
    """Return the curves that these cases define. The histogram counts cases, without weights."""
    found, stated, own = _discrimination(cases, weights), cases, weights
    if (rows := cases.is_stated) is not None:
        if not rows.any():
            return found
        stated = replace(
            cases, positive=cases.positive[rows], score=cases.score[rows], flagged=None
        )
        cluster = None if cluster is None else np.unique(cluster[rows], return_inverse=True)[1]
        own = None if weights is None else weights[rows]
    if cases.probabilities:
        found |= calibration_curves(stated, level, cluster, own)
        found["decision"] = _decision(cases, np.ones(len(cases)) if weights is None else weights)
    return found | {"distribution": score_distribution(stated)}


def _discrimination(cases: BinaryCases, weights: FloatArray | None) -> dict[str, Curve]:
    if cases.positive.all() or not cases.positive.any():
        return {}
    true, false = found_by_score(cases.positive, cases.score, weights)
    recall, precision = true / true[-1], true / (true + false)
    kept = thinned(recall + 1 - np.maximum.accumulate(precision[::-1])[::-1])
    return {
        "roc": roc(cases.positive, cases.score, weights),
        "precision_recall": points({"recall": recall[kept], "precision": precision[kept]}),
    }


def calibration_curves(
    cases: BinaryCases, level: float, cluster: IntArray | None, weights: FloatArray | None = None
) -> dict[str, Curve]:
    if cases.only_classes:
        return {}
    grouped = []
    for rows in risk_groups(cases.score, most=10, smallest=10):
        happened = cases.positive[rows]
        subjects = None if cluster is None else cluster[rows]
        z = normal_quantile(level) * design_factor(happened - happened.mean(), subjects)
        own = None if weights is None else weights[rows]
        observed = np.average(happened, weights=own)
        size = len(rows) if own is None else effective_size(own)
        low, high = wilson(int(happened.sum()) if own is None else observed * size, size, z)
        point: dict[str, float] = {
            "predicted": np.average(cases.score[rows], weights=own),
            "observed": observed,
        }
        point |= {"low": low, "high": high, "n": len(rows)}
        grouped += points({name: [value] for name, value in point.items()})
    smooth = smooth_calibration(cases.positive, cases.score, level, cluster, weights)
    return {"calibration": grouped, "calibration_smooth": points(smooth) if smooth else []}


def _decision(cases: BinaryCases, weights: FloatArray) -> Curve:
    odds = DECISION_THRESHOLDS / (1 - DECISION_THRESHOLDS)
    true, false = (
        np.array([own @ at_or_above(scores, float(cut)) for cut in DECISION_THRESHOLDS])
        for side in (cases.positive, ~cases.positive)
        for scores, own in [(cases.score[side], weights[side])]
    )
    prevalence = np.average(cases.positive, weights=weights)
    return points(
        {
            "threshold": DECISION_THRESHOLDS,
            "model": (true - false * odds) / weights.sum(),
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
