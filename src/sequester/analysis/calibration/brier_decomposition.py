"""The CORP decomposition of the Brier score."""

from typing import Any

import numpy as np

from sequester.intervals.means import totals_by
from sequester.metrics.arrays import FloatArray, IntArray

MOST_DRAWS = 499
FEWEST_DRAWS = 39
MOST_SIMULATED_LABELS = 20_000_000


def decompose_brier(y_true: FloatArray, y_score: FloatArray) -> dict[str, float]:
    """How much of the Brier score is due to wrong risks, and how much to weak ranking?

    With r the isotonic regression of the labels on the risks, tied risks pooled, miscalibration
    is Brier(risks) - Brier(r), discrimination is Brier(prevalence) - Brier(r), and uncertainty is
    Brier(prevalence). Brier = miscalibration - discrimination + uncertainty.

    >>> parts = decompose_brier(np.array([0.0, 0, 1, 1]), np.array([0.3, 0.5, 0.5, 0.9]))
    >>> {name: round(value, 6) for name, value in parts.items()}
    {'brier': 0.15, 'miscalibration': 0.025, 'discrimination': 0.125, 'uncertainty': 0.25}
    """
    risks, position, counts = np.unique(y_score, return_inverse=True, return_counts=True)
    events = totals_by(position, y_true)
    brier, recalibrated = _brier(risks, events, counts), _recalibrated_brier(events, counts)
    prevalence = float(events.sum() / counts.sum())
    uncertainty = prevalence * (1 - prevalence)
    return {
        "brier": brier,
        "miscalibration": max(0.0, brier - recalibrated),
        "discrimination": max(0.0, uncertainty - recalibrated),
        "uncertainty": uncertainty,
    }


def miscalibration_if_calibrated(
    y_score: FloatArray, observed: float, *, level: float, rng: np.random.Generator
) -> dict[str, Any]:
    """What miscalibration would true risks show, on this many independent cases?

    The isotonic fit follows noise, so the answer is above 0. Labels are drawn from the risks;
    `high` is the `level` quantile of the results, and `p` the Monte Carlo p-value of `observed`.
    """
    ordered = np.sort(y_score)
    risks, starts, counts = np.unique(ordered, return_index=True, return_counts=True)
    draws = int(np.clip(MOST_SIMULATED_LABELS // len(ordered), FEWEST_DRAWS, MOST_DRAWS))
    simulated = np.empty(draws)
    for draw in range(draws):
        events = np.add.reduceat(rng.random(len(ordered)) < ordered, starts, dtype=float)
        simulated[draw] = _brier(risks, events, counts) - _recalibrated_brier(events, counts)
    simulated = np.maximum(simulated, 0)
    return {
        "mean": float(simulated.mean()),
        "high": float(np.quantile(simulated, level, method="weibull")),
        "p": (1 + int(np.sum(simulated >= observed - 1e-12))) / (1 + draws),
        "draws": draws,
    }


def _brier(risks: FloatArray, events: FloatArray, counts: IntArray) -> float:
    return float((events * (1 - 2 * risks) + counts * risks**2).sum() / counts.sum())


def _recalibrated_brier(events: FloatArray, counts: IntArray) -> float:
    from scipy.optimize import isotonic_regression

    return _brier(isotonic_regression(events / counts, weights=counts).x, events, counts)
