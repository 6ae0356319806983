"""Learning curves, from nested random subsets of each run's training subjects."""

import math
from dataclasses import asdict

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.procedures.learning import LearningCurve, learning_curve
from sequester.errors import InputError, listing
from sequester.files import Json
from sequester.metrics.arrays import FloatArray
from sequester.plan.benchmark import LearningCurvePlan
from sequester.study.benchmark.fits import Fit
from sequester.study.benchmark.runner import LEVEL, Runner

_DEFAULT_STEPS = 6
_FEWEST_OF_A_CLASS = 8
_FURTHEST_DRAWN = 10
"""The fitted curve is drawn to at most this many times the largest size that was run."""


def learning_curves(runner: Runner, plan: LearningCurvePlan) -> Json:
    """Score each model at each training size, on the test rows of the paired runs."""
    sizes, results = np.array(_sizes(runner, plan)), {}
    for name in runner.plan.models:
        fits = [_subset_fits(runner, name, run, sizes.tolist()) for run in range(runner.plan.runs)]
        runner.finish([fit for row in fits for fit in row], f"Learning curve of {name}")
        scores = np.array([[runner.score(fit).value for fit in row] for row in fits])
        scores = scores[~np.isnan(scores).all(axis=1)]
        usable = ~np.isnan(scores).any(axis=0) & (len(scores) > 0)
        if not usable.all():
            runner.warn(
                "undefined_sizes",
                f"The learning curve of {name} leaves out the sizes {listing(sizes[~usable])}, "
                f"at which some runs have no defined {runner.scorer.metric.name}.",
            )
        if usable.any():
            results[name] = _curve(runner, name, sizes[usable], scores[:, usable], plan.target)
    return results


def _sizes(runner: Runner, plan: LearningCurvePlan) -> list[int]:
    subjects = runner.subjects
    most = len(np.unique(subjects.of_row[~runner.tests[0]]))
    if plan.sizes is not None:
        if max(plan.sizes) > most:
            raise InputError(
                f"benchmark.learning_curve.sizes reaches {max(plan.sizes):,}, but a run trains on "
                f"{most:,} subjects; lower it."
            )
        return sorted(set(plan.sizes))
    counts = np.sort(np.unique(subjects.strata, return_counts=True)[1])
    second_largest = counts[-2:][0] / len(subjects)
    fewest = min(max(_FEWEST_OF_A_CLASS / second_largest, most / 32), most / 2)
    return sorted({round(size) for size in np.geomspace(fewest, most, _DEFAULT_STEPS)})


def _subset_fits(runner: Runner, name: str, run: int, sizes: list[int]) -> list[Fit]:
    """Take the first so many training subjects, in an order that keeps the strata's shares."""
    test = runner.tests[run]
    subjects = runner.sample.take(np.flatnonzero(~test)).by_subject()
    rank = np.full(len(test), len(test))
    rank[~test] = subjects.ranks(runner.draw("subset", run))[subjects.of_row]
    return [runner.fit(name, run, test=test, train=rank < size) for size in sizes]


def _curve(
    runner: Runner, name: str, sizes: ArrayLike, scores: FloatArray, target: float | None
) -> Json:
    curve = learning_curve(
        sizes,
        np.maximum(_flipped(runner, scores), 0),
        target=None if target is None else float(_flipped(runner, target)),
        chance=_chance_error(runner),
        test_to_train=runner.test_to_train(runner.tests[0], ~runner.tests[0]),
        level=LEVEL,
        rng=runner.plan.seed,
    )
    low, high = np.sort(_flipped(runner, [curve.low, curve.high]), axis=0).tolist()
    results: Json = {
        "sizes": [int(size) for size in curve.sizes],
        "mean": _flipped(runner, curve.mean).tolist(),
        "low": low,
        "high": high,
        "runs": len(scores),
        "fit": _fit(runner, curve),
    }
    if target is not None:
        results["target"] = {"score": target} | _needed(runner, name, curve)
    return results


def _fit(runner: Runner, curve: LearningCurve) -> Json:
    if curve.fit is None:
        return {"reason": curve.reason}
    first, last = curve.fit.sizes[0], curve.fit.sizes[-1]
    if curve.needed is not None and math.isfinite(curve.needed.estimate):
        last = min(max(last, curve.needed.estimate), _FURTHEST_DRAWN * last)
    sizes = np.geomspace(first, last, 30)
    scores = _flipped(runner, curve.fit.error_at(sizes))
    return asdict(curve.fit) | {
        "sizes": [int(size) for size in curve.fit.sizes],
        "curve": {"sizes": sizes.tolist(), "scores": scores.tolist()},
    }


def _needed(runner: Runner, name: str, curve: LearningCurve) -> Json:
    needed, reason = curve.needed, curve.reason
    if needed is None:
        return {"size": None, "low": None, "high": None, "extrapolated": False, "reason": reason}
    size, low, high = (
        math.ceil(value) if value < 1e15 else None
        for value in (needed.estimate, needed.low, needed.high)
    )
    if size is None:
        reason = "The fitted curve levels off short of the target."
    elif curve.extrapolated:
        runner.warn(
            "extrapolated",
            f"The {size:,} training subjects that {name} would need for the target lie outside "
            "the sizes that were fitted, so that figure rests on the power law alone.",
        )
    limits = {"size": size, "low": low, "high": high}
    return limits | {"extrapolated": curve.extrapolated, "reason": reason}


def _flipped(runner: Runner, values: ArrayLike) -> FloatArray:
    """Turn scores into errors, or errors back into scores."""
    array = np.asarray(values, dtype=np.float64)
    return 1 - array if runner.scorer.higher_is_better else array


def _chance_error(runner: Runner) -> float | None:
    chance = runner.scorer.metric.chance
    if callable(chance):
        chance = chance(len(runner.stored.manifest.classes or (0, 1)))
    return None if chance is None else float(_flipped(runner, chance))
