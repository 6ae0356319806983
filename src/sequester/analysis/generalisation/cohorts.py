"""The external cohorts taken together: each metric pooled on a scale that suits it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sequester.analysis.task import AnyTask
from sequester.errors import InputError, counted, listing
from sequester.intervals.bootstrap import normal_quantile
from sequester.intervals.pooling import pool
from sequester.intervals.pooling_scales import IDENTITY, PoolingScale, scale_for

Result = Mapping[str, Any]
METHOD = "reml_hartung_knapp"
FEW_COHORTS = 5
SPARSE_CELL = 5
NOT_POOLED = {"tau2": None, "i2": None, "q": None, "q_p": None, "prediction": None}


def pool_cohorts(results: Mapping[str, Result], *, task: AnyTask, level: float) -> dict[str, Any]:
    """Pool the assessments of independent cohorts, made at `level`, into one of the same shape.

    Each metric names the `cohorts` that entered it, and those `left_out` with the reason.
    """
    if not results:
        raise InputError("There is no cohort to pool.")
    cohorts = dict(sorted(results.items()))
    scales = {name: scale_for(metric.bounds) for name, metric in task.metrics.items()}
    pooled: dict[str, Any] = {
        "n": sum(result["n"] for result in cohorts.values()),
        "counts": _summed([result["counts"] for result in cohorts.values()]),
        "cohorts": list(cohorts),
        "metrics": _pool_each(cohorts, ("metrics",), scales, level),
    }
    thresholds = {result.get("threshold") for result in cohorts.values()}
    if len(thresholds) == 1 and None not in thresholds:
        pooled["threshold"] = thresholds.pop()
    if against := _pool_each(cohorts, ("against", "metrics"), scales, level):
        pooled["against"] = {"metrics": against}
    if difference := _pool_each(cohorts, ("difference",), {}, level):
        pooled["difference"] = difference
    return pooled | {"warnings": _warnings(pooled)}


def _summed(counts: list[Result]) -> dict[str, Any]:
    totals = {}
    for key in dict.fromkeys(key for own in counts for key in own):
        values = [own[key] for own in counts if own.get(key) is not None]
        totals[key] = _summed(values) if values and isinstance(values[0], Mapping) else sum(values)
    return totals


def _pool_each(
    cohorts: Mapping[str, Result],
    path: tuple[str, ...],
    scales: Mapping[str, PoolingScale],
    level: float,
) -> dict[str, Any]:
    """Pool every metric found under `path` in any cohort's result."""
    sections = dict(cohorts)
    for key in path:
        sections = {cohort: section.get(key, {}) for cohort, section in sections.items()}
    clustered = {
        cohort
        for cohort, result in cohorts.items()
        if (result["counts"].get("subjects") or result["n"]) < result["n"]
    }
    return {
        name: _pool_metric(
            {cohort: section.get(name, {}) for cohort, section in sections.items()},
            scales.get(name, IDENTITY),
            clustered,
            level,
        )
        for name in dict.fromkeys(name for section in sections.values() for name in section)
    }


def _pool_metric(
    values: Mapping[str, Result], scale: PoolingScale, clustered: set[str], level: float
) -> dict[str, Any]:
    if len(values) == 1:
        return _own_numbers(values)
    points = {
        cohort: _point(value, scale, level, independent_rows=cohort not in clustered)
        for cohort, value in values.items()
    }
    entered = {cohort: point for cohort, point in points.items() if not isinstance(point, str)}
    left_out = {cohort: point for cohort, point in points.items() if isinstance(point, str)}
    if len(entered) < 2:
        reason = f"Pooling needs two cohorts, and {len(entered)} of {len(values)} can enter."
        undefined = {"estimate": None, "low": None, "high": None, "method": METHOD}
        return undefined | NOT_POOLED | {"reason": reason, "cohorts": [], "left_out": left_out}
    result = _pooled(entered, scale, level) | {"left_out": left_out}
    if warning := _caution({cohort: values[cohort] for cohort in entered}, left_out):
        result["warning"] = warning
    return result


def _own_numbers(values: Mapping[str, Result]) -> dict[str, Any]:
    ((cohort, value),) = values.items()
    note = f"These are the numbers of {cohort} alone: nothing is pooled."
    warning = f"{value['warning']} {note}" if "warning" in value else note
    return {**value, **NOT_POOLED, "cohorts": [cohort], "left_out": {}, "warning": warning}


def _point(
    value: Result, scale: PoolingScale, level: float, *, independent_rows: bool
) -> tuple[float, float] | str:
    """A cohort's estimate and variance on the scale, or why it has none."""
    if value.get("estimate") is None:
        return str(value.get("reason", "The metric is not defined in this cohort."))
    if independent_rows and scale.name == "logit" and value.get("denominator"):
        return _log_odds(value["numerator"], value["denominator"] - value["numerator"])
    if "bias" in value:  # Cohorts share it, so pooling would not average it away.
        corrected = np.clip(value["estimate"] - value["bias"], value["low"], value["high"])
        value = {**value, "estimate": float(corrected)}
    estimate = scale.forward(value["estimate"])
    if not np.isfinite(estimate):
        return f"Its estimate, {value['estimate']:g}, is infinite on the {scale.name} scale."
    if value.get("se"):
        return estimate, (value["se"] * scale.slope(value["estimate"])) ** 2
    if value.get("low") is not None and value.get("high") is not None:
        width = scale.forward(value["high"]) - scale.forward(value["low"])
        if 0 < width < np.inf:
            return estimate, (width / (2 * normal_quantile(level))) ** 2
    return "It has neither a standard error nor a bounded interval to weight it by."


def _log_odds(successes: float, failures: float) -> tuple[float, float]:
    if min(successes, failures) == 0:
        successes, failures = successes + 0.5, failures + 0.5
    return float(np.log(successes / failures)), 1 / successes + 1 / failures


def _pooled(
    points: Mapping[str, tuple[float, float]], scale: PoolingScale, level: float
) -> dict[str, Any]:
    estimates, variances = np.array(list(points.values())).T
    fit = pool(estimates, variances, level=level)
    prediction = None
    if fit.prediction is not None:
        prediction = dict(zip(("low", "high"), map(scale.back, fit.prediction), strict=True))
    result = {
        "estimate": scale.back(fit.estimate),
        "low": scale.back(fit.low),
        "high": scale.back(fit.high),
        "method": METHOD,
        "scale": scale.name,
        "tau2": fit.tau2,
        "i2": fit.i2,
        "q": fit.q,
        "q_p": fit.q_p,
        "prediction": prediction,
        "cohorts": list(points),
        "weights": dict(zip(points, fit.weights.tolist(), strict=True)),
    }
    if result["high"] is None:
        result["reason"] = "The upper limit is too large to state."
    return result


def _caution(entered: Mapping[str, Result], left_out: Mapping[str, str]) -> str:
    sentences = []
    if left_out:
        sentences.append(f"Pooled without {listing(left_out)}.")
    sparse = [
        cohort
        for cohort, value in entered.items()
        if value.get("denominator")
        and min(value["numerator"], value["denominator"] - value["numerator"]) < SPARSE_CELL
    ]
    if sparse:
        sentences.append(
            f"A count is below {SPARSE_CELL} in {listing(sparse)}, which pulls the pooled "
            "proportion towards one half."
        )
    return " ".join(sentences)


def _warnings(pooled: Result) -> list[dict[str, str]]:
    cohorts = pooled["cohorts"]
    if len(cohorts) == 1:
        message = f"{cohorts[0]} is the only cohort, so these are its own numbers, not pooled ones."
        return [{"code": "single_cohort", "message": message}]
    warnings = []
    if len(cohorts) < FEW_COHORTS:
        message = (
            f"With {counted(len(cohorts), 'cohort')} the spread between cohorts is barely known, "
            "and pooled intervals are wide. Read each cohort's own result."
        )
        warnings.append({"code": "few_cohorts", "message": message})
    for cohort in cohorts:
        missed = [
            name
            for name, value in pooled["metrics"].items()
            if cohort in value["left_out"] and len(value["left_out"]) < len(cohorts)
        ]
        if missed:
            message = f"{cohort} could not enter the pooled {listing(missed)}."
            warnings.append({"code": "cohort_left_out", "message": message})
    return warnings
