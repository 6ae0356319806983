"""The metrics of a survival task."""

from dataclasses import replace
from math import inf

from sequester.analysis.metric import Metric, by_name
from sequester.metrics import competing, survival, survival_decisions
from sequester.tasks.survival import closed_forms
from sequester.tasks.survival.closed_forms import by_influence, share_of
from sequester.tasks.traits import AUC_MEANING, LOSS, OBSERVED_OVER_EXPECTED, SLOPE, UP_TO_ONE

_RISKS = ("horizon", "probabilities", "risks")
_DECISIONS = ("horizon", "probabilities", "threshold", "controls")
_TN, _FP, _FN, _TP = range(4)


METRICS = by_name(
    Metric(
        "c_index",
        survival.c_index,
        "Harrell's C",
        ("events", "pairs"),
        meaning="C is the chance that, of two cases, the one with the earlier event has the "
        "higher risk: 0.5 is a coin toss, 1 is perfect.",
        period="follow-up",
        chance=0.5,
        **by_influence(closed_forms.plain_concordance),
    ),
    Metric(
        "uno_c",
        survival.uno_c,
        "Uno's C",
        ("events", "cases", "pairs"),
        period="to horizon",
        chance=0.5,
        **by_influence(closed_forms.weighted_concordance),
    ),
    Metric(
        "auc",
        survival.auc,
        "Time-dependent AUC",
        ("horizon", "cases", "controls"),
        chance=0.5,
        meaning=AUC_MEANING,
        period="at horizon",
    ),
    Metric(
        "brier", survival.brier, "Brier score", (*_RISKS, "controls"), period="at horizon", **LOSS
    ),
    Metric(
        "brier_scaled",
        survival.brier_scaled,
        "Scaled Brier score",
        (*_RISKS, "cases", "controls"),
        bounds=UP_TO_ONE,
        period="at horizon",
    ),
    Metric(
        "calibration_slope",
        survival.calibration_slope,
        "Calibration slope",
        ("risks", "events", "pairs", "doubt", "spread"),
        **SLOPE,
        counts_cases=True,
        closed_form=closed_forms.cox_slope,
        period="follow-up",
    ),
    Metric(
        "oe_ratio",
        survival.oe_ratio,
        "Observed/expected",
        (*_RISKS, "cases", "follow-up"),
        **OBSERVED_OVER_EXPECTED,
        closed_form=closed_forms.oe_ratio_at_horizon,
        period="at horizon",
    ),
    Metric(
        "sensitivity",
        survival_decisions.sensitivity,
        "Sensitivity",
        (*_DECISIONS, "cases"),
        **share_of(wrong=_FN, right=_TP),
    ),
    Metric(
        "specificity",
        survival_decisions.specificity,
        "Specificity",
        _DECISIONS,
        **share_of(wrong=_FP, right=_TN),
    ),
    Metric(
        "ppv",
        survival_decisions.ppv,
        "PPV",
        (*_DECISIONS, "flagged"),
        **share_of(wrong=_FP, right=_TP),
    ),
    Metric(
        "npv",
        survival_decisions.npv,
        "NPV",
        (*_DECISIONS, "cleared"),
        **share_of(wrong=_FN, right=_TN),
    ),
    Metric(
        "net_benefit",
        survival.net_benefit,
        "Net benefit",
        ("horizon", "probabilities", "threshold", "risk threshold", "follow-up"),
        bounds=UP_TO_ONE,
        period="at horizon",
    ),
)

_FITTED = (*_RISKS, "cases", "follow-up", "controls", "doubt")
_IF_COMPETING = by_name(
    replace(
        METRICS["c_index"],
        function=competing.c_index,
        label="Wolbers' unweighted C",
        needs=("events", "cases", "pairs"),
        meaning="C is the chance that a case with the event has a higher risk than one that has "
        "it later or has a competing event: 0.5 is a coin toss, 1 is perfect.",
        period="to horizon",
    ),
    replace(METRICS["uno_c"], function=competing.wolbers_c, label="Wolbers' weighted C"),
    replace(METRICS["auc"], **by_influence(closed_forms.auc)),
    replace(METRICS["brier"], **by_influence(closed_forms.brier)),
    replace(
        METRICS["calibration_slope"],
        function=competing.calibration_slope,
        needs=(*_FITTED, "spread"),
        counts_cases=False,
        period="at horizon",
        **by_influence(closed_forms.pseudo_slope, is_default=True),
    ),
    replace(METRICS["oe_ratio"], closed_form=closed_forms.oe_ratio_of_incidence),
    Metric(
        "calibration_intercept",
        competing.calibration_intercept,
        "Calibration intercept",
        _FITTED,
        higher_is_better=None,
        ideal=0.0,
        format="ratio",
        bounds=(-inf, inf),
        fails_on_certainty=True,
        period="at horizon",
        **by_influence(closed_forms.pseudo_intercept, is_default=True),
    ),
)
COMPETING_METRICS = by_name(*{**METRICS, **_IF_COMPETING}.values())
"""The same names under competing risks, and one more."""
