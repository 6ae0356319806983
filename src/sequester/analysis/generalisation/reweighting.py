"""Performance on the same cases, weighted to look like a target population."""

from typing import Any

import numpy as np

from sequester.analysis.data import chosen_metrics, validate_inputs, weighted_metrics
from sequester.analysis.generalisation.balancing import balance
from sequester.analysis.generalisation.moments import (
    Moment,
    TargetPopulation,
    balance_table,
    moments_of,
)
from sequester.analysis.inputs import Settings
from sequester.analysis.metric import Metric
from sequester.analysis.sample import Sample
from sequester.analysis.task import AnyTask
from sequester.errors import InputError, listing
from sequester.intervals.bootstrap import student_quantile
from sequester.intervals.means import (
    effective_size,
    no_estimate,
    no_interval,
    totals_by,
    wilson_at_size,
)
from sequester.intervals.pooling_scales import scale_for
from sequester.metrics.arrays import BoolArray, FloatArray
from sequester.metrics.weighted import Cases
from sequester.schema.results import MetricEntry

MOST_GROUPS = 300
FEWEST_GROUPS = 20
MOST_WEIGHTS = 20_000_000
FEWEST_EFFECTIVE = 10
FEW_EFFECTIVE = 100


def reweighted(
    sample: Sample, target: TargetPopulation, *, settings: Settings, rng: np.random.Generator
) -> dict[str, Any]:
    """How would the model do if the stated features were distributed as in the target?

    The weights come from entropy balancing. The intervals come from the jackknife over subjects,
    or over random groups of them, and the weights are fitted afresh each time.
    """
    try:
        moments = moments_of(sample.columns, target)
    except InputError as error:
        return {"reason": str(error)}
    terms, weights = _fit(moments)
    if weights is None:
        return {"reason": _out_of_reach(moments)}
    size = _kish_size(totals_by(sample.units, weights))
    if size < FEWEST_EFFECTIVE:
        return {
            "reason": f"The target is so far from this set that its effective size is {size:.1f}."
        }
    partial, found = _leave_groups_out(sample, terms, weights, rng)
    block = np.vstack([np.ones(len(sample)), weights * len(sample), partial * len(sample)]).T
    (cases,) = validate_inputs(sample.truth, sample.model).cases()
    metrics = _chosen(sample.truth.task, cases)
    values = weighted_metrics(sample.truth, sample.model, block, metrics=tuple(metrics))
    degrees = min(len(partial), size) - 1
    results = {}
    for name, metric in metrics.items():
        plain, estimate, left_out = values[name][0], values[name][1], values[name][2:]
        counted = metric.denominator(cases) if metric.denominator else None
        sizes = None if counted is None else _kish_sizes(sample, weights * counted)
        entry = _result(
            metric, estimate, np.where(found, left_out, np.nan), sizes, degrees, settings.level
        )
        results[name] = {**entry, "unweighted": float(plain) if np.isfinite(plain) else None}
    summary = {
        "n": len(sample),
        "effective_size": size,
        "largest_weight": float(weights.max()),
        "moments": balance_table(sample.columns, moments, weights),
        "metrics": results,
        "resamples": len(partial),
        "failed_resamples": int(np.sum(~found)),
    }
    return summary | _warning(size, settings)


def _fit(moments: list[Moment]) -> tuple[FloatArray, FloatArray | None]:
    """The terms, and the weights that balance them if there are any."""
    kept = ~np.any([moment.excluded for moment in moments], axis=0)
    terms = np.column_stack([moment.term * kept for moment in moments])
    weights, found = balance(terms, kept[None].astype(float))
    return terms, weights[0] if found[0] else None


def _out_of_reach(moments: list[Moment]) -> str:
    names = dict.fromkeys(moment.feature for moment in moments)
    alone = [name for name in names if _fit([m for m in moments if m.feature == name])[1] is None]
    what = listing(alone) if alone else f"{listing(names)} together"
    return (
        f"No weights give this set the target's {what}: the target lies at or beyond the edge of "
        "the cases it holds."
    )


def _leave_groups_out(
    sample: Sample, terms: FloatArray, weights: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, BoolArray]:
    affordable = int(np.clip(MOST_WEIGHTS // len(sample), FEWEST_GROUPS, MOST_GROUPS))
    n_groups = min(sample.n_units, affordable)
    groups = rng.permutation(sample.n_units)[sample.units] % n_groups
    # Starting from the full weights leads to the same solution as starting from ones, but sooner.
    blocks = np.array_split(np.arange(n_groups), -(-n_groups * len(sample) // 1_000_000))
    fits = [balance(terms, weights * (groups != block[:, None])) for block in blocks if len(block)]
    return np.vstack([fit[0] for fit in fits]), np.concatenate([fit[1] for fit in fits])


def _chosen(task: AnyTask, cases: Cases) -> dict[str, Metric]:
    """The metrics to reweight, without those that lack a setting."""
    usable = {metric.name: metric for metric in chosen_metrics(task, cases, None)}
    return {
        name: usable[name] for name in (*task.headline, *task.more_reweighted) if name in usable
    }


def _kish_size(weights: FloatArray) -> float:
    return float(weights.sum() ** 2 / np.sum(weights**2)) if weights.any() else 0.0


def _kish_sizes(sample: Sample, weights: FloatArray) -> tuple[float, float]:
    """The effective numbers of rows and of subjects."""
    return _kish_size(weights), _kish_size(totals_by(sample.units, weights))


def _result(
    metric: Metric,
    estimate: float,
    left_out: FloatArray,
    sizes: tuple[float, float] | None,
    degrees: float,
    level: float,
) -> MetricEntry:
    """A proportion gets Wilson's interval at its effective size, the rest t on their scale."""
    if not np.isfinite(estimate):
        return no_estimate(
            metric.infinite if np.isinf(estimate) else "It is undefined in this set."
        )
    estimate = float(np.clip(round(estimate, 12), *metric.bounds))
    if not np.isfinite(left_out).all():
        return no_interval(
            estimate, "The result rests on so few subjects that it fails without them."
        )
    variance = float((len(left_out) - 1) * left_out.var())
    if sizes is not None:
        most = sizes[0] if 0 < estimate < 1 else sizes[1]
        size = effective_size(estimate, variance, degrees=degrees, most=most, level=level)
        return wilson_at_size(estimate, size, level=level, method="jackknife_wilson")
    scale = scale_for(metric.bounds)
    centre = scale.forward(estimate)
    if variance < 1e-20 or not np.isfinite(centre):
        return no_interval(estimate, "Every resample gives this value, which is no certainty.")
    margin = student_quantile(level, degrees) * np.sqrt(variance) * scale.slope(estimate)
    low, high = scale.back(centre - margin), scale.back(centre + margin)
    return {"estimate": estimate, "low": low, "high": high, "method": "jackknife_t"}


def _warning(size: float, settings: Settings) -> dict[str, str]:
    sentences = []
    if size < FEW_EFFECTIVE:
        sentences.append(f"The effective size is {size:.0f}, so the intervals may be too narrow.")
    if settings.resample == "class":
        sentences.append("The classes were sampled apart, and the weights do not correct for that.")
    return {"warning": " ".join(sentences)} if sentences else {}
