"""The derivative of each binary metric in every row's weight, under one weighting."""

from collections.abc import Callable

import numpy as np

from sequester.metrics import binary
from sequester.metrics.arrays import FloatArray, IntArray, expit, logit, ratio
from sequester.metrics.binary import WeightedCases
from sequester.metrics.weighted import Weighted, group_totals


def _weights(sample: WeightedCases) -> FloatArray:
    return np.asarray(sample.weights[:, 0], dtype=np.float64)


def _of_mean(values: FloatArray, weights: FloatArray) -> FloatArray:
    return np.asarray((values - np.average(values, weights=weights)) / weights.sum())


def of_decisions(
    function: Callable[[WeightedCases], FloatArray], sample: WeightedCases
) -> FloatArray:
    """Any metric of the two-by-two table moves alike with every row of a cell."""
    weights = _weights(sample)
    _, first, cell = np.unique(sample.cases.cell, return_index=True, return_inverse=True)
    step = 1e-5 * np.bincount(cell, weights)
    moved = np.tile(weights[:, None], 2 * len(first))
    moved[np.tile(first, 2), np.arange(moved.shape[1])] += np.append(step, -step)
    up, down = function(Weighted(sample.cases, moved)).reshape(2, -1)
    return np.asarray(((up - down) / (2 * step))[cell])


def _by_score(sample: WeightedCases) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return each row's place among the distinct scores, and each class's weight at each."""
    weights, positive = _weights(sample), sample.cases.positive
    place = np.unique(sample.cases.score, return_inverse=True)[1]
    by_class = np.column_stack([weights * positive, weights * ~positive])
    positives, negatives = group_totals(by_class, place, place.max() + 1).T
    return place, positives, negatives


def auc(sample: WeightedCases) -> FloatArray:
    place, positives, negatives = _by_score(sample)
    beaten = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    beaten_by = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    area = binary.auc(sample)[0]
    of_positive = (beaten[place] - area) / positives.sum()
    of_negative = (beaten_by[place] - area) / negatives.sum()
    return np.asarray(np.where(sample.cases.positive, of_positive, of_negative))


def average_precision(sample: WeightedCases) -> FloatArray:
    place, positives, negatives = _by_score(sample)
    found, flagged = (np.cumsum(each[::-1])[::-1] for each in (positives, positives + negatives))
    precision, positive = found / flagged, sample.cases.positive
    own = positive * (precision[place] - binary.average_precision(sample)[0])
    gained, diluted = (np.cumsum(positives * each / flagged)[place] for each in (1, precision))
    return np.asarray((own + positive * gained - diluted) / positives.sum())


def brier(sample: WeightedCases) -> FloatArray:
    return _of_mean(sample.cases.losses[:, 1], _weights(sample))


def log_loss(sample: WeightedCases) -> FloatArray:
    return _of_mean(sample.cases.losses[:, 2], _weights(sample))


def brier_scaled(sample: WeightedCases) -> FloatArray:
    weights, happened = _weights(sample), sample.cases.positive.astype(np.float64)
    prevalence = np.average(happened, weights=weights)
    uncertainty = prevalence * (1 - prevalence)
    through_prevalence = (1 - 2 * prevalence) * _of_mean(happened, weights) / uncertainty
    return np.asarray((binary.brier(sample)[0] * through_prevalence - brier(sample)) / uncertainty)


def oe_ratio(sample: WeightedCases) -> FloatArray:
    cases = sample.cases
    excess = cases.positive - binary.oe_ratio(sample)[0] * cases.score
    return ratio(excess, _weights(sample) @ cases.score)


def _log_odds(sample: WeightedCases) -> tuple[FloatArray, FloatArray]:
    """A certain prediction that proves right bears on neither fit."""
    log_odds = logit(sample.cases.score)
    is_used = np.isfinite(log_odds)
    return np.where(is_used, log_odds, 0.0), is_used.astype(np.float64)


def calibration_intercept(sample: WeightedCases) -> FloatArray:
    x, is_used = _log_odds(sample)
    fitted = expit(binary.calibration_intercept(sample)[0] + x)
    information = _weights(sample) * is_used @ (fitted * (1 - fitted))
    return np.asarray(is_used * (sample.cases.positive - fitted) / information)


def calibration_slope(sample: WeightedCases) -> FloatArray:
    x, is_used = _log_odds(sample)
    fitted = expit(binary.recalibrated(sample)[:, 0])
    information = _weights(sample) * is_used * fitted * (1 - fitted)
    spread = x - np.average(x, weights=information)
    residual = is_used * (sample.cases.positive - fitted)
    return np.asarray(spread * residual / (information @ spread**2))
