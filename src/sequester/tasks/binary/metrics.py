"""The metrics of a binary task."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from sequester.analysis.calibration.chance_error import error_if_calibrated
from sequester.analysis.closed_forms import share_correct
from sequester.analysis.inputs import Settings
from sequester.analysis.metric import Metric, by_name
from sequester.metrics import binary, binary_influence
from sequester.metrics.arrays import BoolArray, FloatArray
from sequester.metrics.binary import BinaryCases, WeightedCases
from sequester.schema.results import IfCalibrated
from sequester.tasks.binary import closed_forms
from sequester.tasks.traits import (
    ACCURACY,
    AUC_MEANING,
    BALANCED_ACCURACY,
    CORRELATION,
    LOG_LOSS,
    LOSS,
    OBSERVED_OVER_EXPECTED,
    SLOPE,
    UP_TO_ONE,
)


def _positives(cases: BinaryCases) -> BoolArray:
    return cases.positive


def _negatives(cases: BinaryCases) -> BoolArray:
    return ~cases.positive


def _predictive_value(*, flagged: bool) -> dict[str, Any]:
    """Two models flag different cases, so their predictive values are no paired proportions."""
    paired = partial(closed_forms.paired_predictive_values, flagged=flagged)
    return share_correct(partial(closed_forms.decided, flagged=flagged)) | {"paired_form": paired}


def _if_calibrated(cases: BinaryCases, settings: Settings) -> IfCalibrated:
    return error_if_calibrated(cases.score, settings)


_BOTH = ("positives", "negatives")


_RISKS = ("probabilities", "risks")
_DECISIONS = ("threshold", "flagged", "cleared")


_INFLUENCES = {
    "auc": binary_influence.auc,
    "average_precision": binary_influence.average_precision,
    "brier": binary_influence.brier,
    "brier_scaled": binary_influence.brier_scaled,
    "log_loss": binary_influence.log_loss,
    "calibration_slope": binary_influence.calibration_slope,
    "calibration_intercept": binary_influence.calibration_intercept,
    "oe_ratio": binary_influence.oe_ratio,
}


def _influence(metric: Metric, sample: WeightedCases) -> FloatArray:
    if "threshold" in metric.needs:
        return binary_influence.of_decisions(metric.function, sample)
    return _INFLUENCES[metric.name](sample)


def _with_influence(*metrics: Metric) -> Mapping[str, Metric]:
    """The interpolated precision and the binned error have kinks, and so no derivative."""
    return by_name(
        *(
            replace(each, influence=_influence)
            if "threshold" in each.needs or each.name in _INFLUENCES
            else each
            for each in metrics
        )
    )


METRICS = _with_influence(
    Metric(
        "auc",
        binary.auc,
        "AUC",
        _BOTH,
        chance=0.5,
        meaning=AUC_MEANING,
        closed_form=closed_forms.auc_form,
        paired_form=closed_forms.paired_auc,
    ),
    Metric("average_precision", binary.average_precision, "Average precision", _BOTH),
    Metric(
        "average_precision_interpolated",
        binary.average_precision_interpolated,
        "Interpolated average precision",
        _BOTH,
    ),
    Metric(
        "sensitivity",
        binary.sensitivity,
        "Sensitivity",
        ("threshold", "positives"),
        meaning="Sensitivity is the share of cases with the outcome that the model flags.",
        **share_correct(_positives),
    ),
    Metric(
        "specificity",
        binary.specificity,
        "Specificity",
        ("threshold", "negatives"),
        meaning="Specificity is the share of cases without the outcome that the model clears.",
        **share_correct(_negatives),
    ),
    Metric(
        "ppv",
        binary.ppv,
        "PPV",
        ("threshold", "flagged"),
        meaning="PPV is the share of flagged cases that have the outcome.",
        **_predictive_value(flagged=True),
    ),
    Metric(
        "npv",
        binary.npv,
        "NPV",
        ("threshold", "cleared"),
        meaning="NPV is the share of cleared cases that do not have the outcome.",
        **_predictive_value(flagged=False),
    ),
    Metric(
        "ppv_at_prevalence",
        binary.ppv_at_prevalence,
        "PPV at the target prevalence",
        ("threshold", "prevalence", *_BOTH, "flagged"),
        format="percent",
        closed_form=partial(closed_forms.at_prevalence, flagged=True),
    ),
    Metric(
        "npv_at_prevalence",
        binary.npv_at_prevalence,
        "NPV at the target prevalence",
        ("threshold", "prevalence", *_BOTH, "cleared"),
        format="percent",
        closed_form=partial(closed_forms.at_prevalence, flagged=False),
    ),
    Metric("accuracy", binary.accuracy, "Accuracy", ("threshold",), **ACCURACY),
    Metric(
        "balanced_accuracy",
        binary.balanced_accuracy,
        "Balanced accuracy",
        ("threshold", *_BOTH),
        **BALANCED_ACCURACY,
    ),
    Metric("markedness", binary.markedness, "Markedness", (*_DECISIONS, *_BOTH), **CORRELATION),
    Metric(
        "lr_pos",
        binary.lr_pos,
        "Positive likelihood ratio",
        ("threshold", *_BOTH, "flagged"),
        bounds=(0.0, inf),
        infinite="It is infinite: there are no false positives.",
        format="ratio",
        closed_form=partial(closed_forms.likelihood_ratio, flagged=True),
    ),
    Metric(
        "lr_neg",
        binary.lr_neg,
        "Negative likelihood ratio",
        ("threshold", *_BOTH, "cleared"),
        higher_is_better=False,
        bounds=(0.0, inf),
        infinite="It is infinite: there are no true negatives.",
        format="ratio",
        closed_form=partial(closed_forms.likelihood_ratio, flagged=False),
    ),
    Metric("f1", binary.f1, "F1", ("threshold", "positives")),
    Metric("mcc", binary.mcc, "Matthews correlation", (*_DECISIONS, *_BOTH), **CORRELATION),
    Metric(
        "brier",
        binary.brier,
        "Brier score",
        _RISKS,
        **LOSS,
        is_mean=True,
        error_for_rubin=closed_forms.brier_error,
    ),
    Metric(
        "brier_scaled",
        binary.brier_scaled,
        "Scaled Brier score",
        (*_RISKS, *_BOTH),
        bounds=UP_TO_ONE,
    ),
    Metric("log_loss", binary.log_loss, "Log-loss", _RISKS, **LOG_LOSS),
    Metric(
        "ece",
        binary.ece,
        "Expected calibration error",
        _RISKS,
        **LOSS,
        if_calibrated=_if_calibrated,
    ),
    Metric(
        "calibration_slope",
        binary.calibration_slope,
        "Calibration slope",
        (*_RISKS, *_BOTH, "spread", "doubt"),
        **SLOPE,
        fails_on_certainty=True,
        closed_form=closed_forms.slope,
        n_parameters=2,
    ),
    Metric(
        "calibration_intercept",
        binary.calibration_intercept,
        "Calibration intercept",
        (*_RISKS, *_BOTH, "doubt"),
        higher_is_better=None,
        ideal=0.0,
        bounds=(-inf, inf),
        format="ratio",
        fails_on_certainty=True,
        closed_form=closed_forms.intercept,
    ),
    Metric(
        "oe_ratio",
        binary.oe_ratio,
        "Observed/expected",
        (*_RISKS, "positives"),
        **OBSERVED_OVER_EXPECTED,
        closed_form=closed_forms.oe_ratio,
        error_for_rubin=closed_forms.oe_error,
    ),
    Metric(
        "net_benefit",
        binary.net_benefit,
        "Net benefit",
        ("threshold", "probabilities", "risk threshold"),
        bounds=UP_TO_ONE,
    ),
)
