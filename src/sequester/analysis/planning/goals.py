"""The chance that a held-out set will meet a goal, foreseen from validation results alone."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import special

from sequester.analysis.metric import Metric
from sequester.analysis.planning.precision import successes_needed
from sequester.intervals.bootstrap import normal_quantile


def chance_of_meeting(
    metric: Metric,
    validation: Mapping[str, Any],
    *,
    n: int,
    limit: float,
    above: bool,
    level: float,
    difference: bool = False,
) -> float | None:
    """Return the chance that a confidence limit on `n` new cases clears `limit`.

    `validation` is the validation set's assessment, with intervals at `level`. The new cases are
    taken to be like its cases. The chance allows for the error of the validation estimate as
    well as the new set's own, so it lies nearer 0.5 than a power that takes the estimate as true.
    It is None where validation gave no interval to scale.
    """
    result = validation.get("difference" if difference else "metrics", {}).get(metric.name, {})
    if n < 1 or any(result.get(key) is None for key in ("estimate", "low", "high")):
        return None
    growth, z = n / validation["n"], normal_quantile(level)
    if result.get("method") == "wilson" and result.get("denominator") and 0 <= limit <= 1:
        successes, trials = result["numerator"], result["denominator"]
        if not above:
            successes, limit = trials - successes, 1 - limit
        return _for_proportion(successes, trials, round(trials * growth), limit, z)

    bounds = (-math.inf, math.inf) if difference else metric.bounds
    if not bounds[0] < limit < bounds[1]:
        return float(above == (limit <= bounds[0]))
    steady = _steadying(bounds)
    estimate, low, high = (steady(result[key]) for key in ("estimate", "low", "high"))
    error = (high - low) / (2 * z)
    if not 0 < error < math.inf:
        return None
    centre = estimate if low < estimate < high else (low + high) / 2
    lead = (centre - steady(limit)) * (1 if above else -1)
    new_error = error / math.sqrt(growth)
    return float(special.ndtr((lead - z * new_error) / math.hypot(error, new_error)))


def _for_proportion(successes: int, trials: int, new_trials: int, limit: float, z: float) -> float:
    """Sum the beta-binomial forecast, under Jeffreys's prior, over the counts that would do."""
    counts = np.arange(int(successes_needed(new_trials, limit, z)), new_trials + 1)
    hits, misses = successes + 0.5, trials - successes + 0.5
    log_chances = (
        special.betaln(counts + hits, new_trials - counts + misses)
        - special.betaln(hits, misses)
        - special.betaln(counts + 1, new_trials - counts + 1)
        - math.log(new_trials + 1)
    )
    return min(1.0, float(np.exp(log_chances).sum()))


def _steadying(bounds: tuple[float, float]) -> Callable[[float], float]:
    """Return a scale on which a metric's error depends little on its value."""
    low, high = bounds
    if math.isfinite(low) and math.isfinite(high):
        return lambda value: math.asin(math.sqrt(min(1, max(0, (value - low) / (high - low)))))
    if math.isfinite(low):
        return lambda value: math.log(value - low) if value > low else -math.inf
    return lambda value: value
