"""The unpenalised logistic fit of the outcome on the log odds of a predicted probability.

A probability of exactly 0 or 1 that proves right adds nothing to the likelihood, so it is left
out rather than clipped to an arbitrary value.
"""

import math
from functools import cached_property

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, expit, logit, ratio
from sequester.metrics.compiled import Kernel
from sequester.metrics.weighted import Weights, group_sums

_PANEL_WIDTH = 0.5
_PANEL_NODES = np.cos(np.pi * (np.arange(6) + 0.5) / 6)
"""Chebyshev nodes. On a panel this narrow they reproduce the logistic curve to about 1e-9."""


class CalibrationFit:
    """Fits logit P(y = 1) = intercept + slope * logit(probability) under any weights."""

    def __init__(self, positive: BoolArray, probability: FloatArray) -> None:
        log_odds = logit(probability)
        self._used = np.isfinite(log_odds)
        self._log_odds = np.where(self._used, log_odds, 0.0)
        # Centred, so that scores crowded far from one half still give a well-conditioned fit.
        self._centre = float(self._log_odds.sum() / max(1, self._used.sum()))
        self._x = self._log_odds - self._centre
        self._class = np.where(self._used, positive, -1).astype(np.intp)
        self._moments = np.column_stack([np.ones(len(positive)), self._x])
        order = np.argsort(self._x, kind="stable")
        self._rising = [order[self._class[order] == label] for label in (0, 1)]
        self._falling = [rows[::-1].copy() for rows in self._rising]

    def fit(self, weights: Weights) -> tuple[FloatArray, FloatArray]:
        """Return the intercept with the slope held at 1, and the slope of the joint fit.

        The slope is infinite where the probabilities separate the classes.
        """
        if weights.shape[1] == 1:
            exact = self._observed if (weights == 1).all() else self._fit_rows(weights)
            return exact[0] - self._centre, exact[2]
        start = np.nan_to_num(self._observed[:, 0], nan=0.0, posinf=0.0, neginf=0.0)
        if self._panels is None:
            fitted = self._fit_rows(weights, start)
        else:
            panel, shares, nodes = self._panels
            masses = group_sums(weights, panel, len(nodes), shares)
            fitted = self._solve(weights, masses.reshape(nodes.size, -1), nodes.ravel(), start)
        return fitted[0] - self._centre, fitted[2]

    def standard_errors(self) -> tuple[float, float]:
        """Return the Wald standard errors of that intercept and slope, for independent cases."""
        alone, joint, slope = self._observed[:, 0]
        x = self._x[self._used]
        with np.errstate(all="ignore"):
            first, second = expit(alone + x), expit(joint + slope * x)
            information = second * (1 - second)
            spread = x - ratio((information * x).sum(), information.sum())
            return (
                float((first * (1 - first)).sum() ** -0.5),
                float((information * spread**2).sum() ** -0.5),
            )

    @cached_property
    def _observed(self) -> FloatArray:
        return self._fit_rows(np.ones((len(self._x), 1), dtype=np.uint8))

    @cached_property
    def _panels(self) -> tuple[IntArray, FloatArray, FloatArray] | None:
        """Share each case among the nodes of its panel, if that leaves far fewer points to fit."""
        slope = abs(self._observed[2, 0])
        width = _PANEL_WIDTH / (max(1.0, slope) if np.isfinite(slope) else 1.0)
        starts, panel = np.unique(np.floor(self._x / width), return_inverse=True)
        if 2 * len(starts) * len(_PANEL_NODES) > len(self._x):
            return None
        within = 2 * (self._x / width - starts[panel]) - 1
        shares = np.ones((len(within), len(_PANEL_NODES)))
        for column, node in enumerate(_PANEL_NODES):  # Lagrange's basis polynomials.
            for other in np.delete(_PANEL_NODES, column):
                shares[:, column] *= (within - other) / (node - other)
        nodes = (starts[:, None] + (_PANEL_NODES + 1) / 2) * width
        return np.where(self._used, panel, -1), shares, nodes

    def _fit_rows(self, weights: Weights, start: FloatArray | None = None) -> FloatArray:
        masses = weights[self._used].astype(np.float64)
        return self._solve(weights, masses, self._x[self._used], start)

    def _solve(
        self, weights: Weights, masses: FloatArray, nodes: FloatArray, start: FloatArray | None
    ) -> FloatArray:
        """Return rows for the intercept alone, the joint intercept and the slope."""
        alone, joint, slope = (self._centre, 0.0, 0.0) if start is None else start
        totals = group_sums(weights, self._class, 2, self._moments)
        events = np.ascontiguousarray(totals[1])
        both_classes = (totals[:, 0] > 0).all(axis=0)
        low_0, low_1 = (self._first_value(weights, rows) for rows in self._rising)
        high_0, high_1 = (self._first_value(weights, rows) for rows in self._falling)
        above, below = low_1 >= high_0, high_1 <= low_0

        first = np.where(both_classes, [[alone], [1.0]], np.nan)
        _maximise(masses, nodes, events, False, first)
        second = np.where(both_classes & ~above & ~below, [[joint], [slope]], np.nan)
        _maximise(masses, nodes, events, True, second)
        second[1, above & ~below] = np.inf
        second[1, below & ~above] = -np.inf
        return np.vstack([first[0], second])

    def _first_value(self, weights: Weights, rows: IntArray) -> FloatArray:
        values = np.full(weights.shape[1], np.nan)
        _find_first(weights, rows, self._x, values)
        return values


@Kernel
def _find_first(weights: Weights, rows: IntArray, x: FloatArray, values: FloatArray) -> None:
    for lane in range(weights.shape[1]):
        for place in range(len(rows)):
            if weights[rows[place], lane] > 0:
                values[lane] = x[rows[place]]
                break


_MOST_STEPS = 200
_CONVERGED = 1e-11
"""The gain in mean log-likelihood that a last Newton step promises. Its error is as small."""


@Kernel
def _maximise(
    masses: FloatArray, nodes: FloatArray, events: FloatArray, fit_slope: bool, fitted: FloatArray
) -> None:
    """Newton's method with step halving, from the values in `fitted`. NaN lanes are skipped."""
    for lane in range(masses.shape[1]):
        intercept, slope = fitted[0, lane], fitted[1, lane]
        fitted[0, lane] = fitted[1, lane] = np.nan
        if math.isnan(intercept):
            continue
        best, step_intercept, step_slope = -np.inf, 0.0, 0.0
        for _ in range(_MOST_STEPS):
            score_0, score_1 = events[0, lane], events[1, lane]
            likelihood = intercept * score_0 + slope * score_1
            curve_00 = curve_01 = curve_11 = np.float64(0.0)
            for node in range(len(nodes)):
                mass, x = masses[node, lane], nodes[node]
                if mass == 0:
                    continue
                linear = intercept + slope * x
                odds = math.exp(-abs(linear))
                larger = 1 / (1 + odds)
                expected = mass * (larger if linear > 0 else odds * larger)
                variance = mass * odds * larger * larger
                likelihood += mass * (math.log(larger) - max(linear, 0.0))
                score_0 -= expected
                score_1 -= expected * x
                curve_00 += variance
                curve_01 += variance * x
                curve_11 += variance * x * x
            if not likelihood >= best - 1e-9 * abs(best):
                step_intercept, step_slope = step_intercept / 2, step_slope / 2
                intercept, slope = intercept - step_intercept, slope - step_slope
                continue
            best = likelihood
            if fit_slope:
                determinant = curve_00 * curve_11 - curve_01 * curve_01
                step_intercept = (curve_11 * score_0 - curve_01 * score_1) / determinant
                step_slope = (curve_00 * score_1 - curve_01 * score_0) / determinant
            else:
                step_intercept = min(10.0, max(-10.0, score_0 / curve_00))
            intercept, slope = intercept + step_intercept, slope + step_slope
            if abs(step_intercept * score_0 + step_slope * score_1) <= _CONVERGED * curve_00:
                fitted[0, lane], fitted[1, lane] = intercept, slope
                break
