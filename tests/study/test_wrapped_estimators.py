"""An estimator gives the same predictions however it is wrapped, and on every refit."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from sequester.study.models.learners import learner_for
from sequester.study.models.samples import ModelInputs
from sequester.study.sets.store import StoredSets
from sequester.study.study import Study
from support.studies import simulated, small_study

SURVIVAL = """
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis, IPCRidge

def times(): return IPCRidge()
def searched_times(): return GridSearchCV(IPCRidge(), {"alpha": [1.0]}, cv=2)
def piped_searched_times(): return make_pipeline(searched_times())
def cox(): return CoxPHSurvivalAnalysis()
def piped_cox(): return make_pipeline(CoxPHSurvivalAnalysis())
def piped_ridge_cox(): return make_pipeline(CoxPHSurvivalAnalysis(alpha=1))
def coxnet(): return CoxnetSurvivalAnalysis()
def piped_coxnet(): return make_pipeline(CoxnetSurvivalAnalysis())
def coxnet_with_baseline(): return CoxnetSurvivalAnalysis(fit_baseline_model=True)

class Turned:
    def fit(self, X, y):
        self.estimator_ = IPCRidge().fit(X, y)
    def predict(self, X):
        return -self.estimator_.predict(X)
"""

BINARY = """
import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit
from sklearn.pipeline import Pipeline

class Plain:
    def fit(self, X, y):
        self.share = np.mean(y)
    def predict_proba(self, X):
        return np.tile([1 - self.share, self.share], (len(X), 1))

def shuffled(): return CalibratedClassifierCV(LogisticRegression(), cv=KFold(3, shuffle=True))
def nested(): return Pipeline([("last", CalibratedClassifierCV(cv=ShuffleSplit(2)))])
def candidates():
    grid = [{"last": [RandomForestClassifier(3)]}]
    return GridSearchCV(Pipeline([("last", LogisticRegression())]), grid, cv=2)
"""


def split_study(root, code, changes=None, tables=None):
    study = small_study(root, {"data.external": ..., **(changes or {})}, tables=tables)
    (study / "models/mine.py").write_text(code)
    study.run("split")
    return study


@pytest.fixture(scope="module")
def survival(tmp_path_factory):
    pytest.importorskip("sksurv")
    table = simulated(150, seed=1)
    days = np.exp(3 - table["a"]) * np.random.default_rng(0).exponential(size=150)
    outcome = {"task": "survival", "time": "days", "event": "died", "horizon": 20}
    tables = {"main.csv": table.assign(days=days, died=(np.arange(150) % 5 > 0).astype(int))}
    changes = {"outcome": outcome, "evaluation.goals": []}
    return split_study(tmp_path_factory.mktemp("survival"), SURVIVAL, changes, tables)


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    return split_study(tmp_path_factory.mktemp("binary"), BINARY)


def output(study, factory, **keys):
    model = {"estimator": f"models.mine.{factory}", "features": ["a", "sex"], **keys}
    study.change_plan({"models.logistic": model})
    stored = StoredSets(Study(study.root))
    inputs = ModelInputs(stored, "logistic")
    learner = learner_for(stored, "logistic", folder=study / "data/models")
    return learner.fit(inputs.development, seed=0).predict(inputs.of("test"))


@pytest.mark.parametrize("factory", ["searched_times", "piped_searched_times"])
def test_a_predicted_time_counts_against_the_risk_inside_a_search(survival, factory):
    wrapped = output(survival, factory, features=["a"])
    a = pd.read_parquet(survival / "data/features/test.parquet")["a"].astype(float)
    assert np.array_equal(np.argsort(wrapped.values), np.argsort(a))  # a shortens survival
    bare = output(survival, "times", features=["a"])
    assert wrapped.values == pytest.approx(bare.values)
    assert wrapped.as_released.values == pytest.approx(-bare.values)
    assert bare.as_released is None


def test_a_wrapper_of_the_user_s_own_is_taken_at_its_word(survival):
    turned, bare = (output(survival, name, features=["a"]) for name in ("Turned", "times"))
    assert turned.values == pytest.approx(bare.values)


def test_a_cox_model_has_its_reference_level_inside_a_pipeline(survival):
    assert output(survival, "piped_cox").values == pytest.approx(output(survival, "cox").values)
    assert output(survival, "piped_ridge_cox").as_released is None


@pytest.mark.parametrize("factory", ["coxnet", "piped_coxnet"])
def test_coxnet_gives_risks_by_the_horizon(survival, factory):
    expected = output(survival, "coxnet_with_baseline", features=["a", "b"]).values
    assert expected.shape == (45, 2)
    assert output(survival, factory, features=["a", "b"]).values == pytest.approx(expected)


@pytest.mark.parametrize("preprocess", [True, False])
def test_a_plain_class_needs_only_fit_and_predict_proba(binary, preprocess):
    labels = pd.read_parquet(binary / "data/labels/development/development.parquet")["y"]
    values = output(binary, "Plain", preprocess=preprocess).values
    assert values == pytest.approx((labels == "yes").mean())


@pytest.mark.parametrize("factory", ["shuffled", "nested", "candidates"])
def test_splitters_and_candidates_are_seeded(binary, factory):
    assert np.array_equal(output(binary, factory).values, output(binary, factory).values)


def test_a_model_imports_the_library_and_not_the_stage_of_the_same_name(built, tmp_path):
    (tmp_path / "evaluate.py").write_text("STRENGTH = 2.0\n")
    code = "from sklearn.linear_model import LogisticRegression\nimport evaluate\n"
    code += "def build(): return LogisticRegression(C=evaluate.STRENGTH)\n"
    (built / "models/mine.py").write_text(code)
    built.change_plan({"models.logistic": {"estimator": "models.mine.build"}})
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    said = built.command("python", "stages/train_predict.py", env={"PYTHONPATH": path}).text
    assert "Predicted with logistic" in said


def test_an_interrupted_stage_says_so_in_one_line(built):
    code = "import time\ndef build():\n    print('fitting', flush=True)\n    time.sleep(60)\n"
    (built / "models/mine.py").write_text(code)
    built.change_plan({"models.logistic": {"estimator": "models.mine.build"}})
    with subprocess.Popen(
        [sys.executable, "stages/train_predict.py"],
        cwd=built.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "fitting\n"
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert (process.returncode, said) == (130, "Interrupted. Run `dvc repro` to go on.\n")
