"""Choose the interval for one estimate, and write its entry in the results."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sequester.analysis.closed_forms import ClosedForm
from sequester.analysis.inputs import Settings
from sequester.intervals import bootstrap
from sequester.intervals.auc import envelope
from sequester.intervals.bootstrap import NO_LIMITS, Limits
from sequester.intervals.half_samples import Halves
from sequester.intervals.means import no_interval
from sequester.intervals.methods import BOOTSTRAP_METHODS
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.schema.results import MetricEntry

MANY_UNDEFINED = 0.05
"""The share of undefined resamples above which an interval carries a warning."""
NO_VARIATION = "The data show no variation from which to make an interval."
_NO_WIDTH = 1e-10


def add_warning(entry: MetricEntry, warning: str) -> None:
    entry["warning"] = f"{entry.get('warning', '')} {warning}".strip()


@dataclass
class Quantity:
    """A metric or a difference, with all that is known of its uncertainty."""

    estimate: float
    bounds: Limits
    closed_form: ClosedForm | None
    settings: Settings
    cluster: IntArray | None
    replicates: FloatArray | None = None
    left_out: list[FloatArray] = field(default_factory=list)
    delta_se: float | None = None
    """The standard error by the delta method, if the metric has one under every weighting."""
    replicate_errors: FloatArray | None = None
    """That standard error in each resample."""
    reach: Limits = (-math.inf, math.inf)
    """What studentized limits may not pass, unless the estimate itself does."""

    bias_order: float | None = None
    halves: Halves | None = None

    @property
    def is_halved(self) -> bool:
        return self.bias_order is not None and self.settings.method not in BOOTSTRAP_METHODS

    @property
    def is_studentized(self) -> bool:
        return self.delta_se is not None and self.settings.method not in BOOTSTRAP_METHODS

    @property
    def needs_resampling(self) -> bool:
        if self.is_halved:
            return False
        if self.cluster is not None:
            return True
        if self.settings.method in BOOTSTRAP_METHODS:
            return math.isfinite(self.estimate)
        return math.isfinite(self.estimate) and not any(
            _has_width(self._closed(name)) for name in (self.settings.method, self._default)
        )

    def entry(self) -> MetricEntry:
        """Return the chosen method's limits where they apply and have width, else the default."""
        entry = no_interval(_finite(self.estimate))
        if self.closed_form is not None:
            entry = {**entry, **self.closed_form.details}
        if self.cluster is not None and len(self._subject_sizes) < 2:
            return {**entry, "reason": "It rests on one subject, so it has no interval."}
        chosen = self.settings.method
        method, limits = self._chosen()
        if not _has_width(limits):
            method, limits = self._automatic()
        if _has_width(limits):
            entry["low"] = _finite(max(self.bounds[0], limits[0]))
            entry["high"] = _finite(min(self.bounds[1], limits[1]))
            entry["method"] = method
            if entry["low"] is None or entry["high"] is None:
                entry["reason"] = "The data do not bound it on every side."
        else:
            entry["reason"] = NO_VARIATION
        if _NO_WIDTH < self.se < math.inf and math.isfinite(self.estimate):
            entry["se"] = self.se
        if self.halves is not None and "se" in entry:
            entry["bias"] = self.halves.bias(self.estimate)
        if chosen in BOOTSTRAP_METHODS and _has_width(limits) and not method.endswith(chosen):
            add_warning(entry, f"The {chosen} interval is undefined or has no width here.")
        if self.replicates is not None:
            entry["undefined_resamples"] = undefined = len(self.replicates) - len(self._defined)
            if undefined > MANY_UNDEFINED * len(self.replicates):
                share = undefined / len(self.replicates)
                add_warning(entry, f"It is undefined in {share:.0%} of resamples, left out here.")
        return entry

    @cached_property
    def se(self) -> float:
        closed_form = self.closed_form
        if self.halves is not None:
            return self.halves.se
        if self.delta_se is not None:
            return self.delta_se
        if closed_form and self.cluster is not None and closed_form.influence is not None:
            return math.sqrt((np.bincount(self.cluster, closed_form.influence) ** 2).sum())
        if closed_form and self.cluster is None and not math.isnan(closed_form.se):
            return closed_form.se
        return bootstrap.standard_error(self._defined)

    @cached_property
    def _defined(self) -> FloatArray:
        replicates = self.replicates
        return np.empty(0) if replicates is None else replicates[~np.isnan(replicates)]

    @property
    def _default(self) -> str | None:
        return self.closed_form.default if self.closed_form else None

    @property
    def _z(self) -> float:
        return bootstrap.normal_quantile(self.settings.level)

    def _closed(self, name: str | None, z: float | None = None) -> Limits:
        if self.closed_form is None or name is None or name not in self.closed_form.intervals:
            return NO_LIMITS
        return self.closed_form.intervals[name](z or self._z)

    def _chosen(self) -> tuple[str, Limits]:
        method = self.settings.method
        if method in BOOTSTRAP_METHODS:
            return self._resampled(method, self._z)
        if self.cluster is None:
            return method, self._closed(method)
        if method == "delong" and self.closed_form and method in self.closed_form.intervals:
            return "cluster_delong", bootstrap.normal(self.estimate, self.se, self._z_of_subjects)
        return method, NO_LIMITS

    def _automatic(self) -> tuple[str, Limits]:
        if self.halves is not None:
            limits = self.halves.limits(self.estimate, self.bounds, self.settings.level)
            return "half_sample" if self.cluster is None else "cluster_half_sample", limits
        if self.replicate_errors is not None and self.replicates is not None:
            limits = bootstrap.studentized(
                self.estimate, self.se, self.replicates, self.replicate_errors, self.bounds, self._z
            )
            if self.reach[0] <= self.estimate <= self.reach[1]:
                limits = max(limits[0], self.reach[0]), min(limits[1], self.reach[1])
            if _has_width(limits):
                return "studentized" if self.cluster is None else "cluster_studentized", limits
        if self.cluster is None:
            limits = self._closed(self._default)
            if self._default and _has_width(limits):
                return self._default, limits
            return self._resampled("bca", self._z)
        method, limits = self._resampled("bca", self._z_of_subjects)
        if self._default is None:
            return method, limits
        # Resampling alone is too sure when few subjects hold the errors.
        widened = self._closed(self._default, self._z_of_subjects * self._design_factor)
        return f"{method}+{self._default}", envelope(limits, widened)

    def _resampled(self, method: str, z: float) -> tuple[str, Limits]:
        prefix = "stratified_" if self.settings.resample == "class" else ""
        prefix += "" if self.cluster is None else "cluster_"
        if not math.isfinite(self.estimate):
            return prefix + method, NO_LIMITS
        if method == "normal":
            se = bootstrap.standard_error(self._defined)
            return prefix + method, bootstrap.normal(self.estimate, se, z)
        if method == "bca":
            acceleration = bootstrap.acceleration(self.left_out)
            limits = bootstrap.bca(self.estimate, self._defined, acceleration, z)
            if not math.isnan(limits[0]):
                return prefix + method, limits
        return prefix + "percentile", bootstrap.percentile(self._defined, z)

    @cached_property
    def _subject_sizes(self) -> IntArray:
        """The number of rows that bear on the estimate, for each subject that has any."""
        assert self.cluster is not None
        among = self.closed_form.among if self.closed_form else None
        sizes = np.bincount(self.cluster if among is None else self.cluster[among])
        return sizes[sizes > 0]

    @cached_property
    def _z_of_subjects(self) -> float:
        """Student's t, enlarged for the bootstrap's divisor of m where m - 1 is unbiased."""
        subjects = len(self._subject_sizes)
        t = bootstrap.student_quantile(self.settings.level, subjects - 1)
        return t * math.sqrt(subjects / (subjects - 1))

    @property
    def _design_factor(self) -> float:
        """How much repeated subjects raise the standard error; the most, if the data cannot say."""
        assert self.closed_form is not None and self.closed_form.influence is not None
        by_row = math.sqrt((self.closed_form.influence**2).sum())
        if by_row > _NO_WIDTH:
            return max(1.0, self.se / by_row)
        return math.sqrt((self._subject_sizes**2).sum() / self._subject_sizes.sum())


def _has_width(limits: Limits) -> bool:
    return limits[1] - limits[0] > _NO_WIDTH


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
