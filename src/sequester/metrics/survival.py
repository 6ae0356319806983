"""Metrics of a risk score for right-censored times. A higher risk means an earlier event.

At the horizon, a case has had the event by then and a control is followed beyond it or, where
nobody is, up to it. Those censored sooner are made up for by weights from the Kaplan-Meier curve
of censoring, which is estimated afresh in every weighting. Whoever has had a competing event by
the horizon is a control too.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, at_or_above, ratio
from sequester.metrics.binary import NO_RISKS
from sequester.metrics.concordance import Pairs
from sequester.metrics.cox import CoxFit
from sequester.metrics.life_table import CENSORED, LifeTable, Timeline
from sequester.metrics.pseudo_values import PseudoFit
from sequester.metrics.ranking import Ranking
from sequester.metrics.weighted import Weighted, Weights, group_sums, shared

_ROUNDED_RISK = 0.01
"""How far the rounding of two risk scores may move the gap between their log hazards."""


@dataclass(frozen=True, eq=False)
class SurvivalCases:
    """Times, events, risk scores and, if known, the probability of an event by the horizon."""

    time: FloatArray
    event: BoolArray
    risk: FloatArray
    probability: FloatArray | None = None
    horizon: float | None = None
    threshold: float | None = None
    only_classes: bool = False
    competing: BoolArray | None = None
    """Who had a competing event, if the outcome has such events."""
    counts_pairs_twice: bool = False
    """Whether both C indices will be asked for, so that one pass should serve them."""
    n_weightings: ClassVar[int] = 32

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def unmet(self) -> dict[str, str]:
        timeline = self.timeline
        first_event = timeline.stage[self.event].min(initial=2 * timeline.n_slots)
        last = self.time == self.time.max(initial=-np.inf)
        ends_in_events = (timeline.ending[last] != CENSORED).all()
        is_paired = (timeline.stage > first_event).any() or timeline.competing.any()
        checks = {
            "horizon": (self.horizon is not None, "No horizon was given."),
            "threshold": (self.threshold is not None, "No threshold was given."),
            "probabilities": (
                self.probability is not None,
                "The predictions hold no probability of an event by the horizon.",
            ),
            "risks": (not self.only_classes, NO_RISKS),
            "risk threshold": (
                self.threshold is not None and 0 <= self.threshold < 1,
                "The threshold is not a probability below 1.",
            ),
            "events": (self.event.any(), "There are no events."),
            "pairs": (is_paired, "No case outlasts an event."),
            "cases": (self.by_horizon.any(), "There are no events by the horizon."),
            "controls": (
                self.event_free.any() or (self.controls.any() and ends_in_events),
                "No case is followed to the horizon without an event; choose an earlier one.",
            ),
            "follow-up": (
                timeline.reaches_horizon.any() or ends_in_events,
                "Follow-up ends before the horizon; choose an earlier one.",
            ),
            "flagged": (self.flagged.any(), "No case is predicted positive."),
            "cleared": (not self.flagged.all(), "No case is predicted negative."),
            "doubt": (
                np.isfinite(self.log_hazard).all(),
                "A probability of exactly 0 or 1 has no finite log hazard.",
            ),
            "spread": (
                (self.log_hazard != self.log_hazard[:1]).any(),
                "Every case has the same risk.",
            ),
        }
        return {need: reason for need, (met, reason) in checks.items() if not met}

    @cached_property
    def timeline(self) -> Timeline:
        if self.horizon is None:
            return Timeline(self.time, self.event, None, self.competing)
        outlasting = np.maximum(self.time, np.nextafter(self.horizon, np.inf))
        time = np.where(self.event_free, outlasting, self.time)
        return Timeline(time, self.event, self.horizon, self.competing)

    @cached_property
    def censored(self) -> BoolArray:
        return ~self.event if self.competing is None else ~self.event & ~self.competing

    @cached_property
    def event_free(self) -> BoolArray:
        """Those followed beyond the horizon; if nobody is, those censored exactly at it."""
        horizon = np.inf if self.horizon is None else self.horizon
        beyond = self.time > horizon
        return beyond if beyond.any() else (self.time == horizon) & self.censored

    @cached_property
    def controls(self) -> BoolArray:
        """Those who are known not to have had the event by the horizon."""
        return self.event_free if self.competing is None else self.event_free | self.competing

    @cached_property
    def by_horizon(self) -> BoolArray:
        return self.event & (self.time <= self.timeline.horizon)

    @cached_property
    def flagged(self) -> BoolArray:
        if self.probability is None or self.threshold is None:
            return np.zeros(len(self), dtype=bool)
        return at_or_above(self.probability, self.threshold)

    @cached_property
    def cell(self) -> IntArray:
        """Each case's place in the confusion matrix, or -1 if it was censored too soon."""
        return np.where(self.by_horizon | self.controls, 2 * self.by_horizon + self.flagged, -1)

    @cached_property
    def log_hazard(self) -> FloatArray:
        """The predictor on the scale where a slope of 1 is right."""
        if self.probability is None:
            return self.risk
        implied = _implied_log_hazard(self.probability)
        finite = np.isfinite(implied)
        if finite.all() or self.competing is not None or len(np.unique(implied[finite])) < 3:
            return implied
        # Rounded to 0 or 1: the risk score serves, if it is the log hazard or the hazard ratio.
        scales = [self.risk, np.log(self.risk)] if self.risk.min() > 0 else [self.risk]
        return next((each for each in scales if _follows(self.probability, each)), implied)

    @cached_property
    def pairs(self) -> Pairs:
        """Events, and those who outlast them. Wolbers' C stops at the horizon."""
        events = self.event if self.competing is None else self.by_horizon
        everyone = np.ones(len(self), dtype=bool)
        return Pairs(self.timeline.stage, self.risk, events=events, partners=everyone)

    @cached_property
    def competing_pairs(self) -> Pairs:
        """Events by the horizon, and the competing events that came no later."""
        timeline = self.timeline
        backwards = 2 * (timeline.n_slots - timeline.slot) + timeline.competing
        return Pairs(backwards, self.risk, events=self.by_horizon, partners=timeline.competing)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.by_horizon, self.risk)

    @cached_property
    def cox(self) -> CoxFit:
        return CoxFit(self.timeline, self.log_hazard)

    @cached_property
    def intercept_fit(self) -> PseudoFit:
        return PseudoFit(self.log_hazard, free_slope=False)

    @cached_property
    def slope_fit(self) -> PseudoFit:
        return PseudoFit(self.log_hazard, free_slope=True)


def _implied_log_hazard(probability: FloatArray) -> FloatArray:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(-np.log1p(-np.clip(probability, 0, 1))))


def _follows(probability: FloatArray, log_hazard: FloatArray) -> bool:
    """Return whether one baseline hazard gives every probability, to the decimals that it has."""
    exact = (k for k in range(2, 6) if np.abs(probability.round(k) - probability).max() < 1e-7)
    rounding = 10.0 ** -next(exact, 6) / 2
    least = _implied_log_hazard(probability - rounding) - log_hazard
    most = _implied_log_hazard(probability + rounding) - log_hazard
    return bool(least.max() <= most.min() + _ROUNDED_RISK)


WeightedCases = Weighted[SurvivalCases]


@shared
def life_table(sample: WeightedCases) -> LifeTable:
    return sample.cases.timeline.table(sample.weights)


@shared
def _pairs_twice(sample: WeightedCases) -> FloatArray:
    return sample.cases.pairs.count_twice(sample.weights, life_table(sample).censoring_weights)


def plain_pairs(sample: WeightedCases) -> FloatArray:
    """The weight of the concordant and of the comparable pairs, in which one outlasts the other."""
    if sample.cases.counts_pairs_twice:
        return np.asarray(_pairs_twice(sample)[0])
    return sample.cases.pairs.count(sample.weights)


def weighted_pairs(sample: WeightedCases) -> FloatArray:
    """The same up to the horizon, with each event weighted by its squared censoring weight."""
    return np.asarray(_pairs_twice(sample)[1])


@shared
def horizon_weights(sample: WeightedCases) -> FloatArray:
    """The weights under which cases and controls stand for everyone."""
    cases = sample.cases
    return cases.timeline.weigh(sample.weights, life_table(sample), cases.cell >= 0)


def if_accounted(sample: WeightedCases, values: FloatArray) -> FloatArray:
    """Leave values undefined where nobody stands for those who are event-free at the horizon."""
    table = life_table(sample)
    none_is_left = (table.event_free == 0) & (table.risk < 1)
    return np.where((table.beyond_horizon > 0) | none_is_left, values, np.nan)


def _weighted_sum(weights: Weights, values: FloatArray) -> FloatArray:
    everyone = np.zeros(len(values), dtype=np.intp)
    return np.asarray(group_sums(weights, everyone, 1, values.reshape(-1, 1))[0, 0])


def c_index(sample: WeightedCases) -> FloatArray:
    """Harrell's C: the share of comparable pairs that are concordant, over all follow-up."""
    return ratio(*plain_pairs(sample))


def uno_c(sample: WeightedCases) -> FloatArray:
    """Uno's C: events up to the horizon, each weighted by its squared censoring weight."""
    return ratio(*weighted_pairs(sample))


def auc(sample: WeightedCases) -> FloatArray:
    """The chance that a case by the horizon has a higher risk than a control."""
    return if_accounted(sample, sample.cases.ranking.auc(horizon_weights(sample)))


@shared
def _brier(sample: WeightedCases) -> FloatArray:
    cases, table = sample.cases, life_table(sample)
    assert cases.probability is not None
    errors = _weighted_sum(horizon_weights(sample), (cases.probability - cases.by_horizon) ** 2)
    return if_accounted(sample, ratio(errors, table.total))


def brier(sample: WeightedCases) -> FloatArray:
    """The mean squared error of the probability of an event by the horizon."""
    return _brier(sample)


def brier_scaled(sample: WeightedCases) -> FloatArray:
    """1 - Brier / (r (1 - r)), where r is the observed risk at the horizon."""
    risk = life_table(sample).risk
    uncertainty = risk * (1 - risk)
    return np.where(uncertainty > 0, 1 - ratio(brier(sample), uncertainty), np.nan)


def oe_ratio(sample: WeightedCases) -> FloatArray:
    """The observed risk at the horizon over the mean predicted probability."""
    assert sample.cases.probability is not None
    expected = _weighted_sum(sample.weights, sample.cases.probability)
    return ratio(life_table(sample).risk * life_table(sample).total, expected)


def net_benefit(sample: WeightedCases) -> FloatArray:
    """The net benefit at the threshold, from the observed risk of those flagged."""
    assert sample.cases.threshold is not None
    return net_benefit_at(sample, sample.cases.threshold)


def net_benefit_at(sample: WeightedCases, threshold: float) -> FloatArray:
    cases = sample.cases
    assert cases.probability is not None
    flagged = cases.timeline.table(sample.weights, at_or_above(cases.probability, threshold))
    gain = np.where(flagged.total > 0, (flagged.risk - threshold) / (1 - threshold), 0.0)
    return ratio(flagged.total, life_table(sample).total) * gain


def calibration_slope(sample: WeightedCases) -> FloatArray:
    """The Cox coefficient of the predicted log hazard. Below 1, risks are too extreme."""
    return sample.cases.cox.slope(sample.weights)
