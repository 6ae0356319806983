"""Small studies with a benchmark, and models whose behaviour is known."""

from support.studies import simulated, small_study

MODELS = '''
import os
import time
from pathlib import Path

import numpy as np


class Line:
    """Scores by least squares. `shake` adds noise that follows the seed."""

    def __init__(self, shake=0.0, idle=0, random_state=None):
        self.shake, self.random_state = shake, random_state

    def get_params(self):
        return {"random_state": self.random_state}

    def set_params(self, random_state):
        self.random_state = random_state

    def fit(self, features, y):
        notes = Path(__file__).parents[1] / "notes"
        if notes.is_dir():
            with (notes / "fits").open("a") as log:
                print(os.getpid(), *features.iloc[:, 0], file=log)
            count = len((notes / "fits").read_text().splitlines())
            if (notes / f"fail at {count}").exists():
                raise RuntimeError("the power failed")
            if (notes / "stall").exists() and count > 4 and not (notes / "stalled").exists():
                (notes / "stalled").write_text(f"{os.getpid()}\\n")
                time.sleep(60)
        centred = features.to_numpy() - features.to_numpy().mean(axis=0)
        self.weights = np.linalg.lstsq(centred, y - y.mean())[0]
        return self

    def predict(self, features):
        noise = np.random.default_rng(self.random_state).normal(size=len(features))
        return 1 / (1 + np.exp(-4 * features.to_numpy() @ self.weights - self.shake * noise))
'''


def line(features, **more):
    return {"estimator": "models.known.Line", "preprocess": False, "features": features, **more}


def benchmark_study(root, benchmark, *, models=None, table=None, changes=None):
    """A study that has been split, with all of its cases in development data."""
    models = models or {"good": line(["a", "b"]), "blind": line(["noise"])}
    plan = {
        "data.external": {},
        "split.test": 0,
        "compute.jobs": 1,
        "models": models,
        "evaluation": {"model": next(iter(models))},
        "benchmark": {"models": list(models), **benchmark},
    }
    table = simulated(120, seed=1) if table is None else table
    study = small_study(root, plan | (changes or {}), tables={"main.csv": table})
    (study / "models/known.py").write_text(MODELS)
    study.run("split")
    return study


def benchmarked(study):
    study.run("benchmark")
    return study.json("reports/benchmark/results.json")


def noted_fits(study):
    """Return each fit's process, and the first feature of the rows that it trained on."""
    lines = [text.split() for text in (study / "notes/fits").read_text().splitlines()]
    return [(int(pid), [float(value) for value in values]) for pid, *values in lines]
