"""What is known of a metric's uncertainty without resampling.

A metric that is not listed here needs nothing more: it gets the bootstrap.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from sequester.analysis.data import AnyCases
from sequester.intervals import auc, proportions
from sequester.intervals.bootstrap import NO_LIMITS, Limits, normal
from sequester.metrics import binary, survival
from sequester.metrics.arrays import BoolArray, FloatArray
from sequester.metrics.binary import BinaryCases
from sequester.metrics.survival import SurvivalCases
from sequester.metrics.weighted import unweighted

Interval = Callable[[float], Limits]
"""Maps z, the normal quantile of the upper limit, to the limits."""


@dataclass(frozen=True)
class Formula:
    """A standard error and intervals for independent rows; `default` is the one `auto` takes.

    `influence` holds each row's first-order effect on the estimate, from which the effect of
    repeated subjects follows. `among` marks the rows that bear on it, where not all do.
    """

    se: float
    intervals: Mapping[str, Interval]
    default: str | None = None
    influence: FloatArray | None = None
    among: BoolArray | None = None
    details: Mapping[str, Any] = field(default_factory=dict)


def formula_for(name: str, cases: AnyCases, estimate: float) -> Formula | None:
    """Return the closed forms for one model's metric, if it has any."""
    if name in _AMONG and not isinstance(cases, SurvivalCases):
        return _proportion(cases.correct, _AMONG[name](cases))
    build = _FORMULAS.get((cases.task, name))
    return build(cases, estimate) if build else None


def paired_formula_for(name: str, first: Any, second: Any, difference: float) -> Formula | None:
    """Return the closed forms for the difference of a metric between two models' cases."""
    if name in ("sensitivity", "specificity", "accuracy"):
        return _paired_proportions(first.correct, second.correct, _AMONG[name](first))
    if name in ("ppv", "npv"):
        right = first.positive if name == "ppv" else ~first.positive
        return _paired_predictive_values(right, _AMONG[name](first), _AMONG[name](second))
    if (first.task, name) == ("binary", "auc"):
        placements = first.ranking.placements - second.ranking.placements
        se = auc.delong_se(placements, first.positive)
        intervals = {"delong": partial(normal, difference, se)}
        return Formula(se, intervals, "delong", auc.influence(placements, first.positive))
    if name in ("c_index", "uno_c"):
        influence = _pair_influence(first, name) - _pair_influence(second, name)
        return _from_influence(difference, influence)
    return None


_AMONG: dict[str, Callable[[Any], BoolArray]] = {
    "sensitivity": lambda cases: cases.positive,
    "specificity": lambda cases: ~cases.positive,
    "ppv": lambda cases: cases.flagged,
    "npv": lambda cases: ~cases.flagged,
    "accuracy": lambda cases: np.ones(len(cases), dtype=bool),
}
"""Each proportion is the share of correct decisions among these cases."""


def _mean_influence(values: BoolArray | FloatArray, among: BoolArray) -> FloatArray:
    return np.where(among, (values - values[among].mean()) / among.sum(), 0.0)


def _proportion(correct: BoolArray, among: BoolArray) -> Formula:
    hits, trials = int((correct & among).sum()), int(among.sum())
    se = math.sqrt(hits * (trials - hits) / trials**3)
    intervals = {
        "wilson": partial(proportions.wilson, hits, trials),
        "clopper_pearson": partial(proportions.clopper_pearson, hits, trials),
        "bayesian": partial(proportions.bayesian, hits, trials),
        "wald": partial(normal, hits / trials, se),
    }
    details = {"numerator": hits, "denominator": trials}
    return Formula(se, intervals, "wilson", _mean_influence(correct, among), among, details)


def _paired_proportions(first: BoolArray, second: BoolArray, among: BoolArray) -> Formula:
    gain = first.astype(np.float64) - second
    wins, losses = (int((gain[among] == sign).sum()) for sign in (1, -1))
    pairs = int(among.sum())
    formula = _from_influence((wins - losses) / pairs, _mean_influence(gain, among))
    tango: Interval = partial(proportions.tango, wins, losses, pairs)
    intervals = {**formula.intervals, "tango": tango}
    return replace(formula, intervals=intervals, default="tango", among=among)


def _paired_predictive_values(right: BoolArray, first: BoolArray, second: BoolArray) -> Formula:
    """Compare the shares of `right` cases among those that each model picks."""
    counts = [(int((right & picked).sum()), int(picked.sum())) for picked in (first, second)]
    influence = _mean_influence(right, first) - _mean_influence(right, second)
    formula = _from_influence(counts[0][0] / counts[0][1] - counts[1][0] / counts[1][1], influence)
    correlation = _share_correlation(right, first, second)
    mover: Interval = partial(proportions.mover, counts[0], counts[1], correlation)
    intervals = {**formula.intervals, "mover": mover}
    return replace(formula, intervals=intervals, default="mover", among=first | second)


def _share_correlation(right: BoolArray, first: BoolArray, second: BoolArray) -> float:
    """Half a case is added to each kind of disagreement, so that unseen ones still count."""
    both, only_first, only_second = (
        np.bincount(right[rows], minlength=2)
        for rows in (first & second, first & ~second, second & ~first)
    )
    tables = both + only_first + 0.5, both + only_second + 0.5
    one, other = (np.array([0, 1]) - table[1] / table.sum() for table in tables)
    return float(both @ (one * other) / math.sqrt((tables[0] @ one**2) * (tables[1] @ other**2)))


def _from_influence(estimate: float, influence: FloatArray) -> Formula:
    se = math.sqrt((influence**2).sum())
    return Formula(se, {"wald": partial(normal, estimate, se)}, influence=influence)


def _log_limits(estimate: float, se: float, z: float) -> Limits:
    if not 0 < estimate < math.inf:
        return NO_LIMITS
    factor = math.exp(min(700.0, z * se / estimate))
    return estimate / factor, estimate * factor


def _auc(cases: BinaryCases, estimate: float) -> Formula:
    placements, positive = cases.ranking.placements, cases.positive
    sizes = int(positive.sum()), int((~positive).sum())
    se = auc.delong_se(placements, positive)
    intervals: dict[str, Interval] = {
        "delong": partial(normal, estimate, se),
        "logit_delong": partial(auc.logit_limits, estimate, se),
        "newcombe": partial(auc.newcombe, estimate, *sizes),
        "logit_delong+newcombe": partial(auc.widened, estimate, se, *sizes),
    }
    default = "logit_delong+newcombe" if auc.is_sparse(estimate, *sizes) else "logit_delong"
    details = {}
    if math.isnan(se):
        details["warning"] = "DeLong's variance is undefined: a class has only one case."
    if not se > 1e-12:
        default = "newcombe"
    return Formula(se, intervals, default, auc.influence(placements, positive), details=details)


def _likelihood_ratio(cases: BinaryCases, estimate: float, *, flagged: bool) -> Formula:
    result, positive = np.asarray(cases.flagged == flagged), cases.positive
    counts = [int(rows.sum()) for side in (positive, ~positive) for rows in (result & side, side)]
    influence, se = np.zeros(len(cases)), math.nan
    if 0 < estimate < math.inf:
        for side, sign in ((positive, 1), (~positive, -1)):
            influence += sign * estimate * _mean_influence(result, side) / result[side].mean()
        se = math.sqrt((influence**2).sum())
    intervals: dict[str, Interval] = {
        "koopman": lambda z: proportions.koopman(counts[0], counts[1], counts[2], counts[3], z),
        "wald": partial(_log_limits, estimate, se),
    }
    return Formula(se, intervals, "koopman", influence)


def _at_prevalence(cases: BinaryCases, estimate: float, *, flagged: bool) -> Formula:
    """A predictive value at a fixed prevalence is a monotone function of a likelihood ratio."""
    ratio = float((binary.lr_pos if flagged else binary.lr_neg)(unweighted(cases))[0])
    base = _likelihood_ratio(cases, ratio, flagged=flagged)

    def carried(interval: Interval, z: float) -> Limits:
        low, high = (float(binary.risk_after(end, cases.target_prevalence)) for end in interval(z))
        return (low, high) if flagged else (1 - high, 1 - low)

    gradient = estimate * (1 - estimate) / ratio if 0 < ratio < math.inf else 0.0
    intervals = {name: partial(carried, interval) for name, interval in base.intervals.items()}
    assert base.influence is not None
    return Formula(base.se * gradient, intervals, base.default, base.influence * gradient)


def _wald(estimate: float, se: float) -> Formula:
    return Formula(se, {"wald": partial(normal, estimate, se)})


def _slope(cases: BinaryCases, estimate: float) -> Formula:
    return _wald(estimate, cases.calibration.standard_errors()[1])


def _intercept(cases: BinaryCases, estimate: float) -> Formula:
    return _wald(estimate, cases.calibration.standard_errors()[0])


def _oe_ratio(cases: BinaryCases, estimate: float) -> Formula:
    """The usual interval holds the expected count fixed. The standard error is the bootstrap's."""
    se = estimate * math.sqrt((1 - cases.positive.mean()) / cases.positive.sum())
    return Formula(math.nan, {"wald": partial(_log_limits, estimate, se)})


def _oe_ratio_at_horizon(cases: SurvivalCases, estimate: float) -> Formula:
    se = estimate / math.sqrt(cases.by_horizon.sum())
    return Formula(math.nan, {"wald": partial(_log_limits, estimate, se)})


def _cox_slope(cases: SurvivalCases, estimate: float) -> Formula:
    return _wald(estimate, cases.cox.standard_error() if math.isfinite(estimate) else math.nan)


def _pair_influence(cases: SurvivalCases, name: str) -> FloatArray:
    if name == "uno_c":
        return cases.pairs.influence(survival.uno_importance(unweighted(cases))[:, 0])
    return cases.pairs.influence(np.ones(1))


def _concordance(cases: SurvivalCases, estimate: float, *, name: str) -> Formula:
    return _from_influence(estimate, _pair_influence(cases, name))


_FORMULAS: dict[tuple[str, str], Callable[[Any, float], Formula]] = {
    ("binary", "auc"): _auc,
    ("binary", "lr_pos"): partial(_likelihood_ratio, flagged=True),
    ("binary", "lr_neg"): partial(_likelihood_ratio, flagged=False),
    ("binary", "ppv_at_prevalence"): partial(_at_prevalence, flagged=True),
    ("binary", "npv_at_prevalence"): partial(_at_prevalence, flagged=False),
    ("binary", "calibration_slope"): _slope,
    ("binary", "calibration_intercept"): _intercept,
    ("binary", "oe_ratio"): _oe_ratio,
    ("survival", "c_index"): partial(_concordance, name="c_index"),
    ("survival", "uno_c"): partial(_concordance, name="uno_c"),
    ("survival", "calibration_slope"): _cox_slope,
    ("survival", "oe_ratio"): _oe_ratio_at_horizon,
}
