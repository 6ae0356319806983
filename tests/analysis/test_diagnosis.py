import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from sequester.analysis.generalisation.diagnosis import Development, diagnose
from sequester.analysis.inputs import Prediction, Settings
from sequester.errors import InputError
from sequester.tasks.binary.truth import Binary
from support.simulated_sets import draw_labels, simulated_set

TASKS = ["binary", "multiclass", "survival"]
TARGET = {"age": {"mean": 0.2, "sd": 0.9}, "ward": {"shares": {"North": 0.6, "South": 0.4}}}


def diagnosed(here, development, confounder="ward"):
    result = diagnose(
        here.truth,
        here.prediction,
        features=here.features,
        subject=here.subject,
        development=development,
        target_population=TARGET,
        confounder=(confounder, here.features.get(confounder, np.zeros(len(here.truth)))),
        settings=Settings(n_resamples=100),
    )
    return json.loads(json.dumps(result, allow_nan=False))


def rows_of(cases, rows):
    subject = None if cases.subject is None else cases.subject[rows]
    features = cases.features.iloc[rows]
    return Development(cases.truth.take(rows), cases.prediction.take(rows), features, subject)


def leaves(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [leaf for part in parts for leaf in leaves(part)]
    return [value]


@pytest.mark.parametrize("task", TASKS)
def test_each_task_gets_the_analyses_that_apply(task):
    rng = np.random.default_rng(0)
    result = diagnosed(simulated_set(task, 150, rng), simulated_set(task, 100, rng))
    binary_only = {"brier", "grouping_loss"} if task == "binary" else set()
    assert set(result) == {"shift", "reweighted", "confounder"} | binary_only
    assert {name for name, part in result.items() if "reason" in part} <= {"grouping_loss"}
    assert all(value["low"] is not None for value in result["reweighted"]["metrics"].values())


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("rows_a_subject", [1, 2])
def test_row_order_is_irrelevant(task, rows_a_subject):
    rng = np.random.default_rng(1)
    n = 1000 if task == "binary" else 120
    subject = None if rows_a_subject == 1 else np.arange(n).astype(str).repeat(2)[:n]
    sets = [replace(simulated_set(task, n, rng), subject=subject) for _ in range(2)]
    assert diagnosed(*sets) == diagnosed(*(rows_of(part, rng.permutation(n)) for part in sets))


def test_the_last_digits_of_the_predictions_change_no_random_draw():
    rng = np.random.default_rng(2)
    here, development = (simulated_set("binary", 600, rng) for _ in range(2))
    elsewhere = Prediction(here.prediction.values * (1 + rng.normal(0, 1e-12, 600)), 0.5)
    moved = diagnosed(replace(here, prediction=elsewhere), development)
    assert leaves(moved) == pytest.approx(leaves(diagnosed(here, development)), abs=1e-7)


def test_no_value_of_a_case_and_no_identifier_is_shown():
    rng = np.random.default_rng(3)
    here, development = (simulated_set("binary", 600, rng) for _ in range(2))
    for cases in (here, development):
        cases.features["note"] = [f"patient{number}" for number in range(600)]
    result = diagnosed(here, development, confounder="note")
    assert "patient" not in json.dumps(result)
    assert set(leaves(result)).isdisjoint([*here.prediction.values, *here.features["age"]])


def degenerate_sets(cases):
    n = len(cases.truth)
    outcome = getattr(cases.truth, "y_true", getattr(cases.truth, "event", None))
    values = cases.prediction.values
    yield rows_of(cases, np.arange(0))
    yield rows_of(cases, np.arange(3))
    yield rows_of(cases, np.arange(11))
    yield rows_of(cases, np.zeros(n, dtype=int))
    yield rows_of(cases, np.flatnonzero(outcome == 0))
    yield rows_of(cases, np.flatnonzero(outcome == 1))
    yield rows_of(cases, np.append(np.flatnonzero(outcome == 0), np.argmax(outcome)))
    yield replace(cases, subject=np.zeros(n))
    yield replace(cases, subject=np.arange(n) % 2)
    yield replace(cases, features=pd.DataFrame(index=range(n)))
    yield replace(cases, features=cases.features.assign(age=np.nan, ward=np.nan))
    yield replace(cases, features=cases.features.assign(age="old", ward=1.0))
    yield replace(cases, prediction=Prediction(values * np.nan))
    yield replace(cases, prediction=Prediction(np.full_like(values, 1 / 3)))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("task", TASKS)
def test_degenerate_sets_give_reasons_and_never_an_error(task):
    cases = simulated_set(task, 60, np.random.default_rng(4))
    for degenerate in degenerate_sets(cases):
        assert diagnosed(degenerate, cases, confounder="age").keys() >= {"shift", "confounder"}
        assert diagnosed(degenerate, degenerate).keys() >= {"shift", "reweighted"}


def test_scores_that_are_not_probabilities_have_no_decomposition():
    cases = simulated_set("binary", 60, np.random.default_rng(5))
    result = diagnosed(replace(cases, prediction=Prediction(cases.prediction.values * 9)), cases)
    assert "not probabilities" in result["brier"]["reason"]
    assert result["reweighted"]["metrics"]["auc"]["estimate"] > 0.5


def test_a_marker_tied_to_the_outcome_in_development_is_exposed_within_its_levels():
    rng = np.random.default_rng(6)
    marker = rng.integers(2, size=800).astype(float)
    labels = draw_labels(expit(3 * marker - 1.5), rng)
    model = Prediction(expit(3 * marker - 1.5 + rng.normal(0, 0.1, 800)))
    result = diagnose(
        Binary(labels),
        model,
        features=pd.DataFrame(),
        confounder=("marker", marker),
        settings=Settings(),
    )["confounder"]
    assert result["overall"]["auc"] > 0.75
    assert result["within"]["auc"]["low"] < 0.5 < result["within"]["auc"]["high"]


def test_inputs_of_different_lengths_are_refused():
    cases = simulated_set("binary", 20, np.random.default_rng(7))
    with pytest.raises(InputError, match=r"different numbers of rows \(19, 20\)"):
        diagnose(cases.truth, cases.prediction, features=cases.features[1:], settings=Settings())


def test_a_small_set_needs_neither_scikit_learn_nor_scipy_stats():
    script = """
import sys
import numpy as np
from sequester.analysis.generalisation.diagnosis import diagnose
from sequester.analysis.inputs import Settings
from support.simulated_sets import simulated_set
cases = simulated_set("binary", 200, np.random.default_rng(0))
diagnose(cases.truth, cases.prediction, features=cases.features, development=cases,
         confounder=("age", cases.features["age"]), settings=Settings())
sys.exit("sklearn" in sys.modules or "scipy.stats" in sys.modules)
"""
    tests = Path(__file__).parent.parent
    assert subprocess.run([sys.executable, "-c", script], cwd=tests).returncode == 0
