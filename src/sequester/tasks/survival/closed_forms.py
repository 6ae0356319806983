"""Standard errors and intervals of survival metrics that need no resampling."""

import math
from functools import partial
from typing import Any

import numpy as np

from sequester.analysis.closed_forms import ClosedForm, from_influence, log_limits, wald
from sequester.metrics import survival
from sequester.metrics.arrays import FloatArray
from sequester.metrics.survival import SurvivalCases
from sequester.metrics.weighted import unweighted


def oe_ratio_at_horizon(cases: SurvivalCases, estimate: float) -> ClosedForm:
    se = estimate / math.sqrt(cases.by_horizon.sum())
    return ClosedForm(math.nan, {"wald": partial(log_limits, estimate, se)})


def cox_slope(cases: SurvivalCases, estimate: float) -> ClosedForm:
    return wald(estimate, cases.cox.standard_error() if math.isfinite(estimate) else math.nan)


def _pair_influence(cases: SurvivalCases, weighted: bool) -> FloatArray:
    if weighted:
        return cases.pairs.influence(survival.uno_importance(unweighted(cases))[:, 0])
    return cases.pairs.influence(np.ones(1))


def concordance(*, weighted: bool) -> dict[str, Any]:
    """Declare a metric to be Harrell's C or, `weighted` for censoring, Uno's."""
    return {
        "chance": 0.5,
        "closed_form": partial(_concordance, weighted),
        "paired_form": partial(_paired_concordance, weighted),
    }


def _concordance(weighted: bool, cases: SurvivalCases, estimate: float) -> ClosedForm:
    return from_influence(estimate, _pair_influence(cases, weighted))


def _paired_concordance(
    weighted: bool, first: SurvivalCases, second: SurvivalCases, difference: float
) -> ClosedForm:
    return from_influence(
        difference, _pair_influence(first, weighted) - _pair_influence(second, weighted)
    )
