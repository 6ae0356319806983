"""Risks from a fitted estimator that follows scikit-survival's conventions."""

from typing import Any

import numpy as np
import pandas as pd

from sequester.metrics.arrays import FloatArray


def predict_risks(estimator: Any, features: pd.DataFrame, horizon: float | None) -> FloatArray:
    """Return the risk score and, where the estimator can give it, the risk by the horizon."""
    # scikit-survival marks the few estimators that predict a time, where higher is safer.
    sign = 1 if getattr(estimator, "_predict_risk_score", True) else -1
    risk = sign * np.asarray(estimator.predict(features), dtype=np.float64)
    if horizon is None or not hasattr(estimator, "predict_survival_function"):
        return risk
    curves = estimator.predict_survival_function(features)
    return np.column_stack([risk, [1 - _survival_at(curve, horizon) for curve in curves]])


def _survival_at(curve: Any, horizon: float) -> float:
    if horizon > curve.x[-1]:
        raise ValueError(
            f"outcome.horizon is {horizon:g}, past the last follow-up time in training "
            f"({curve.x[-1]:g}); lower it"
        )
    return 1.0 if horizon < curve.x[0] else float(curve(horizon))
