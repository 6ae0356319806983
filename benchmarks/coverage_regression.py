"""Coverage of the default 95% intervals of a regression task.

    python benchmarks/coverage_regression.py [--sets 1000] [--table FILE]

`--table` adds samples of 100 rows from a CSV file of real `y`, `score` and `score_b`.
Exits 1 if a cell covers under 93% with normal errors, or under 90% while most of its intervals
carry no warning.
"""

import argparse
import itertools
from functools import cache, partial

import numpy as np
import pandas as pd

from sequester import evaluate_regression

ERRORS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy": lambda rng, n: rng.standard_t(5, n) * 0.6**0.5,
    "skewed": lambda rng, n: (rng.lognormal(0, 0.75, n) - 1.3248) / 1.1512,
}
DESIGNS = [
    *itertools.product(ERRORS, (30, 50, 100, 300), [1]),
    ("normal", 100, 5),
    ("normal", 300, 5),
]
DIFFERENCES = ("mae", "rmse")


def draw(rng, errors, n, rows_per_subject):
    """R² is 0.8. A subject's rows share half of the variance of their errors."""
    subject = np.arange(n) // rows_per_subject
    predicted = 2 * rng.normal(size=n)
    error = ERRORS[errors](rng, n)
    if rows_per_subject > 1:
        error = (error + ERRORS[errors](rng, n)[subject]) / 2**0.5
    return predicted - error, predicted, predicted + rng.normal(0, 0.6, n), subject


def evaluate(y, predicted, against, subject, **options):
    result = evaluate_regression(
        y, predicted, against=against, subject=subject, within=1, **options
    )
    return {**result, **{f"{name} difference": result.comparison[name] for name in DIFFERENCES}}


def draw_rows(rng, table, n):
    return *table[rng.integers(len(table), size=n)].T, None


@cache
def population(errors):
    cases = draw(np.random.default_rng(0), errors, 4_000_000, 1)
    return evaluate(*cases[:3], None, interval="none")


def simulate(truth, sample, sets):
    """Return each metric's shares of intervals that cover, that warn, and that do neither."""
    marks = {name: [] for name in truth}
    for _ in range(sets):
        for name, each in evaluate(*sample(), n_resamples=1000).items():
            covers, warns = each.low <= truth[name].estimate <= each.high, bool(each.warning)
            marks[name].append((covers, warns, not covers and not warns))
    return {name: np.mean(values, axis=0) for name, values in marks.items()}


def scenarios(path):
    """Yield each column's title, true values and sampler."""
    for errors, n, rows in DESIGNS:
        rng = np.random.default_rng([list(ERRORS).index(errors), n, rows])
        title = f"{errors} {n // rows}{f'x{rows}' * (rows > 1)}"
        yield title, population(errors), partial(draw, rng, errors, n, rows)
    if path:
        table = pd.read_csv(path)[["y", "score", "score_b"]].to_numpy()
        truth = evaluate(*table.T, None, interval="none")
        yield "real 100", truth, partial(draw_rows, np.random.default_rng(0), table, 100)


def print_row(*cells):
    print("|", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--table")
    options = parser.parse_args()
    cells = {title: simulate(*rest, options.sets) for title, *rest in scenarios(options.table)}
    print_row("Metric", *cells)
    print("|---" * (len(cells) + 1) + "|")
    falls_short = False
    for name in population("normal"):
        row = [(title, *cell[name][:2]) for title, cell in cells.items()]
        texts = [f"{100 * covered:.1f}{' †' * int(warned > 0.5)}" for _, covered, warned in row]
        print_row(f"`{name}`", *texts)
        falls_short |= any(
            warned <= 0.5 and covered < (0.93 if title.startswith("normal") else 0.9)
            for title, covered, warned in row
        )
    for label, place in (("`rmse` warns", 1), ("`rmse` misses with no warning", 2)):
        print_row(label, *(f"{100 * cell['rmse'][place]:.1f}" for cell in cells.values()))
    return int(falls_short)


if __name__ == "__main__":
    raise SystemExit(main())
