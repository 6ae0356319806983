"""The metrics of a segmentation task. Each is a mean over cases, and then over the structures."""

from functools import partial
from math import inf
from typing import Any

from sequester.analysis.closed_forms import bounded
from sequester.analysis.metric import Metric, by_name
from sequester.metrics import segmentation
from sequester.metrics.averages import MeanOfRatios
from sequester.tasks.traits import LOSS

_SELECT = {
    "miss_rate": segmentation.misses,
    "false_alarm_rate": segmentation.false_alarms,
}


def structure_metrics(column: int | None) -> list[Metric]:
    """Return the metrics of one structure, or of their mean."""

    def mean(name: str) -> MeanOfRatios:
        select = _SELECT.get(name) or partial(segmentation.measure_where_present, name)
        return MeanOfRatios(select, column)

    def share(name: str, label: str, need: str = "structures", **traits: Any) -> Metric:
        needs = ("tolerance", need) if name == "nsd" else (need,)
        return Metric(name, label=label, needs=needs, **bounded(mean(name)), **traits)

    def distance(name: str, label: str, meaning: str = "") -> Metric:
        return Metric(
            name,
            mean(name),
            label,
            ("structures",),
            bounds=(0.0, inf),
            format="measure",
            meaning=meaning,
            reach=segmentation.reach_of_distances,
            standard_error=mean(name).standard_error,
            **LOSS,
        )

    return [
        share(
            "dice",
            "Dice",
            meaning="Dice is the overlap of two masks: 0 is none, 1 is perfect. Its mean is over "
            "the cases whose true mask holds the structure.",
        ),
        share("iou", "IoU"),
        distance(
            "hd95",
            "HD95",
            "HD95 is the distance within which 95% of each border lies from the other.",
        ),
        distance("assd", "ASSD", "ASSD is the mean distance between the two borders."),
        share(
            "nsd",
            "NSD",
            meaning="NSD is the share of both borders within the tolerance of the other.",
        ),
        distance("hd", "Hausdorff distance"),
        share("miss_rate", "Miss rate", format="percent", **LOSS),
        share("false_alarm_rate", "False alarm rate", "absences", format="percent", **LOSS),
    ]


METRICS = by_name(*structure_metrics(None))
