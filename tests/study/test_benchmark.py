"""The benchmark stage, on simulated studies whose answers are known."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score

from support.benchmarks import benchmark_study, benchmarked, line, noted_fits
from support.studies import simulated, small_study

approx = pytest.approx


def warnings_of(results):
    return [warning["code"] for warning in results["warnings"]]


def numbered(table):
    """Add a feature by which the model's log tells the rows apart."""
    return table.assign(row=np.arange(len(table)))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    shaky = {"shake": 1, "random_state": 0}
    models = {"good": line(["a", "b"]), "blind": line(["noise"], params=shaky)}
    benchmark = {
        "five_by_two": True,
        "variance": True,
        "learning_curve": {"sizes": [4, 6, 10, 20, 40, 90], "target": 0.999},
        "sweep": {"param": "shake", "values": [0, 0.01, 20], "margin": 0.02},
    }
    return benchmarked(benchmark_study(tmp_path_factory.mktemp("all"), benchmark, models=models))


class TestOneFullRun:
    def test_an_informed_model_beats_a_blind_one_by_every_test(self, results):
        (comparison,) = results["comparisons"]
        assert comparison["outperforming"]["verdict"] == "better"
        assert comparison["corrected_t"]["p"] < 0.01
        assert comparison["five_by_two"]["f_p"] < 0.05

    def test_the_t_test_is_corrected_for_the_share_that_is_scored(self, results):
        good, blind = (np.array(model["scores"]) for model in results["models"].values())
        error = np.std(good - blind, ddof=1) * np.sqrt(1 / 29 + 30 / 90)
        t = results["comparisons"][0]["corrected_t"]["t"]
        assert t == approx(np.mean(good - blind) / error, rel=1e-4)

    def test_a_model_that_uses_its_seed_varies_with_it_even_if_the_plan_fixes_it(self, results):
        good, blind = results["variance"].values()
        assert good["seed"]["sd"] == 0
        assert good["split"]["sd"] == good["all"]["sd"] > 0
        assert blind["seed"]["sd"] > 0.05

    def test_the_learning_curve_rises_to_the_score_of_the_paired_runs(self, results):
        curve = results["learning_curve"]["good"]
        assert curve["mean"][0] < curve["mean"][-1] == results["models"]["good"]["mean"]
        assert (curve["target"]["size"], curve["target"]["high"]) == (None, None)
        assert "beats chance" in results["learning_curve"]["blind"]["fit"]["reason"]

    def test_the_sweep_stops_before_the_value_that_does_harm(self, results):
        assert results["sweep"]["chosen"] == 1


def test_scores_are_those_of_shared_splits_that_keep_subjects_whole(tmp_path):
    table = numbered(simulated(120, seed=1)).assign(person=np.arange(120) // 3)
    models = {"one": line(["row", "a"]), "other": line(["row", "b"])}
    study = benchmark_study(
        tmp_path, {"runs": 3}, models=models, table=table, changes={"data.subject": "person"}
    )
    (study / "notes").mkdir()
    results = benchmarked(study)
    trained = [rows for _, rows in noted_fits(study)]
    assert trained[0::2] == trained[1::2]
    assert len({tuple(rows) for rows in trained}) == 3
    for rows, score in zip(trained[0::2], results["models"]["one"]["scores"], strict=True):
        train, test = table[table.row.isin(rows)], table[~table.row.isin(rows)]
        assert not set(train.person) & set(test.person)
        design = np.column_stack([train.row, train.a, np.ones(len(train))])
        weights = np.linalg.lstsq(design, train.y == "yes")[0][:2]
        expected = roc_auc_score(test.y == "yes", test[["row", "a"]] @ weights)
        assert score == approx(expected, abs=1e-6)
    assert "few_runs" in warnings_of(results)


def test_a_loss_is_won_by_the_lower_score(tmp_path):
    results = benchmarked(benchmark_study(tmp_path, {"metric": "brier", "runs": 8}))
    (comparison,) = results["comparisons"]
    assert comparison["outperforming"]["verdict"] == "better"
    assert comparison["corrected_t"]["difference"] < 0


SELECTION = """
import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer


def build():
    return make_pipeline(FunctionTransformer(np.asarray), SelectKBest(k=50), NearestCentroid())
"""


def test_noise_with_2000_features_and_selection_in_the_model_is_at_chance(tmp_path):
    """A dozen data sets of 60 rows, each run alone as a site, with 40 rows to train."""
    noise, is_ill = np.random.default_rng(0).normal(size=(12, 60, 2000)), np.arange(60) % 2
    leaked = [SelectKBest(k=50).fit_transform(data_set, is_ill) for data_set in noise]
    columns = {
        "honest": pd.DataFrame(np.vstack(noise)).add_prefix("x"),
        "leaky": pd.DataFrame(np.vstack(leaked)).add_prefix("chosen_on_all_rows_"),
    }
    cases = {"id": range(720), "y": ["no", "yes"] * 360, "site": np.arange(720) // 60}
    table = pd.concat([pd.DataFrame(cases), *columns.values()], axis=1).round(1)
    model = {"estimator": "models.selection.build", "preprocess": False}
    models = {name: model | {"features": list(names)} for name, names in columns.items()}
    benchmark = {"metric": "balanced_accuracy", "size": 1 / 3, "runs": 2, "site": "site"}
    study = benchmark_study(tmp_path, benchmark, models=models, table=table)
    (study / "models/selection.py").write_text(SELECTION)
    scores = benchmarked(study)["sites"]["models"]
    assert np.mean(scores["honest"]["same_site"]) == approx(0.5, abs=0.06)
    assert np.mean(scores["leaky"]["same_site"]) > 0.95


class TestSites:
    @staticmethod
    def table():
        """`local` tells the outcome at every site, but in opposite directions."""
        table = numbered(simulated(330, seed=3))
        table["site"] = np.repeat(["A", "B", "C", "D", "tiny"], [80, 80, 80, 80, 10])
        signal = np.where(table.y == "yes", 1.5, -1.5) + table.noise
        return table.assign(local=np.where(table.site.isin(["A", "B"]), signal, -signal))

    def test_a_shortcut_wins_at_home_and_fails_elsewhere(self, tmp_path):
        models = {"local": line(["local"]), "sound": line(["a", "b"]), "blind": line(["row"])}
        benchmark = {"runs": 8, "site": "site"}
        results = benchmarked(
            benchmark_study(tmp_path, benchmark, models=models, table=self.table())
        )
        sites = results["sites"]
        assert (sites["names"], list(sites["left_out_sites"])) == (list("ABCD"), ["tiny"])
        assert sites["models"]["local"]["drop"] > 0.9
        assert sites["models"]["sound"]["drop"] == approx(0, abs=0.05)
        assert [model["mean_rank"] for model in sites["models"].values()] == [3, 1, 2]
        assert sites["friedman"]["p"] == approx(1 / 6**3, rel=1e-5)
        assert sites["friedman"]["different"] == [["local", "blind"]]
        assert sites["replicability"][1]["sites"] == list("ABCD")
        assert {"few_sites", "sites_skipped"} <= set(warnings_of(results))

    def test_a_subject_seen_at_two_sites_trains_for_neither_when_it_is_left_out(self, tmp_path):
        table = self.table()[:160].assign(person=np.r_[0:80, 70:150])
        study = benchmark_study(
            tmp_path,
            {"runs": 2, "site": "site"},
            models={"one": line(["row", "a"])},
            table=table,
            changes={"data.subject": "person"},
        )
        (study / "notes").mkdir()
        benchmarked(study)
        away = [sorted(rows) for _, rows in noted_fits(study) if len(rows) == 70]
        assert away == [list(range(90, 160))] * 2 + [list(range(70))] * 2

    def test_a_column_that_makes_no_sites_is_refused(self, tmp_path):
        study = benchmark_study(tmp_path, {"runs": 2, "site": "a"})
        assert "fewer than two usable sites" in study.run("benchmark", expect=2).text


class TestKeptFits:
    def test_an_interrupted_run_resumes_and_ends_as_a_whole_one(self, tmp_path):
        study = benchmark_study(tmp_path / "cut", {"runs": 5})
        whole = benchmarked(study.copy(tmp_path / "whole"))
        (study / "notes").mkdir()
        (study / "notes/fail at 7").touch()
        assert "the power failed" in study.run("benchmark", expect=2).text
        assert not (study / "reports/benchmark/results.json").exists()
        assert benchmarked(study) == whole
        assert len(noted_fits(study)) == 10 + 1
        assert ".sequester" not in study.git("status", "--short").text

    def test_a_fit_is_redone_when_its_recipe_code_or_data_changes(self, tmp_path):
        study = benchmark_study(tmp_path, {"runs": 2})

        def kept():
            return int(study.run("split", "benchmark").text.split("4 fits, ")[1].split()[0])

        assert (kept(), kept()) == (0, 4)
        study.change_plan({"benchmark.metric": "brier"})
        assert kept() == 4
        next((study / ".sequester").rglob("*.npz")).write_bytes(b"PK\x03\x04 cut short")
        assert kept() == 3
        study.change_plan({"models.blind.params": {"shake": 1}})
        assert kept() == 2
        with (study / "models/known.py").open("a") as code:
            code.write("# An edit.\n")
        assert kept() == 0
        table = study.table("main.csv")
        table.loc[0, "y"] = {"yes": "no", "no": "yes"}[table.loc[0, "y"]]
        study.write_table("main.csv", table)
        assert kept() == 0


def test_the_stage_needs_no_held_out_label_and_leaves_the_ledger_alone(tmp_path):
    study = small_study(tmp_path / "study", {"benchmark": {"models": ["logistic"], "runs": 2}})
    study.run("split")
    for role in ("test", "external"):
        for path in (study / "data/labels" / role).iterdir():
            path.unlink()
    before = study.entries(), study.git("for-each-ref").text
    assert benchmarked(study)["n"] == 140
    assert (study.entries(), study.git("for-each-ref").text) == before
    graph = study.dvc("dag", "--outs", "--dot", "benchmark").text
    assert "data/labels/development" in graph
    into_benchmark = [edge for edge in graph.splitlines() if '-> "reports/benchmark' in edge]
    assert into_benchmark
    assert not [edge for edge in into_benchmark if "test" in edge or "external" in edge]


def test_turned_off_it_drops_old_results_and_imports_nothing_heavy(tmp_path):
    study = benchmark_study(tmp_path, {"runs": 2})
    benchmarked(study)
    study.change_plan({"benchmark": {}})
    imports = study.command(sys.executable, "-X", "importtime", "stages/benchmark.py").text
    assert study.json("reports/benchmark/results.json") == {"format": 1, "state": "off"}
    modules = {row.split("|")[-1].strip() for row in imports.splitlines()}
    assert not modules & {"joblib", "numba", "numpy", "pandas", "pydantic", "scipy", "sklearn"}


def test_a_plan_that_does_not_plainly_turn_it_off_is_checked(built):
    built.change_plan({"benchmark": []})
    assert "it should be a mapping" in built.run("benchmark", expect=2).text
    (built / "params.yaml").write_text("[]")
    assert "params.yaml must be a mapping" in built.run("benchmark", expect=2).text


def test_commands_are_rerun_with_each_seed_and_swept_by_an_option(tmp_path):
    model = {
        "fit": "echo {train} > {model}; echo >> calls.txt {seed}",
        "predict": "sed 1s/,a/,score/ {features} > {out} # {model}",
        "features": ["a"],
    }
    sweep = {"param": "--strength", "values": [1, "two words"], "margin": 0}
    study = benchmark_study(tmp_path, {"runs": 2, "sweep": sweep}, models={"outside": model})
    assert benchmarked(study)["models"]["outside"]["mean"] > 0.7
    first, second, *swept = (study / "calls.txt").read_text().splitlines()
    assert first != second
    assert swept[:2] == [f"{first} --strength 1", f"{first} --strength two words"]


@pytest.mark.parametrize("task", ["multiclass", "survival"])
def test_other_tasks_are_scored_by_their_own_default_metric(tmp_path, task):
    table = simulated(120, seed=1)
    table = table.assign(grade=np.digitize(table.a, [-0.5, 0.5]), time=np.exp(-table.a).round(3))
    outcome, estimator, metric = {
        "multiclass": ({"column": "grade"}, "sklearn.naive_bayes.GaussianNB", "auc"),
        "survival": (
            {"time": "time", "event": "y"},
            "sksurv.linear_model.CoxPHSurvivalAnalysis",
            "c_index",
        ),
    }[task]
    pytest.importorskip(estimator.split(".")[0])
    params = {"alpha": 1} if task == "survival" else {}
    study = benchmark_study(
        tmp_path,
        {"runs": 2, "learning_curve": {}},
        models={"one": {"estimator": estimator, "params": params, "features": ["a"]}},
        table=table,
        changes={"outcome": {"task": task, **outcome}},
    )
    results = benchmarked(study)
    assert (results["metric"], results["models"]["one"]["mean"]) == (metric, approx(1, abs=0.02))


def test_a_run_that_only_one_model_fails_is_never_dropped(tmp_path):
    certain = {"estimator": "sklearn.tree.DecisionTreeClassifier", "features": ["noise"]}
    models = {"good": line(["a", "b"]), "certain": certain}
    study = benchmark_study(tmp_path, {"runs": 2, "metric": "log_loss"}, models=models)
    assert "log_loss of certain is undefined" in study.run("benchmark", expect=2).text


@pytest.mark.parametrize(
    ("benchmark", "message"),
    [
        ({"runs": 5}, "benchmark.models is missing"),
        ({"models": ["logistc"]}, "Did you mean 'logistic'"),
        ({"models": ["logistic"], "metric": "oe_ratio"}, "cannot rank"),
        ({"models": ["logistic"], "threshold": 0.3}, "no effect on auc"),
        ({"models": ["logistic"], "learning_curve": {"target": 90}}, "between 0 and 1"),
        ({"models": ["logistic"], "runs": 10**9}, "benchmark.runs is 1000000000"),
    ],
)
def test_a_wrong_plan_is_refused_by_key(tmp_path, benchmark, message):
    study = small_study(tmp_path, {"benchmark": benchmark})
    assert message in study.run("benchmark", expect=2).text
