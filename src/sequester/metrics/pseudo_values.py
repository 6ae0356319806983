"""Calibration at the horizon, by regression of the risk's pseudo-values on the predictions.

A case's pseudo-value is n F - (n - 1) F', where F is the Aalen-Johansen risk and F' the same
without that case. It stands in for the outcome, which censoring may hide. The fit is by least
squares with a complementary log-log link, as in van Geloven et al., BMJ 2022;377:e069249.
"""

import numpy as np

from sequester.metrics.arrays import FloatArray, ratio
from sequester.metrics.life_table import CENSORED, COMPETING, EVENT, Timeline
from sequester.metrics.weighted import Weights, group_totals

_LEAST_SHARE = 1e-6
"""Of the mean weight. Leaving out less than this would lose the difference to rounding."""
_MOST_STEPS = 100
_LONGEST_STEP = 1.0
_CONVERGED = 1e-7
_FLAT = 1e-10
"""With this little curvature for each case, the fit has no finite optimum."""


def pseudo_values(timeline: Timeline, weights: Weights) -> FloatArray:
    """Return each case's pseudo-value in each weighting. Its least weight counts as one case."""
    size = timeline.after_horizon + 1
    group = 3 * timeline.horizon_slot + timeline.ending
    leaving = group_totals(weights, group, 3 * size).reshape(size, 3, -1)
    at_risk = np.cumsum(leaving.sum(axis=1)[::-1], axis=0)[::-1]
    leaving[-1] = 0  # Nothing counts after the horizon.
    events, ended, total = leaving[:, EVENT], leaving[:, EVENT] + leaving[:, COMPETING], at_risk[0]
    least = np.where(weights > 0, weights, np.inf).min(axis=0)
    one = np.minimum(np.maximum(least, _LEAST_SHARE * total / len(weights)), total)

    hazard = _share(ended, at_risk)
    event_free, risk = _before(_share(events, at_risk), hazard)
    still_to_come = _share(risk[-1] - risk[1:], event_free[1:])
    # Until the slot in which the case leaves, one fewer is at risk. After it, nothing changes.
    others = at_risk - one
    free_without, risk_without = _before(_share(events, others), _share(ended, others))
    without = np.empty_like(leaving)
    for ending in (CENSORED, EVENT, COMPETING):
        now = _share(events - one * (ending == EVENT), others)
        staying = 1 - _share(ended - one * (ending != CENSORED), others)
        without[:, ending] = risk_without[:-1] + free_without[:-1] * (now + staying * still_to_come)
    values = risk[-1] + ratio(total - one, one) * (risk[-1] - without)
    return np.asarray(values.reshape(3 * size, -1)[group])


def _share(part: FloatArray, whole: FloatArray) -> FloatArray:
    return np.where(whole > 0, ratio(part, whole), 0.0).clip(0, 1)


def _before(of_event: FloatArray, of_any: FloatArray) -> tuple[FloatArray, FloatArray]:
    """From hazards, return the event-free share and the risk before each slot and after all."""
    start = np.ones((1, of_any.shape[1]))
    event_free = np.vstack([start, np.cumprod(1 - of_any, axis=0)])
    return event_free, np.vstack([0 * start, np.cumsum(event_free[:-1] * of_event, axis=0)])


class PseudoFit:
    """Fits cloglog E(pseudo-value) = intercept + slope * predictor, perhaps with a slope of 1."""

    def __init__(self, predictor: FloatArray, *, free_slope: bool) -> None:
        self._offset = predictor
        columns = [np.ones(len(predictor))]
        self._scale = 1.0
        if free_slope:
            self._scale = float(predictor.std())
            columns.append((predictor - predictor.mean()) / self._scale)
        self._design = np.column_stack(columns)
        self._start = float(free_slope)

    def coefficient(self, values: FloatArray, weights: Weights) -> FloatArray:
        """Return the slope if it is free, and else the intercept. It is NaN if none is best."""
        weightings = zip(values.T, weights.T, strict=True)
        found = [self._solve(own, weight)[-1] for own, weight in weightings]
        return np.asarray(self._start + np.array(found) / self._scale)

    def influence(self, values: FloatArray) -> FloatArray:
        """Return the cases' effects on it, whose squares add up to the sandwich variance."""
        fitted = self._solve(values, np.ones(len(values)))
        risk, gradient, _ = _link(self._offset + self._design @ fitted)
        rows = self._design * gradient[:, None]
        effects = np.linalg.solve(rows.T @ rows, rows.T)[-1] * (values - risk)
        return np.asarray(effects / self._scale)

    def _solve(self, values: FloatArray, weights: Weights) -> FloatArray:
        """Newton's method from a calibrated model, halving any step that fits worse."""
        used = np.flatnonzero(weights)
        design, offset = self._design[used], self._offset[used]
        values, shares = values[used], ratio(weights[used], weights.sum())
        fitted, step = np.zeros((2, design.shape[1]))
        best = np.inf
        for _ in range(_MOST_STEPS):
            risk, gradient, bend = _link(offset + design @ fitted)
            residual = values - risk
            if (error := float(shares @ residual**2)) > best * (1 + 1e-12):
                step = step / 2
                fitted = fitted - step
                continue
            best = error
            curvature = (design.T * (shares * (gradient**2 - residual * bend))) @ design
            if _is_flat(curvature):  # Gauss and Newton's is never negative.
                curvature = (design.T * (shares * gradient**2)) @ design
                if _is_flat(curvature):
                    break
            step = np.asarray(np.linalg.solve(curvature, (shares * gradient * residual) @ design))
            length = np.abs(step).max()
            step = step * _LONGEST_STEP / max(length, _LONGEST_STEP)
            fitted = fitted + step
            if length < _CONVERGED:
                return np.asarray(fitted)
        return np.full(design.shape[1], np.nan)


def _is_flat(curvature: FloatArray) -> bool:
    return not np.linalg.eigvalsh(curvature)[0] > _FLAT


def _link(log_hazard: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the risk, and its first two derivatives."""
    hazard = np.exp(np.minimum(log_hazard, 30))
    survival = np.exp(-hazard)
    gradient = hazard * survival
    return 1 - survival, gradient, gradient * (1 - hazard)
