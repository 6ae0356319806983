"""A regression study from `init` to its archive, with each kind of model."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.preprocessing import StandardScaler

from support.newcomers import FLAGS, Desk, cases
from support.studies import QUICK


def measured(n=200, *, seed=1, first_id=1, offset=0):
    table = cases(n, seed=seed, first_id=first_id)
    expected = 20 + 3 * table["a"] - 2 * table["b"]
    noise = np.random.default_rng(seed + 50).normal(size=n)
    return table.assign(y=(expected + noise + offset).round(2), p=expected.round(2))


@pytest.fixture
def office(desk):
    desk.save("cases.csv", measured())
    desk.save("north.csv", measured(90, seed=2, first_id=1001, offset=3))
    return desk


def test_an_estimator_is_split_fitted_judged_and_exported(office):
    flags = (
        "--within",
        "1.5",
        "--features",
        "a,b",
        "--external",
        "north=north.csv",
        "--subgroup",
        "sex",
    )
    study = office.init(*FLAGS, *flags)
    study.change_plan(
        {
            "models.small": {"estimator": "sklearn.linear_model.Ridge", "features": ["a"]},
            "evaluation.against": "small",
            "evaluation.confounder": "hospital",
            "evaluation.target_population": {"a": {"mean": 0.3}},
            "evaluation.goals": [
                {"set": "test", "metric": "mae", "below": 1.2},
                {"set": "test", "metric": "rmse", "difference": True, "below": 0},
                {"set": "north", "metric": "bias", "above": -1, "below": 1},
            ],
            "intervals.n_resamples": 200,
            "benchmark": {
                "models": ["ridge", "small"],
                "runs": 4,
                "site": "hospital",
                "learning_curve": {},
            },
        }
    )
    study.build()
    study.sequester("register", "test", "external")
    assert "The primary goal was met. Other goals: 1 met, 1 not met." in study.finish().text

    table = measured()
    is_test = table["id"].astype(str).isin(study.ids("test"))
    assert is_test.groupby(pd.qcut(table["y"], 5), observed=True).sum().tolist() == [12] * 5
    train, test = table[~is_test], table[is_test]
    scaled = StandardScaler().fit(train[["a", "b"]]).transform
    predicted = Ridge().fit(scaled(train[["a", "b"]]), train["y"]).predict(scaled(test[["a", "b"]]))
    metrics = study.results("test")["test"]["metrics"]
    assert metrics["mae"]["estimate"] == pytest.approx(mean_absolute_error(test["y"], predicted))
    assert metrics["r2"]["estimate"] == pytest.approx(r2_score(test["y"], predicted))
    assert (
        study.json("reports/benchmark/results.json")["comparisons"][0]["outperforming"]["wins"] == 4
    )

    page = (study / "reports/report.html").read_text()
    assert "Bland-Altman plot" in page and "Predicted against observed" in page
    assert "Predictions are too low in north" in page and "error_rise" in page
    assert "worse_than_comparator" not in page and not re.search(
        r"\bAUC is the chance|[Pp]redicted risk", page
    )
    study.commit()
    study.sequester("export", "study.zip", "--cases", "--no-pdf")
    study.sequester("verify", "study.zip")
    study.change_plan({"models.ridge.params.alpha": 1000})
    assert (
        "Worse beyond noise: mae, rmse, r2"
        in study.sequester("diff", "HEAD", "--fail-if-worse", expect=1).text
    )


def test_supplied_predictions_give_what_score_gives(office):
    flags = ("--task", "regression", "--label", "y", "--score", "p")
    scored = json.loads(office.sequester("score", "cases.csv", *flags, "--json").text)
    study = office.init("--predictions", "cases.csv", "--id", "id", *flags)
    study.build()
    study.sequester("register", "test")
    assert study.look()["test"]["metrics"] == scored["metrics"]
    assert scored["metrics"]["mae"]["estimate"] == pytest.approx(
        (measured()["p"] - measured()["y"]).abs().mean()
    )
    assert (
        "held-out set test" in study.sequester("score", office / "cases.csv", *flags, expect=1).text
    )
    office.save("other.csv", measured(seed=9))
    study.sequester("score", office / "other.csv", *flags)


def test_a_fit_command_is_given_the_outcome_uncut(office):
    study = office.init(*FLAGS, "--task", "regression", "--test", "0")
    (study / "models/mean.py").write_text(
        "import csv, statistics, sys\n"
        "rows = list(csv.DictReader(open(sys.argv[1])))\n"
        "if len(sys.argv) == 3:\n"
        "    print(statistics.mean(float(row['y']) for row in rows), file=open(sys.argv[2], 'w'))\n"
        "else:\n"
        "    lines = [row['id'] + ',' + open(sys.argv[2]).read() for row in rows]\n"
        "    open(sys.argv[3], 'w').writelines(['id,score\\n', *lines])\n"
    )
    commands = {
        "fit": "python models/mean.py {train} {model}",
        "predict": "python models/mean.py {features} {model} {out}",
    }
    study.change_plan({"models": {"mean": commands}, "evaluation.model": "mean"} | QUICK)
    study.build()
    assert study.look("validation")["train"]["metrics"]["bias"]["estimate"] == pytest.approx(
        0, abs=1e-9
    )


@pytest.mark.parametrize(
    "command", [("score", "cases.csv", "--label", "y", "--score", "p"), ("init", "study", *FLAGS)]
)
def test_a_quantity_given_as_a_class_points_to_regression(office, command):
    assert "set --task to regression" in office.sequester(*command, expect=2).text


@pytest.fixture(scope="module")
def _trained(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("trained"))
    desk.save("cases.csv", measured())
    study = desk.init(*FLAGS, "--task", "regression")
    study.build()
    return study


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"evaluation.threshold": 0.5}, "evaluation.threshold does not apply"),
        ({"evaluation.target_prevalence": 0.1}, "does not apply to the regression task"),
        ({"intervals.resample": "class"}, "no classes to resample by"),
        ({"outcome.positive": "yes"}, "outcome.positive has no effect"),
        (
            {"evaluation.goals": [{"set": "test", "metric": "within_tolerance", "above": 0.5}]},
            "needs outcome.within",
        ),
    ],
)
def test_what_has_no_meaning_is_refused_before_the_look(_trained, tmp_path, change, refusal):
    study = _trained.copy(tmp_path / "study")
    study.change_plan(change)
    assert refusal in study.sequester("register", "test", expect=2).text


def test_codes_for_missing_and_a_reversed_goal_are_shown_before_the_look(office):
    table = measured()
    table.loc[::20, "y"] = -999
    office.save("cases.csv", table)
    study = office.init(*FLAGS, "--task", "regression", "--features", "a,b")
    goals = [{"set": "test", "metric": "loa_high", "above": 5000}]
    study.change_plan({"evaluation.goals": goals, "intervals.n_resamples": 200})
    study.build()
    study.look("validation")
    said = " ".join(study.sequester("register", "test").text.split())
    assert "a code for a missing value (-999)" in said and "sets only `above`" in said
    assert "has a chance of about" in said and "sample-size" not in said


def test_a_feature_that_gives_a_quantity_away_is_judged_by_fifths(office):
    office.save("cases.csv", measured().assign(copy=measured()["y"] * 18))
    study = office.init(*FLAGS, "--task", "regression", "--features", "a,copy")
    assert "of cases into the outcome's fifths" in " ".join(study.build().text.split())


def test_score_never_prints_a_p_value_of_zero(office):
    table = measured(2000)
    office.save("big.csv", table.assign(q=table["p"] + 50))
    flags = ("--task", "regression", "--label", "y", "--score", "p", "--against", "q")
    assert "p < 1e-300" in office.sequester("score", "big.csv", *flags, "--interval", "none").text
