"""The metrics of a multiclass task."""

from sequester.analysis.calibration.chance_error import error_if_calibrated
from sequester.analysis.inputs import Settings
from sequester.analysis.metric import Metric, by_name
from sequester.metrics import multiclass
from sequester.metrics.multiclass import MulticlassCases
from sequester.schema.results import IfCalibrated
from sequester.tasks.traits import ACCURACY, BALANCED_ACCURACY, CORRELATION, LOG_LOSS, LOSS


def _if_calibrated(cases: MulticlassCases, settings: Settings) -> IfCalibrated:
    return error_if_calibrated(cases.probability.max(axis=1), settings)


METRICS = by_name(
    Metric(
        "auc",
        multiclass.auc,
        "Macro AUC",
        ("classes",),
        chance=0.5,
        meaning="Macro AUC is how well each class is told from the rest: 0.5 is chance, 1 is "
        "perfect.",
    ),
    Metric("accuracy", multiclass.accuracy, "Accuracy", **ACCURACY),
    Metric(
        "balanced_accuracy",
        multiclass.balanced_accuracy,
        "Balanced accuracy",
        ("classes",),
        **BALANCED_ACCURACY,
    ),
    Metric("f1", multiclass.f1, "Macro F1", ("classes",)),
    Metric("mcc", multiclass.mcc, "Matthews correlation", ("classes", "choices"), **CORRELATION),
    Metric("brier", multiclass.brier, "Brier score", ("risks",), bounds=(0.0, 2.0), **LOSS),
    Metric("log_loss", multiclass.log_loss, "Log-loss", ("risks",), **LOG_LOSS),
    Metric(
        "ece",
        multiclass.ece,
        "Top-label calibration error",
        ("risks",),
        **LOSS,
        if_calibrated=_if_calibrated,
    ),
)
