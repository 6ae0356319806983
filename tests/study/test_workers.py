"""The same results from one process, from local processes and from a real Dask cluster."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Prediction, Settings
from sequester.errors import InputError, SequesterError
from sequester.plan.models import ModelPlan
from sequester.plan.plan import ComputePlan
from sequester.study.workers import cluster, compute_for, run_all
from sequester.tasks.binary.truth import Binary
from support.benchmarks import benchmark_study, benchmarked, line, noted_fits

MODELS = {"good": line(["a", "b"], params={"shake": 1}), "blind": line(["noise"])}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def text_of(path):
    text = path.read_text() if path.exists() else ""
    return text if text.endswith(("\n", "}")) else ""


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A scheduler's address on loopback, and its two worker processes by id."""
    distributed = pytest.importorskip("distributed")
    folder, started = tmp_path_factory.mktemp("dask"), []

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        started.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
        return started[-1]

    try:
        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        address = json.loads(wait_for(lambda: text_of(folder / "scheduler.json")))["address"]
        options = "--nthreads", "1", "--no-nanny", "--local-directory", str(folder)
        workers = [start("worker", address, *options) for _ in range(2)]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, {worker.pid: worker for worker in workers}
    finally:
        for process in started:
            process.kill()
            process.wait()


ESTIMATOR = {"estimator": "sklearn.linear_model.LogisticRegression"}
COMMAND = {"fit": "fit {train} {model}", "predict": "predict {features} {out}"}


def test_small_work_starts_no_process():
    compute = compute_for(ModelPlan(**ESTIMATOR), ComputePlan(), fits=12, cells=2_000)
    found = run_all(lambda _: os.getpid(), range(12), compute=compute, description="Small")
    assert found == [os.getpid()] * 12


@pytest.mark.parametrize(
    ("model", "planned", "fits", "cells", "jobs"),
    [
        (ESTIMATOR, None, 199, 2_000, 1),
        (ESTIMATOR, None, 200, 2_000, None),
        (ESTIMATOR, None, 5, 4_000_000, None),
        (ESTIMATOR | {"search": {"params": {"C": [1, 2]}}}, None, 5, 2_000, None),
        (ESTIMATOR, 3, 5, 2_000, 3),
        (COMMAND, None, 200, 4_000_000, 1),
        (COMMAND, 3, 5, 2_000, 3),
    ],
)
def test_the_plan_or_else_the_amount_of_work_decides_the_cores(model, planned, fits, cells, jobs):
    compute = compute_for(ModelPlan(**model), ComputePlan(jobs=planned), fits=fits, cells=cells)
    assert compute.jobs == jobs


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="there is one core")
def test_work_on_all_cores_stays_in_order():
    def task(number):
        time.sleep(0.2 if number == 0 else 0)
        return number, os.getpid()

    found = run_all(task, range(100), compute=ComputePlan(), description="Large")
    assert [number for number, _ in found] == list(range(100))
    assert os.getpid() not in {pid for _, pid in found}


def test_local_processes_give_the_same_results(tmp_path):
    study = benchmark_study(tmp_path / "one", {"runs": 6}, models=MODELS)
    spread = study.copy(tmp_path / "two")
    spread.change_plan({"compute.jobs": 2})
    (spread / "notes").mkdir()
    assert benchmarked(spread) == benchmarked(study)
    assert os.getpid() not in {pid for pid, _ in noted_fits(spread)}


def test_a_local_process_that_dies_is_reported():
    with pytest.raises(SequesterError, match="A worker process died"):
        run_all(os._exit, [1, 1], compute=ComputePlan(jobs=2), description="Fatal")


def test_a_malformed_address_names_the_setting():
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match=r"compute\.scheduler is 'typo://"):
        run_all(abs, [1], compute=ComputePlan(scheduler="typo://127.0.0.1:0"), description="Lost")


def test_the_bootstrap_gives_the_same_intervals_on_a_cluster(dask):
    rng = np.random.default_rng(0)
    risk = rng.random(3000)
    cases = Binary((rng.random(3000) < risk).astype(float)), Prediction(risk)
    settings = Settings(method="bca", metrics=("auc", "brier"))
    with cluster(ComputePlan(scheduler=dask[0])):
        from distributed import get_task_stream

        with get_task_stream() as stream:
            remote = assess(*cases, settings=settings)
    assert stream.data
    assert remote == assess(*cases, settings=settings)


def test_a_models_error_on_a_worker_is_shown_as_it_is_locally(dask, tmp_path):
    models = {"wrong": line(["a"], params={"shak": 1})}
    study = benchmark_study(tmp_path, {}, models=models, changes={"compute.scheduler": dask[0]})
    assert "Did you mean 'shake'" in study.run("benchmark", expect=2).text


def test_a_cluster_gives_the_same_results_even_when_a_worker_is_killed(dask, tmp_path):
    address, workers = dask
    study = benchmark_study(tmp_path, {"runs": 20}, models=MODELS)
    study.run("train_predict")
    predictions = study / "data/predictions/good/validation.parquet"
    local, predicted = benchmarked(study), predictions.read_bytes()

    study.change_plan({"compute.scheduler": address})
    shutil.rmtree(study / ".sequester")
    (study / "notes").mkdir()
    assert benchmarked(study) == local
    assert {pid for pid, _ in noted_fits(study)} <= workers.keys()
    study.run("train_predict")
    assert predictions.read_bytes() == predicted

    shutil.rmtree(study / ".sequester")
    (study / "notes/fits").unlink()
    (study / "notes/stall").touch()

    def kill_the_worker_that_is_in_a_fit():
        victim = workers[int(wait_for(lambda: text_of(study / "notes/stalled")))]
        victim.kill()
        return victim.wait()

    with ThreadPoolExecutor() as background:
        killed = background.submit(kill_the_worker_that_is_in_a_fit)
        assert benchmarked(study) == local
    assert killed.result() != 0
    assert {pid for pid, _ in noted_fits(study)} == workers.keys()
    assert len(noted_fits(study)) > 40
