"""Running each part of a benchmark that the plan asks for, and gathering the results."""

import math
from dataclasses import replace
from typing import Any

from sequester.analysis.procedures.sweep import choose_strongest
from sequester.files import Json
from sequester.plan.benchmark import SweepPlan
from sequester.study.benchmark.comparisons import paired_runs
from sequester.study.benchmark.learning import learning_curves
from sequester.study.benchmark.runner import LEVEL, Runner
from sequester.study.benchmark.sites import sites
from sequester.study.benchmark.variation import search_budgets, variance


def benchmark_results(runner: Runner) -> Json:
    """Return the content of `results.json`, but for its format and state."""
    plan, metric = runner.plan, runner.scorer.metric
    results: Json = {
        "metric": metric.name,
        "label": metric.label,
        "higher_is_better": metric.higher_is_better,
        "level": LEVEL,
        "n": len(runner.sample),
        "subjects": len(runner.subjects),
        "runs": plan.runs,
        "size": plan.size,
        "seed": plan.seed,
        **paired_runs(runner),
    }
    parts = {
        "search": search_budgets(runner),
        "sites": plan.site and sites(runner, plan.site),
        "learning_curve": plan.learning_curve and learning_curves(runner, plan.learning_curve),
        "sweep": plan.sweep and _sweep(runner, plan.sweep),
        "variance": plan.variance and variance(runner),
    }
    results |= {name: part for name, part in parts.items() if part}
    stored: Json = _for_json(results | {"warnings": runner.warnings})
    if plan.sweep is not None:
        stored["sweep"]["values"] = plan.sweep.model_dump(mode="json")["values"]
    return stored


def _sweep(runner: Runner, plan: SweepPlan) -> Json:
    """Give every value the same splits and seeds, so that only the setting differs."""
    name = runner.plan.swept_model
    fits = [
        [
            replace(runner.fit(name, run, test=test), params={plan.param: value})
            for value in plan.values
        ]
        for run, test in enumerate(runner.tests)
    ]
    scores = runner.defined(fits, runner.scores(fits, f"Sweep of {plan.param}"))
    choice = choose_strongest(
        scores, margin=plan.margin, higher_is_better=runner.scorer.higher_is_better
    )
    return {
        "model": name,
        "param": plan.param,
        "mean": choice.mean,
        "sd": scores.std(axis=0, ddof=1).tolist(),
        "margin": plan.margin,
        "best": choice.best,
        "chosen": choice.chosen,
    }


def _for_json(value: Any) -> Any:
    """Keep six digits, which machines agree on, and write what is undefined as null."""
    if isinstance(value, dict):
        given = {key: each for key, each in value.items() if key != "reason" or each is not None}
        return {key: _for_json(each) for key, each in given.items()}
    if isinstance(value, list | tuple):
        return [_for_json(each) for each in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value
