"""Estimate every metric of one or two models on the same cases, from one set of resamples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sequester.analysis.data import chosen_metrics
from sequester.analysis.inputs import Settings
from sequester.analysis.interval_choice import Quantity, add_warning
from sequester.analysis.metric import Metric
from sequester.analysis.task import AnyTask
from sequester.analysis.warnings import interval_caution
from sequester.intervals.half_samples import Halves
from sequester.intervals.means import no_interval
from sequester.intervals.resampling import Resampler
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.weighted import Cases, Weighted, Weights, unweighted
from sequester.schema.results import ClassResults, MetricEntries, MetricEntry

Advance = Callable[[float], None]
"""Told what share of one table's resamples is done."""

_BIASED = "It is biased upwards, so no ordinary interval covers it."


@dataclass
class _Pending:
    """A quantity that awaits its interval: one model's metric, or the difference of two."""

    metric: Metric
    models: tuple[int, ...]
    quantity: Quantity
    entry: MetricEntry


@dataclass
class Estimates:
    """Collects entries, which are complete once `finish` has run."""

    task: AnyTask
    cases: Sequence[Cases]
    cluster: IntArray | None
    settings: Settings
    strata: IntArray | None = None
    """The classes to resample by, where they are not those of the cases."""
    _values: dict[tuple[int, Metric], float] = field(default_factory=dict)
    _pending: list[_Pending] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._observed = [unweighted(cases) for cases in self.cases]

    def of_model(self, model: int) -> MetricEntries:
        metrics = chosen_metrics(self.task, self.cases[model], self.settings.metrics)
        return {metric.name: self._one(metric, model) for metric in metrics}

    def differences(self) -> MetricEntries:
        """Return the first model minus the second, for the metrics that both have."""
        first, second = (
            chosen_metrics(self.task, cases, self.settings.metrics) for cases in self.cases
        )
        return {metric.name: self._difference(metric) for metric in first if metric in second}

    def of_class(self, metrics: Sequence[Metric]) -> ClassResults:
        """Return the first model's entries for one class's metrics, and any differences."""
        wanted = chosen_metrics(self.task, self.cases[0], self.settings.metrics)
        chosen = [each for each in metrics if self.task.metrics[each.name] in wanted]
        results: ClassResults = {"n": 0, "metrics": {m.name: self._one(m, 0) for m in chosen}}
        if len(self.cases) > 1:
            results["difference"] = {metric.name: self._difference(metric) for metric in chosen}
        return results

    def finish(self, advance: Advance | None = None) -> None:
        self._resample([each for each in self._pending if each.quantity.needs_resampling], advance)
        self._halve([each for each in self._pending if each.quantity.is_halved])
        for each in self._pending:
            each.entry.update(each.quantity.entry())
            if math.isinf(each.quantity.estimate):
                each.entry["reason"] = each.metric.infinite
            cases = [self.cases[model] for model in each.models]
            if self.settings.is_imputed and self.cluster is None and len(cases) == 1:
                _with_usual_error(each.entry, each.metric, cases[0])
            if caution := interval_caution(self.task, each.metric, each.entry, cases, self.cluster):
                add_warning(each.entry, caution)

    def _value(self, metric: Metric, model: int) -> float:
        key = model, metric
        if key not in self._values:
            blocked = metric.obstacle(self.cases[model])
            value = math.nan if blocked else metric.function(self._observed[model])[0]
            self._values[key] = float(value)
        return self._values[key]

    def _one(self, metric: Metric, model: int) -> MetricEntry:
        cases, value = self.cases[model], self._value(metric, model)
        if math.isnan(value):
            return no_interval(None, metric.obstacle(cases) or "These cases do not define it.")
        if self.settings.method == "none":
            finite = math.isfinite(value)
            return no_interval(value) if finite else no_interval(None, metric.infinite)
        return self._with_interval(metric, (model,), value)

    def _with_interval(self, metric: Metric, models: tuple[int, ...], value: float) -> MetricEntry:
        if len(models) == 1:
            return self._pending_value(metric, models[0], value)
        return self._pending_difference(metric, value)

    def _pending_value(self, metric: Metric, model: int, value: float) -> MetricEntry:
        cases = self.cases[model]
        if metric.if_calibrated is not None:
            expected = metric.if_calibrated(cases, self.settings)
            return {**no_interval(value, _BIASED), "if_calibrated": expected}
        closed_form = metric.closed_form(cases, value) if metric.closed_form else None
        quantity = Quantity(value, metric.bounds, closed_form, self.settings, self.cluster)
        quantity.bias_order = metric.bias_order
        if metric.standard_error is not None:
            quantity.delta_se = float(metric.standard_error(self._observed[model])[0])
        if metric.reach is not None:
            quantity.reach = metric.reach(cases)
        self._pending.append(_Pending(metric, (model,), quantity, no_interval(value)))
        return self._pending[-1].entry

    def _difference(self, metric: Metric) -> MetricEntry:
        value = self._value(metric, 0) - self._value(metric, 1)
        first, second = self.cases
        if not math.isfinite(value):
            obstacle = metric.obstacle(first) or metric.obstacle(second)
            return no_interval(None, obstacle or "It is not finite for both models.")
        if "risk threshold" in metric.needs and _threshold(first) != _threshold(second):
            return no_interval(None, "The models' thresholds weigh errors differently.")
        if self.settings.method == "none":
            return no_interval(value)
        return self._with_interval(metric, (0, 1), value)

    def _pending_difference(self, metric: Metric, value: float) -> MetricEntry:
        if metric.if_calibrated is not None:
            return no_interval(value, _BIASED)
        first, second = self.cases
        bounds = metric.range(difference=True)
        closed_form = metric.paired_form(first, second, value) if metric.paired_form else None
        quantity = Quantity(value, bounds, closed_form, self.settings, self.cluster)
        quantity.bias_order = metric.bias_order
        self._pending.append(_Pending(metric, (0, 1), quantity, no_interval(value)))
        return self._pending[-1].entry

    def _resample(self, pending: list[_Pending], advance: Advance | None) -> None:
        if not pending:
            return
        wanted = _wanted(pending)
        errors = {
            place: (each.models[0], each.metric.standard_error)
            for place, each in enumerate(pending)
            if each.metric.standard_error and each.quantity.is_studentized
        }
        resampler = _resampler(self._strata(), self.cluster, self.cases[0], self.settings.seed)
        statistic = partial(_measure, self.cases, [*wanted, *errors.values()])
        replicates = resampler.replicates(statistic, self.settings.n_resamples, advance)
        left_out = resampler.jackknife(partial(_measure, self.cases, wanted))
        for each in pending:
            rows = [wanted.index((model, each.metric.function)) for model in each.models]
            each.quantity.replicates = _contrast(replicates[rows])
            each.quantity.left_out = [_contrast(stratum[rows]) for stratum in left_out]
        for place, values in zip(errors, replicates[len(wanted) :], strict=True):
            pending[place].quantity.replicate_errors = values

    def _halve(self, pending: list[_Pending]) -> None:
        if not pending:
            return
        wanted = _wanted(pending)
        resampler = _resampler(self._strata(), self.cluster, self.cases[0], self.settings.seed)
        values, n_groups = resampler.halves(partial(_measure, self.cases, wanted))
        row_of = {key: row for row, key in enumerate(wanted)}
        for each in pending:
            assert each.metric.bias_order is not None
            rows = [row_of[model, each.metric.function] for model in each.models]
            size = each.metric.size(self.cases[0])
            each.quantity.halves = Halves(
                _contrast(values[rows]), n_groups, each.metric.bias_order, size
            )

    def _strata(self) -> IntArray:
        if self.settings.resample != "class":
            return np.zeros(len(self.cases[0]), dtype=np.intp)
        return self.task.classes(self.cases[0]) if self.strata is None else self.strata


def _with_usual_error(entry: MetricEntry, metric: Metric, cases: Cases) -> None:
    if metric.error_for_rubin is not None and "se" in entry:
        entry["se"] = metric.error_for_rubin(cases)


def _wanted(pending: list[_Pending]) -> list[tuple[int, Callable[[Weighted[Any]], FloatArray]]]:
    return list(dict.fromkeys((m, each.metric.function) for each in pending for m in each.models))


def _threshold(cases: Cases) -> float | None:
    return getattr(cases, "threshold", None)


def _measure(
    cases: Sequence[Cases],
    wanted: Sequence[tuple[int, Callable[[Weighted[Any]], FloatArray]]],
    weights: Weights,
) -> FloatArray:
    samples = [Weighted(each, weights) for each in cases]
    return np.array([function(samples[model]) for model, function in wanted])


def _contrast(values: FloatArray) -> FloatArray:
    with np.errstate(invalid="ignore"):
        return np.asarray(values[0] - values[1] if len(values) == 2 else values[0])


def _resampler(stratum: IntArray, cluster: IntArray | None, cases: Cases, seed: int) -> Resampler:
    """Rows arrive sorted by label. A subject with rows of several classes goes by its last."""
    if cluster is None:
        return Resampler(stratum, seed=seed, n_weightings=cases.n_weightings)
    of_subject = np.zeros(cluster.max() + 1, dtype=np.intp)
    np.maximum.at(of_subject, cluster, stratum)
    order = np.argsort(of_subject, kind="stable")
    unit = np.argsort(order)[cluster]
    return Resampler(of_subject[order], unit, seed=seed, n_weightings=cases.n_weightings)
