"""Metrics of a score for two classes. A higher score means more likely positive."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, expit, logit, ratio
from sequester.metrics.logistic import CalibrationFit, Summary
from sequester.metrics.panels import Panels, panels
from sequester.metrics.ranking import Areas, Ranking
from sequester.metrics.weighted import Weighted, Weights, group_sums, group_totals, shared

CALIBRATION_EDGES = np.arange(1, 10) / 10
"""Expected calibration error uses the bins [0, 0.1], (0.1, 0.2] and so on."""
_LARGE_TABLE = 20_000
_CONDENSED_WIDTH, _CONDENSED_NODES = 1 / 64, 3
"""Panels of log odds that reproduce each case's probability and losses to a few parts in 1e9."""
NOT_PROBABILITIES = "The scores are not probabilities: some lie outside 0 to 1."
NO_RISKS = "The predictions are only 0 and 1, so they are classes and state no risk."


@dataclass(frozen=True, eq=False)
class BinaryCases:
    """Labels, scores and, where there is a threshold, the cases that the model flags."""

    positive: BoolArray
    score: FloatArray
    probabilities: bool
    flagged: BoolArray | None = None
    threshold: float | None = None
    target_prevalence: float | None = None
    only_classes: bool = False
    scans_once: bool = False
    """Whether average precision will be asked for, so that its scan should give the AUC too."""
    is_stated: BoolArray | None = None
    """The cases whose score is the model's own, where others come from a rule."""
    n_weightings: ClassVar[int] = 64

    def __len__(self) -> int:
        return len(self.score)

    @cached_property
    def unmet(self) -> dict[str, str]:
        flagged = self.positive if self.flagged is None else self.flagged
        checks = {
            "threshold": (self.flagged is not None, "No threshold was given."),
            "prevalence": (self.target_prevalence is not None, "No target prevalence was given."),
            "probabilities": (self.probabilities, NOT_PROBABILITIES),
            "risks": (not self.only_classes, NO_RISKS),
            "risk threshold": (
                self.threshold is not None and 0 <= self.threshold < 1,
                "The threshold is not a probability below 1.",
            ),
            "positives": (self.positive.any(), "There are no positive cases."),
            "negatives": (not self.positive.all(), "There are no negative cases."),
            "flagged": (flagged.any(), "No case is predicted positive."),
            "cleared": (not flagged.all(), "No case is predicted negative."),
            "spread": (len(self) and np.ptp(self.score) > 0, "Every case has the same score."),
            "doubt": (
                not self.certain_errors.any(),
                "A probability of exactly 0 or 1 proved wrong, so its log odds are infinite.",
            ),
        }
        return {need: reason for need, (met, reason) in checks.items() if not met}

    @cached_property
    def label(self) -> IntArray:
        return self.positive.astype(np.intp)

    @cached_property
    def correct(self) -> BoolArray:
        return np.asarray(self.flagged == self.positive)

    @cached_property
    def cell(self) -> IntArray:
        """Each case's place in `Confusion`."""
        return np.asarray(2 * self.label + np.asarray(self.flagged, dtype=np.intp))

    @cached_property
    def cell_sizes(self) -> IntArray:
        return np.bincount(self.cell, minlength=4)

    @cached_property
    def class_sizes(self) -> IntArray:
        return np.bincount(self.label, minlength=2)

    @cached_property
    def certain_errors(self) -> BoolArray:
        return np.asarray(self.score == ~self.positive)

    @cached_property
    def losses(self) -> FloatArray:
        """Columns for the probability, its squared error and its log-loss (0 where infinite)."""
        with np.errstate(divide="ignore"):
            surprise = np.where(self.positive, -np.log(self.score), -np.log1p(-self.score))
        surprise[self.certain_errors] = 0
        return np.column_stack([self.score, (self.score - self.positive) ** 2, surprise])

    @cached_property
    def condensed(self) -> Panels | None:
        """Far fewer points, grouped by `cell`, that stand in for a large table in its resamples.

        With few distinct scores there are none: resamples then tie with the estimate, and an
        error in the last digits would break those ties.
        """
        if len(self) < _LARGE_TABLE or not ((self.score > 0) & (self.score < 1)).all():
            return None
        most = len(np.unique(self.score)) // 6
        group = 2 * self.label if self.flagged is None else self.cell
        return panels(logit(self.score), group, _CONDENSED_WIDTH, _CONDENSED_NODES, most)

    @cached_property
    def condensed_losses(self) -> FloatArray:
        assert self.condensed is not None
        wrong = np.where(self.condensed.group > 1, -self.condensed.x, self.condensed.x)
        return np.column_stack([expit(self.condensed.x), expit(wrong) ** 2, np.logaddexp(0, wrong)])

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.positive, self.score)

    @cached_property
    def calibration(self) -> CalibrationFit:
        by_class = self.condensed and self.condensed._replace(group=self.condensed.group // 2)
        return CalibrationFit(self.positive, self.score, by_class)


WeightedCases = Weighted[BinaryCases]


class Confusion(NamedTuple):
    tn: FloatArray
    fp: FloatArray
    fn: FloatArray
    tp: FloatArray


@shared
def confusion(sample: WeightedCases) -> Confusion:
    cases = sample.cases
    # Counts are whole, so rounding restores them from the nodes, and spares a pass over the cases.
    masses = _condensed_weights(sample) if sample.weights.dtype == np.uint8 else None
    if masses is not None and cases.condensed:
        return Confusion(*np.rint(group_totals(masses, cases.condensed.group, 4)))
    return Confusion(*group_totals(sample.weights, cases.cell, 4))


def tabled(table: Confusion) -> WeightedCases:
    """Return a sample of four cases, one a cell, whose weights are these counts."""
    positive, flagged = np.array([[False, False, True, True], [False, True, False, True]])
    cases = BinaryCases(positive, flagged.astype(np.float64), False, flagged)
    return Weighted(cases, np.array(table))


@shared
def _positives_and_total(sample: WeightedCases) -> tuple[FloatArray, FloatArray]:
    if sample.cases.flagged is not None and sample.weights.dtype == np.uint8:
        tn, fp, fn, tp = confusion(sample)
        return fn + tp, tn + fp + fn + tp
    negatives, positives = group_totals(sample.weights, sample.cases.label, 2)
    return positives, positives + negatives


@shared
def _condensed_weights(sample: WeightedCases) -> FloatArray | None:
    """One weighting is an estimate, which takes no short cut."""
    if sample.weights.shape[1] == 1 or sample.cases.condensed is None:
        return None
    return sample.cases.condensed.masses(sample.weights)


@shared
def _mean_losses(sample: WeightedCases) -> FloatArray:
    cases, masses = sample.cases, _condensed_weights(sample)
    if masses is not None and cases.condensed:
        sums = group_sums(masses, cases.condensed.group, 4, cases.condensed_losses)
    else:
        sums = group_sums(sample.weights, cases.label, 2, cases.losses)
    return ratio(sums.sum(axis=0), _positives_and_total(sample)[1])


@shared
def _areas(sample: WeightedCases) -> Areas:
    return sample.cases.ranking.areas(sample.weights, *_positives_and_total(sample))


@shared
def _calibration(sample: WeightedCases) -> Summary:
    return sample.cases.calibration.summarise(sample.weights, _condensed_weights(sample))


def auc(sample: WeightedCases) -> FloatArray:
    """The chance that a positive case outscores a negative one. A tie earns half."""
    if sample.cases.scans_once and sample.weights.dtype == np.uint8 and sample.weights.shape[1] > 1:
        return _areas(sample).auc
    return sample.cases.ranking.auc(sample.weights)


def average_precision(sample: WeightedCases) -> FloatArray:
    """The sum, over distinct scores, of the gain in recall times the precision there."""
    return _areas(sample).by_steps


def average_precision_interpolated(sample: WeightedCases) -> FloatArray:
    """The same sum with the best precision at that recall or any greater one."""
    return _areas(sample).interpolated


def sensitivity(sample: WeightedCases) -> FloatArray:
    """TP / (TP + FN)."""
    table = confusion(sample)
    return ratio(table.tp, table.tp + table.fn)


def specificity(sample: WeightedCases) -> FloatArray:
    """TN / (TN + FP)."""
    table = confusion(sample)
    return ratio(table.tn, table.tn + table.fp)


def ppv(sample: WeightedCases) -> FloatArray:
    """TP / (TP + FP)."""
    table = confusion(sample)
    return ratio(table.tp, table.tp + table.fp)


def npv(sample: WeightedCases) -> FloatArray:
    """TN / (TN + FN)."""
    table = confusion(sample)
    return ratio(table.tn, table.tn + table.fn)


def accuracy(sample: WeightedCases) -> FloatArray:
    """(TP + TN) / n."""
    table = confusion(sample)
    return ratio(table.tp + table.tn, sum(table))


def balanced_accuracy(sample: WeightedCases) -> FloatArray:
    """The mean of sensitivity and specificity."""
    return (sensitivity(sample) + specificity(sample)) / 2


def markedness(sample: WeightedCases) -> FloatArray:
    """PPV + NPV - 1."""
    return ppv(sample) + npv(sample) - 1


def lr_pos(sample: WeightedCases) -> FloatArray:
    """Sensitivity / (1 - specificity)."""
    table = confusion(sample)
    return ratio(sensitivity(sample), ratio(table.fp, table.fp + table.tn))


def lr_neg(sample: WeightedCases) -> FloatArray:
    """(1 - sensitivity) / specificity."""
    table = confusion(sample)
    return ratio(ratio(table.fn, table.fn + table.tp), specificity(sample))


def risk_after(likelihood_ratio: FloatArray | float, prevalence: float | None) -> FloatArray:
    """Bayes' rule: the chance of being positive, after a result with this likelihood ratio."""
    assert prevalence is not None
    return ratio(prevalence, prevalence + ratio(1 - prevalence, likelihood_ratio))


def ppv_at_prevalence(sample: WeightedCases) -> FloatArray:
    """The PPV that this sensitivity and specificity give at the target prevalence."""
    return risk_after(lr_pos(sample), sample.cases.target_prevalence)


def npv_at_prevalence(sample: WeightedCases) -> FloatArray:
    """The NPV that this sensitivity and specificity give at the target prevalence."""
    return 1 - risk_after(lr_neg(sample), sample.cases.target_prevalence)


def f1(sample: WeightedCases) -> FloatArray:
    """2 TP / (2 TP + FP + FN)."""
    table = confusion(sample)
    return ratio(2 * table.tp, 2 * table.tp + table.fp + table.fn)


def mcc(sample: WeightedCases) -> FloatArray:
    """The correlation of the predicted class with the true one."""
    tn, fp, fn, tp = confusion(sample)
    return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))


def net_benefit(sample: WeightedCases) -> FloatArray:
    """TP/n - FP/n * t/(1 - t), at the threshold t."""
    table, threshold = confusion(sample), sample.cases.threshold
    assert threshold is not None
    return ratio(table.tp - table.fp * threshold / (1 - threshold), sum(table))


def brier(sample: WeightedCases) -> FloatArray:
    """The mean squared error of the probability."""
    return np.asarray(_mean_losses(sample)[1])


def brier_scaled(sample: WeightedCases) -> FloatArray:
    """1 - Brier / (p (1 - p)), where p is the observed prevalence."""
    prevalence = ratio(*_positives_and_total(sample))
    uncertainty = prevalence * (1 - prevalence)
    return np.where(uncertainty > 0, 1 - ratio(brier(sample), uncertainty), np.nan)


def log_loss(sample: WeightedCases) -> FloatArray:
    """The mean of minus the natural logarithm of the probability given to the true class."""
    infinite = sample.weights[sample.cases.certain_errors].any(axis=0)
    return np.where(infinite, np.inf, _mean_losses(sample)[2])


def oe_ratio(sample: WeightedCases) -> FloatArray:
    """Observed events over the sum of the probabilities."""
    return ratio(ratio(*_positives_and_total(sample)), _mean_losses(sample)[0])


def calibration_intercept(sample: WeightedCases) -> FloatArray:
    """The shift in log odds that makes the mean risk right. Above 0, risks are too low."""
    return sample.cases.calibration.intercept(_calibration(sample))


def calibration_slope(sample: WeightedCases) -> FloatArray:
    """The logistic coefficient of the predicted log odds. Below 1, risks are too extreme."""
    return sample.cases.calibration.slope(_calibration(sample))


def recalibrated(sample: WeightedCases) -> FloatArray:
    """Each case's log odds under that slope and its own intercept."""
    return sample.cases.calibration.recalibrated(_calibration(sample))


def ece(sample: WeightedCases) -> FloatArray:
    """The gap between observed and predicted rates, averaged over ten equal-width bins by size."""
    return binned_error(sample.weights, sample.cases.positive, sample.cases.score)


def binned_error(weights: Weights, happened: BoolArray, probability: FloatArray) -> FloatArray:
    """Return the expected calibration error of probabilities for these outcomes."""
    bins = np.searchsorted(CALIBRATION_EDGES, probability)
    values = np.column_stack([happened - probability, np.ones(len(bins))])
    gaps, sizes = group_sums(weights, bins, len(CALIBRATION_EDGES) + 1, values).swapaxes(0, 1)
    return ratio(np.abs(gaps).sum(axis=0), sizes.sum(axis=0))
