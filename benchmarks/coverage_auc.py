"""Coverage of the default 95% AUC interval on binormal scores, in 36 cells.

    python benchmarks/coverage_auc.py [--sets 4000]

Exits 1 if a cell covers under 92.5%, or if the median width is over 1.10 of logit DeLong's.
"""

import argparse
import itertools
import math
from statistics import NormalDist

import numpy as np

from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Prediction, Settings
from sequester.intervals.auc import logit_limits
from sequester.intervals.bootstrap import normal_quantile
from sequester.tasks.binary.truth import Binary

LEAST_COVERAGE, MOST_WIDTH = 0.925, 1.10
SETTINGS = Settings(metrics=("auc",))


def simulate(area, n, prevalence, spread, sets):
    """Return the default's coverage, logit DeLong's, and the ratios of their widths."""
    rng = np.random.default_rng([round(100 * area), n, round(100 * prevalence), spread])
    positive = np.arange(n) < round(n * prevalence)
    truth = Binary(positive.astype(float))
    shift = NormalDist().inv_cdf(area) * math.hypot(1, spread)
    covered, plainly_covered, ratios = 0, 0, []
    for _ in range(sets):
        score = rng.normal(shift * positive, np.where(positive, spread, 1))
        entry = assess(truth, Prediction(score), settings=SETTINGS)["metrics"]["auc"]
        covered += entry["low"] <= area <= entry["high"]
        low, high = logit_limits(entry["estimate"], entry.get("se", 0), normal_quantile(0.95))
        plainly_covered += low <= area <= high
        if high > low:
            ratios.append((entry["high"] - entry["low"]) / (high - low))
    return covered / sets, plainly_covered / sets, ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=4000)
    sets = parser.parse_args().sets
    print("| AUC | Rows | Prevalence | Spread | Default | Logit DeLong | Median width ratio |")
    print("|---|---|---|---|---|---|---|")
    coverages, medians, every_ratio = [], [], []
    for cell in itertools.product((0.7, 0.9, 0.98), (50, 200, 1000), (0.5, 0.1), (1, 2)):
        coverage, plain, ratios = simulate(*cell, sets)
        coverages.append(coverage)
        medians.append(np.median(ratios))
        every_ratio += ratios
        figures = (*cell, f"{coverage:.1%}", f"{plain:.1%}", f"{medians[-1]:.2f}")
        print("|", " | ".join(map(str, figures)), "|", flush=True)
    print(f"\nCoverage from {min(coverages):.1%} to {max(coverages):.1%}.")
    print(
        f"Median width ratio {np.median(every_ratio):.2f} over all sets, "
        f"{np.median(medians):.2f} over cells, {max(medians):.2f} in the widest cell."
    )
    width = max(np.median(every_ratio), np.median(medians))
    return int(min(coverages) < LEAST_COVERAGE or width > MOST_WIDTH)


if __name__ == "__main__":
    raise SystemExit(main())
