"""Metrics of probabilities for several classes. The likeliest class is the predicted one.

Means over classes run over those that occur among the labels.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, ratio
from sequester.metrics.binary import NO_RISKS, BinaryCases, binned_error
from sequester.metrics.ranking import Ranking
from sequester.metrics.weighted import Weighted, group_sums, group_totals, shared


@dataclass(frozen=True, eq=False)
class MulticlassCases:
    """Labels as column numbers, and a row of probabilities for each case."""

    label: IntArray
    probability: FloatArray
    only_classes: bool = False
    n_weightings: ClassVar[int] = 64

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def unmet(self) -> dict[str, str]:
        checks = {
            "classes": (len(self.present) > 1, "Every case is of the same class."),
            "risks": (not self.only_classes, NO_RISKS),
            "choices": (len(np.unique(self.predicted)) > 1, "One class is predicted for all."),
        }
        return {need: reason for need, (met, reason) in checks.items() if not met}

    @property
    def n_classes(self) -> int:
        return int(self.probability.shape[1])

    @cached_property
    def present(self) -> IntArray:
        return np.unique(self.label)

    @cached_property
    def predicted(self) -> IntArray:
        """The likeliest class; the first in order when several tie."""
        return np.asarray(self.probability.argmax(axis=1))

    @cached_property
    def correct(self) -> BoolArray:
        return np.asarray(self.predicted == self.label)

    @cached_property
    def given_to_truth(self) -> FloatArray:
        return self.probability[np.arange(len(self)), self.label]

    @cached_property
    def losses(self) -> FloatArray:
        """Columns for the squared error and the log-loss (0 where infinite)."""
        given = self.given_to_truth
        squared = (self.probability**2).sum(axis=1) - given**2 + (1 - given) ** 2
        return np.column_stack([squared, -np.log(np.where(given > 0, given, 1))])

    @cached_property
    def rankings(self) -> list[Ranking]:
        return [Ranking(self.label == label, self.probability[:, label]) for label in self.present]

    def against_rest(self, label: int) -> BinaryCases:
        """Return one class as the positive of a binary task."""
        score = np.ascontiguousarray(self.probability[:, label])
        return BinaryCases(self.label == label, score, True, flagged=self.predicted == label)


WeightedCases = Weighted[MulticlassCases]


def as_certainties(predicted: IntArray, n_classes: int) -> FloatArray:
    """Write predicted classes as probabilities of 0 and 1, and -1 as no prediction."""
    return np.vstack([np.eye(n_classes), np.full(n_classes, np.nan)])[predicted]


class _Margins(NamedTuple):
    correct: FloatArray
    true: FloatArray
    predicted: FloatArray


@shared
def _margins(sample: WeightedCases) -> _Margins:
    cases = sample.cases
    groups = (np.where(cases.correct, cases.label, -1), cases.label, cases.predicted)
    return _Margins(*(group_totals(sample.weights, group, cases.n_classes) for group in groups))


@shared
def _mean_losses(sample: WeightedCases) -> FloatArray:
    cases = sample.cases
    sums = group_sums(sample.weights, cases.label, cases.n_classes, cases.losses)
    return ratio(sums.sum(axis=0), _margins(sample).true.sum(axis=0))


def auc(sample: WeightedCases) -> FloatArray:
    """The unweighted mean of each class's AUC against the rest."""
    areas = [ranking.auc(sample.weights) for ranking in sample.cases.rankings]
    return np.asarray(np.mean(areas, axis=0))


def accuracy(sample: WeightedCases) -> FloatArray:
    """The share of cases whose likeliest class is the true one."""
    margins = _margins(sample)
    return ratio(margins.correct.sum(axis=0), margins.true.sum(axis=0))


def balanced_accuracy(sample: WeightedCases) -> FloatArray:
    """The unweighted mean of each class's sensitivity."""
    margins = _margins(sample)
    return np.asarray(ratio(margins.correct, margins.true)[sample.cases.present].mean(axis=0))


def f1(sample: WeightedCases) -> FloatArray:
    """The unweighted mean of each class's F1."""
    margins = _margins(sample)
    scores = ratio(2 * margins.correct, margins.true + margins.predicted)
    return np.asarray(scores[sample.cases.present].mean(axis=0))


def mcc(sample: WeightedCases) -> FloatArray:
    """The correlation of predicted and true classes, each coded as indicators."""
    correct, true, predicted = _margins(sample)
    total = true.sum(axis=0)
    covariance = total * correct.sum(axis=0) - (true * predicted).sum(axis=0)
    spreads = [(sizes * (sizes.sum(axis=0) - sizes)).sum(axis=0) for sizes in (true, predicted)]
    return ratio(covariance, np.sqrt(spreads[0] * spreads[1]))


def brier(sample: WeightedCases) -> FloatArray:
    """The mean squared error summed over classes, from 0 to 2."""
    return np.asarray(_mean_losses(sample)[0])


def log_loss(sample: WeightedCases) -> FloatArray:
    """The mean of minus the natural logarithm of the probability given to the true class."""
    infinite = sample.weights[sample.cases.given_to_truth == 0].any(axis=0)
    return np.where(infinite, np.inf, _mean_losses(sample)[1])


def ece(sample: WeightedCases) -> FloatArray:
    """The expected calibration error of the probability given to the predicted class."""
    cases = sample.cases
    return binned_error(sample.weights, cases.correct, cases.probability.max(axis=1))
