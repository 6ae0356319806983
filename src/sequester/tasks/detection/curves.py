"""A detector's curves. They are read on fixed grids, so no point stands for one detection."""

import numpy as np

from sequester.analysis.curves import found_by_score, points
from sequester.metrics.arrays import FloatArray
from sequester.metrics.detection import DetectionCases, sensitivities
from sequester.metrics.matching import COCO_IOUS
from sequester.metrics.weighted import unweighted
from sequester.schema.results import Curve

_RATES = 2.0 ** np.arange(-3, 3.5, 0.5)
_MANY_OBJECTS = 500


def detection_curves(cases: DetectionCases) -> dict[str, Curve]:
    """Return precision against recall at two overlaps, and the FROC curve."""
    if "objects" in cases.unmet:
        return {}
    recalls = np.linspace(0, 1, 101)[:: 2 if cases.class_sizes.sum() >= _MANY_OBJECTS else 5]
    precision = [
        {"iou": float(COCO_IOUS[rule]), **point}
        for rule in (0, 5)
        for point in points({"recall": recalls, "precision": _precision(cases, rule, recalls)})
    ]
    found = sensitivities(unweighted(cases), _RATES)[:, 0]
    return {
        "precision_recall": precision,
        "froc": points({"false_alarms": _RATES, "sensitivity": found}),
    }


def _precision(cases: DetectionCases, rule: int, recalls: FloatArray) -> FloatArray:
    """The best precision at each recall or a higher one, averaged over the classes."""
    spans, _, hit, ignored, _ = cases.ranked
    score, curves = cases.matches.score[cases.matches.by_class], []
    for label in np.flatnonzero(cases.class_sizes):
        rows = np.arange(*spans[label])
        rows = rows[(ignored[rows] >> rule) & 1 == 0]
        true, false = found_by_score((hit[rows] >> rule) & 1 == 1, score[rows])
        best = np.maximum.accumulate(np.append(true / (true + false), 0)[::-1])[::-1]
        curves.append(best[np.searchsorted(true / cases.class_sizes[label], recalls)])
    return np.asarray(np.mean(curves, axis=0))
