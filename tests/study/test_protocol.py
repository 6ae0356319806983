"""One look answers a protocol with several comparators, thresholds, horizons and subgroups."""

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

from support.newcomers import blocks
from support.studies import simulated, small_study

MODELS = {
    "new": {"equation": {"linear_predictor": "1.8 * a - b", "link": "logit"}},
    "old": {"equation": {"linear_predictor": "-b", "link": "logit"}},
    "points": {"equation": {"linear_predictor": "2 * (a > 0) + (b < 0) + (sex == 'Male')"}},
}
GOALS = [
    {"set": "north", "metric": "auc", "difference": True, "against": "points", "above": 0},
    {"set": "north", "metric": "sensitivity", "threshold": 0.1, "above": 0.85},
    {"set": "north", "metric": "auc", "subgroup": {"sex": "female"}, "above": 0.7},
    {"set": "north", "metric": "auc", "subgroup": {"noise": "0.5 or more"}, "above": 0.99},
]
PROTOCOL = {
    "data": {"external": {"north": "north.csv", "later": None}, "id": "id"},
    "split": {"test": 0},
    "models": MODELS,
    "evaluation": {
        "model": "new",
        "against": ["old", "points"],
        "threshold": [0.5, 0.1],
        "against_threshold": [None, 2],
        "subgroups": ["sex", {"column": "noise", "cuts": [-0.5, 0.5]}],
        "goals": GOALS,
    },
}
NORTH = simulated(400, seed=5)


def risk(cases):
    return 1 / (1 + np.exp(-(1.8 * cases.a - cases.b)))


def protocol(root, changes=None):
    study = small_study(root, PROTOCOL, tables={"north.csv": NORTH})
    study.change_plan(changes or {})
    return study


def look(study, *names):
    study.build()
    study.sequester("register", *names)
    study.finish()
    study.commit()
    return study


@pytest.fixture(scope="module")
def _finished(tmp_path_factory):
    return look(protocol(tmp_path_factory.mktemp("protocol") / "study"), "north")


@pytest.fixture
def finished(_finished, tmp_path):
    return _finished.copy(tmp_path / "study")


def test_each_goal_is_judged_on_the_part_that_it_names(_finished):
    is_ill, risks = NORTH.y == "yes", risk(NORTH)
    points = 2 * (NORTH.a > 0) + (NORTH.b < 0) + (NORTH.sex == "Male")
    women, high = NORTH.sex == "Female", NORTH.noise >= 0.5
    expected = [
        roc_auc_score(is_ill, risks) - roc_auc_score(is_ill, points),
        (risks[is_ill] >= 0.1).mean(),
        roc_auc_score(is_ill[women], risks[women]),
        roc_auc_score(is_ill[high], risks[high]),
    ]
    results = _finished.results("external")["north"]
    assert [goal["estimate"] for goal in results["goals"]] == pytest.approx(expected)
    assert [goal["met"] for goal in results["goals"]] == [True, True, True, False]
    assert results["standing"] == "pre-specified"
    assert _finished.status()["north"]["looks"] == 1


def test_the_first_of_each_list_keeps_its_place(_finished):
    results, is_ill = _finished.results("external")["north"], NORTH.y == "yes"
    assert results["threshold"] == 0.5
    auc = results["against"]["metrics"]["auc"]["estimate"]
    assert auc == pytest.approx(roc_auc_score(is_ill, -NORTH.b))
    points, lower = results["variants"]
    assert (points["where"], points["against"]["threshold"]) == ({"against": "points"}, 2)
    assert (lower["where"], lower["against"]["threshold"]) == ({"threshold": 0.1}, 0.1)


def test_a_value_at_a_cut_starts_the_higher_band(_finished):
    bands = _finished.results("external")["north"]["subgroups"]["noise"]
    counts = pd.cut(NORTH.noise, [-99, -0.5, 0.5, 99], right=False).value_counts(sort=False)
    names = ["under -0.5", "-0.5 to under 0.5", "0.5 or more"]
    assert [bands[name]["n"] for name in names] == counts.tolist()


def test_the_report_words_each_goal_and_the_archive_verifies(finished, tmp_path):
    text = (finished / "reports/report.md").read_text()
    for words in (
        "AUC in north higher than that of points",
        "at threshold 0.1 in north",
        "where sex is female",
    ):
        assert words in text
    page = (finished / "reports/report.html").read_text()
    for words in ("Against points", "Decisions at each threshold", "later, whose data had yet"):
        assert words in page
    assert "decisions are at the threshold 0.5." in text
    assert "The threshold of points is 2." in page and "The threshold of old is" not in page
    is_ill, old = NORTH.y == "yes", 1 / (1 + np.exp(NORTH.b))
    gain = (risk(NORTH)[is_ill] >= 0.1).mean() - (old[is_ill] >= 0.1).mean()
    table = page.partition("Differences from old at each threshold")[2].partition("</table>")[0]
    assert f">{100 * gain:.1f} points" in table.partition("at 0.1")[2]
    finished.sequester("export", tmp_path / "audit.zip", "--no-pdf")
    finished.sequester("verify", tmp_path / "audit.zip")


@pytest.mark.parametrize(
    "change",
    [
        {"evaluation.threshold": [0.5, 0.1, 0.3]},
        {"evaluation.against_threshold": [None, 3]},
        {"evaluation.subgroups": ["sex", {"column": "noise", "cuts": [0, 0.5]}]},
        {"models.points.equation.linear_predictor": "(a > 0) + (b < 0)"},
    ],
)
def test_every_item_of_a_list_is_pinned(finished, change):
    finished.change_plan(change)
    finished.build()
    assert finished.look("external")["north"]["state"] == "sealed"


def test_a_cohort_that_was_declared_arrives_without_touching_the_first_look(finished):
    finished.write_table("later.csv", simulated(90, seed=6, first_id=1001))
    finished.change_plan({"data.external.later": "later.csv"})
    results = look(finished, "later").results("external")
    assert [results[name]["standing"] for name in ("north", "later")] == ["pre-specified"] * 2
    assert finished.status()["north"]["looks"] == 1


def test_a_list_of_one_is_its_item(looked):
    looked.change_plan({"evaluation.against": [], "evaluation.threshold": []})
    looked.build()
    assert looked.look()["test"]["standing"] == "pre-specified"


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ({"subgroup": {"sex": "F"}}, "Its levels are 'Female', 'Male'"),
        ({"subgroup": {"a": "1"}}, "list that column under evaluation.subgroups"),
        ({"threshold": 0.1}, "has no effect on auc"),
        ({"metric": "ppv", "threshold": 0.3}, "evaluation.threshold lists 0.5, 0.1"),
        ({"difference": True, "against": "new"}, "evaluation.against lists old, points"),
        ({"against": "old"}, "without `difference: true`"),
        ({"class": "yes"}, "does not apply to the binary task"),
        ({"set": "external", "subgroup": {"sex": "Male"}}, "are not pooled"),
        ({"metric": "brier", "difference": True, "against": "points"}, "points"),
    ],
)
def test_a_goal_that_names_what_is_not_there_spends_no_look(tmp_path, goal, cause):
    goals = [{"set": "north", "metric": "auc", "above": 0.1} | goal]
    study = protocol(tmp_path / "study", {"evaluation.goals": goals})
    said = study.build(expect=None)
    if said.code == 0:
        said = study.sequester("register", "north", expect=2)
    assert cause in " ".join(said.text.split())
    assert not study.entries("registration")


def test_rows_are_combined_by_slide_and_resampled_by_patient(tmp_path):
    tiles = simulated(600, seed=7).assign(patient=np.arange(600) // 6, slide=np.arange(600) % 2)
    tiles["y"] = np.where(tiles.groupby(["patient", "slide"]).a.transform("sum") > 0, "yes", "no")
    evaluation = {"model": "new", "combine": {"by": "slide", "how": "max"}}
    study = protocol(tmp_path / "study", {"evaluation": evaluation, "data.subject": "patient"})
    study.write_table("north.csv", tiles)
    results = look(study, "north").results("external")["north"]
    slides = tiles.assign(risk=risk(tiles)).groupby(["patient", "slide"])[["y", "risk"]].max()
    assert (results["n"], results["counts"]["subjects"]) == (200, 100)
    expected = roc_auc_score(slides.y == "yes", slides.risk)
    assert results["metrics"]["auc"]["estimate"] == pytest.approx(expected)


def test_a_goal_names_a_class(tmp_path):
    cases = simulated(300, seed=8)
    cases["y"] = pd.cut(
        cases.a + cases.noise / 2, [-99, -0.5, 0.5, 99], labels=["low", "mid", "top"]
    )
    goals = [{"set": "test", "metric": "sensitivity", "class": "TOP", "above": 0.4}]
    changes = {
        "data.external": {},
        "outcome": {"task": "multiclass", "column": "y"},
        "evaluation.goals": goals,
    }
    study = look(small_study(tmp_path / "study", changes, tables={"main.csv": cases}), "test")
    results = study.results("test")["test"]
    top = results["confusion"]["matrix"][2]
    assert results["goals"][0]["estimate"] == pytest.approx(top[2] / sum(top))
    assert "of class TOP in test" in (study / "reports/report.md").read_text()


def test_each_horizon_is_judged_on_its_own_risks(tmp_path):
    cases = simulated(400, seed=9)
    cases["time"] = np.random.default_rng(0).exponential(10 / np.exp(cases.a)).round(3) + 0.001
    equation = {"linear_predictor": "a", "baseline_risk": [0.39, 0.18]}
    changes = {
        "outcome": {"task": "survival", "time": "time", "event": "died", "horizon": [5, 2]},
        "models": {"cox": {"equation": equation}},
        "evaluation": {
            "model": "cox",
            "goals": [{"set": "north", "metric": "brier", "horizon": 2, "below": 0.25}],
        },
    }
    study = protocol(tmp_path / "study", changes)
    study.write_table("north.csv", cases.assign(died=1))
    results = look(study, "north").results("external")["north"]

    def brier(horizon, baseline):  # Nobody is censored.
        return (((cases.time <= horizon) - (1 - (1 - baseline) ** np.exp(cases.a))) ** 2).mean()

    assert results["metrics"]["brier"]["estimate"] == pytest.approx(brier(5, 0.39))
    assert results["goals"][0]["estimate"] == pytest.approx(brier(2, 0.18))
    assert "Brier score at time 2 in north" in (study / "reports/report.md").read_text()


def test_trained_rivals_each_get_a_threshold_of_their_own_on_validation(tmp_path):
    fitted = {"estimator": "sklearn.linear_model.LogisticRegression"}
    changes = {
        "models.only_a": fitted | {"features": ["a"]},
        "models.only_b": fitted | {"features": ["b"]},
        "evaluation.against": ["only_a", "only_b"],
        "evaluation.threshold": [{"sensitivity": 0.9}, 0.5],
    }
    study = look(small_study(tmp_path / "study", changes), "test", "external")
    results = study.results("validation")["validation"]
    for each in (results, results["variants"][0]):
        assert 0.9 <= each["against"]["metrics"]["sensitivity"]["estimate"] < 0.93
    assert study.results("test")["test"]["variants"][1]["threshold"] == 0.5
    study.sequester("diff", "HEAD")
    study.sequester("verify")


def test_the_protocol_in_the_docs(tmp_path):
    rng = np.random.default_rng(1)
    cases = NORTH[["id", "y"]].assign(
        age=(60 - 12 * NORTH.b).round(), crp=np.exp(2 + NORTH.a), sex=rng.choice(["F", "M"], 400)
    )
    study = protocol(
        tmp_path / "study",
        yaml.safe_load(blocks("protocols.md", "A whole protocol in one look", "yaml")[0]),
    )
    study.write_table("north.csv", cases)
    study.run()
    study.sequester("rehearse")
    results = look(study, "north").results("external")["north"]
    assert [goal["met"] for goal in results["goals"]] == [True] * 3


def test_swapping_the_comparators_after_a_miss_is_told(tmp_path):
    goals = [{"set": "north", "metric": "auc", "difference": True, "above": 0.12}]
    lists = {"evaluation.against": ["points", "old"], "evaluation.against_threshold": [2, None]}
    study = look(protocol(tmp_path / "study", lists | {"evaluation.goals": goals}), "north")
    study.change_plan(
        {"evaluation.against": ["old", "points"], "evaluation.against_threshold": [None, 2]}
    )
    study.run()
    note = study.status()["north"]["note"]
    assert "evaluation.against, after its first item" in note and "further_" not in note
    study.sequester("rehearse")
    assert "the analysis is post hoc" in (study / ".sequester/rehearsal.html").read_text()
    look(study, "north", "--reason", "Another order")
    text = (study / "reports/report.md").read_text()
    assert "An earlier primary goal was missed, and then replaced." in text
    assert "minus that of points, above 0.12: not met" in text
    assert "The threshold of points was 2." in (study / "reports/report.html").read_text()


@pytest.mark.parametrize(
    "model",
    [
        {"equation": {"linear_predictor": "a", "baseline_risk": [0.4, 0.2]}},
        {"in_data": True, "score": "a", "probability": ["late", "early"]},
    ],
)
def test_risks_that_fall_with_time_are_refused(tmp_path, model):
    outcome = {"task": "survival", "time": "time", "event": "y", "horizon": [2, 5]}
    changes = {"outcome": outcome, "models": {"new": model}, "evaluation": {"model": "new"}}
    study = protocol(tmp_path / "study", changes)
    study.write_table("north.csv", NORTH.assign(time=3, late=risk(NORTH), early=risk(NORTH) / 2))
    assert "in the order of outcome.horizon" in study.build(expect=2).text


def test_a_goal_that_joins_two_lists_has_its_table_and_findings(tmp_path):
    goal = {"metric": "sensitivity", "difference": True, "against": "points", "threshold": 0.1}
    study = protocol(
        tmp_path / "study", {"evaluation.goals": [goal | {"set": "north", "above": 0}]}
    )
    page = (look(study, "north") / "reports/report.html").read_text()
    assert "Against points, at threshold 0.1" in page
    assert "Sensitivity at threshold 0.1 in north higher than that of points at 2" in page


def test_competing_risks_at_two_horizons(tmp_path):
    cases, rng = simulated(400, seed=9), np.random.default_rng(0)
    first, other = rng.exponential(10 / np.exp(cases.a)), rng.exponential(10, 400)
    cases = cases.assign(
        time=np.minimum(first, other).round(3) + 0.001, end=np.where(first < other, 1, 2)
    )
    outcome = {"task": "survival", "time": "time", "event": "end", "positive": 1, "competing": [2]}
    changes = {
        "data.external": {},
        "outcome": outcome | {"horizon": [2, 5], "censor_at_horizon": True},
        "models.logistic": {"estimator": "sequester.CauseSpecificCox", "features": ["a"]},
        "evaluation.goals": [
            {"set": "test", "metric": "oe_ratio", "horizon": 5, "above": 0.6, "below": 1.5}
        ],
    }
    study = small_study(tmp_path / "study", changes, tables={"main.csv": cases})
    study.run()
    study.sequester("rehearse")
    results = look(study, "test").results("test")["test"]
    test = cases[cases.id.astype(str).isin(study.ids("test"))]
    for horizon, part in ((2, results), (5, results["variants"][0])):
        expected = test.end[test.time <= horizon].value_counts()
        counts = [part["counts"][f"{kind}_by_horizon"] for kind in ("events", "competing")]
        assert counts == [expected[1], expected[2]]
    assert results["goals"][0]["met"]
    study.sequester("export", tmp_path / "audit.zip", "--no-pdf")
    study.sequester("verify", tmp_path / "audit.zip")
