"""The metrics that differ when another event can rule the predicted one out.

The rest are those of `metrics.survival`. The definitions follow van Geloven et al.,
BMJ 2022;377:e069249.
"""

import numpy as np

from sequester.metrics import survival
from sequester.metrics.arrays import FloatArray, ratio
from sequester.metrics.pseudo_values import pseudo_values
from sequester.metrics.survival import SurvivalCases, WeightedCases
from sequester.metrics.weighted import shared


def c_index(sample: WeightedCases) -> FloatArray:
    """Wolbers' C with no weights: an event by the horizon should outrank those it is paired with.

    They are the cases that outlast it, and those whose competing event came no later.
    """
    return ratio(*plain_pairs(sample))


def plain_pairs(sample: WeightedCases) -> FloatArray:
    """Return the weight of the concordant pairs, and of the comparable ones."""
    return survival.plain_pairs(sample) + sample.cases.competing_pairs.count(sample.weights)


def wolbers_c(sample: WeightedCases) -> FloatArray:
    """The same with each member weighted for censoring, up to the earlier of the two times."""
    with_competing = sample.cases.competing_pairs.count(survival.horizon_weights(sample))
    return ratio(*(survival.weighted_pairs(sample) + with_competing))


@shared
def _pseudo_values(sample: WeightedCases) -> FloatArray:
    return pseudo_values(sample.cases.timeline, sample.weights)


def calibration_intercept(sample: WeightedCases) -> FloatArray:
    """The shift in log cumulative hazard that fits the outcomes best. Above 0, risks are low."""
    found = sample.cases.intercept_fit.coefficient(_pseudo_values(sample), sample.weights)
    return np.where(np.isnan(survival.life_table(sample).risk), np.nan, found)


def calibration_slope(sample: WeightedCases) -> FloatArray:
    """The coefficient of ln(-ln(1 - probability)). Below 1, risks are too extreme."""
    found = sample.cases.slope_fit.coefficient(_pseudo_values(sample), sample.weights)
    return np.where(np.isnan(survival.life_table(sample).risk), np.nan, found)


def observed_pseudo_values(cases: SurvivalCases) -> FloatArray:
    """Return the pseudo-values of the cases as they were seen."""
    return pseudo_values(cases.timeline, np.ones((len(cases), 1)))[:, 0]
