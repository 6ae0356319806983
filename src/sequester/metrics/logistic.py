"""The unpenalised logistic fit of the outcome on the log odds of a predicted probability.

A probability of exactly 0 or 1 that proves right adds nothing to the likelihood, so it is left
out rather than clipped to an arbitrary value.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, expit, logit, ratio
from sequester.metrics.panels import Panels, panels
from sequester.metrics.weighted import Weights, group_sums

_PANEL_WIDTH, _PANEL_NODES = 0.5, 6
"""These reproduce the logistic curve to about 1e-9."""
_WIDE_PANELS = 2.0, 12
"""So do these, with half the nodes. They take longer to fill, which a condensed table affords."""
_STEEPEST_CONDENSED = 2.0
"""Under a steeper slope, the nodes that condense a table lie too far apart."""
_FIRST_ROWS = 32


class Summary(NamedTuple):
    """A block of weights as masses on nodes, with the events' count and sum of log odds."""

    weights: Weights
    masses: Weights
    powers: FloatArray
    """Rows of 1, the nodes and their squares."""
    events: FloatArray
    both_classes: BoolArray
    warm: bool
    fits: dict[str, FloatArray]
    """The fits that have been made of it so far."""


class CalibrationFit:
    """Fits logit P(y = 1) = intercept + slope * logit(probability) under any weights.

    `condensed` may hold nodes of log odds that stand in for the cases, grouped by class.
    """

    def __init__(
        self, positive: BoolArray, probability: FloatArray, condensed: Panels | None = None
    ) -> None:
        self._condensed = condensed
        log_odds = logit(probability)
        self._used = np.isfinite(log_odds)
        self._log_odds = np.where(self._used, log_odds, 0.0)
        # Centred, so that scores crowded far from one half still give a well-conditioned fit.
        self._centre = float(self._log_odds.sum() / max(1, self._used.sum()))
        self._x = self._log_odds - self._centre
        self._class = np.where(self._used, positive, -1).astype(np.intp)
        order = np.argsort(self._x, kind="stable")
        self._rising = [order[self._class[order] == label] for label in (0, 1)]
        self._falling = [rows[::-1].copy() for rows in self._rising]

    def intercept(self, sample: Summary) -> FloatArray:
        """Return the intercept with the slope held at 1."""
        if "alone" not in sample.fits:
            start = np.nan_to_num(self._observed[0]) if sample.warm else self._centre
            fitted = np.where(sample.both_classes, [[start], [1.0]], np.nan)
            sample.fits["alone"] = _maximise(sample, fitted, fit_slope=False)
        return np.asarray(sample.fits["alone"][0] - self._centre)

    def slope(self, sample: Summary) -> FloatArray:
        """Return the slope of the joint fit, which is infinite where the classes are separated."""
        return np.array(self._joint(sample)[1])

    def recalibrated(self, sample: Summary) -> FloatArray:
        """Return each case's log odds under the joint fit, as (cases, weightings)."""
        intercept, slope = self._joint(sample)
        return np.asarray(intercept + self._x[:, None] * slope)

    def summarise(self, weights: Weights, condensed: FloatArray | None = None) -> Summary:
        """Return what both fits need, given the weights of the cases and of any condensed nodes.

        One weighting is fitted exactly, and from a cold start.
        """
        if weights.shape[1] == 1 and (weights == 1).all():
            return self._as_seen
        return self._summarise(weights, condensed)

    @cached_property
    def _as_seen(self) -> Summary:
        return self._summarise(np.ones((len(self._x), 1), dtype=np.uint8), None)

    def _summarise(self, weights: Weights, condensed: FloatArray | None) -> Summary:
        warm = weights.shape[1] > 1
        masses, nodes, label = weights, self._x, self._class
        if warm and self._uses_condensed:
            assert condensed is not None
            masses, (nodes, label) = condensed, self._points
        (events,) = group_sums(masses, label - 1, 1, np.column_stack([np.ones(len(nodes)), nodes]))
        if warm and self._panels:
            masses, nodes = self._panels.masses(masses), self._panels.x
        else:
            masses, nodes = masses[label >= 0], nodes[label >= 0]
        has_others = ~np.isnan(self._first_value(weights, self._rising[0]))
        powers = np.array([np.ones(len(nodes)), nodes, nodes * nodes])
        return Summary(weights, masses, powers, events, has_others & (events[0] > 0), warm, {})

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
        return np.append(self.intercept(self._as_seen) + self._centre, self._joint(self._as_seen))

    @cached_property
    def _steepness(self) -> float:
        slope = abs(float(self._observed[2]))
        return max(1.0, slope) if np.isfinite(slope) else 1.0

    @property
    def _uses_condensed(self) -> bool:
        return self._condensed is not None and self._steepness <= _STEEPEST_CONDENSED

    @cached_property
    def _points(self) -> tuple[FloatArray, IntArray]:
        """The centred log odds and the class of the cases, or of the nodes that stand in."""
        if self._condensed and self._uses_condensed:
            return self._condensed.x - self._centre, self._condensed.group
        return self._x, self._class

    @cached_property
    def _panels(self) -> Panels | None:
        """Share each point among the nodes of its panel, if that leaves far fewer to fit."""
        x, label = self._points
        width, n_nodes = _WIDE_PANELS if self._uses_condensed else (_PANEL_WIDTH, _PANEL_NODES)
        return panels(x, np.minimum(label, 0), width / self._steepness, n_nodes, len(x) // 2)

    def _joint(self, sample: Summary) -> FloatArray:
        if "joint" not in sample.fits:
            sample.fits["joint"] = self._fit_joint(sample)
        return sample.fits["joint"]

    def _fit_joint(self, sample: Summary) -> FloatArray:
        low_0, low_1 = (self._first_value(sample.weights, rows) for rows in self._rising)
        high_0, high_1 = (self._first_value(sample.weights, rows) for rows in self._falling)
        above, below = low_1 >= high_0, high_1 <= low_0
        warm = sample.warm and np.isfinite(self._observed).all()
        start = self._observed[1:, None] if warm else np.zeros((2, 1))
        fitted = np.where(sample.both_classes & ~above & ~below, start, np.nan)
        fitted = _maximise(sample, fitted, fit_slope=True)
        fitted[1, above & ~below] = np.inf
        fitted[1, below & ~above] = -np.inf
        return fitted

    def _first_value(self, weights: Weights, rows: IntArray) -> FloatArray:
        """Return x at the first of these rows that each weighting holds, or NaN."""
        values, first = np.full(weights.shape[1], np.nan), 0
        while first < len(rows) and np.isnan(values).any():
            some = rows[first : 2 * first + _FIRST_ROWS]
            held = weights[some] > 0
            is_new = np.isnan(values) & held.any(axis=0)
            values[is_new] = self._x[some[held.argmax(axis=0)[is_new]]]
            first += len(some)
        return values


_MOST_STEPS = 200
_LARGEST_EXPONENT = 700.0
_CONVERGED = 1e-9
"""The mean square change in log odds of a last Newton step. Its error is about as small."""
_SAFE_STEP = 1.5
"""A Newton step that moves no log odds further than this always raises the likelihood."""


@np.errstate(all="ignore")
def _maximise(sample: Summary, start: FloatArray, *, fit_slope: bool) -> FloatArray:
    """Return intercepts and slopes by Newton's method with step halving. NaN starts are skipped."""
    fitted, reach = np.full(start.shape, np.nan), np.abs(sample.powers[1]).max(initial=0)
    active = np.flatnonzero(~np.isnan(start[0]))
    now, step = start[:, active], np.zeros((2, len(active)))
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        score, (curve_00, curve_01, curve_11) = _derivatives(sample, active, now)
        overshot = (step * score).sum(axis=0) < 0
        overshot &= np.abs(step[0]) + np.abs(step[1]) * reach > _SAFE_STEP
        if fit_slope:
            turned = np.array([curve_11, curve_00]) * score - curve_01 * score[::-1]
            newton = turned / (curve_00 * curve_11 - curve_01 * curve_01)
        else:
            newton = np.array([np.clip(score[0] / curve_00, -10, 10), np.zeros(len(active))])
        step = np.where(overshot, step / 2, newton)
        now = np.where(overshot, now - step, now + step)
        done = ~overshot & (np.abs((step * score).sum(axis=0)) <= _CONVERGED * curve_00)
        fitted[:, active[done]] = now[:, done]
        going = ~done & ~np.isnan(now[0])
        active, now, step = active[going], now[:, going], step[:, going]
    return fitted


def _derivatives(sample: Summary, active: IntArray, at: FloatArray) -> tuple[FloatArray, ...]:
    """Return the score, and the information's sums of 1, x and x squared, in these weightings."""
    powers, is_whole = sample.powers, len(active) == sample.masses.shape[1]
    # In place, since a new array of this size costs more than the arithmetic on it.
    against = np.multiply.outer(powers[1], -at[1])
    against -= at[0]
    np.exp(np.minimum(against, _LARGEST_EXPONENT, out=against), out=against)
    risk = against + 1
    np.reciprocal(risk, out=risk)
    against *= risk
    risk *= sample.masses if is_whole else sample.masses[:, active]
    against *= risk
    # One node after another. Where every risk is extreme, rounding moves the fit, and a replay
    # must round as the stored result did on any processor.
    score = sample.events[:, active]
    for row, expected in enumerate((risk, risk * powers[1, :, None])):
        expected[0] = score[row] - expected[0]
        score[row] = np.subtract.reduce(expected)
    return score, np.einsum("pn,nw->pw", powers, against)
