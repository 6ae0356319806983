"""The size of an external validation of predicted risks (Riley et al. 2021)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from sequester.analysis.planning.sizes import size_for_width
from sequester.analysis.procedures.checks import between
from sequester.errors import InputError
from sequester.intervals.bootstrap import normal_quantile
from sequester.metrics.arrays import FloatArray, expit, logit

_PREVALENCE_TOLERANCE = 0.1


@dataclass(frozen=True)
class ValidationSize:
    """The largest size that any criterion asks for, and the size by criterion."""

    n: int
    events: int
    criteria: dict[str, int]
    warning: str | None = None


@dataclass(frozen=True)
class _LogOdds:
    """The distribution of a calibrated model's linear predictor, on a grid."""

    values: FloatArray
    weights: FloatArray

    def mean_of(self, terms: FloatArray) -> float:
        return float(self.weights @ terms)


def size_for_validation(
    *,
    prevalence: float,
    auc: float,
    oe_width: float = 0.2,
    slope_width: float = 0.2,
    auc_width: float = 0.1,
    linear_predictor: tuple[float, float] | None = None,
    threshold: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    net_benefit_width: float = 0.2,
    level: float = 0.95,
) -> ValidationSize:
    """How many cases does an external validation need, to be precise on every count?

    The criteria of Riley et al. (2021) are the full widths of the intervals for the ratio of
    observed to expected events, the calibration slope, the AUC and, given a risk `threshold`,
    the net benefit divided by the prevalence. The model is taken to be calibrated.

    The slope usually decides, and depends on the spread of the predicted log odds. By default
    they are normal within each class, which fits `prevalence` and `auc` exactly;
    `linear_predictor` gives the mean and standard deviation of one normal instead. `sensitivity`
    and `specificity` at the threshold follow from that distribution unless both are given.

    >>> size_for_validation(prevalence=0.018, auc=0.8, oe_width=1).criteria["oe_ratio"]
    906
    """
    between(auc, "auc", low=0.5)
    between(auc_width, "auc_width")
    between(oe_width, "oe_width", high=math.inf)
    between(slope_width, "slope_width", high=math.inf)
    between(net_benefit_width, "net_benefit_width", high=math.inf)
    if linear_predictor is not None and np.shape(linear_predictor) != (2,):
        raise InputError(
            f"linear_predictor is {linear_predictor!r}; give two numbers, its mean and its "
            "standard deviation."
        )
    for_auc = size_for_width("auc", auc, width=auc_width, prevalence=prevalence, level=level).n
    z = normal_quantile(level)
    odds = _by_class(prevalence, auc) if linear_predictor is None else _normal(*linear_predictor)
    sizes = {
        "oe_ratio": (1 - prevalence) / prevalence * (z / math.asinh(oe_width / 2)) ** 2,
        "calibration_slope": _slope_variance(odds) * (2 * z / slope_width) ** 2,
        "auc": for_auc,
    }
    if threshold is not None:
        between(threshold, "threshold")
        rates = _rates(odds, threshold, sensitivity, specificity)
        variance = _net_benefit_variance(prevalence, threshold, *rates)
        sizes["net_benefit"] = variance * (2 * z / net_benefit_width) ** 2
    elif sensitivity is not None or specificity is not None:
        raise InputError("Sensitivity and specificity belong to a threshold; give that too.")
    criteria = {name: math.ceil(size) for name, size in sizes.items()}
    n = max(criteria.values())
    return ValidationSize(n, round(n * prevalence), criteria, _mismatch(odds, prevalence))


def _normal(mean: float, sd: float) -> _LogOdds:
    between(mean, "The linear predictor's mean", -20, 20)
    between(sd, "The linear predictor's standard deviation", 0, 20)
    steps = np.linspace(-10, 10, 200_000)
    density = np.exp(-(steps**2) / 2)
    return _LogOdds(mean + sd * steps, density / density.sum())


def _by_class(prevalence: float, auc: float) -> _LogOdds:
    """Two normals of one variance are calibrated when their means are that variance apart."""
    sd, centre = math.sqrt(2) * float(special.ndtri(auc)), float(logit(prevalence))
    steps = np.linspace(-10 - sd / 2, 10 + sd / 2, 200_000)
    events, others = np.exp(-((steps - sd / 2) ** 2) / 2), np.exp(-((steps + sd / 2) ** 2) / 2)
    density = prevalence * events + (1 - prevalence) * others
    return _LogOdds(centre + sd * steps, density / density.sum())


def _slope_variance(odds: _LogOdds) -> float:
    """Return I0 / (I0 I2 - I1²), centred so that no digits cancel."""
    information = expit(odds.values) * expit(-odds.values)
    centre = odds.mean_of(information * odds.values) / odds.mean_of(information)
    return 1 / odds.mean_of(information * (odds.values - centre) ** 2)


def _rates(
    odds: _LogOdds, threshold: float, sensitivity: float | None, specificity: float | None
) -> tuple[float, float]:
    if sensitivity is not None and specificity is not None:
        between(sensitivity, "sensitivity")
        between(specificity, "specificity")
        return sensitivity, specificity
    if sensitivity is not None or specificity is not None:
        raise InputError("Give both sensitivity and specificity at the threshold, or neither.")
    risk = expit(odds.values)
    found = odds.mean_of(risk * (risk >= threshold)) / odds.mean_of(risk)
    cleared = odds.mean_of((1 - risk) * (risk < threshold)) / odds.mean_of(1 - risk)
    return found, cleared


def _net_benefit_variance(
    prevalence: float, threshold: float, sensitivity: float, specificity: float
) -> float:
    harm = (1 - prevalence) * threshold / (prevalence * (1 - threshold))
    return (
        sensitivity * (1 - sensitivity) / prevalence
        + harm**2 * specificity * (1 - specificity) / (1 - prevalence)
        + harm**2 * (1 - specificity) ** 2 / (prevalence * (1 - prevalence))
    )


def _mismatch(odds: _LogOdds, prevalence: float) -> str | None:
    implied = odds.mean_of(expit(odds.values))
    if abs(implied - prevalence) <= _PREVALENCE_TOLERANCE * min(prevalence, 1 - prevalence):
        return None
    return (
        f"The linear predictor implies a prevalence of {implied:.3g}, not {prevalence:g}, so the "
        "sizes that rest on it are unreliable; change its mean or its standard deviation."
    )
