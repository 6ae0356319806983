"""Risks from a fitted estimator that follows scikit-survival's conventions."""

from typing import Any

import numpy as np
import pandas as pd

from sequester.metrics.arrays import FloatArray

# scikit-survival marks the few estimators that predict a time, where higher is safer.
_MARK = "_predict_risk_score"
_WRAPPED = ("best_estimator_", "final_estimator_", "estimator_")


def predict_risks(estimator: Any, features: pd.DataFrame, horizon: float | None) -> FloatArray:
    """Return the risk score and, where the estimator can give it, the risk by the horizon."""
    sign = -1 if predicts_time(estimator) else 1
    risk = sign * np.asarray(estimator.predict(features), dtype=np.float64)
    if horizon is None or not hasattr(estimator, "predict_survival_function"):
        return risk
    curves = estimator.predict_survival_function(features)
    return np.column_stack([risk, [1 - _survival_at(curve, horizon) for curve in curves]])


def gives_incidence(estimator: Any) -> bool:
    """Tell whether an estimator, or a pipeline's last step, allows for competing events."""
    if _is_pipeline(estimator):
        return gives_incidence(estimator[-1])
    return hasattr(estimator, "predict_cumulative_incidence")


def predict_incidence(estimator: Any, features: pd.DataFrame, horizon: float | None) -> FloatArray:
    """Return the risk by the horizon, which is also the score; or, with no horizon, a score."""
    if horizon is None:
        return np.asarray(estimator.predict(features), dtype=np.float64)
    if _is_pipeline(estimator):
        prepared = estimator[:-1].transform(features) if len(estimator) > 1 else features
        return predict_incidence(estimator[-1], prepared, horizon)
    risk = np.asarray(estimator.predict_cumulative_incidence(features, horizon), dtype=np.float64)
    if risk.ndim != 1:
        raise ValueError("predict_cumulative_incidence must return one risk per row, of event 1")
    return np.column_stack([risk, risk])


def _is_pipeline(estimator: Any) -> bool:
    return hasattr(estimator, "steps") and hasattr(estimator, "named_steps")


def predicts_time(estimator: Any) -> bool:
    """Look for the mark through searches, pipelines and other wrappers, which do not pass it on."""
    if hasattr(estimator, _MARK):
        return not getattr(estimator, _MARK)
    if _is_pipeline(estimator):
        return predicts_time(estimator.steps[-1][1])
    inner = [getattr(estimator, name) for name in _WRAPPED if _is_passed_on(estimator, name)]
    return bool(inner) and predicts_time(inner[0])


def _is_passed_on(wrapper: Any, name: str) -> bool:
    """A wrapper of the user's own may have turned the time into a risk already."""
    libraries = ("sklearn.", "sksurv.")
    predict = getattr(type(wrapper), "predict", None)
    return hasattr(wrapper, name) and getattr(predict, "__module__", "").startswith(libraries)


def hides_that_it_predicts_time(estimator: Any) -> bool:
    """Tell the estimators whose times release 0.1.0 took for risks."""
    return not hasattr(estimator, _MARK) and predicts_time(estimator)


def refuse_past_follow_up(horizon: float, last: float) -> None:
    """Stop a model from predicting beyond the times that it was trained on."""
    if horizon > last:
        raise ValueError(
            f"outcome.horizon is {horizon:g}, past the last follow-up time in training "
            f"({last:g}); lower it"
        )


def _survival_at(curve: Any, horizon: float) -> float:
    refuse_past_follow_up(horizon, curve.x[-1])
    return 1.0 if horizon < curve.x[0] else float(curve(horizon))
