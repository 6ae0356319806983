"""Scores that are only 0 and 1 are decisions, so the report shows no calibration or curve."""

from typing import Any, cast

from sequester.files import Json
from sequester.schema.results import Curve, OpenSet, SetResults

CALIBRATION_METRICS = (
    "brier",
    "brier_scaled",
    "log_loss",
    "ece",
    "calibration_slope",
    "calibration_intercept",
    "oe_ratio",
)
REASON = "The predictions are only decisions, and state no risk."
_CURVES = ("calibration", "calibration_smooth", "decision", "distribution", "precision_recall")
_TWO_SCORES_ROC = 3
_DIAGNOSES = ("brier", "grouping_loss")


def are_decisions(results: SetResults, curves: dict[str, Curve]) -> bool:
    """Tell whether a set's scores are only 0 and 1. Two other values may well be risks."""
    if results["state"] != "open":
        return False
    warned = {each["code"]: each["message"] for each in results.get("warnings", ())}
    if warned.get("scores_are_classes", "").startswith("The model "):  # Not the comparator alone.
        return True
    if "two_scores" not in warned or "risk_read_as_log_hazard" in warned:
        return False
    return all(point["predicted"] in (0, 1) for point in curves.get("calibration", ()))


def without_calibration(
    results: SetResults, curves: dict[str, Curve]
) -> tuple[SetResults, dict[str, Curve]]:
    """Blank what results of release 0.1.0 hold on the calibration of such scores."""
    shown: Json = dict(results)
    for key in shown.keys() & {"metrics", "difference"}:
        shown[key] = {name: _blank(name, entry) for name, entry in shown[key].items()}
    diagnosis = shown.get("diagnosis", {})
    shown["diagnosis"] = {name: part for name, part in diagnosis.items() if name not in _DIAGNOSES}
    return cast(OpenSet, shown), curves_of_decisions(curves)


def curves_of_decisions(curves: dict[str, Curve]) -> dict[str, Curve]:
    """Drop the curves that need a score. A survival model may have one beside its decisions."""
    roc = curves.get("roc", [])
    has_score = len(roc) > _TWO_SCORES_ROC and "class" not in roc[0]
    dropped = _CURVES if has_score else (*_CURVES, "roc")
    return {name: curve for name, curve in curves.items() if name not in dropped}


def _blank(name: str, entry: Json) -> dict[str, Any]:
    if name not in CALIBRATION_METRICS or entry["estimate"] is None:
        return entry
    return {"estimate": None, "low": None, "high": None, "method": "none", "reason": REASON}
