"""Coverage of the default 95% intervals under competing risks, and of a threshold's rates.

    python benchmarks/coverage_competing.py [--sets 1000]

Hazards are constant, and the model gives the true risk by the horizon. The true values are those
of 400,000 cases. Exits 1 if a cell covers under 93% while most of its intervals carry no warning.
"""

import argparse
import time
from functools import cache
from typing import NamedTuple

import joblib
import numpy as np

from sequester import evaluate_survival
from sequester.analysis.curves import curves
from sequester.analysis.inputs import Prediction
from sequester.tasks.survival.truth import Survival

RATES = ("sensitivity", "specificity", "ppv", "npv")
DIFFERENCES = ("uno_c", "auc", "brier", "calibration_slope", "sensitivity", "ppv")
TARGET = 0.93
SMOOTH_AT = 0.3


class Hazards(NamedTuple):
    competing: float
    censoring: float


DESIGNS = {
    "100": (100, Hazards(0.5, 0.3)),
    "300": (300, Hazards(0.5, 0.3)),
    "300, heavy censoring": (300, Hazards(0.5, 1.0)),
    "300, no competing event": (300, Hazards(0, 0.3)),
}


def risk(signal, other):
    own = 0.4 * np.exp(signal)
    return own / (own + other) * -np.expm1(-own - other)


def draw(rng, n, hazards):
    """Return times, events, the true risks and a weaker model's."""
    signal, frailty, noise = rng.normal(size=(3, n))
    other = hazards.competing * np.exp(frailty / 2)
    rates = np.array([np.full(n, hazards.censoring), 0.4 * np.exp(signal), other])
    with np.errstate(divide="ignore"):
        times = rng.exponential(size=rates.shape) / rates
    weaker = risk((signal + noise) / 2, other)
    return times.min(axis=0), times.argmin(axis=0), risk(signal, other), weaker


def evaluate(cases, hazards, **options):
    """Return each metric and difference by name."""
    result = evaluate_survival(
        *cases[:3],
        against=cases[3],
        competing=2 if hazards.competing else None,
        metrics=None if hazards.competing else RATES,
        horizon=1,
        threshold=0.3,
        **options,
    )
    compared = [name for name in DIFFERENCES if name in result]
    return {**result, **{f"{name} difference": result.comparison[name] for name in compared}}


@cache
def population(hazards):
    return evaluate(draw(np.random.default_rng(0), 400_000, hazards), hazards, interval="none")


def band_covers(cases, hazards):
    """Tell whether the smooth calibration curve's band holds the diagonal at one risk."""
    truth = Survival(cases[0], cases[1] * 1.0, 1, competing=bool(hazards.competing))
    points = curves(truth, Prediction(cases[2])).get("calibration_smooth", [])
    bands = [point for point in points if point["predicted"] == SMOOTH_AT]
    return all(band["low"] <= SMOOTH_AT <= band["high"] for band in bands) if bands else None


def simulate(seed, n, hazards, sets):
    """Return each metric's shares of intervals that cover and that warn. No interval is a miss."""
    rng, truth = np.random.default_rng(seed), population(hazards)
    marks = {name: [] for name in truth}
    for _ in range(sets):
        cases = draw(rng, n, hazards)
        for name, each in evaluate(cases, hazards, n_resamples=1000).items():
            marks[name].append((each.low <= truth[name].estimate <= each.high, bool(each.warning)))
        if n > 100 and hazards.competing and (covers := band_covers(cases, hazards)) is not None:
            marks.setdefault("calibration_smooth", []).append((covers, False))
    return {name: np.mean(values, axis=0) for name, values in marks.items()}


def print_row(*cells):
    print("|", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1000)
    sets = parser.parse_args().sets
    columns = [simulate(seed, *each, sets) for seed, each in enumerate(DESIGNS.values(), start=1)]
    print_row("Metric", *DESIGNS)
    print("|---" * (len(columns) + 1) + "|")
    for name in dict.fromkeys(name for column in columns for name in column):
        cells = (column.get(name) for column in columns)
        texts = ("" if c is None else f"{100 * c[0]:.1f}{' †' * int(c[1] > 0.5)}" for c in cells)
        print_row(f"`{name}`", *texts)
    print(f"\n† Most intervals carry a warning. {time.process_time():.0f} CPU seconds.")
    cells = (cell for column in columns for cell in column.values())
    return int(any(covered < TARGET and warned <= 0.5 for covered, warned in cells))


if __name__ == "__main__":
    with joblib.parallel_config(n_jobs=1):
        raise SystemExit(main())
