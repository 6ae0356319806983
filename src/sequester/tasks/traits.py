"""Declarations that the metrics of several tasks share."""

from math import inf
from typing import Any

from sequester.analysis.closed_forms import every_case, share_correct

LOSS: dict[str, Any] = {"higher_is_better": False}


LOG_LOSS: dict[str, Any] = {
    **LOSS,
    "bounds": (0.0, inf),
    "fails_on_certainty": True,
    "infinite": "It is infinite: the true class of a case was given a probability of 0.",
}


SLOPE: dict[str, Any] = {
    "higher_is_better": None,
    "ideal": 1.0,
    "format": "ratio",
    "bounds": (-inf, inf),
    "infinite": "It is infinite: the predictions order the outcomes perfectly.",
}


OBSERVED_OVER_EXPECTED: dict[str, Any] = {
    "higher_is_better": None,
    "ideal": 1.0,
    "format": "ratio",
    "bounds": (0.0, inf),
    "infinite": "It is infinite: every probability is 0.",
}


UP_TO_ONE = (-inf, 1.0)


ACCURACY: dict[str, Any] = {
    **share_correct(every_case),
    "meaning": "Accuracy is the share of cases that the model gets right.",
}


def _one_in(n_classes: int) -> float:
    return 1 / n_classes


BALANCED_ACCURACY: dict[str, Any] = {
    "format": "percent",
    "chance": _one_in,
    "meaning": "Balanced accuracy is the share of each class that the model gets right, averaged "
    "over the classes.",
}
CORRELATION: dict[str, Any] = {"bounds": (-1.0, 1.0), "chance": 0.0}
AUC_MEANING = (
    "AUC is the chance that a case with the outcome scores higher than one without: 0.5 is a coin "
    "toss, 1 is perfect."
)
