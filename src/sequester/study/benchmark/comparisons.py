"""Paired runs of the listed models, and the comparison of every pair."""

import itertools
from dataclasses import asdict, replace

import numpy as np

from sequester.analysis.planning.sizes import runs_needed
from sequester.analysis.procedures.outperforming import Outperforming, probability_of_outperforming
from sequester.analysis.procedures.replicability import holm
from sequester.analysis.procedures.t_tests import corrected_t_test, five_by_two_test
from sequester.files import Json
from sequester.metrics.arrays import FloatArray
from sequester.study.benchmark.fits import Fit
from sequester.study.benchmark.runner import LEVEL, Runner


def paired_fits(runner: Runner) -> list[list[Fit]]:
    """Return a row per run and a column per model. A row shares its split."""
    return [
        [replace(runner.fit(name, run, test=test), every_trial=True) for name in runner.plan.models]
        for run, test in enumerate(runner.tests)
    ]


def paired_runs(runner: Runner) -> Json:
    """Return the `models` and `comparisons` of the results."""
    names, fits = runner.plan.models, paired_fits(runner)
    every_run = runner.scores(fits, "Paired runs")
    scores = runner.defined(fits, every_run)
    _warn_of_few_runs(runner, len(scores))
    models = {
        name: {"mean": column.mean(), "sd": column.std(ddof=1), "scores": with_gaps.tolist()}
        for name, column, with_gaps in zip(names, scores.T, every_run.T, strict=True)
    }
    pairs = list(itertools.combinations(range(len(names)), 2))
    comparisons = [_compare(runner, scores, *pair) for pair in pairs]
    p_values = np.array([each["corrected_t"]["p"] for each in comparisons])
    adjusted = np.where(np.isnan(p_values), np.nan, holm(np.nan_to_num(p_values, nan=1)))
    for comparison, p_holm in zip(comparisons, adjusted, strict=True):
        comparison["corrected_t"]["p_holm"] = p_holm
    if runner.plan.five_by_two:
        halves = _five_by_two_scores(runner)
        for comparison, (a, b) in zip(comparisons, pairs, strict=True):
            comparison["five_by_two"] = asdict(five_by_two_test(halves[..., a], halves[..., b]))
    return {"models": models, "comparisons": comparisons}


def _compare(runner: Runner, scores: FloatArray, a: int, b: int) -> Json:
    model, against = runner.plan.models[a], runner.plan.models[b]
    outperforming = probability_of_outperforming(
        scores[:, a], scores[:, b], higher_is_better=runner.scorer.higher_is_better, level=LEVEL
    )
    ratio = runner.test_to_train(runner.tests[0], ~runner.tests[0])
    test = corrected_t_test(scores[:, a], scores[:, b], test_to_train=ratio, level=LEVEL)
    if outperforming.verdict in ("better", "worse") and test.low <= 0 <= test.high:
        runner.warn(
            "this_data_only",
            f"{model} is {outperforming.verdict} than {against} on this data set, but the "
            f"corrected t test (p = {test.p:.2g}) does not show that it would be on another "
            "sample from the same population.",
        )
    return {
        "model": model,
        "against": against,
        "summary": _summary(model, against, outperforming),
        "outperforming": asdict(outperforming),
        "corrected_t": {key: value for key, value in asdict(test).items() if key != "p_greater"},
    }


def _summary(model: str, against: str, result: Outperforming) -> str:
    runs = result.wins + result.ties + result.losses
    ties = f" and tied in {result.ties}" if result.ties else ""
    verdict = {
        "better": f"{model} is better on this data set",
        "worse": f"{model} is worse on this data set",
        "not meaningful": "a difference, but too small to be meaningful",
        "not significant": "no significant difference",
    }[result.verdict]
    return (
        f"{model} outperformed {against} in {result.wins} of {runs} runs{ties} (probability "
        f"{result.estimate:.2f}, {result.low:.2f} to {result.high:.2f}): {verdict}."
    )


def _five_by_two_scores(runner: Runner) -> FloatArray:
    """Return scores by round, half and model."""
    fits = []
    for number in range(5):
        half = runner.subjects.share(0.5, draw=runner.draw("5x2", number), setting="5x2cv's share")
        for side, test in enumerate((half, ~half)):
            run = f"5x2 {number} {side}"
            fits.append([runner.fit(name, run, test=test) for name in runner.plan.models])
    scores = runner.scores(fits, "5x2cv")
    for row, values in zip(fits, scores, strict=True):
        if np.isnan(values).any():
            raise runner.undefined(row[0], runner.score(row[0]))
    return scores.reshape(5, 2, -1)


def _warn_of_few_runs(runner: Runner, defined: int) -> None:
    plan = runner.plan
    if defined < plan.runs:
        runner.warn(
            "undefined_runs",
            f"In {plan.runs - defined} of {plan.runs} runs no model has a defined "
            f"{runner.scorer.metric.name}, and those runs are left out. Raise benchmark.size.",
        )
    if defined < runs_needed() and len(plan.models) > 1:
        runner.warn(
            "few_runs",
            f"The comparison rests on {defined} runs, and its decision rule is made for "
            f"{runs_needed()} or more. Raise benchmark.runs.",
        )
