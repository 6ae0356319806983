"""What is known of a metric's uncertainty without resampling, in the forms that tasks share."""

import math
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np

from sequester.intervals import proportions
from sequester.intervals.bootstrap import NO_LIMITS, Limits, normal
from sequester.intervals.means import bounded_mean
from sequester.metrics.arrays import BoolArray, FloatArray
from sequester.metrics.averages import MeanOfRatios
from sequester.schema.results import EntryExtras

Marker = Callable[[Any], BoolArray]
"""Maps the cases to a mark for each."""
Interval = Callable[[float], Limits]
"""Maps z, the normal quantile of the upper limit, to the limits."""


@dataclass(frozen=True)
class ClosedForm:
    """A standard error and intervals for independent rows; `default` is the one `auto` takes.

    `influence` holds each row's first-order effect on the estimate, from which the effect of
    repeated subjects follows. `among` marks the rows that bear on it, where not all do.
    """

    se: float
    intervals: Mapping[str, Interval]
    default: str | None = None
    influence: FloatArray | None = None
    among: BoolArray | None = None
    details: EntryExtras = field(default_factory=EntryExtras)

    def with_default(self, name: str, interval: Interval, among: BoolArray | None = None) -> Self:
        """Add an interval, and make it the one that `auto` takes."""
        intervals = {**self.intervals, name: interval}
        return replace(self, intervals=intervals, default=name, among=among)


def share_correct(
    denominator: Marker, is_correct: Marker = attrgetter("correct")
) -> dict[str, Any]:
    """Declare a metric to be the share of correct predictions among some of the cases."""
    return {
        "format": "percent",
        "denominator": denominator,
        "closed_form": partial(_proportion, denominator, is_correct),
        "paired_form": partial(_paired_proportions, denominator, is_correct),
    }


def every_case(cases: Sized) -> BoolArray:
    """The denominator of a proportion of all cases."""
    return np.ones(len(cases), dtype=bool)


def mean_influence(values: BoolArray | FloatArray, among: BoolArray) -> FloatArray:
    """Return each row's first-order effect on the mean of the marked rows."""
    chosen, influence = values[among], np.zeros(len(values))
    influence[among] = (chosen - chosen.mean()) / len(chosen)
    return influence


def _proportion(denominator: Marker, is_correct: Marker, cases: Any, estimate: float) -> ClosedForm:
    correct, among = is_correct(cases), denominator(cases)
    hits, trials = int((correct & among).sum()), int(among.sum())
    se = math.sqrt(hits * (trials - hits) / trials**3)
    intervals = {
        "wilson": partial(proportions.wilson, hits, trials),
        "clopper_pearson": partial(proportions.clopper_pearson, hits, trials),
        "bayesian": partial(proportions.bayesian, hits, trials),
        "wald": partial(normal, hits / trials, se),
    }
    details: EntryExtras = {"numerator": hits, "denominator": trials}
    return ClosedForm(se, intervals, "wilson", mean_influence(correct, among), among, details)


def _paired_proportions(
    denominator: Marker, is_correct: Marker, first: Any, second: Any, difference: float
) -> ClosedForm:
    gain, among = is_correct(first).astype(np.float64) - is_correct(second), denominator(first)
    wins, losses = (int((gain[among] == sign).sum()) for sign in (1, -1))
    pairs = int(among.sum())
    closed_form = from_influence((wins - losses) / pairs, mean_influence(gain, among))
    return closed_form.with_default("tango", partial(proportions.tango, wins, losses, pairs), among)


def from_influence(estimate: float, influence: FloatArray) -> ClosedForm:
    """Return Wald's interval, with the infinitesimal jackknife's standard error."""
    se = math.sqrt((influence**2).sum())
    return ClosedForm(se, {"wald": partial(normal, estimate, se)}, influence=influence)


def log_limits(estimate: float, se: float, z: float) -> Limits:
    """Return normal limits on the log scale."""
    if not 0 < estimate < math.inf:
        return NO_LIMITS
    factor = math.exp(min(700.0, z * se / estimate))
    return estimate / factor, estimate * factor


def wald(estimate: float, se: float) -> ClosedForm:
    """Return the estimate plus and minus z standard errors."""
    return ClosedForm(se, {"wald": partial(normal, estimate, se)})


def bounded(function: MeanOfRatios) -> dict[str, Any]:
    """Declare a metric to be a mean of values from 0 to 1, with Jeffreys' interval."""
    return {
        "function": function,
        "closed_form": partial(_bounded, function),
        "paired_form": partial(_paired_bounded, function),
    }


def _bounded(function: MeanOfRatios, cases: Any, estimate: float) -> ClosedForm:
    return _jeffreys(estimate, *function.influence(cases), (0.0, 1.0))


def _paired_bounded(function: MeanOfRatios, first: Any, second: Any, estimate: float) -> ClosedForm:
    (ours, shares), (theirs, _) = function.influence(first), function.influence(second)
    return _jeffreys(estimate, ours - theirs, shares, (-1.0, 1.0))


def _jeffreys(
    estimate: float, influence: FloatArray, shares: FloatArray, bounds: Limits
) -> ClosedForm:
    form, size = from_influence(estimate, influence), 1 / float((shares**2).sum())
    jeffreys = partial(bounded_mean, estimate, form.se, size, bounds)
    return form.with_default("jeffreys", jeffreys, shares > 0)
