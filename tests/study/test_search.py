"""Random search, in `train_predict` and in the benchmark."""

import numpy as np
import pytest
from scipy import stats

from sequester.plan.search import SearchPlan
from sequester.study.models.search import draw_params
from support.benchmarks import benchmark_study, benchmarked, line, noted_fits
from support.studies import simulated, small_study

SEARCH = {"params": {"shake": [0, 30]}, "trials": 6, "folds": 2}


def test_draws_follow_their_distributions_independently():
    ranges = {"c": {"log": [0.01, 100]}, "u": {"uniform": [2, 4]}, "k": {"integer": [1, 3]}}
    plan = SearchPlan.model_validate({"params": ranges | {"kind": ["x", None]}})
    draws = [draw_params(plan, seed=0, trial=trial) for trial in range(600)]
    c, u, k, kind = ([draw[name] for draw in draws] for name in ("c", "u", "k", "kind"))
    assert stats.kstest(np.log10(c), stats.uniform(-2, 4).cdf).pvalue > 0.01
    assert stats.kstest(u, stats.uniform(2, 2).cdf).pvalue > 0.01
    assert stats.spearmanr(c, u).pvalue > 0.01
    assert (set(k), set(kind)) == ({1, 2, 3}, {"x", None})


@pytest.mark.parametrize("metric", ["auc", "brier"])
def test_training_picks_the_best_trial_and_records_it(tmp_path, metric):
    models = {"tuned": line(["a", "b"], search=SEARCH | {"metric": metric})}
    study = benchmark_study(tmp_path, {}, models=models)
    study.run("train_predict")
    record = study.json("data/models/tuned/search.json")
    assert {trial["params"]["shake"] for trial in record["trials"]} == {0, 30}
    assert record["chosen"] == {"shake": 0}


@pytest.mark.parametrize("stage", ["train_predict", "benchmark"])
def test_a_search_sees_only_its_splits_training_subjects(tmp_path, stage):
    table = simulated(120, seed=1).assign(row=range(120), person=np.arange(120) // 2)
    search = {"params": {"idle": [0]}, "trials": 2, "folds": 2}
    study = benchmark_study(
        tmp_path,
        {"runs": 2},
        models={"tuned": line(["row", "a"], search=search)},
        table=table,
        changes={"data.subject": "person"},
    )
    (study / "notes").mkdir()
    study.run(stage)
    one_fold, other_fold, outer = (set(rows) for _, rows in noted_fits(study)[:3])
    assert one_fold | other_fold == outer
    assert len(outer) < 120
    assert not {row // 2 for row in one_fold} & {row // 2 for row in other_fold}


def test_the_budget_curve_runs_from_a_random_trial_to_the_tuned_score(tmp_path):
    search = SEARCH | {"params": {"shake": {"log": [0.1, 30]}}}
    models = {"tuned": line(["a", "b"], search=search)}
    results = benchmarked(benchmark_study(tmp_path, {"runs": 4, "variance": True}, models=models))
    curve = results["search"]["tuned"]
    assert curve["budget"] == [1, 2, 3, 4, 5, 6]
    assert curve["test"][0] + 0.05 < curve["test"][-1]
    assert curve["test"][-1] == pytest.approx(results["models"]["tuned"]["mean"], abs=1e-5)
    assert results["variance"]["tuned"]["search"]["sd"] > 0


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"params": {"C": {"log": [0, 1]}}}, "search.params.C.log is [0, 1]"),
        ({"params": {"C": {"logs": [1, 2]}}}, "Did you mean 'log'"),
        ({"params": {"C": [1]}, "metric": "c_index"}, "search.metric is 'c_index'"),
    ],
)
def test_a_wrong_search_is_refused_by_key(tmp_path, search, message):
    study = small_study(tmp_path, {"models.logistic.search": search})
    assert message in study.run("split", expect=2).text
