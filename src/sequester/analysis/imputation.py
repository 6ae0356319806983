"""Multiple imputation: each completed table is assessed, and the results are pooled."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.data import MISSING_GROUP, factorize
from sequester.analysis.inputs import Prediction
from sequester.analysis.interval_choice import add_warning
from sequester.analysis.metric import Metric
from sequester.analysis.task import AnyTask
from sequester.errors import InputError, counted
from sequester.intervals.bootstrap import normal, normal_quantile, student_quantile
from sequester.intervals.means import no_interval
from sequester.intervals.pooling_scales import IDENTITY, PoolingScale
from sequester.intervals.proportions import wilson
from sequester.intervals.rubin import rubin
from sequester.limits import MAX_IMPUTATIONS
from sequester.metrics.arrays import IntArray
from sequester.schema.results import Assessment, CodedWarning, MetricEntry

FEW_IMPUTATIONS = 5
Part = Mapping[str, Any]


def count_of(*models: Prediction | None) -> int:
    """Return the number of imputations that the models share, or 0 if none has any."""
    counts = {
        each.imputed.shape[1] for each in models if each is not None and each.imputed is not None
    }
    if len(counts) > 1:
        raise InputError(
            f"The two models have {min(counts)} and {max(counts)} imputations, so they cannot be "
            "paired. Predict both from the same imputed tables."
        )
    return max(counts, default=0)


def rows_by_imputation(imputation: ArrayLike, ids: ArrayLike | None, *, setting: str) -> IntArray:
    """Return row numbers as (cases, imputations). Without ids, only the sizes are checked."""
    n_rows = len(np.atleast_1d(imputation))
    number, names = factorize(imputation, n_rows, setting)
    if MISSING_GROUP in names:
        raise InputError(f"{setting} is empty in some rows. Number them, or leave them out.")
    _check_count(len(names), setting)
    if ids is None:
        sizes = np.bincount(number)
        if np.ptp(sizes):
            raise InputError(
                f"Imputation {names[sizes.argmin()]} of {setting} has {sizes.min():,} rows, and "
                f"another {sizes.max():,}. Every case must be in each, once."
            )
        return np.argsort(number, kind="stable").reshape(len(names), -1).T
    case, cases = factorize(ids, n_rows, "The ids")
    seen, times = np.unique(case * len(names) + number, return_counts=True)
    if (times > 1).any() or len(seen) < len(cases) * len(names):
        gap = np.append(seen != np.arange(len(seen)), True).argmax()
        place, how = (seen[times.argmax()], "repeats") if (times > 1).any() else (gap, "lacks")
        raise InputError(
            f"Imputation {names[place % len(names)]} of {setting} {how} the id "
            f"{cases[place // len(names)]!r}. Every case must be in each, once; leave out the "
            "rows from before imputation."
        )
    return np.lexsort((number, case)).reshape(len(cases), -1)


def _check_count(n_imputations: int, setting: str) -> None:
    if n_imputations < 2:
        raise InputError(
            f"{setting} holds one imputation, from which no interval can allow for the missing "
            "values. Make several; 20 is usual."
        )
    if n_imputations > MAX_IMPUTATIONS:
        raise InputError(
            f"{setting} holds {n_imputations:,} values; the limit is {MAX_IMPUTATIONS} "
            "imputations. Name the column that numbers them."
        )


def pool_imputations(parts: Sequence[Assessment], *, task: AnyTask, level: float) -> Assessment:
    """Return one assessment of the same shape.

    Counts are averaged. What is no metric is kept if every imputation agrees on it, and paired
    tests are dropped: the differences have intervals.
    """
    pooled = _Pooling({**task.class_metrics, **task.metrics}, level).results(parts)
    pooled.pop("tests", None)
    warnings: dict[str, CodedWarning] = {}
    for warning in (each for part in parts for each in part["warnings"]):
        warnings.setdefault(warning["code"], warning)
    if len(parts) < FEW_IMPUTATIONS:
        message = f"With {counted(len(parts), 'imputation')}, intervals are wide and unsteady."
        warnings["few_imputations"] = {"code": "few_imputations", "message": message}
    return cast(Assessment, pooled | {"imputations": len(parts), "warnings": [*warnings.values()]})


class _Pooling:
    def __init__(self, metrics: Mapping[str, Metric], level: float) -> None:
        self._metrics, self._level = metrics, level

    def results(self, parts: Sequence[Part]) -> dict[str, Any]:
        pooled: dict[str, Any] = {}
        units = min(part.get("counts", {}).get("subjects", part["n"]) for part in parts)
        for key, values in _shared(parts).items():
            if key in ("metrics", "difference"):
                pooled[key] = {
                    name: self._entry(self._metrics[name], entries, units, key == "difference")
                    for name, entries in _shared(values).items()
                }
            elif key in ("against", "worst_case"):
                pooled[key] = self.results(values)
            elif key == "classes":
                pooled[key] = self._by_name(values)
            elif key == "subgroups":
                pooled[key] = {name: self._by_name(each) for name, each in _shared(values).items()}
            elif key in ("n", "counts"):
                pooled[key] = _mean_count(values)
            elif all(each == values[0] for each in values):
                pooled[key] = values[0]
        return pooled

    def _by_name(self, parts: Sequence[Part]) -> dict[str, Any]:
        return {name: self.results(each) for name, each in _shared(parts).items()}

    def _entry(
        self, metric: Metric, entries: list[MetricEntry], units: int, difference: bool
    ) -> MetricEntry:
        if lacking := [each for each in entries if each["estimate"] is None]:
            where = f"In {len(lacking)} of {len(entries)} imputations: " * (lacking != entries)
            return no_interval(None, where + lacking[0].get("reason", "It is undefined."))
        values = np.array([each["estimate"] for each in entries], dtype=np.float64)
        if np.ptp(values) < 1e-12:  # Nothing that bears on it was imputed.
            return max(entries, key=_width)
        is_share = metric.format == "percent" and metric.bounds == (0, 1) and not difference
        scale = IDENTITY if difference or is_share else metric.scale
        scaled = np.array([scale.forward(value) for value in values])
        if not np.isfinite(scaled).all():
            reason = f"In some imputation it lies on a bound, which has no {scale.name}."
            return no_interval(float(values.mean()), reason)
        entry = no_interval(scale.back(scaled.mean()))
        variances = np.array([self._variance(each, scale, is_share) for each in entries])
        if np.isnan(variances).any():
            reasons = (each["reason"] for each in entries if "reason" in each)
            return no_interval(entry["estimate"], next(reasons, None))
        corrected = np.array([scale.forward(_without_bias(each)) for each in entries])
        centres = corrected if np.isfinite(corrected).all() else scaled
        pooled = rubin(centres, variances, complete_degrees=max(1, units - metric.n_parameters))
        t, se = student_quantile(self._level, pooled.degrees), math.sqrt(pooled.total)
        if is_share:
            size = pooled.estimate * (1 - pooled.estimate) / pooled.total
            size = min(size, max(each.get("denominator", math.inf) for each in entries))
            limits: Sequence[float | None] = wilson(pooled.estimate * size, size, t)
        else:
            limits = [scale.back(limit) for limit in normal(pooled.estimate, se, t)]
        lowest, highest = metric.range(difference=difference)
        entry["low"], entry["high"] = (
            None if limit is None else min(max(limit, lowest), highest) for limit in limits
        )
        entry["method"] = "rubin_" + (
            "wilson" if is_share else "wald" if scale.name == "identity" else scale.name
        )
        entry["se"] = se / scale.slope(cast(float, entry["estimate"]))
        entry["rubin"] = {
            "within": pooled.within,
            "between": pooled.between,
            "df": pooled.degrees,
            "fmi": pooled.missing_information,
        }
        if warning := next((each["warning"] for each in entries if "warning" in each), None):
            add_warning(entry, warning)
        return entry

    def _variance(self, entry: MetricEntry, scale: PoolingScale, is_share: bool) -> float:
        value, low, high = cast(float, entry["estimate"]), entry["low"], entry["high"]
        if "se" in entry:
            return (entry["se"] * scale.slope(value)) ** 2
        if low is None or high is None:
            return math.nan
        width = 0.0 if is_share and value in (0, 1) else scale.forward(high) - scale.forward(low)
        return (width / (2 * normal_quantile(self._level))) ** 2 if width < math.inf else math.nan


def _shared(parts: Sequence[Part]) -> dict[str, list[Any]]:
    """Return each key that all parts have, with its value in each."""
    keys = [key for key in parts[0] if all(key in part for part in parts)]
    return {key: [part[key] for part in parts] for key in keys}


def _mean_count(counts: Sequence[Any]) -> Any:
    if isinstance(counts[0], Mapping):
        return {key: _mean_count(values) for key, values in _shared(counts).items()}
    return round(statistics.fmean(counts))


def _width(entry: MetricEntry) -> float:
    low, high = entry["low"], entry["high"]
    return math.inf if low is None or high is None else high - low


def _without_bias(entry: MetricEntry) -> float:
    """The imputations share a bias, so their mean would keep it."""
    return cast(float, entry["estimate"]) - entry.get("bias", 0.0)
