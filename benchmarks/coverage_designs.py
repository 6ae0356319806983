"""Coverage of the default 95% intervals under sampling weights, imputation and several labels.

    python benchmarks/coverage_designs.py [SETS] [weights|imputation|labels]

True values come from a million cases. A † marks a cell in which most intervals carry a warning.
It exits 1 if any other cell covers under 93%.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import expit

from sequester import Estimate, Evaluation, evaluate, evaluate_multilabel

BINARY = ["auc", "sensitivity", "specificity", "ppv", "npv", "brier", "calibration_slope"]
BINARY += ["oe_ratio"]
LABELS = ["auc", "average_precision", "auc_micro", "average_precision_micro"]
Draw = Callable[..., Evaluation]


def population(n: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Return outcomes with a prevalence of 15%, two models' risks, and a screening result."""
    x, other, noise = rng.normal(size=(3, n))
    y = rng.random(n) < expit(-2.3 + 1.3 * x + 0.5 * other)
    return y, expit(-2.2 + 1.25 * x), expit(-2 + 0.6 * (x + noise)), x + other + y > 2


def weighted(n: int, rng: np.random.Generator, *, by_outcome: bool, **options) -> Evaluation:
    """Sample all of one stratum of a cohort, and a sixth of the other."""
    y, score, rival, screened = population(n, rng)
    options |= {"threshold": 0.15, "metrics": BINARY}
    if options.get("interval") == "none":
        return evaluate(y, score, against=rival, **options)
    stratum = y if by_outcome else screened
    rest = np.flatnonzero(~stratum)
    rows = np.append(np.flatnonzero(stratum), rest[: len(rest) // 6])
    weight = np.where(stratum, 1, len(rest) / (len(rest) // 6))[rows]
    design = {"weight": weight, "stratum": stratum[rows]}
    return evaluate(y[rows], score[rows], against=rival[rows], **design, **options)


def imputed(n: int, rng: np.random.Generator, **options) -> Evaluation:
    """Lose a predictor in 30% of cases, and draw it ten times from its posterior given the rest."""
    y = rng.random(n) < 0.3
    x, z = rng.normal(size=(2, n)) + np.outer([1.0, 0.7], y)
    options |= {"threshold": 0.3, "metrics": BINARY}

    def risks(values: np.ndarray) -> np.ndarray:
        return expit(-1.6 + values + 0.7 * z)

    rival = expit(-1.1 + 0.7 * z)
    if options.get("interval") == "none":
        return evaluate(y, risks(x), against=rival, **options)
    is_seen, design = rng.random(n) > 0.3, np.column_stack([np.ones(n), y, z])
    fit, (squares,), *_ = np.linalg.lstsq(design[is_seen], x[is_seen])
    spread, scores = np.linalg.inv(design[is_seen].T @ design[is_seen]), []
    for _ in range(10):
        variance = squares / rng.chisquare(is_seen.sum() - 3)
        mean = design @ rng.multivariate_normal(fit, variance * spread)
        scores.append(risks(np.where(is_seen, x, rng.normal(mean, variance**0.5))))
    stacked = {"against": np.tile(rival, 10), "imputation": np.repeat(np.arange(10), n)}
    return evaluate(np.tile(y, 10), np.ravel(scores), **stacked, n_resamples=100, **options)


def labelled(n: int, rng: np.random.Generator, **options) -> Evaluation:
    """Draw four related labels, from common to rare, of which a fifth are unknown."""
    signal = rng.normal(size=(n, 4)) + 0.5 * rng.normal(size=(n, 1))
    linear = 1.2 * signal + [0, -0.7, -1.4, -2.2]
    y = np.where(rng.random((n, 4)) < 0.2, np.nan, rng.random((n, 4)) < expit(linear))
    rival = expit(linear + rng.normal(size=(n, 4)))
    options |= {"metrics": LABELS, "n_resamples": 1000}
    return evaluate_multilabel(y, expit(linear), against=rival, **options)


def entries(result: Evaluation) -> dict[str, Estimate]:
    """Return the metrics, and the differences in the first two."""
    differences = {f"{name} difference": result.comparison[name] for name in list(result)[:2]}
    return dict(result) | differences


def rows_of(title: str, draw: Draw, sizes: tuple[int, ...], sets: int) -> Iterator[bool]:
    """Print a row for each size, and yield whether each cell falls short with no warning."""
    rng = np.random.default_rng(0)
    true = entries(draw(1_000_000, rng, interval="none"))
    print(f"\n| {title} | " + " | ".join(f"`{name}`" for name in true) + " |")
    for n in sizes:
        found, cells = [entries(draw(n, rng)) for _ in range(sets)], []
        for name, entry in true.items():
            own = [each[name] for each in found if not np.isnan(each[name].low)]
            coverage = np.mean([each.low <= entry.estimate <= each.high for each in own])
            is_warned = np.mean([each.warning is not None for each in own]) > 0.5
            cells.append(f"{100 * coverage:.1f}{' †' if is_warned else ''}")
            yield not is_warned and coverage < 0.93
        print(f"| {n:,} | " + " | ".join(cells) + " |", flush=True)


SCENARIOS = {
    "weights": [
        ("Cohort, sampled by screening", partial(weighted, by_outcome=False), (300, 1000, 4000)),
        ("Cohort, sampled by outcome", partial(weighted, by_outcome=True), (300, 1000, 4000)),
    ],
    "imputation": [("Cases, imputed", imputed, (60, 150, 500))],
    "labels": [("Cases, four labels", labelled, (100, 300, 600))],
}


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    chosen = [each for name in sys.argv[2:] or SCENARIOS for each in SCENARIOS[name]]
    sys.exit(int(sum(short for each in chosen for short in rows_of(*each, count)) > 0))
