"""Predictions for several horizons, which are stored side by side in the plan's order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sequester.analysis.inputs import Truth
from sequester.plan.data import OutcomePlan
from sequester.study.models.output import Values


def side_by_side(parts: Sequence[Values]) -> Values:
    """Join each horizon's predictions. A score with no risk serves them all."""
    return parts[0] if parts[0].ndim == 1 else np.hstack(parts)


def values_at(outcome: OutcomePlan, values: Values, horizon: float | None = None) -> Values:
    """Return the predictions for one horizon, by default the main one."""
    if not outcome.further_horizons or values.ndim == 1:
        return values
    parts = np.split(values, len(outcome.horizons), axis=1)
    return np.ascontiguousarray(parts[0 if horizon is None else outcome.horizons.index(horizon)])


def truth_at(truth: Truth, horizon: float | None) -> Truth:
    """Return the same outcomes, to be judged at another horizon."""
    timed: Any = truth
    return truth if horizon is None else replace(timed, horizon=horizon)
