"""The model that `init` starts with under competing risks."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.life_table import COMPETING, EVENT
from sequester.outcomes.survival_estimators import refuse_past_follow_up

_MOST_STEPS = 200
_CONVERGED = 1e-10
"""The gain in log likelihood that a further Newton step promises."""


class CauseSpecificCox(BaseEstimator):  # type: ignore[misc]
    """A Cox model for the event and one for competing events, joined into a cumulative incidence.

    Ties and baseline hazards are Breslow's, and `alpha` is a ridge penalty above 0. `y` has the
    fields `time` and `event`, which is 0 for censoring, 1 for the event and 2 for a competing one.

    >>> y = np.array([(1, 1.0), (2, 2.0), (0, 3.0)], dtype=[("event", int), ("time", float)])
    >>> model = CauseSpecificCox().fit([[0], [0], [0]], y)
    >>> model.predict_cumulative_incidence([[0]], 3).round(3).tolist()
    [0.283]
    """

    def __init__(self, alpha: float = 0.01) -> None:
        self.alpha = alpha

    def fit(self, features: ArrayLike, y: NDArray[Any]) -> Self:
        """Fit each cause's hazard, with the other cause taken as censoring."""
        if not self.alpha > 0:
            raise ValueError(f"alpha is {self.alpha}; set it above 0")
        if y["event"].dtype == bool:
            raise ValueError("it is for competing risks; set outcome.competing")
        x = np.asarray(features, dtype=np.float64)
        if not np.isfinite(x).all():
            raise ValueError("a feature has missing values; set preprocess to true")
        self.centre_ = x.mean(axis=0)
        self.times_, place = np.unique(y["time"], return_inverse=True)
        fits = [
            _fit(x - self.centre_, place, (y["event"] == cause).astype(np.float64), self.alpha)
            for cause in (EVENT, COMPETING)
        ]
        self.coef_ = np.array([coefficients for coefficients, _ in fits])
        self.baseline_hazards_ = np.column_stack([hazards for _, hazards in fits])
        return self

    def predict_cumulative_incidence(self, features: ArrayLike, time: float) -> FloatArray:
        """Return each row's chance of the event by a time."""
        refuse_past_follow_up(time, self.times_[-1])
        x = np.asarray(features, dtype=np.float64) - self.centre_
        own, other = np.exp((self.coef_ @ x.T).clip(-300, 300))
        risk, event_free = np.zeros(len(x)), np.ones(len(x))
        hazards = self.baseline_hazards_[self.times_ <= time]
        for of_event, of_other in hazards[hazards.any(axis=1)]:
            either = of_event * own + of_other * other
            leaving = -event_free * np.expm1(-either)
            risk += leaving * of_event * own / either
            event_free -= leaving
        return risk.clip(0, 1)

    def predict(self, features: ArrayLike) -> FloatArray:
        """Return the chance of the event by the end of follow-up in training."""
        return self.predict_cumulative_incidence(features, self.times_[-1])


class _Likelihood(NamedTuple):
    value: float
    score: FloatArray
    information: FloatArray
    hazards: FloatArray


def _fit(
    x: FloatArray, place: IntArray, event: FloatArray, alpha: float
) -> tuple[FloatArray, FloatArray]:
    """Return the coefficients, and the baseline hazard at each time, by Newton's method."""
    coefficients, step = np.zeros((2, x.shape[1]))
    best = -np.inf
    for _ in range(_MOST_STEPS):
        with np.errstate(all="ignore"):
            now = _likelihood(x, place, event, alpha, coefficients)
        if not (np.isfinite(now.information).all() and now.value >= best - 1e-12 * abs(best)):
            step = step / 2
            coefficients = coefficients - step
            continue
        best, step = now.value, np.asarray(np.linalg.solve(now.information, now.score), float)
        if step @ now.score < _CONVERGED:
            return coefficients, now.hazards
        coefficients = coefficients + step
    raise ValueError("the fit does not converge; raise alpha")


def _likelihood(
    x: FloatArray, place: IntArray, event: FloatArray, alpha: float, coefficients: FloatArray
) -> _Likelihood:
    linear = x @ coefficients
    relative = np.exp(linear)
    sums = np.zeros((place.max() + 1, 1 + x.shape[1]))
    np.add.at(sums, place, np.column_stack([relative, relative[:, None] * x]))
    sums = np.cumsum(sums[::-1], axis=0)[::-1]
    at_risk, means, events = sums[:, 0], sums[:, 1:] / sums[:, :1], np.bincount(place, event)
    hazards = events / at_risk
    expected = relative * np.cumsum(hazards)[place]
    return _Likelihood(
        event @ linear - events @ np.log(at_risk) - alpha * coefficients @ coefficients / 2,
        (event - expected) @ x - alpha * coefficients,
        (x.T * expected) @ x - (means.T * events) @ means + alpha * np.eye(x.shape[1]),
        hazards,
    )
