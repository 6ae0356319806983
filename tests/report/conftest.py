import json

import numpy as np
import pandas as pd
import pytest

from sequester.study.evaluation.summary import summarise
from sequester.study.study import Study
from support.studies import heart_study, simulated, small_study


def look_at(study, *sets):
    study.build()
    study.sequester("register", *sets)
    roles = ("validation", "test", "external")
    study.run(*(f"{stage}@{role}" for role in roles for stage in ("evaluate", "bootstrap_ci")))
    study.run("benchmark")


def summary_of(root):
    opened = Study(root)
    return json.loads(json.dumps(summarise(opened, opened.history())))


def summary_after_a_look(study, *sets):
    look_at(study, *sets)
    return summary_of(study.root)


@pytest.fixture(scope="session")
def after_a_look():
    """A function that registers a study's sets, runs its stages and returns its summary."""
    return summary_after_a_look


@pytest.fixture(scope="session")
def heart(made_once):
    """The example's summary."""

    def make(root):
        study = heart_study(root)
        study.change_plan({"intervals.n_resamples": 200})
        look_at(study, "test", "external")

    return summary_of(made_once("heart", make))


@pytest.fixture(scope="session")
def multiclass(made_once):
    """Three classes, with a target population, a confounder and a benchmark that has every part."""
    table = simulated(180, seed=1)
    table["y"] = pd.cut(
        table["a"] + table["noise"], [-9, -0.6, 0.6, 9], labels=["low", "中", "$x^$"]
    )
    table["site"] = np.resize(["east", "west", "south"], len(table))
    nearest = {"estimator": "sklearn.neighbors.KNeighborsClassifier", "features": ["a", "b"]}
    changes = {
        "data.external": {},
        "outcome": {"task": "multiclass", "column": "y"},
        "models.nearest": nearest | {"search": {"params": {"n_neighbors": [3, 9]}, "trials": 2}},
        "models.bayes": {"estimator": "sklearn.naive_bayes.GaussianNB", "features": ["b"]},
        "evaluation.against": "bayes",
        "evaluation.confounder": "sex",
        "evaluation.target_population": {"a": {"mean": 0.2}},
        "benchmark": {
            "models": ["logistic", "nearest", "bayes"],
            "runs": 2,
            "variance": True,
            "site": "site",
            "learning_curve": {"sizes": [30, 60], "target": 0.95},
            "sweep": {"param": "C", "values": [1, 0.01], "margin": 0.01},
        },
    }

    def make(root):
        look_at(small_study(root, changes, tables={"main.csv": table}), "test")

    return summary_of(made_once("multiclass", make))


@pytest.fixture(scope="session")
def survival(made_once):
    """One cohort and no development data, with supplied risks of which six are missing."""
    table, rng = simulated(240, seed=2), np.random.default_rng(0)
    event, censoring = rng.exponential(np.exp(-table["a"])), rng.exponential(3, len(table))
    table = table.assign(time=np.minimum(event, censoring).round(3) + 0.001, y=event <= censoring)
    changes = {
        "data.development": ...,
        "split.test": 0,
        "outcome": {"task": "survival", "time": "time", "event": "y", "horizon": 1},
        "models": {"theirs": {"predictions": "risks.csv", "probability": "risk"}},
        "evaluation": {"model": "theirs", "threshold": 0.5, "subgroups": ["sex"]},
    }
    risks = table[["id"]].assign(score=table["a"], risk=1 - np.exp(-np.exp(table["a"])))

    def make(root):
        study = small_study(root, changes, tables={"north.csv": table})
        risks[6:].to_csv(study / "models/risks.csv", index=False)
        look_at(study, "north")

    return summary_of(made_once("survival", make))
