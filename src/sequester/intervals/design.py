"""Variances in a sample that was drawn with unequal chances, by linearisation."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from sequester.metrics.arrays import FloatArray, IntArray, Rows

Variance = Literal["finite", "stratified", "two_phase"]


@dataclass(frozen=True, eq=False)
class Sampling:
    """Each row's weight and sampled unit, with the whole design that they came from.

    Taking rows keeps the design whole, since the size of a subgroup in a stratum is itself random.
    """

    weight: FloatArray
    unit: IntArray
    """Numbers the rows, or their subjects."""
    stratum: IntArray
    """The stratum of each unit."""
    sizes: FloatArray | None
    """The size of each stratum in the cohort, if the weights are inverse sampling fractions."""

    @classmethod
    def of(cls, weight: FloatArray, stratum: IntArray | None, unit: IntArray) -> Self:
        """Take the weights as a cohort's where each stratum has a single one, of 1 or more."""
        of_unit = np.zeros(unit.max(initial=-1) + 1, dtype=np.intp)
        if stratum is None:
            return cls(weight, unit, of_unit, None)
        of_unit[unit] = stratum
        typical = np.bincount(stratum, weight) / np.bincount(stratum)
        is_cohort = np.allclose(weight, typical[stratum], rtol=1e-6) and (weight >= 1).all()
        return cls(weight, unit, of_unit, typical * np.bincount(of_unit) if is_cohort else None)

    def take(self, rows: Rows) -> Self:
        return replace(self, weight=self.weight[rows], unit=self.unit[rows])

    @property
    def sampled(self) -> IntArray:
        """The number of units in each stratum."""
        return np.bincount(self.stratum)

    @property
    def default(self) -> Variance:
        return "stratified" if self.sizes is None else "two_phase"

    @property
    def degrees(self) -> int:
        """The units that these rows hold, less their strata."""
        units = np.unique(self.unit)
        return len(units) - len(np.unique(self.stratum[units]))

    @property
    def effective_size(self) -> float:
        """The number of equally weighted units that these rows are worth."""
        totals = np.asarray(np.bincount(self.unit, self.weight), dtype=np.float64)
        return effective_size(totals) if len(self.unit) else 0.0

    @property
    def lacks_variance(self) -> bool:
        """Whether one of these rows is all that was sampled of a larger stratum."""
        is_alone = self.sampled[self.stratum[self.unit]] == 1
        return bool((is_alone & (self.weight != 1)).any())

    def variance(self, influence: FloatArray, kind: Variance) -> float:
        """Return the variance of an estimate, given its derivative in each row's weight.

        `finite` is about the very cohort, `stratified` takes the strata's shares as known, and
        `two_phase` is about the population that the cohort came from.
        """
        totals = np.bincount(self.unit, self.weight * influence, minlength=len(self.stratum))
        sampled = self.sampled
        means = np.bincount(self.stratum, totals) / sampled
        squares = np.bincount(self.stratum, (totals - means[self.stratum]) ** 2)
        within = squares * sampled / np.maximum(sampled - 1, 1)
        if kind == "stratified":
            return float(within.sum())
        assert self.sizes is not None
        fraction, cohort = sampled / self.sizes, self.sizes.sum()
        finite = float(within @ (1 - fraction))
        if kind == "finite":
            return finite
        return finite + float(cohort / (cohort - 1) * (totals**2 @ fraction[self.stratum]))


def effective_size(weight: FloatArray) -> float:
    """Return Kish's number of equally weighted cases that would be as informative.

    >>> effective_size(np.array([1.0, 1.0, 4.0]))
    2.0
    """
    return float(weight.sum() ** 2 / (weight**2).sum())
