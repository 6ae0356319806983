"""Coverage of the default 95% intervals of the other metrics, of differences and of subjects.

    python benchmarks/coverage_defaults.py [--sets 4000] [SCENARIO ...]

The true value is the estimate from two million rows. An unbounded limit covers. A set that gives
no interval claims nothing, so it is counted apart. "Unwarned" is the coverage among intervals
that carry no warning, where there are at least 200.
"""

import argparse
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Prediction, Settings
from sequester.metrics.arrays import expit
from sequester.tasks.binary.truth import Binary
from sequester.tasks.multiclass.truth import Multiclass
from sequester.tasks.survival.truth import Survival

POPULATION = 2_000_000


def binary(rng, n, *, mean, spread, threshold, paired=False):
    """A calibrated model with normal log odds; the comparator sees them through noise."""
    log_odds = rng.normal(mean, spread, n)
    truth = Binary((rng.random(n) < expit(log_odds)).astype(float))
    inputs = {"truth": truth, "model": Prediction(expit(log_odds), threshold)}
    if paired:
        inputs["against"] = Prediction(expit(0.8 * (log_odds + rng.normal(0, 0.8, n))), threshold)
    return inputs


def clustered(rng, n, *, rows):
    """Each subject has one label, and half of the scores' variance is between subjects."""
    subject = np.arange(n) // rows
    label = (rng.random(n // rows) < 0.4)[subject]
    log_odds = 2.25 * (label - 0.5) - 0.4
    log_odds += (rng.normal(size=n // rows)[subject] + rng.normal(size=n)) * 1.5 / np.sqrt(2)
    model = Prediction(expit(log_odds), 0.5)
    return {"truth": Binary(label.astype(float)), "model": model, "subject": subject}


def survival(rng, n):
    """Proportional hazards, with about 45% censored and follow-up that ends at time 3."""
    risk = rng.normal(0, 0.8, n)
    time, end = rng.exponential(2 * np.exp(-risk)), np.minimum(rng.exponential(4, n), 3)
    truth = Survival(np.minimum(time, end), (time <= end).astype(float), horizon=1.5)
    model = Prediction(np.column_stack([risk, -np.expm1(-0.75 * np.exp(risk))]))
    return {"truth": truth, "model": model}


def multiclass(rng, n):
    odds = np.exp(rng.normal([0.5, 0, 0, -0.5], 1.5, (n, 4)))
    probability = odds / odds.sum(axis=1, keepdims=True)
    label = (rng.random((n, 1)) > probability.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return {"truth": Multiclass(label, tuple("abcd")), "model": Prediction(probability)}


COMMON = partial(binary, mean=-0.5, spread=1.5, threshold=0.5)  # 42% positive, AUC 0.81.
RARE = partial(binary, mean=-3.4, spread=2.0, threshold=0.1)  # 10% positive, AUC 0.89.
STRONG = partial(binary, mean=0.0, spread=8.0, threshold=0.5)  # 50% positive, AUC 0.98.
CLOSED = ("sensitivity", "specificity", "ppv", "lr_pos", "lr_neg")
RESAMPLED = ("average_precision", "balanced_accuracy", "mcc", "brier", "log_loss", "oe_ratio")
SINGLE = (*CLOSED, *RESAMPLED, "calibration_slope")
PAIRED = ("auc", "sensitivity", "accuracy", "ppv", "npv", "brier")
CLUSTERED = ("auc", "sensitivity", "lr_pos", "brier")
SCENARIOS = {
    "common-60": (COMMON, 60, SINGLE),
    "common-200": (COMMON, 200, SINGLE),
    "rare-200": (RARE, 200, SINGLE),
    "rare-500": (RARE, 500, SINGLE),
    "strong-200": (STRONG, 200, SINGLE),
    "paired-common-60": (partial(COMMON, paired=True), 60, PAIRED),
    "paired-common-200": (partial(COMMON, paired=True), 200, PAIRED),
    "paired-rare-200": (partial(RARE, paired=True), 200, PAIRED),
    "paired-strong-200": (partial(STRONG, paired=True), 200, PAIRED),
    "subjects-15x10": (partial(clustered, rows=10), 150, CLUSTERED),
    "subjects-50x5": (partial(clustered, rows=5), 250, CLUSTERED),
    "survival-50": (survival, 50, ("c_index", "uno_c", "auc", "brier", "calibration_slope")),
    "survival-150": (survival, 150, ("c_index", "uno_c", "auc", "brier", "oe_ratio")),
    "multiclass-200": (multiclass, 200, ("auc", "balanced_accuracy", "brier")),
}


def entries(inputs, settings):
    result = assess(**inputs, settings=settings)
    return result.get("difference", result["metrics"])


def simulate(name, sets):
    """Return, for each metric, how many sets gave an interval and how many of those covered."""
    draw, n, metrics = SCENARIOS[name]
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    settings = Settings(metrics=metrics)
    population = {**draw(rng, POPULATION), "subject": None}
    truths = entries(population, replace(settings, method="none"))
    tallies = defaultdict(Counter)
    for seed in range(sets):
        for metric, entry in entries(draw(rng, n), replace(settings, seed=seed)).items():
            if entry["method"] == "none":
                continue
            low = -np.inf if entry["low"] is None else entry["low"]
            high = np.inf if entry["high"] is None else entry["high"]
            covered = low <= truths[metric]["estimate"] <= high
            quiet = "warning" not in entry
            tallies[metric].update(given=1, covered=covered, quiet=quiet, both=quiet and covered)
    return tallies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=4000)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    arguments = parser.parse_args()
    print("| Scenario | Metric | Coverage | No interval | Warned | Unwarned |")
    print("|---|---|---|---|---|---|")
    for name in arguments.scenarios:
        for metric, tally in simulate(name, arguments.sets).items():
            given, quiet = tally["given"], tally["quiet"]
            shares = (tally["covered"] / given, 1 - given / arguments.sets, 1 - quiet / given)
            unwarned = f"{tally['both'] / quiet:.1%}" if quiet >= 200 else ""
            cells = (name, metric, *(f"{share:.1%}" for share in shares), unwarned)
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
