"""Estimate every metric of one or two models on the same cases, from one set of resamples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from sequester.analysis.calibration.chance_error import error_if_calibrated
from sequester.analysis.closed_forms import formula_for, paired_formula_for
from sequester.analysis.data import AnyCases, chosen_metrics
from sequester.analysis.inputs import Settings
from sequester.analysis.interval_choice import Entry, Quantity, add_warning
from sequester.analysis.warnings import interval_caution
from sequester.errors import InputError
from sequester.intervals.means import no_interval
from sequester.intervals.resampling import Resampler
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.registry import Metric
from sequester.metrics.survival import SurvivalCases
from sequester.metrics.weighted import Weighted, Weights, unweighted

Entries = dict[str, Entry]
Advance = Callable[[float], None]
"""Told what share of one table's resamples is done."""

_BIASED = "It is biased upwards, so no ordinary interval covers it."


@dataclass
class _Pending:
    """A quantity that awaits its interval: one model's metric, or the difference of two."""

    metric: Metric
    models: tuple[int, ...]
    quantity: Quantity
    entry: Entry


@dataclass
class Estimates:
    """Collects entries, which are complete once `finish` has run."""

    cases: Sequence[AnyCases]
    cluster: IntArray | None
    settings: Settings
    strata: IntArray | None = None
    """The classes to resample by, where they are not those of the cases."""
    _values: dict[tuple[int, str], float] = field(default_factory=dict)
    _pending: list[_Pending] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._observed = [unweighted(cases) for cases in self.cases]

    def of_model(self, model: int) -> Entries:
        metrics = chosen_metrics(self.cases[model], self.settings.metrics)
        return {metric.name: self._one(metric, model) for metric in metrics}

    def differences(self) -> Entries:
        """Return the first model minus the second, for the metrics that both have."""
        first, second = (chosen_metrics(cases, self.settings.metrics) for cases in self.cases)
        return {metric.name: self._difference(metric) for metric in first if metric in second}

    def finish(self, advance: Advance | None = None) -> None:
        self._resample([each for each in self._pending if each.quantity.needs_resampling], advance)
        for each in self._pending:
            each.entry.update(each.quantity.entry())
            if math.isinf(each.quantity.estimate):
                each.entry["reason"] = each.metric.infinite
            cases = [self.cases[model] for model in each.models]
            if caution := interval_caution(each.metric, each.entry, cases, self.cluster):
                add_warning(each.entry, caution)

    def _value(self, metric: Metric, model: int) -> float:
        key = model, metric.name
        if key not in self._values:
            blocked = metric.obstacle(self.cases[model])
            value = math.nan if blocked else metric.function(self._observed[model])[0]
            self._values[key] = float(value)
        return self._values[key]

    def _one(self, metric: Metric, model: int) -> Entry:
        cases, value = self.cases[model], self._value(metric, model)
        if math.isnan(value):
            return no_interval(None, metric.obstacle(cases) or "These cases do not define it.")
        if self.settings.method == "none":
            finite = math.isfinite(value)
            return no_interval(value) if finite else no_interval(None, metric.infinite)
        if metric.name == "ece":
            expected = error_if_calibrated(cases, self.settings)
            return {**no_interval(value, _BIASED), "if_calibrated": expected}
        formula = formula_for(metric.name, cases, value)
        quantity = Quantity(value, metric.bounds, formula, self.settings, self.cluster)
        self._pending.append(_Pending(metric, (model,), quantity, {}))
        return self._pending[-1].entry

    def _difference(self, metric: Metric) -> Entry:
        value = self._value(metric, 0) - self._value(metric, 1)
        first, second = self.cases
        if not math.isfinite(value):
            obstacle = metric.obstacle(first) or metric.obstacle(second)
            return no_interval(None, obstacle or "It is not finite for both models.")
        if "risk threshold" in metric.needs and _threshold(first) != _threshold(second):
            return no_interval(None, "The models' thresholds weigh errors differently.")
        if self.settings.method == "none":
            return no_interval(value)
        if metric.name == "ece":
            return no_interval(value, _BIASED)
        span = metric.bounds[1] - metric.bounds[0]
        formula = paired_formula_for(metric.name, first, second, value)
        quantity = Quantity(value, (-span, span), formula, self.settings, self.cluster)
        self._pending.append(_Pending(metric, (0, 1), quantity, {}))
        return self._pending[-1].entry

    def _resample(self, pending: list[_Pending], advance: Advance | None) -> None:
        if not pending:
            return
        wanted = list(dict.fromkeys((m, each.metric) for each in pending for m in each.models))
        statistic = partial(_measure, self.cases, wanted)
        resampler = _resampler(self.cases[0], self.cluster, self.strata, self.settings)
        replicates = resampler.replicates(statistic, self.settings.n_resamples, advance)
        left_out = resampler.jackknife(statistic)
        for each in pending:
            rows = [wanted.index((model, each.metric)) for model in each.models]
            each.quantity.replicates = _contrast(replicates[rows])
            each.quantity.left_out = [_contrast(stratum[rows]) for stratum in left_out]


def _threshold(cases: AnyCases) -> float | None:
    return getattr(cases, "threshold", None)


def _measure(
    cases: Sequence[AnyCases], wanted: Sequence[tuple[int, Metric]], weights: Weights
) -> FloatArray:
    samples = [Weighted(each, weights) for each in cases]
    return np.array([metric.function(samples[model]) for model, metric in wanted])


def _contrast(values: FloatArray) -> FloatArray:
    with np.errstate(invalid="ignore"):
        return np.asarray(values[0] - values[1] if len(values) == 2 else values[0])


def _resampler(
    cases: AnyCases, cluster: IntArray | None, strata: IntArray | None, settings: Settings
) -> Resampler:
    """Rows arrive sorted by label. A subject with rows of several classes goes by its last."""
    stratum = np.zeros(len(cases), dtype=np.intp)
    if settings.resample == "class":
        if isinstance(cases, SurvivalCases):
            raise InputError("Survival data have no classes to resample by; set resample to auto.")
        stratum = cases.label if strata is None else strata
    if cluster is None:
        return Resampler(stratum, seed=settings.seed, n_weightings=cases.n_weightings)
    of_subject = np.zeros(cluster.max() + 1, dtype=np.intp)
    np.maximum.at(of_subject, cluster, stratum)
    order = np.argsort(of_subject, kind="stable")
    unit = np.argsort(order)[cluster]
    return Resampler(of_subject[order], unit, seed=settings.seed, n_weightings=cases.n_weightings)
