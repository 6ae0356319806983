"""What the scores owe to the split, the seed and the search, and to the search's length."""

from dataclasses import asdict, replace

import numpy as np

from sequester.analysis.procedures.budget import search_curve
from sequester.analysis.procedures.variance import variance_by_source
from sequester.files import Json
from sequester.plan.search import SearchPlan
from sequester.study.benchmark.comparisons import paired_fits
from sequester.study.benchmark.fits import Fit
from sequester.study.benchmark.runner import LEVEL, Runner


def variance(runner: Runner) -> Json:
    """Redraw one source at a time, holding the others as in the first run that has a score."""
    results = {}
    for name, fits in _by_model(runner).items():
        first = replace(fits[0], every_trial=False)
        varied = {
            "split": [replace(first, train=fit.train, test=fit.test) for fit in fits],
            "seed": [replace(first, seed=fit.seed) for fit in fits],
            "search": [replace(first, search_seed=fit.search_seed) for fit in fits],
            "all": fits,
        }
        if runner.stored.plan.models[name].search is None:
            del varied["search"]
        runner.finish([fit for each in varied.values() for fit in each], f"Variance of {name}")
        scores = {
            source: [_required(runner, fit) for fit in each] for source, each in varied.items()
        }
        spreads = variance_by_source(scores, level=LEVEL)
        results[name] = {source: asdict(spread) for source, spread in spreads.items()}
    return results


def search_budgets(runner: Runner) -> Json:
    """Average each run's curve of expected score against the number of trials."""
    plans = {name: runner.stored.plan.models[name].search for name in runner.plan.models}
    if not any(plans.values()):
        return {}
    curves = {
        name: _budget_curve(runner, plan, fits)
        for name, fits in _by_model(runner).items()
        if (plan := plans[name]) is not None
    }
    return {name: curve for name, curve in curves.items() if curve is not None}


def _budget_curve(runner: Runner, plan: SearchPlan, fits: list[Fit]) -> Json | None:
    inner_metric = plan.metric_for(runner.stored.plan.outcome)
    curves = []
    for fit in fits:
        fitted = runner.fitted(fit)
        outer = [runner.score(fit, values).value for values in fitted["trials"]]
        if np.isnan(fitted["inner"] + outer).any():
            runner.warn(
                "undefined_trials",
                f"Some trials of {fit.model} have no defined score, so it has no curve of score "
                "against search budget. Narrow the search, or choose another metric.",
            )
            return None
        higher_is_better = bool(inner_metric.higher_is_better)
        curves.append(search_curve(fitted["inner"], outer, higher_is_better=higher_is_better))
    tests = np.array([curve.test for curve in curves])
    return {
        "budget": list(curves[0].budget),
        "validation_metric": inner_metric.name,
        "validation": np.mean([curve.validation for curve in curves], axis=0).tolist(),
        "test": tests.mean(axis=0).tolist(),
        "test_sd": tests.std(axis=0, ddof=1).tolist(),
    }


def _by_model(runner: Runner) -> dict[str, list[Fit]]:
    """Return each model's paired runs, but for those that have no score."""
    rows = [row for row in paired_fits(runner) if not np.isnan(runner.score(row[0]).value)]
    return {name: [row[column] for row in rows] for column, name in enumerate(runner.plan.models)}


def _required(runner: Runner, fit: Fit) -> float:
    score = runner.score(fit)
    if np.isnan(score.value):
        raise runner.undefined(fit, score)
    return score.value
