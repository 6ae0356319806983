import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from support.studies import simulated, small_study

FACTORY = """
from sklearn.ensemble import RandomForestClassifier

def build(trees=5):
    return RandomForestClassifier(n_estimators=trees)
"""

FIT = """
import csv, json, sys
rows = list(csv.DictReader(open(sys.argv[1])))
means = {y: [float(row["a"]) for row in rows if row["y"] == y] for y in "01"}
slope = sum(means["1"]) / len(means["1"]) - sum(means["0"]) / len(means["0"])
json.dump(slope, open(sys.argv[2], "w"))
open("fits.log", "a").write("fit\\n")
"""

PREDICT = """
import csv, json, math, sys
slope = json.load(open(sys.argv[1]))
rows = list(csv.DictReader(open(sys.argv[2])))
assert "y" not in rows[0]
with open(sys.argv[3], "w") as out:
    print("id,score", file=out)
    for row in reversed(rows):
        print(row["id"], 1 / (1 + math.exp(-slope * float(row["a"]))), sep=",", file=out)
"""

COMMANDS = {
    "fit": "python -S models/fit.py {train} {model}",
    "predict": 'python -S models/predict.py {model} "{features}" {out}',
    "features": ["a"],
}


def predictions(study, name, model="logistic"):
    return pd.read_parquet(study / f"data/predictions/{model}/{name}.parquet").set_index("id")


def use(study, model, **files):
    for name, text in files.items():
        (study / f"models/{name}.py").write_text(text)
    study.change_plan({"models.logistic": model})


def test_preprocessing_is_fitted_inside_each_training_split(built):
    table = built.table("main.csv").set_index("id").loc[built.ids("development")]
    validated = predictions(built, "validation")
    fold = validated[validated["split"] == 0]
    train = table.drop(fold.index)
    scaler = StandardScaler().fit(train[["a", "b"]].astype(float))
    model = LogisticRegression().fit(scaler.transform(train[["a", "b"]].astype(float)), train["y"])
    inputs = scaler.transform(table.loc[fold.index, ["a", "b"]].astype(float))
    assert fold["score"].to_numpy() == pytest.approx(model.predict_proba(inputs)[:, 1], abs=1e-9)


def test_training_needs_no_held_out_label_and_stores_no_label(built):
    for path in built.root.glob("data/labels/[te]*/*.parquet"):
        path.unlink()
    built.run("train_predict")
    assert list(predictions(built, "test").columns) == ["score"]


def test_a_factory_is_seeded_saved_and_pinned(built):
    use(built, {"estimator": "models.forest.build", "params": {"trees": 7}}, forest=FACTORY)
    built.build()
    first = predictions(built, "test")
    built.sequester("register", "test")
    built.build()
    assert predictions(built, "test").equals(first)
    saved = pickle.loads((built / "data/models/logistic/model.pickle").read_bytes())
    assert len(saved[-1].estimators_) == 7
    assert list(saved.feature_names_in_) == ["a", "b", "noise", "sex"]
    (built / "models/forest.py").write_text(FACTORY + "# An edit\n")
    built.build()
    assert "models/forest.py changed" in built.look()["test"]["reason"]


def test_an_estimator_with_no_probabilities_gives_its_decision_scores(built):
    use(built, {"estimator": "sklearn.svm.LinearSVC", "features": ["a", "b"]})
    built.change_plan({"evaluation.goals": [{"set": "test", "metric": "ppv", "above": 0.5}]})
    built.build()
    assert "needs evaluation.threshold" in built.sequester("register", "test", expect=2).text
    results = built.look("validation")["validation"]
    metrics = results["metrics"]
    assert "sensitivity" not in metrics and "no_threshold" in str(results["warnings"])
    assert metrics["auc"]["estimate"] > 0.75
    assert metrics["brier"]["estimate"] is None and metrics["brier"]["reason"]


LOGISTIC = "sklearn.linear_model.LogisticRegression"


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ({"estimator": LOGISTIC[:-1]}, "Did you mean 'LogisticRegression'?"),
        ({"estimator": "nowhere.Model"}, "cannot be imported"),
        ({"estimator": LOGISTIC, "params": {"max_itr": 5}}, "Did you mean 'max_iter'?"),
        ({"estimator": LOGISTIC, "params": {"C": -1}}, "The model logistic failed to fit"),
        ({"estimator": LOGISTIC, "features": ["a", "y"]}, "although it is the outcome"),
        ({"estimator": LOGISTIC, "features": ["nois"]}, "Did you mean 'noise'?"),
        ({"estimator": "models.broken.build"}, "at models/broken.py, line 1: ZeroDivisionError"),
        ({"predict": "exit 3 # {features} {out}"}, "ended with exit code 3"),
        ({"predict": "true {features} {out}"}, "wrote no file"),
        ({"predict": "python stages/split.py {features} {out}"}, "depends_on"),
        ({"predictions": "absent.csv"}, "models.logistic.predictions names absent.csv"),
    ],
)
def test_a_broken_model_is_one_clear_message(built, model, expected):
    use(built, model, broken="def build(): return 1 / 0")
    assert expected in built.run("train_predict", expect=2).text


def test_a_feature_that_gives_the_outcome_away_draws_a_warning(built):
    for file in ("main.csv", "north.csv"):
        table = built.table(file)
        built.write_table(file, table.assign(treated=table["y"]))
    built.change_plan({"models.logistic.features": ["a", "treated"]})
    assert "treated" in built.build().text.partition("Warning:")[2]


def test_numbers_that_are_codes_can_be_declared_categorical(built):
    for file in ("main.csv", "north.csv"):
        table = built.table(file)
        built.write_table(file, table.assign(ward=np.arange(len(table)) % 4))
    built.change_plan({"models.logistic.features": ["a", "ward"], "data.categorical": ["ward"]})
    built.build()
    saved = pickle.loads((built / "data/models/logistic/model.pickle").read_bytes())
    assert saved[-1].n_features_in_ == 1 + 4


def test_commands_are_joined_by_id_and_refitted_only_when_their_inputs_change(built, tmp_path):
    study = built.copy(tmp_path / "a study's folder; odd")
    use(study, COMMANDS, fit=FIT, predict=PREDICT)
    study.build()
    table = study.table("main.csv").set_index("id").astype({"a": float})
    means = table.loc[study.ids("development")].groupby("y")["a"].mean()
    expected = expit((means["yes"] - means["no"]) * table.loc[study.ids("test"), "a"])
    assert predictions(study, "test")["score"].to_numpy() == pytest.approx(expected.to_numpy())

    def fits():
        return (study / "fits.log").read_text().count("fit")

    assert fits() == 4  # three folds and the final model
    study.write_table("south.csv", simulated(30, seed=4, first_id=4001))
    study.change_plan({"data.external.south": "south.csv", "evaluation.threshold": 0.3})
    study.build()
    assert fits() == 4
    (study / "models/fit.py").write_text(FIT + "# An edit\n")
    study.build()
    assert fits() == 8
    assert len(list(study.root.glob("data/models/logistic/*"))) == 4


def test_a_predict_command_needs_no_fit(built):
    (built / "models/weights.json").write_text(json.dumps(2.0))
    command = "python -S models/predict.py models/weights.json {features} {out}"
    use(built, {"predict": command}, predict=PREDICT)
    built.build()
    expected = expit(2 * built.table("north.csv")["a"].astype(float))
    assert predictions(built, "north")["score"].to_numpy() == pytest.approx(expected.to_numpy())
    assert built.look("validation").keys() == {"validation"}


def supply(study, ids, name="theirs.csv"):
    scores = np.random.default_rng(0).random(len(ids))
    pd.DataFrame({"id": ids, "score": scores}).to_csv(study / "models" / name, index=False)


def test_missing_and_unknown_ids_are_reported_and_counted(built):
    supply(built, [*built.ids("test")[2:], *built.ids("north"), "stranger"])
    use(built, {"predictions": "theirs.csv"})
    warnings = built.build().text
    assert "1 unknown id" in warnings and "no prediction for 2 cases of test" in warnings
    built.sequester("register", "test")
    results = built.look()["test"]
    assert (results["n"], results["counts"]["unscored"], results["worst_case"]["n"]) == (58, 2, 60)
    assert built.look("validation") == {}
    assert len(built.json("reports/validation/results.json")["notes"]) == 2


def test_a_repeated_id_or_a_set_with_no_prediction_is_an_error(built):
    use(built, {"predictions": "theirs.csv"})
    supply(built, [*built.ids("test"), *built.ids("north"), "1001"])
    assert "1001" in built.build(expect=2).text
    supply(built, built.ids("test"))
    assert "no prediction for any case of north" in built.build(expect=2).text


def test_cohorts_that_share_ids_need_a_table_each(tmp_path):
    tables = {"east.csv": simulated(50, seed=1), "west.csv": simulated(60, seed=2)}
    changes = {
        "data": {"id": "id", "external": {"east": "east.csv", "west": "west.csv"}},
        "split.test": 0,
        "models.logistic": {"predictions": "theirs.csv"},
        "evaluation.goals": [],
    }
    study = small_study(tmp_path / "study", changes, tables=tables)
    supply(study, range(1, 61))
    assert "50 ids that more than one set uses" in study.build(expect=2).text
    supply(study, range(1, 51), "east.csv")
    study.change_plan({"models.logistic.predictions": {"east": "east.csv", "west": "theirs.csv"}})
    study.build()
    assert [len(predictions(study, name)) for name in ("east", "west")] == [50, 60]


class TestColumnsOfFiles:
    @pytest.fixture
    def study(self, tmp_path):
        table = simulated(60, seed=1).assign(scan=[f"scans/{number}.bin" for number in range(60)])
        changes = {"data.files": ["scan"], "data.external": {}}
        study = small_study(tmp_path / "study", changes, tables={"main.csv": table})
        (study / "data/raw/scans").mkdir()
        for number in range(60):
            (study / f"data/raw/scans/{number}.bin").write_text(f"pixels {number}")
        study.run("split")
        return study

    def scan_of(self, study, name):
        return study / f"data/raw/scans/{int(study.ids(name)[0]) - 1}.bin"

    def test_a_file_s_bytes_are_frozen(self, study):
        self.scan_of(study, "test").write_text("retouched")
        assert "values changed in column scan" in study.run("split", expect=1).text

    def test_a_file_s_name_is_not(self, study):
        (study / "data/raw/scans").rename(study / "data/raw/images")
        table = study.table("main.csv")
        study.write_table(
            "main.csv", table.assign(scan=table["scan"].str.replace("scans", "images"))
        )
        study.run("split")
        assert len(study.entries("freeze")) == 1

    def test_a_test_file_copied_into_development_is_leakage(self, study):
        self.scan_of(study, "development").write_bytes(self.scan_of(study, "test").read_bytes())
        assert "content is also in development" in study.run("split", expect=1).text

    def test_a_missing_file_is_named_with_its_row(self, study):
        (study / "data/raw/scans/3.bin").unlink()
        assert "row 5, column scan: 'scans/3.bin'" in study.run("split", expect=2).text
