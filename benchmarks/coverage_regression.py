"""Coverage of the default 95% intervals of a regression task.

    python benchmarks/coverage_regression.py [--sets 1000]

Exits 1 if a cell covers under 93% with normal errors, or under 90% while most of its intervals
carry no warning.
"""

import argparse
import itertools

import numpy as np

from sequester import evaluate_regression

ERRORS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy": lambda rng, n: rng.standard_t(5, n) * 0.6**0.5,
    "skewed": lambda rng, n: (rng.lognormal(0, 0.75, n) - 1.3248) / 1.1512,
}
DESIGNS = [*itertools.product(ERRORS, (30, 100, 300), [1]), ("normal", 100, 5), ("normal", 300, 5)]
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


def simulate(errors, n, rows_per_subject, sets):
    """Return each metric's coverage, and the share of its intervals that carry a warning."""
    rng = np.random.default_rng([list(ERRORS).index(errors), n, rows_per_subject])
    truth = evaluate(*draw(rng, errors, 4_000_000, 1)[:3], None, interval="none")
    marks = {name: [] for name in truth}
    for _ in range(sets):
        for name, each in evaluate(
            *draw(rng, errors, n, rows_per_subject), n_resamples=1000
        ).items():
            marks[name].append((each.low <= truth[name].estimate <= each.high, bool(each.warning)))
    return {name: np.mean(values, axis=0) for name, values in marks.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1000)
    sets = parser.parse_args().sets
    cells = {design: simulate(*design, sets) for design in DESIGNS}
    titles = [f"{errors} {n // rows}{f'x{rows}' * (rows > 1)}" for errors, n, rows in cells]
    print("| Metric |", " | ".join(titles), "|\n|---" + "|---" * len(cells) + "|")
    falls_short = False
    for name in cells[DESIGNS[0]]:
        row = [(design[0], *cell[name]) for design, cell in cells.items()]
        texts = [f"{100 * covered:.1f}{' †' * int(warned > 0.5)}" for _, covered, warned in row]
        print(f"| `{name}` |", " | ".join(texts), "|")
        falls_short |= any(
            warned <= 0.5 and covered < (0.93 if errors == "normal" else 0.9)
            for errors, covered, warned in row
        )
    return int(falls_short)


if __name__ == "__main__":
    raise SystemExit(main())
