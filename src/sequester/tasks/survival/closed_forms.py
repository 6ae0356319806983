"""Standard errors and intervals of survival metrics that need no resampling."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sequester.analysis.closed_forms import ClosedForm, from_influence, log_limits, wald
from sequester.intervals.proportions import wilson
from sequester.metrics import competing, survival
from sequester.metrics.arrays import FloatArray
from sequester.metrics.concordance import pair_influence
from sequester.metrics.survival import SurvivalCases
from sequester.metrics.weighted import unweighted

Influence = Callable[[SurvivalCases], FloatArray]
"""Gives each case's first-order effect on a metric."""


def oe_ratio_at_horizon(cases: SurvivalCases, estimate: float) -> ClosedForm:
    se = estimate / math.sqrt(cases.by_horizon.sum())
    return ClosedForm(math.nan, {"wald": partial(log_limits, estimate, se)})


def cox_slope(cases: SurvivalCases, estimate: float) -> ClosedForm:
    return wald(estimate, cases.cox.standard_error() if math.isfinite(estimate) else math.nan)


def oe_ratio_of_incidence(cases: SurvivalCases, estimate: float) -> ClosedForm:
    """The Aalen-Johansen risk's error on the log scale, with the expected risk taken as fixed."""
    timeline = cases.timeline
    se = estimate * float(np.linalg.norm(timeline.risk_influence()) / timeline.observed.risk[0])
    return ClosedForm(math.nan, {"wald": partial(log_limits, estimate, se)})


def share_of(*, wrong: int, right: int) -> dict[str, Any]:
    """Declare a metric to be the weighted share of one of two cells of the confusion matrix."""
    return {
        "format": "percent",
        "period": "at horizon",
        "closed_form": partial(_share, wrong, right),
    }


def _share(wrong: int, right: int, cases: SurvivalCases, estimate: float) -> ClosedForm:
    """Wilson's interval, at the number of uncensored cases that would be as precise."""
    among = np.isin(cases.cell, (wrong, right))
    weights = _weights(cases)[among]
    residuals = among * ((cases.cell == right) - estimate) / weights.sum()
    form = from_influence(estimate, cases.timeline.influence(residuals))
    size = weights.sum() ** 2 / (weights**2).sum()
    if 0 < estimate < 1:
        size = estimate * (1 - estimate) / form.se**2
    return form.with_default("effective_wilson", partial(wilson, estimate * size, size), among)


def by_influence(influence: Influence, *, is_default: bool = False) -> dict[str, Any]:
    """Declare that a metric, and a difference in it, has Wald's interval."""
    default = "wald" if is_default else None
    return {
        "closed_form": partial(_single, influence, default),
        "paired_form": partial(_paired, influence, default),
    }


def _single(
    influence: Influence, default: str | None, cases: SurvivalCases, estimate: float
) -> ClosedForm:
    return replace(from_influence(estimate, influence(cases)), default=default)


def _paired(
    influence: Influence,
    default: str | None,
    first: SurvivalCases,
    second: SurvivalCases,
    difference: float,
) -> ClosedForm:
    effects = influence(first) - influence(second)
    return replace(from_influence(difference, effects), default=default)


def plain_concordance(cases: SurvivalCases) -> FloatArray:
    return _concordance(cases, np.ones(len(cases)))


def weighted_concordance(cases: SurvivalCases) -> FloatArray:
    """The censoring weights are taken as known."""
    return _concordance(cases, _weights(cases) * ~cases.event_free)


def _concordance(cases: SurvivalCases, weights: FloatArray) -> FloatArray:
    by_case = cases.pairs.by_case(weights**2, 1.0)
    if cases.competing is not None:
        by_case += cases.competing_pairs.by_case(weights, weights)
    return pair_influence(by_case)


def _weights(cases: SurvivalCases) -> FloatArray:
    return np.asarray(survival.horizon_weights(unweighted(cases))[:, 0])


def auc(cases: SurvivalCases) -> FloatArray:
    weights, is_case = _weights(cases), cases.by_horizon
    level = np.unique(cases.risk, return_inverse=True)[1]
    events, controls = (np.bincount(level, weights * side) for side in (is_case, ~is_case))
    beaten = ((np.cumsum(controls) - controls / 2) / controls.sum())[level]
    beating = 1 - ((np.cumsum(events) - events / 2) / events.sum())[level]
    area = (weights * is_case) @ beaten / events.sum()
    terms = np.where(is_case, (beaten - area) / events.sum(), (beating - area) / controls.sum())
    return cases.timeline.influence(terms * (weights > 0))


def brier(cases: SurvivalCases) -> FloatArray:
    assert cases.probability is not None
    errors = (cases.probability - cases.by_horizon) ** 2 * (cases.by_horizon | cases.controls)
    effects = cases.timeline.influence(errors)
    return np.asarray((effects - effects.mean()) / len(cases))


def pseudo_intercept(cases: SurvivalCases) -> FloatArray:
    return cases.intercept_fit.influence(competing.observed_pseudo_values(cases))


def pseudo_slope(cases: SurvivalCases) -> FloatArray:
    return cases.slope_fit.influence(competing.observed_pseudo_values(cases))
