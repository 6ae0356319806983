import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from sequester.analysis.assessment import assess
from sequester.analysis.data import weighted_metrics
from sequester.analysis.inputs import Settings
from sequester.intervals.draws import multinomial_counts
from sequester.metrics import compiled
from sequester.metrics.weighted import group_sums, group_totals
from sequester.tasks import TASK_NAMES
from support.predictions import predictions

SMALL_ESTIMATES = """
import json, sys
from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Settings
from sequester.tasks import TASK_NAMES
from support.predictions import predictions
def results(task):
    return assess(*predictions(task)[:2], settings=Settings(method="none"))
found = {task: results(task) for task in TASK_NAMES if task != "segmentation"}
small = assess(*predictions("binary", 60)[:2], settings=Settings("bca", metrics=("auc", "brier")))
imported = sorted({"numba", "scipy", "pandas"} & set(sys.modules))
print(json.dumps([[found.get(task) or results(task) for task in TASK_NAMES], small, imported]))
"""


def test_small_estimates_need_no_heavy_import_and_equal_the_compiled_ones(monkeypatch):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", SMALL_ESTIMATES], env=environment)
    interpreted, small, imported = json.loads(printed)
    monkeypatch.setattr(compiled, "INTERPRETED_WEIGHTS", 0)
    settings = Settings(method="none")
    assert imported == []
    assert interpreted == [assess(*predictions(task)[:2], settings=settings) for task in TASK_NAMES]
    settings = Settings("bca", metrics=("auc", "brier"))
    assert small == assess(*predictions("binary", 60)[:2], settings=settings)


def in_both_ways(monkeypatch, work):
    """Return what the work gives in Python, and compiled."""
    monkeypatch.setattr(compiled, "_LOADED", threading.Event())
    monkeypatch.setattr(compiled, "INTERPRETED_WEIGHTS", np.inf)
    interpreted = work()
    monkeypatch.setattr(compiled, "INTERPRETED_WEIGHTS", 0)
    return interpreted, work()


@pytest.mark.parametrize("width", [1, 32, 45])
@pytest.mark.parametrize("task", ["binary", "survival"])
def test_whole_and_partial_bands_compile_to_the_same_digits(monkeypatch, task, width):
    truth, model, _ = predictions(task, 40)
    weights = np.random.default_rng(width).poisson(1, (40, width)).astype(np.uint8)
    np.testing.assert_equal(
        *in_both_ways(monkeypatch, lambda: weighted_metrics(truth, model, weights))
    )


def test_draws_are_the_same_in_numpy_as_compiled(monkeypatch):
    sizes = [1, 37, 1030]
    interpreted, fast = in_both_ways(monkeypatch, lambda: multinomial_counts(sizes, 45, [3]))
    assert (interpreted == fast).all()
    assert (interpreted.sum(axis=0) == sum(sizes)).all()


def test_a_loop_compiles_where_no_cache_can_be_kept():
    namespace = {}
    exec("def double(values):\n    values[0] *= 2", namespace)  # It has no file to cache beside.
    values = np.ones(compiled.INTERPRETED_WEIGHTS + 1)
    compiled.Kernel(namespace["double"])(values)
    assert values[0] == 2


@pytest.mark.parametrize("n, longest", [(37, 20), (3000, 20), (3000, 700)])
def test_sums_over_runs_of_rows_are_those_taken_one_by_one(monkeypatch, n, longest):
    rng = np.random.default_rng(0)
    group = np.repeat(rng.integers(-1, 3, n), rng.integers(1, longest, n))[:n]
    weights, values = rng.poisson(1, (n, 5)).astype(np.uint8), rng.normal(size=(n, 4))
    sums, totals = np.zeros((4, 4, 5)), np.zeros((4, 5))
    np.add.at(sums, group, values[:, :, None] * weights[:, None, :])
    np.add.at(totals, group, weights)
    for found in in_both_ways(monkeypatch, lambda: group_sums(weights, group, 3, values)):
        assert (found == sums[:3]).all()
    for found in in_both_ways(monkeypatch, lambda: group_totals(weights, group, 3)):
        assert (found == totals[:3]).all()


@pytest.mark.parametrize("task, name", [("binary", "auc"), ("survival", "c_index")])
def test_a_metric_is_the_same_alone_as_from_a_shared_pass(task, name):
    truth, model, _ = predictions(task, 400)
    alone, shared = (
        assess(truth, model, settings=Settings("bca", 200, metrics=names))["metrics"][name]
        for names in ((name,), None)
    )
    assert shared == pytest.approx(alone, abs=1e-12)
