"""How well a threshold on the probability tells who has the event by the horizon.

Cases and controls carry their censoring weights, as in the time-dependent AUC.
"""

from sequester.metrics import binary
from sequester.metrics.arrays import FloatArray
from sequester.metrics.survival import WeightedCases, horizon_weights, if_accounted
from sequester.metrics.weighted import group_totals, shared


@shared
def _table(sample: WeightedCases) -> binary.WeightedCases:
    cells = group_totals(horizon_weights(sample), sample.cases.cell, 4)
    return binary.tabled(binary.Confusion(*cells))


def sensitivity(sample: WeightedCases) -> FloatArray:
    """The share of cases by the horizon that are at or above the threshold."""
    return if_accounted(sample, binary.sensitivity(_table(sample)))


def specificity(sample: WeightedCases) -> FloatArray:
    """The share of controls that are below it."""
    return if_accounted(sample, binary.specificity(_table(sample)))


def ppv(sample: WeightedCases) -> FloatArray:
    """The risk of the event by the horizon, among those at or above the threshold."""
    return if_accounted(sample, binary.ppv(_table(sample)))


def npv(sample: WeightedCases) -> FloatArray:
    """The chance of not having had it by then, among those below."""
    return if_accounted(sample, binary.npv(_table(sample)))
