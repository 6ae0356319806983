"""Every metric: its name, its function, what it needs and how to read it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from types import MappingProxyType
from typing import Any

from sequester.metrics import binary, multiclass, survival
from sequester.metrics.arrays import FloatArray
from sequester.metrics.weighted import Cases, Weighted

SETTINGS = frozenset({"threshold", "horizon", "prevalence"})
"""Needs that the user meets by choice. Without one, the metric is left out rather than null."""


@dataclass(frozen=True)
class Metric:
    """`needs` are keys of the cases' `unmet`, and `infinite` says why the value can be so."""

    name: str
    function: Callable[[Weighted[Any]], FloatArray]
    label: str
    needs: tuple[str, ...] = ()
    higher_is_better: bool | None = True
    ideal: float | None = None
    bounds: tuple[float, float] = (0.0, 1.0)
    infinite: str = "It is infinite."

    def obstacle(self, cases: Cases) -> str | None:
        """Return why these cases leave the metric undefined, if that is known in advance."""
        if not len(cases):
            return "There are no cases with both a label and a prediction."
        return next((cases.unmet[need] for need in self.needs if need in cases.unmet), None)


_BOTH = ("positives", "negatives")
_DECISIONS = ("threshold", "flagged", "cleared")
_LOSS: dict[str, Any] = {"higher_is_better": False}
_LOG_LOSS: dict[str, Any] = {
    **_LOSS,
    "bounds": (0.0, inf),
    "infinite": "It is infinite: the true class of a case was given a probability of 0.",
}
_SLOPE: dict[str, Any] = {
    "higher_is_better": None,
    "ideal": 1.0,
    "bounds": (-inf, inf),
    "infinite": "It is infinite: the predictions order the outcomes perfectly.",
}
_OE: dict[str, Any] = {
    "higher_is_better": None,
    "ideal": 1.0,
    "bounds": (0.0, inf),
    "infinite": "It is infinite: every probability is 0.",
}
_SIGNED, _UP_TO_ONE = (-1.0, 1.0), (-inf, 1.0)

_BINARY = (
    Metric("auc", binary.auc, "AUC", _BOTH),
    Metric("average_precision", binary.average_precision, "Average precision", _BOTH),
    Metric(
        "average_precision_interpolated",
        binary.average_precision_interpolated,
        "Interpolated average precision",
        _BOTH,
    ),
    Metric("sensitivity", binary.sensitivity, "Sensitivity", ("threshold", "positives")),
    Metric("specificity", binary.specificity, "Specificity", ("threshold", "negatives")),
    Metric("ppv", binary.ppv, "PPV", ("threshold", "flagged")),
    Metric("npv", binary.npv, "NPV", ("threshold", "cleared")),
    Metric(
        "ppv_at_prevalence",
        binary.ppv_at_prevalence,
        "PPV at the target prevalence",
        ("threshold", "prevalence", *_BOTH, "flagged"),
    ),
    Metric(
        "npv_at_prevalence",
        binary.npv_at_prevalence,
        "NPV at the target prevalence",
        ("threshold", "prevalence", *_BOTH, "cleared"),
    ),
    Metric("accuracy", binary.accuracy, "Accuracy", ("threshold",)),
    Metric(
        "balanced_accuracy", binary.balanced_accuracy, "Balanced accuracy", ("threshold", *_BOTH)
    ),
    Metric("markedness", binary.markedness, "Markedness", (*_DECISIONS, *_BOTH), bounds=_SIGNED),
    Metric(
        "lr_pos",
        binary.lr_pos,
        "Positive likelihood ratio",
        ("threshold", *_BOTH, "flagged"),
        bounds=(0.0, inf),
        infinite="It is infinite: there are no false positives.",
    ),
    Metric(
        "lr_neg",
        binary.lr_neg,
        "Negative likelihood ratio",
        ("threshold", *_BOTH, "cleared"),
        higher_is_better=False,
        bounds=(0.0, inf),
        infinite="It is infinite: there are no true negatives.",
    ),
    Metric("f1", binary.f1, "F1", ("threshold", "positives")),
    Metric("mcc", binary.mcc, "Matthews correlation", (*_DECISIONS, *_BOTH), bounds=_SIGNED),
    Metric("brier", binary.brier, "Brier score", ("probabilities",), **_LOSS),
    Metric(
        "brier_scaled",
        binary.brier_scaled,
        "Scaled Brier score",
        ("probabilities", *_BOTH),
        bounds=_UP_TO_ONE,
    ),
    Metric("log_loss", binary.log_loss, "Log-loss", ("probabilities",), **_LOG_LOSS),
    Metric("ece", binary.ece, "Expected calibration error", ("probabilities",), **_LOSS),
    Metric(
        "calibration_slope",
        binary.calibration_slope,
        "Calibration slope",
        ("probabilities", *_BOTH, "spread", "doubt"),
        **_SLOPE,
    ),
    Metric(
        "calibration_intercept",
        binary.calibration_intercept,
        "Calibration intercept",
        ("probabilities", *_BOTH, "doubt"),
        higher_is_better=None,
        ideal=0.0,
        bounds=(-inf, inf),
    ),
    Metric("oe_ratio", binary.oe_ratio, "Observed/expected", ("probabilities", "positives"), **_OE),
    Metric(
        "net_benefit",
        binary.net_benefit,
        "Net benefit",
        ("threshold", "probabilities", "risk threshold"),
        bounds=_UP_TO_ONE,
    ),
)

_MULTICLASS = (
    Metric("auc", multiclass.auc, "Macro AUC", ("classes",)),
    Metric("accuracy", multiclass.accuracy, "Accuracy"),
    Metric("balanced_accuracy", multiclass.balanced_accuracy, "Balanced accuracy", ("classes",)),
    Metric("f1", multiclass.f1, "Macro F1", ("classes",)),
    Metric("mcc", multiclass.mcc, "Matthews correlation", ("classes", "choices"), bounds=_SIGNED),
    Metric("brier", multiclass.brier, "Brier score", bounds=(0.0, 2.0), **_LOSS),
    Metric("log_loss", multiclass.log_loss, "Log-loss", **_LOG_LOSS),
    Metric("ece", multiclass.ece, "Top-label calibration error", **_LOSS),
)

_RISKS = ("horizon", "probabilities")
_SURVIVAL = (
    Metric("c_index", survival.c_index, "Harrell's C", ("events", "pairs")),
    Metric("uno_c", survival.uno_c, "Uno's C", ("events", "cases", "pairs")),
    Metric("auc", survival.auc, "Time-dependent AUC", ("horizon", "cases", "controls")),
    Metric("brier", survival.brier, "Brier score", (*_RISKS, "controls"), **_LOSS),
    Metric(
        "brier_scaled",
        survival.brier_scaled,
        "Scaled Brier score",
        (*_RISKS, "cases", "controls"),
        bounds=_UP_TO_ONE,
    ),
    Metric(
        "calibration_slope",
        survival.calibration_slope,
        "Calibration slope",
        ("events", "pairs", "doubt", "spread"),
        **_SLOPE,
    ),
    Metric(
        "oe_ratio", survival.oe_ratio, "Observed/expected", (*_RISKS, "cases", "follow-up"), **_OE
    ),
    Metric(
        "net_benefit",
        survival.net_benefit,
        "Net benefit",
        (*_RISKS, "threshold", "risk threshold", "follow-up"),
        bounds=_UP_TO_ONE,
    ),
)

_BY_TASK = {"binary": _BINARY, "multiclass": _MULTICLASS, "survival": _SURVIVAL}

HEADLINE: Mapping[str, tuple[str, ...]] = {
    "binary": ("auc", "sensitivity", "specificity", "brier", "calibration_slope", "oe_ratio"),
    "multiclass": ("auc", "accuracy", "balanced_accuracy", "brier", "log_loss"),
    "survival": ("c_index", "uno_c", "auc", "brier", "calibration_slope", "oe_ratio"),
}


def metrics_for(task: str) -> Mapping[str, Metric]:
    """Return the metrics of "binary", "multiclass" or "survival" by name, in the order shown."""
    return MappingProxyType({metric.name: metric for metric in _BY_TASK[task]})
