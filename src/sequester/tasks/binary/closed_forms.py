"""Standard errors and intervals of binary metrics that need no resampling."""

import math
from functools import partial

import numpy as np

from sequester.analysis.closed_forms import (
    ClosedForm,
    Interval,
    from_influence,
    log_limits,
    mean_influence,
    wald,
)
from sequester.intervals import auc, proportions
from sequester.intervals.bootstrap import Limits, normal
from sequester.metrics import binary
from sequester.metrics.arrays import BoolArray
from sequester.metrics.binary import BinaryCases
from sequester.metrics.weighted import unweighted
from sequester.schema.results import EntryExtras


def auc_form(cases: BinaryCases, estimate: float) -> ClosedForm:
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
    details: EntryExtras = {}
    if math.isnan(se):
        details["warning"] = "DeLong's variance is undefined: a class has only one case."
    if not se > 1e-12:
        default = "newcombe"
    return ClosedForm(se, intervals, default, auc.influence(placements, positive), details=details)


def likelihood_ratio(cases: BinaryCases, estimate: float, *, flagged: bool) -> ClosedForm:
    result, positive = decided(cases, flagged=flagged), cases.positive
    counts = [int(rows.sum()) for side in (positive, ~positive) for rows in (result & side, side)]
    influence, se = np.zeros(len(cases)), math.nan
    if 0 < estimate < math.inf:
        for side, sign in ((positive, 1), (~positive, -1)):
            influence += sign * estimate * mean_influence(result, side) / result[side].mean()
        se = math.sqrt((influence**2).sum())
    intervals: dict[str, Interval] = {
        "koopman": lambda z: proportions.koopman(counts[0], counts[1], counts[2], counts[3], z),
        "wald": partial(log_limits, estimate, se),
    }
    return ClosedForm(se, intervals, "koopman", influence)


def at_prevalence(cases: BinaryCases, estimate: float, *, flagged: bool) -> ClosedForm:
    """A predictive value at a fixed prevalence is a monotone function of a likelihood ratio."""
    ratio = float((binary.lr_pos if flagged else binary.lr_neg)(unweighted(cases))[0])
    base = likelihood_ratio(cases, ratio, flagged=flagged)

    def carried(interval: Interval, z: float) -> Limits:
        low, high = (float(binary.risk_after(end, cases.target_prevalence)) for end in interval(z))
        return (low, high) if flagged else (1 - high, 1 - low)

    gradient = estimate * (1 - estimate) / ratio if 0 < ratio < math.inf else 0.0
    intervals = {name: partial(carried, interval) for name, interval in base.intervals.items()}
    assert base.influence is not None
    return ClosedForm(base.se * gradient, intervals, base.default, base.influence * gradient)


def slope(cases: BinaryCases, estimate: float) -> ClosedForm:
    return wald(estimate, cases.calibration.standard_errors()[1])


def intercept(cases: BinaryCases, estimate: float) -> ClosedForm:
    return wald(estimate, cases.calibration.standard_errors()[0])


def oe_ratio(cases: BinaryCases, estimate: float) -> ClosedForm:
    """The usual interval holds the expected count fixed. The standard error is the bootstrap's."""
    se = estimate * math.sqrt((1 - cases.positive.mean()) / cases.positive.sum())
    return ClosedForm(math.nan, {"wald": partial(log_limits, estimate, se)})


def oe_error(cases: BinaryCases) -> float:
    events = cases.positive.sum()
    return float(events / cases.score.sum() * math.sqrt((1 - events / len(cases)) / events))


def brier_error(cases: BinaryCases) -> float:
    return float(cases.losses[:, 1].std(ddof=1) / math.sqrt(len(cases)))


def paired_predictive_values(
    model: BinaryCases, against: BinaryCases, difference: float, *, flagged: bool
) -> ClosedForm:
    """Compare the shares that are right among the cases that each model flags, or clears."""
    right = np.asarray(model.positive == flagged)
    first, second = (decided(cases, flagged=flagged) for cases in (model, against))
    counts = [(int((right & picked).sum()), int(picked.sum())) for picked in (first, second)]
    influence = mean_influence(right, first) - mean_influence(right, second)
    closed_form = from_influence(
        counts[0][0] / counts[0][1] - counts[1][0] / counts[1][1], influence
    )
    correlation = _share_correlation(right, first, second)
    mover = partial(proportions.mover, counts[0], counts[1], correlation)
    return closed_form.with_default("mover", mover, first | second)


def _share_correlation(right: BoolArray, first: BoolArray, second: BoolArray) -> float:
    """Half a case is added to each kind of disagreement, so that unseen ones still count."""
    both, only_first, only_second = (
        np.bincount(right[rows], minlength=2)
        for rows in (first & second, first & ~second, second & ~first)
    )
    tables = both + only_first + 0.5, both + only_second + 0.5
    one, other = (np.array([0, 1]) - table[1] / table.sum() for table in tables)
    return float(both @ (one * other) / math.sqrt((tables[0] @ one**2) * (tables[1] @ other**2)))


def paired_auc(first: BinaryCases, second: BinaryCases, difference: float) -> ClosedForm:
    placements = first.ranking.placements - second.ranking.placements
    se = auc.delong_se(placements, first.positive)
    intervals = {"delong": partial(normal, difference, se)}
    return ClosedForm(se, intervals, "delong", auc.influence(placements, first.positive))


def decided(cases: BinaryCases, *, flagged: bool) -> BoolArray:
    """The cases that the model flags, or those that it clears."""
    return np.asarray(cases.flagged == flagged)
