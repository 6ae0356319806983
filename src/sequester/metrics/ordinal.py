"""Metrics of ordered grades. A grade's position is that on the declared scale, used or not."""

from dataclasses import dataclass

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, ratio
from sequester.metrics.multiclass import MulticlassCases, WeightedCases
from sequester.metrics.weighted import group_totals


def grades_off(cases: MulticlassCases) -> FloatArray:
    """Return how many grades each prediction is from the truth."""
    return np.asarray(np.abs(cases.predicted - cases.label), dtype=np.float64)


def is_within_one(cases: MulticlassCases) -> BoolArray:
    """Mark the predictions that are at most one grade off."""
    return grades_off(cases) <= 1


def _mean(sample: WeightedCases, values: FloatArray) -> FloatArray:
    return ratio(values @ sample.weights, sample.weights.sum(axis=0, dtype=np.float64))


@dataclass(frozen=True)
class Kappa:
    """One minus the disagreement over that by chance. A miss by d grades counts d ** power."""

    power: int

    def _costs(self, cases: MulticlassCases) -> FloatArray:
        grades = np.arange(cases.n_classes, dtype=np.float64)
        gaps = np.abs(grades[:, None] - grades)
        return np.where(gaps > 0, gaps**self.power, 0)

    def __call__(self, sample: WeightedCases) -> FloatArray:
        cases, costs = sample.cases, self._costs(sample.cases)
        true, predicted = (
            group_totals(sample.weights, each, cases.n_classes)
            for each in (cases.label, cases.predicted)
        )
        by_chance = ratio((true * (costs @ predicted)).sum(axis=0), true.sum(axis=0) ** 2)
        return 1 - ratio(_mean(sample, costs[cases.label, cases.predicted]), by_chance)

    def influence(self, cases: MulticlassCases) -> FloatArray:
        """Return each case's first-order effect, which gives Fleiss, Cohen and Everitt's error."""
        costs, n = self._costs(cases), len(cases)
        true, predicted = (
            np.bincount(each, minlength=cases.n_classes) / n
            for each in (cases.label, cases.predicted)
        )
        own, chance = costs[cases.label, cases.predicted], true @ costs @ predicted
        on_chance = (costs @ predicted)[cases.label] + (true @ costs)[cases.predicted] - 2 * chance
        return np.asarray((own.mean() * on_chance / chance - (own - own.mean())) / (n * chance))


def mae(sample: WeightedCases) -> FloatArray:
    """The mean distance from the true grade."""
    return _mean(sample, grades_off(sample.cases))


def within_one(sample: WeightedCases) -> FloatArray:
    """The share of cases that are at most one grade off."""
    return _mean(sample, is_within_one(sample.cases).astype(np.float64))


def rps(sample: WeightedCases) -> FloatArray:
    """The Brier score of the cumulative probability, averaged over the cuts between grades."""
    cases = sample.cases
    at_most = cases.label[:, None] <= np.arange(cases.n_classes - 1)
    return _mean(sample, ((cases.probability.cumsum(axis=1)[:, :-1] - at_most) ** 2).mean(axis=1))
