"""Performance within the levels of a confounder, where it can do nothing for the model."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from sequester.analysis.assessment import assess
from sequester.analysis.columns import Column
from sequester.analysis.data import MISSING_GROUP
from sequester.analysis.generalisation.confounding import (
    cross_table,
    is_continuous,
    level_codes,
    table_information,
)
from sequester.analysis.inputs import Settings
from sequester.analysis.sample import Sample
from sequester.analysis.task import AnyTask
from sequester.limits import FEWEST_IN_LEVEL, MAX_SUBGROUP_LEVELS
from sequester.metrics.arrays import IntArray

LEAST_EXPECTED = 5


def within_levels(sample: Sample, confounder: Column, *, settings: Settings) -> dict[str, Any]:
    """Assess each level, average one metric over them, and relate the levels to the outcome.

    A level with fewer than five subjects is counted in `left_out` and not named.
    """
    codes = level_codes(confounder)
    subjects = np.bincount(np.unique(codes * sample.n_units + sample.units) // sample.n_units)
    shown = np.flatnonzero(subjects >= FEWEST_IN_LEVEL)
    if not 2 <= len(shown) <= MAX_SUBGROUP_LEVELS:
        reason = (
            f"This needs 2 to {MAX_SUBGROUP_LEVELS} levels with {FEWEST_IN_LEVEL} subjects or "
            f"more, and {confounder.name} has {len(shown):,} in this set."
        )
        return {"name": confounder.name, "reason": reason}
    cases = replace(sample, columns=[])
    task, has_threshold = sample.truth.task, sample.model.threshold is not None
    names = tuple(
        name
        for name in task.level_metrics
        if has_threshold or "threshold" not in task.metrics[name].needs
    )
    levels = [
        {"level": name} | _level(cases.take(codes == code), replace(settings, metrics=names))
        for code, name in zip(shown, _level_names(confounder, codes, shown), strict=True)
    ]
    ranking = names[0]
    quick = Settings(method="none", metrics=(ranking,))
    overall = assess(sample.truth, sample.model, settings=quick)["metrics"][ranking]["estimate"]
    kept = np.isin(codes, shown)
    return {
        "name": confounder.name,
        "cut": is_continuous(confounder),
        "levels": levels,
        "left_out": int(np.sum(~kept)),
        "association": _association(cases.take(kept), codes[kept]),
        "overall": {ranking: overall},
        "within": {
            ranking: _average(task, levels, ranking, nested=subjects.sum() == sample.n_units)
        },
    }


def _level(cases: Sample, settings: Settings) -> dict[str, Any]:
    result = assess(cases.truth, cases.model, subject=cases.subject, settings=settings)
    level = {"n": result["n"], "counts": result["counts"], "metrics": result["metrics"]}
    if rate := cases.truth.task.summaries(cases, settings.level).get("prevalence"):
        level["outcome"] = rate
    return level


def _level_names(confounder: Column, codes: IntArray, shown: IntArray) -> list[str]:
    """Quantile groups are named by their means, since a cut point is some case's value."""
    cut = is_continuous(confounder)
    n_groups = len(np.unique(codes[~np.isnan(confounder.values)]))
    names = []
    for code in shown:
        values = confounder.values[codes == code]
        if np.isnan(values[0]):
            names.append(MISSING_GROUP)
        elif confounder.levels is not None:
            names.append(confounder.levels[int(values[0])])
        elif cut:
            names.append(f"group {code + 1} of {n_groups} (mean {values.mean():.4g})")
        else:
            names.append(f"{values[0]:.15g}")
    return names


def _average(task: AnyTask, levels: list[Any], name: str, *, nested: bool) -> dict[str, Any]:
    """The weighted mean over the levels that have an interval, with limits by MOVER.

    Unless each subject is `nested` in one level, the levels may be correlated. Their errors are
    then added outright, which is the worst case.
    """
    keys = ("estimate", "low", "high")
    usable = [row for row in levels if all(row["metrics"][name][key] is not None for key in keys)]
    if not usable:
        reason = "No level has enough cases of each outcome for an interval."
        return dict.fromkeys(keys) | {"method": "mover", "reason": reason}
    estimates, lows, highs = np.array([[row["metrics"][name][k] for row in usable] for k in keys])
    weights = np.array([task.precision(row) for row in usable])
    weights /= weights.sum()
    estimate = float(weights @ estimates)
    below, above = (
        float(np.linalg.norm(weights * (limits - estimates), ord=2 if nested else 1))
        for limits in (lows, highs)
    )
    return {
        "estimate": estimate,
        "low": estimate - below,
        "high": estimate + above,
        "method": "mover",
        "levels": [row["level"] for row in usable],
    }


def _association(cases: Sample, codes: IntArray) -> dict[str, Any]:
    outcome, level = (
        np.unique(part, return_inverse=True)[1]
        for part in (cases.truth.task.strata(cases.truth), codes)
    )
    table = cross_table(outcome, level)
    if min(table.shape) < 2:
        return {"reason": "Every case has the same outcome."}
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi_square = np.sum((table - expected) ** 2 / expected)
    association = {
        "mutual_information": table_information(table),
        "cramers_v": float(np.sqrt(chi_square / table.sum() / (min(table.shape) - 1))),
    }
    if cases.clustered or expected.min() < 1 or np.mean(expected < LEAST_EXPECTED) > 0.2:
        warning = "The chi-square test needs one row a subject, and cells that are not sparse."
        return association | {"p": None, "warning": warning}
    degrees = (table.shape[0] - 1) * (table.shape[1] - 1)
    return association | {"p": float(special.chdtrc(degrees, chi_square))}
