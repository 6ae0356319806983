"""The unpenalised logistic fit of the outcome on the log odds of a predicted probability.

A probability of exactly 0 or 1 that proves right adds nothing to the likelihood, so it is left
out rather than clipped to an arbitrary value.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, expit, logit, ratio
from sequester.metrics.compiled import Kernel
from sequester.metrics.weighted import Weights, group_sums

_PANEL_WIDTH = 0.5
_PANEL_NODES = np.cos(np.pi * (np.arange(6) + 0.5) / 6)
"""Chebyshev nodes. On a panel this narrow they reproduce the logistic curve to about 1e-9."""


class Summary(NamedTuple):
    """A block of weights as masses on nodes, with the events' count and sum of log odds."""

    weights: Weights
    masses: FloatArray
    nodes: FloatArray
    events: FloatArray
    both_classes: BoolArray
    warm: bool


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
        self._events = np.where(self._class == 1, 0, -1)
        self._moments = np.column_stack([np.ones(len(positive)), self._x])
        order = np.argsort(self._x, kind="stable")
        self._rising = [order[self._class[order] == label] for label in (0, 1)]
        self._falling = [rows[::-1].copy() for rows in self._rising]

    def intercept(self, sample: Summary) -> FloatArray:
        """Return the intercept with the slope held at 1."""
        start = np.nan_to_num(self._observed[0]) if sample.warm else self._centre
        fitted = np.where(sample.both_classes, [[start], [1.0]], np.nan)
        _maximise(sample.masses, sample.nodes, sample.events, False, fitted)
        return np.asarray(fitted[0] - self._centre)

    def slope(self, sample: Summary) -> FloatArray:
        """Return the slope of the joint fit, which is infinite where the classes are separated."""
        return np.asarray(self._joint(sample)[1])

    def recalibrated(self, sample: Summary) -> FloatArray:
        """Return each case's log odds under the joint fit, as (cases, weightings)."""
        intercept, slope = self._joint(sample)
        return np.asarray(intercept + self._x[:, None] * slope)

    def summarise(self, weights: Weights) -> Summary:
        """Return what both fits need. One weighting is fitted exactly, and from a cold start."""
        warm = weights.shape[1] > 1
        if warm and self._panels is not None:
            panel, shares, nodes = self._panels
            masses = group_sums(weights, panel, len(nodes), shares).reshape(nodes.size, -1)
        else:
            masses, nodes = weights[self._used].astype(np.float64), self._x[self._used]
        (events,) = group_sums(weights, self._events, 1, self._moments)
        has_others = ~np.isnan(self._first_value(weights, self._rising[0]))
        return Summary(weights, masses, nodes.ravel(), events, has_others & (events[0] > 0), warm)

    def standard_errors(self) -> tuple[float, float]:
        """Return the Wald standard errors of that intercept and slope, for independent cases."""
        return self._standard_errors

    @cached_property
    def _standard_errors(self) -> tuple[float, float]:
        alone, joint, slope = self._observed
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
        """The centred intercept alone, the joint intercept and the slope of the cases as seen."""
        sample = self.summarise(np.ones((len(self._x), 1), dtype=np.uint8))
        return np.append(self.intercept(sample) + self._centre, self._joint(sample))

    @cached_property
    def _panels(self) -> tuple[IntArray, FloatArray, FloatArray] | None:
        """Share each case among the nodes of its panel, if that leaves far fewer points to fit."""
        slope = abs(self._observed[2])
        width = _PANEL_WIDTH / (max(1.0, slope) if np.isfinite(slope) else 1.0)
        starts, panel = np.unique(np.floor(self._x / width), return_inverse=True)
        if 2 * len(starts) * len(_PANEL_NODES) > len(self._x):
            return None
        within = 2 * (self._x / width - starts[panel]) - 1
        shares = np.ones((len(_PANEL_NODES), len(within)))
        for column, node in enumerate(_PANEL_NODES):  # Lagrange's basis polynomials.
            for other in np.delete(_PANEL_NODES, column):
                shares[column] *= (within - other) / (node - other)
        nodes = (starts[:, None] + (_PANEL_NODES + 1) / 2) * width
        return np.where(self._used, panel, -1), np.ascontiguousarray(shares.T), nodes

    def _joint(self, sample: Summary) -> FloatArray:
        low_0, low_1 = (self._first_value(sample.weights, rows) for rows in self._rising)
        high_0, high_1 = (self._first_value(sample.weights, rows) for rows in self._falling)
        above, below = low_1 >= high_0, high_1 <= low_0
        warm = sample.warm and np.isfinite(self._observed).all()
        start = self._observed[1:, None] if warm else np.zeros((2, 1))
        fitted = np.where(sample.both_classes & ~above & ~below, start, np.nan)
        _maximise(sample.masses, sample.nodes, sample.events, True, fitted)
        fitted[1, above & ~below] = np.inf
        fitted[1, below & ~above] = -np.inf
        return fitted

    def _first_value(self, weights: Weights, rows: IntArray) -> FloatArray:
        values = np.full(weights.shape[1], np.nan)
        _find_first(weights, rows, self._x, values)
        return values


@Kernel
def _find_first(weights: Weights, rows: IntArray, x: FloatArray, values: FloatArray) -> None:
    for weighting in range(weights.shape[1]):
        for place in range(len(rows)):
            if weights[rows[place], weighting] > 0:
                values[weighting] = x[rows[place]]
                break


_MOST_STEPS = 200
_CONVERGED = 1e-9
"""The mean square change in log odds of a last Newton step. Its error is about as small."""
_SAFE_STEP = 1.5
"""A Newton step that moves no log odds further than this always raises the likelihood."""


@Kernel
def _maximise(
    masses: FloatArray, nodes: FloatArray, events: FloatArray, fit_slope: bool, fitted: FloatArray
) -> None:
    """Newton's method with step halving, from `fitted`. NaN weightings are skipped."""
    reach = 0.0
    for node in range(len(nodes)):
        reach = max(reach, abs(nodes[node]))
    for weighting in range(masses.shape[1]):
        intercept, slope = fitted[0, weighting], fitted[1, weighting]
        fitted[0, weighting] = fitted[1, weighting] = np.nan
        if math.isnan(intercept):
            continue
        step_intercept = step_slope = 0.0
        for _ in range(_MOST_STEPS):
            score_0, score_1 = events[0, weighting], events[1, weighting]
            curve_00 = curve_01 = curve_11 = np.float64(0.0)
            for node in range(len(nodes)):
                mass, x = masses[node, weighting], nodes[node]
                if mass == 0:
                    continue
                linear = intercept + slope * x
                odds = math.exp(-abs(linear))
                larger = 1 / (1 + odds)
                expected = mass * (larger if linear > 0 else odds * larger)
                variance = mass * odds * larger * larger
                score_0 -= expected
                score_1 -= expected * x
                curve_00 += variance
                curve_01 += variance * x
                curve_11 += variance * x * x
            overshot = step_intercept * score_0 + step_slope * score_1 < 0
            if overshot and abs(step_intercept) + abs(step_slope) * reach > _SAFE_STEP:
                step_intercept, step_slope = step_intercept / 2, step_slope / 2
                intercept, slope = intercept - step_intercept, slope - step_slope
                continue
            if fit_slope:
                determinant = curve_00 * curve_11 - curve_01 * curve_01
                step_intercept = (curve_11 * score_0 - curve_01 * score_1) / determinant
                step_slope = (curve_00 * score_1 - curve_01 * score_0) / determinant
            else:
                step_intercept = min(10.0, max(-10.0, score_0 / curve_00))
            intercept, slope = intercept + step_intercept, slope + step_slope
            if abs(step_intercept * score_0 + step_slope * score_1) <= _CONVERGED * curve_00:
                fitted[0, weighting], fitted[1, weighting] = intercept, slope
                break
