"""The metrics of a detection task."""

from functools import partial
from math import inf
from typing import Any

from sequester.analysis.closed_forms import ClosedForm, bounded, from_influence
from sequester.analysis.metric import Metric, by_name
from sequester.intervals.means import mean_count
from sequester.metrics import detection
from sequester.metrics.averages import MeanOfRatios
from sequester.metrics.detection import OverRules
from sequester.metrics.matching import VOC
from sequester.tasks.traits import LOSS

_RECALL: dict[str, Any] = {"needs": ("objects",), "bias_order": 1.0, "size": detection.n_objects}
# Taking the best precision at any higher recall is a monotone fit, whose bias falls this slowly.
_PRECISION: dict[str, Any] = {**_RECALL, "bias_order": 2 / 3}
_FALSE_ALARMS = MeanOfRatios(detection.false_alarms_of_images)


def _poisson(cases: detection.DetectionCases, estimate: float) -> ClosedForm:
    form = from_influence(estimate, _FALSE_ALARMS.influence(cases)[0])
    return form.with_default("poisson", partial(mean_count, estimate, form.se, len(cases)))


METRICS = by_name(
    Metric(
        "ap",
        OverRules(0, 9),
        "AP",
        meaning="AP is COCO's average precision, over overlaps from 0.5 to 0.95 and over the "
        "classes: 1 is perfect.",
        **_PRECISION,
    ),
    Metric(
        "ap50",
        OverRules(0, 0),
        "AP50",
        meaning="AP50 is the average precision when a box must overlap its object by one half.",
        **_PRECISION,
    ),
    Metric("ap75", OverRules(5, 5), "AP75", **_PRECISION),
    Metric(
        "ar",
        OverRules(0, 9, is_recall=True),
        "AR",
        meaning="AR is the share of objects found at any score, over COCO's overlaps and classes.",
        **_RECALL,
    ),
    Metric("ap_voc", OverRules(VOC, VOC), "VOC AP", **_PRECISION),
    Metric(
        "froc",
        detection.froc,
        "FROC score",
        meaning="The FROC score is the mean sensitivity at 1/8 to 8 false alarms per image.",
        **_RECALL,
    ),
    Metric(
        "sensitivity",
        label="Sensitivity",
        needs=("threshold", "objects"),
        format="percent",
        meaning="Sensitivity is the share of objects that are found at the threshold.",
        **bounded(MeanOfRatios(detection.found_of_objects)),
    ),
    Metric(
        "false_alarms",
        _FALSE_ALARMS,
        "False alarms per image",
        ("threshold",),
        bounds=(0.0, inf),
        format="ratio",
        closed_form=_poisson,
        **LOSS,
    ),
)
