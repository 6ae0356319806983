"""Coverage of the default 95% intervals for ordered grades.

    python benchmarks/coverage_ordinal.py [SETS]

Five unequal grades are cut from a normal quantity, and two models read it with noise. True values
come from a million cases. It exits 1 if the intervals with no warning cover under 93% in a cell.
"""

import sys

import numpy as np

from sequester.analysis.data import Data, Model
from sequester.analysis.estimates import Estimates
from sequester.analysis.inputs import Prediction, Settings
from sequester.tasks.ordinal.task import TASK, Ordinal

CUTS = np.array([-0.5, 0.4, 1.0, 1.7])
DIFFERENCES = ("kappa_quadratic", "mae")


def entries(n: int, rng: np.random.Generator, settings: Settings) -> dict:
    """Draw a set, and return its metrics and differences."""
    from scipy.special import ndtr

    value = rng.normal(size=n)
    models = []
    for noise in (0.5, 0.7):
        reading, spread = (
            (value + rng.normal(0, noise, n)) / (1 + noise**2),
            noise / np.hypot(1, noise),
        )
        at_most = ndtr((CUTS - reading[:, None]) / spread)
        models.append(Model(Prediction(np.diff(at_most, prepend=0, append=1)), True))
    data = Data(Ordinal(np.searchsorted(CUTS, value), tuple("12345")), tuple(models), None)
    estimates = Estimates(TASK, data.cases(), None, settings)
    own, differences = estimates.of_model(0), estimates.differences()
    estimates.finish()
    return own | {f"{name} difference": differences[name] for name in DIFFERENCES}


def main(sets: int) -> int:
    """Print a row for each size."""
    rng, is_short = np.random.default_rng(0), False
    true = entries(1_000_000, rng, Settings(method="none"))
    print("| Cases | " + " | ".join(f"`{name}`" for name in true) + " |")
    for n in (30, 100, 300):
        found = [entries(n, rng, Settings(n_resamples=1000, seed=seed)) for seed in range(sets)]
        cells = []
        for name, entry in true.items():
            own = [each[name] for each in found if each[name]["low"] is not None]
            covers = np.array([each["low"] <= entry["estimate"] <= each["high"] for each in own])
            is_warned = np.mean(["warning" in each for each in own]) > 0.5
            is_short |= not is_warned and covers.mean() < 0.93
            cells.append(f"{100 * covers.mean():.1f}{' †' if is_warned else ''}")
        print(f"| {n} | " + " | ".join(cells) + " |", flush=True)
    return int(is_short)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
