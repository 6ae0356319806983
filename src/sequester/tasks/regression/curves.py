"""Curves of a predicted quantity. Cases are counted in a round grid, so none shows its values."""

import numpy as np

from sequester.analysis.curves import points, risk_groups, round_step
from sequester.intervals.means import mean_interval
from sequester.limits import FEWEST_VALUES
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.regression import RegressionCases
from sequester.schema.results import Curve

_STEPS = 24


def regression_curves(
    cases: RegressionCases, level: float, cluster: IntArray | None
) -> dict[str, Curve]:
    """Return predicted against observed values, and errors against the mean of the two."""
    both = np.concatenate([cases.observed, cases.predicted])
    step, middle = _step(both), (cases.observed + cases.predicted) / 2
    return {
        "scatter": _counts(
            {"predicted": (cases.predicted, step), "observed": (cases.observed, step)}
        ),
        "group_means": _group_means(cases, level, cluster),
        "bland_altman": _counts(
            {"mean": (middle, _step(middle)), "error": (cases.error, _step(cases.error))}
        ),
    }


def _step(values: FloatArray) -> float:
    """Keep cells wide enough for their centres to differ once they are rounded."""
    return round_step(
        max(float(np.ptp(values)), 1e-3 * _STEPS, np.abs(values).max() * 1e-9), _STEPS
    )


def _counts(axes: dict[str, tuple[FloatArray, float]]) -> Curve:
    # Rounding first keeps a prediction's last digit from moving it to another cell.
    cells = np.column_stack(
        [np.floor((values / step).round(6) + 0.5) for values, step in axes.values()]
    )
    occupied, counts = np.unique(cells, axis=0, return_counts=True)
    centres = {name: column * axes[name][1] for name, column in zip(axes, occupied.T, strict=True)}
    return points({**centres, "n": counts})


def _group_means(cases: RegressionCases, level: float, cluster: IntArray | None) -> Curve:
    curve = []
    for rows in risk_groups(cases.predicted, most=10, smallest=FEWEST_VALUES):
        units = np.unique(rows if cluster is None else cluster[rows], return_inverse=True)[1]
        mean = mean_interval(cases.observed[rows], units, level=level)
        point = {"predicted": cases.predicted[rows].mean(), "observed": mean["estimate"]}
        point |= {"low": mean["low"], "high": mean["high"], "n": len(rows)}
        if None not in point.values():
            curve += points({name: [value] for name, value in point.items()})
    return curve
