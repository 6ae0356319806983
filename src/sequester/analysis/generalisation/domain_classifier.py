"""How well the features tell one set of cases from another."""

import math
from typing import Any

import numpy as np

from sequester.analysis.assessment import assess
from sequester.analysis.columns import concatenated, design
from sequester.analysis.inputs import Prediction, Settings
from sequester.analysis.sample import Sample
from sequester.intervals.bootstrap import normal_quantile
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray
from sequester.tasks.binary.truth import Binary

FOLDS = 5
FEWEST_SUBJECTS = 10
MOST_ROWS = 10_000
MOST_CELLS = 1_000_000
FEWEST_ROWS_KEPT = 500
NAMED_FEATURES = 5


def domain_auc(
    development: Sample, here: Sample, *, settings: Settings, rng: np.random.Generator
) -> dict[str, Any]:
    """The cross-validated AUC of a classifier that tells `here` from `development`.

    The classifier is a ridge discriminant on ranks, squared ranks, levels and missingness, and a
    subject's rows share a fold. Every pair of cases enters the AUC twice, each once training the
    model that scores the other. That doubles its variance when the sets are alike, so the
    interval is the usual one at twice the variance.
    """
    most_rows = int(np.clip(MOST_CELLS // max(1, len(here.columns)), FEWEST_ROWS_KEPT, MOST_ROWS))
    first, second = development.subsample(most_rows, rng), here.subsample(most_rows, rng)
    if min(first.n_units, second.n_units) < FEWEST_SUBJECTS:
        return {"reason": f"Telling two sets apart needs {FEWEST_SUBJECTS} subjects in each."}
    theirs = {column.name: column for column in first.columns}
    joined = [concatenated(theirs[own.name], own) for own in second.columns if own.name in theirs]
    terms, names = design([column for column in joined if column is not None], spread=True)
    if not names:
        return {"reason": "The two sets share no feature that varies."}
    terms = (terms - terms.mean(axis=0)) / terms.std(axis=0)
    is_here = np.arange(len(terms)) >= len(first)
    folds = np.concatenate([_folds(first, rng), _folds(second, rng)])
    scores = np.empty(len(terms))
    for fold in range(FOLDS):
        held = folds == fold
        direction, centre = _discriminant(terms[~held], is_here[~held])
        scores[held] = (terms[held] - centre) @ direction
    units = np.concatenate([first.units, second.units + first.n_units])
    return _auc(is_here, scores, units, settings) | {
        "n": len(terms),
        "folds": FOLDS,
        "subsampled": len(terms) < len(development) + len(here),
        "features": _most_telling(terms, is_here, names),
    }


def _folds(sample: Sample, rng: np.random.Generator) -> IntArray:
    return rng.permutation(sample.n_units)[sample.units] % FOLDS


def _discriminant(terms: FloatArray, is_here: BoolArray) -> tuple[FloatArray, FloatArray]:
    """The direction that separates the sets, and the point midway between them.

    Measuring from that point, not from an intercept, makes the folds' scores comparable.
    """
    n, width = terms.shape
    means = terms[~is_here].mean(axis=0), terms[is_here].mean(axis=0)
    centred = terms - terms.mean(axis=0)
    target = is_here - is_here.mean()
    penalty = 0.1 * n + width
    if width <= n:
        direction = np.linalg.solve(
            centred.T @ centred + penalty * np.eye(width), centred.T @ target
        )
    else:
        direction = centred.T @ np.linalg.solve(centred @ centred.T + penalty * np.eye(n), target)
    return direction, (means[0] + means[1]) / 2


def _auc(
    is_here: BoolArray, scores: FloatArray, units: IntArray, settings: Settings
) -> dict[str, Any]:
    doubled = math.erf(normal_quantile(settings.level))
    wider = Settings(level=min(doubled, 1 - 1e-12), seed=settings.seed, metrics=("auc",))
    # Rounded, so that equal cases stay tied whatever the order of summation.
    truth, model = Binary(is_here.astype(float)), Prediction(scores.round(10))
    result = assess(truth, model, subject=units, settings=wider)["metrics"]["auc"]
    method = f"{result['method']}, variance doubled"
    return {
        "estimate": result["estimate"],
        "low": result["low"],
        "high": result["high"],
        "method": method,
    }


def _most_telling(terms: FloatArray, is_here: BoolArray, names: list[str]) -> list[str]:
    gaps = np.abs(terms[is_here].mean(axis=0) - terms[~is_here].mean(axis=0)).round(10)
    ordered = dict.fromkeys(names[position] for position in np.argsort(-gaps, kind="stable"))
    return list(ordered)[:NAMED_FEATURES]
