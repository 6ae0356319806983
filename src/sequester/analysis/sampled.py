"""Estimates from a weighted sample, with design-based intervals in place of resampling."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.data import MISSING_GROUP, Data, factorize, refuse_any
from sequester.analysis.estimates import Estimates
from sequester.analysis.inputs import Settings, Truth
from sequester.analysis.interval_choice import NO_VARIATION, add_warning
from sequester.analysis.metric import Metric
from sequester.errors import InputError, counted
from sequester.intervals.auc import envelope
from sequester.intervals.bootstrap import Limits, normal, student_quantile
from sequester.intervals.design import Sampling
from sequester.intervals.means import no_interval
from sequester.intervals.pooling_scales import IDENTITY
from sequester.intervals.proportions import wilson
from sequester.metrics.arrays import IntArray
from sequester.metrics.weighted import Weighted
from sequester.schema.results import MetricEntry

ALONE_IN_STRATUM = (
    "A stratum has one sampled case that stands for several, so its variance is unknown. Merge it "
    "with a similar stratum."
)


def with_sampling(
    truth: Truth, weight: ArrayLike | None, stratum: ArrayLike | None, subject: ArrayLike | None
) -> Truth:
    """Return the outcomes with the design that they were sampled by, once it is checked."""
    if weight is None:
        if stratum is not None:
            raise InputError("Strata need sampling weights; give both.")
        return truth
    weights = np.asarray(weight, dtype=np.float64)
    if weights.shape != (len(truth),):
        raise InputError(f"Give one sampling weight for each of the {counted(len(truth), 'row')}.")
    refuse_any(~(np.isfinite(weights) & (weights > 0)), weights, "Every row needs a weight above 0")
    unit: IntArray = np.arange(len(truth))
    if subject is not None:
        unit = factorize(subject, len(truth), "subject")[0]
    strata = None if stratum is None else _strata(stratum, unit)
    sampled: Truth = truth.task.sampled(truth, Sampling.of(weights, strata, unit))
    return sampled


def _strata(stratum: ArrayLike, unit: IntArray) -> IntArray:
    codes, names = factorize(stratum, len(unit), "stratum")
    if MISSING_GROUP in names:
        unknown = counted(int((codes == names.index(MISSING_GROUP)).sum()), "row")
        raise InputError(f"The stratum is missing for {unknown}; give every row a stratum.")
    if len(np.unique(unit * len(names) + codes)) > len(np.unique(unit)):
        raise InputError(
            "A subject has rows in several strata. Give the stratum in which the subject was "
            "sampled, or the weights alone."
        )
    return codes


@dataclass(kw_only=True)
class SampledEstimates(Estimates):
    """Each metric is weighted, and its variance follows from its influence values."""

    sampling: Sampling

    def __post_init__(self) -> None:
        if self.settings.method not in ("auto", "none") or self.settings.resample != "auto":
            raise InputError(
                "With sampling weights, intervals follow from the design. Leave the interval "
                "method and the resampling at auto."
            )
        weights = np.ascontiguousarray(self.sampling.weight[:, None])
        self._observed = [Weighted(cases, weights) for cases in self.cases]
        self._degrees, self._lacks_variance = self.sampling.degrees, self.sampling.lacks_variance

    def _with_interval(self, metric: Metric, models: tuple[int, ...], value: float) -> MetricEntry:
        if math.isinf(value):
            return no_interval(None, metric.infinite)
        if metric.influence is None:
            return no_interval(value, "It has no design-based interval.")
        if self._lacks_variance or self._degrees < 1:
            return no_interval(value, ALONE_IN_STRATUM)
        first, *second = (metric.influence(metric, self._observed[model]) for model in models)
        kind = self.sampling.default
        se = math.sqrt(self.sampling.variance(first - second[0] if second else first, kind))
        t = student_quantile(self.settings.level, self._degrees)
        scale = IDENTITY if second else metric.scale
        design = "two_phase" if kind == "two_phase" else "design"
        method = f"{design}_{'wald' if scale.name == 'identity' else scale.name}"
        limits: Limits = (value, value)
        if se > 1e-9 and math.isfinite(centre := scale.forward(value)):
            low, high = map(scale.back, normal(centre, se * scale.slope(value), t))
            limits = (value if low is None else low, math.inf if high is None else high)
        cases = [self.cases[model] for model in models]
        doubt = self.task.sampling_doubt(metric, cases, self.sampling)
        if doubt and metric.denominator is not None and not second:
            size = self.sampling.take(metric.denominator(cases[0])).effective_size
            limits, method = envelope(limits, wilson(value * size, size, t)), f"{method}+wilson"
        if not 0 < limits[1] - limits[0] < math.inf:
            return no_interval(value, NO_VARIATION)
        lowest, highest = metric.range(difference=bool(second))
        entry = no_interval(value)
        entry["low"], entry["high"] = max(lowest, limits[0]), min(highest, limits[1])
        entry["method"] = method
        if se > 1e-9:
            entry["se"] = se
        if doubt:
            add_warning(entry, f"With {doubt}, the interval may be too narrow.")
        return entry


def estimates_of(ordered: Data, settings: Settings) -> Estimates:
    """Return the estimates of a table whose rows are all usable, weighted if it was sampled so."""
    task, cases, cluster = ordered.truth.task, ordered.cases(settings), ordered.clusters()
    if (sampling := ordered.truth.sampling) is None:
        return Estimates(task, cases, cluster, settings)
    return SampledEstimates(task, cases, cluster, settings, sampling=sampling)
