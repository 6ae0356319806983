"""The metrics of a survival task."""

from sequester.analysis.metric import Metric, by_name
from sequester.metrics import survival
from sequester.tasks.survival import closed_forms
from sequester.tasks.traits import AUC_MEANING, LOSS, OBSERVED_OVER_EXPECTED, SLOPE, UP_TO_ONE

_RISKS = ("horizon", "probabilities", "risks")


METRICS = by_name(
    Metric(
        "c_index",
        survival.c_index,
        "Harrell's C",
        ("events", "pairs"),
        meaning="C is the chance that, of two cases, the one with the earlier event has the "
        "higher risk: 0.5 is a coin toss, 1 is perfect.",
        period="follow-up",
        **closed_forms.concordance(weighted=False),
    ),
    Metric(
        "uno_c",
        survival.uno_c,
        "Uno's C",
        ("events", "cases", "pairs"),
        period="to horizon",
        **closed_forms.concordance(weighted=True),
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
        "net_benefit",
        survival.net_benefit,
        "Net benefit",
        ("horizon", "probabilities", "threshold", "risk threshold", "follow-up"),
        bounds=UP_TO_ONE,
        period="at horizon",
    ),
)
