"""Later versions of a model under a change plan, with and without a vault."""

import shutil

import pandas as pd
import pytest

from support.studies import simulated, small_study
from support.teams import UPDATES, Team

LOGISTIC = "sklearn.linear_model.LogisticRegression"
GOALS = [{"set": "test", "metric": "auc", "above": 0.55}]


def version(name, against, **keys):
    """The plan's changes for a new version, compared with a registration."""
    model = {"estimator": LOGISTIC, "features": ["a", "b"], **keys}
    return {
        "models": {name: model, "before": {"registration": against[:8]}},
        "evaluation.model": name,
        "evaluation.against": "before",
    }


@pytest.mark.parametrize("withhold", [None, "labels", "all"])
def test_the_second_version_is_planned_and_the_third_is_not(tmp_path, withhold):
    team = Team.start(
        tmp_path, *(["--withhold", withhold] if withhold else []), vault=bool(withhold)
    )
    if withhold:
        team.run_models_warm()

    def evaluate(changes, *, report=False):
        said = team.register(changes)
        if withhold:
            team.look("--run-model")
        results = team.hand_back(report=report)
        if report:
            team.developer.sequester("verify")
        team.developer.push()
        return results, said

    plan = {"evaluation.goals": GOALS, "evaluation.updates": UPDATES, "evaluation.threshold": 0.4}
    first, _ = evaluate(plan)
    team.clone_afresh()  # so the first version's predictions must come from DVC
    more = pd.concat([team.developer.table("cases.csv"), simulated(60, seed=9, first_id=9000)])
    team.developer.write_table("cases.csv", more)
    update = version("v2", first["registration"]) | {"evaluation.threshold": 0.6}
    second, _ = evaluate(update, report=True)

    assert (first["standing"], second["standing"]) == ("pre-specified", "planned reuse")
    assert second["against"]["threshold"] == 0.4 and second["threshold"] == 0.6
    for name in ("auc", "brier", "sensitivity"):
        before = pytest.approx(first["metrics"][name]["estimate"], rel=1e-12)
        assert second["against"]["metrics"][name]["estimate"] == before
    assert [(goal["difference"], goal["above"], goal["met"]) for goal in second["goals"]] == [
        (True, -0.2, True)
    ]
    report = (team.developer / "reports/report.md").read_text()
    assert "The primary goal was met (planned reuse)." in report
    assert "planned update 1 of 1" in report and "weaker than new data" in report
    assert "Versions under the change plan" in report

    third, said = evaluate(version("v3", second["registration"], params={"C": 0.1}))
    assert third["standing"] == "post hoc"
    assert "the change plan allows 1 update, and none is left" in said


@pytest.fixture(scope="module")
def _first_version(tmp_path_factory):
    plan = {"data.external": {}, "evaluation.goals": GOALS, "evaluation.max_looks": 5}
    goals = [{"set": "test", "metric": "auc", "difference": True, "above": -0.1}]
    study = small_study(
        tmp_path_factory.mktemp("first") / "study",
        plan | {"evaluation.updates": {"count": 2, "goals": goals}},
    )
    study.build()
    study.sequester("register", "test")
    study.look()
    return study


@pytest.fixture
def first_version(_first_version, tmp_path):
    study = _first_version.copy(tmp_path / "study")
    return study, study.status()["test"]["registration"]


def register(study, changes, expect=0):
    study.change_plan(changes)
    study.build()
    return study.sequester("register", "test", "--reason", "An update", expect=expect).text


def test_the_error_rate_is_divided_over_the_count(first_version):
    study, first = first_version
    register(study, version("v2", first, params={"C": 0.2}) | {"intervals.n_resamples": 100})
    sensitivity = study.look()["test"]["metrics"]["sensitivity"]
    # Wilson's lower limit at 97.5%, where z is 2.241403.
    p, n, z = sensitivity["estimate"], sensitivity["denominator"], 2.241403
    low = (p + z * z / (2 * n) - z * (p * (1 - p) / n + z * z / (4 * n * n)) ** 0.5) / (
        1 + z * z / n
    )
    assert sensitivity["low"] == pytest.approx(low, abs=1e-6)
    assert [entry["format"] for entry in study.entries("registration")] == [2, 2]


def test_the_comparator_is_the_last_version_that_met_its_goals(first_version):
    study, first = first_version
    register(study, version("v2", first, features=["noise"]))
    failed = study.look()["test"]
    assert (failed["standing"], failed["goals"][0]["met"]) == ("planned reuse", False)
    said = register(study, version("v3", failed["registration"], params={"C": 0.3}))
    assert "post hoc" in said and f'`registration: "{first[:8]}"`' in said
    assert "planned reuse" in register(study, version("v3", first, params={"C": 0.3}))
    study.run()
    assert "Of the updates before it, 1 missed a goal" in (study / "reports/report.md").read_text()


@pytest.mark.parametrize(
    "change",
    [
        {
            "evaluation.updates.goals": [
                {"set": "test", "metric": "auc", "difference": True, "above": -0.5}
            ]
        },
        {"evaluation.updates.count": 1},
        {"intervals.level": 0.8},
        {"intervals.seed": 1},
        {"evaluation.subgroups": ["sex"]},
        {"data.missing": {"y": ["unsure"]}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_an_update_that_changes_more_than_the_model_is_post_hoc(first_version, change):
    study, first = first_version
    said = register(study, version("v2", first, params={"C": 0.2}) | change)
    assert "more than the model has changed" in said and "post hoc" in said


def test_a_refitted_comparator_or_changed_cases_make_no_planned_update(first_version):
    study, first = first_version
    refitted = {
        "models.v2": {"estimator": LOGISTIC},
        "evaluation.model": "v2",
        "evaluation.against": "logistic",
    }
    assert "post hoc" in register(study, refitted)
    table = study.table("main.csv")
    study.write_table("main.csv", table[table["id"] != study.ids("test")[0]])
    study.sequester("freeze", "test", "--reason", "Withdrawn")
    assert "cases have changed" in register(study, version("v2", first, params={"C": 0.2}))


def test_an_edit_of_the_first_versions_goals_is_refused(first_version):
    study, first = first_version
    goals = {"evaluation.goals": [{"set": "test", "metric": "auc", "above": 0.9}]}
    assert "would have no effect" in register(
        study, version("v2", first, params={"C": 0.2}) | goals, expect=2
    )


@pytest.mark.parametrize(
    ("plan", "why"),
    [
        ({"evaluation.goals": GOALS}, "pinned evaluation.updates"),
        (
            {"evaluation.goals": [GOALS[0] | {"above": 0.99}], "evaluation.updates": UPDATES},
            "met all its goals",
        ),
        (
            {
                "evaluation.goals": [*GOALS, GOALS[0] | {"set": "north"}],
                "evaluation.updates": UPDATES,
            },
            "met all its goals",
        ),
    ],
    ids=["no change plan", "a missed goal", "a goal not yet judged"],
)
def test_a_first_version_that_licenses_no_update(tmp_path, plan, why):
    study = small_study(tmp_path / "study", plan)
    register(study, {})
    first = study.look()["test"]["registration"]
    said = register(
        study, version("v2", first, params={"C": 0.2}) | {"evaluation.updates": UPDATES}
    )
    assert why in said and "post hoc" in said


def test_one_registration_names_the_version_in_every_set(tmp_path):
    goals = [{"set": "north", "metric": "auc", "difference": True, "above": -0.2}]
    study = small_study(tmp_path / "study", {"evaluation.updates": {"count": 1, "goals": goals}})
    study.build()
    study.sequester("register", "test", "north")
    first, north = study.look()["test"], study.look("external")["north"]
    study.change_plan(version("v2", first["registration"], params={"C": 0.2}))
    study.build()
    study.sequester("register", "north", "--reason", "An update")
    second = study.look("external")["north"]
    assert second["standing"] == "planned reuse"
    assert (
        second["against"]["metrics"]["brier"]["estimate"] == north["metrics"]["brier"]["estimate"]
    )


def test_lost_predictions_are_never_made_again(first_version):
    study, first = first_version
    shutil.rmtree(study / ".sequester")
    study.change_plan(version("v2", first))
    assert "neither here nor in DVC's cache" in study.build(expect=2).text
    study.change_plan({"models.before.registration": "0123abcd"})
    assert "is no registration" in study.build(expect=2).text


def test_a_goal_that_was_lowered_after_a_miss_licenses_no_update(tmp_path):
    north = {"set": "north", "metric": "auc", "above": 0.99}
    plan = {"evaluation.goals": [*GOALS, north], "evaluation.updates": UPDATES}
    study = small_study(tmp_path / "study", plan)
    study.build()
    study.sequester("register", "test", "north")
    first = study.look()["test"]["registration"]
    study.look("external")
    study.change_plan({"evaluation.goals": [*GOALS, north | {"above": 0.1}]})
    study.build()
    study.sequester("register", "north", "--reason", "A lower goal")
    assert study.look("external")["north"]["goals"][0]["met"]
    said = register(study, version("v2", first, params={"C": 0.2}) | plan)
    assert "met all its goals" in said and "post hoc" in said


def test_updates_are_judged_in_the_order_of_their_looks(first_version):
    study, first = first_version
    good = version("v2", first, params={"C": 0.2})
    register(study, good)
    register(study, version("v3", first, features=["noise"]))
    assert study.look()["test"]["standing"] == "planned reuse"
    study.change_plan(good)
    study.build()
    assert study.look()["test"]["standing"] == "planned reuse"


def test_a_goal_that_awaits_its_look_is_not_called_missed(tmp_path):
    goals = [UPDATES["goals"][0], UPDATES["goals"][0] | {"set": "north"}]
    study = small_study(tmp_path / "study", {"evaluation.updates": {"count": 1, "goals": goals}})
    study.build()
    study.sequester("register", "test", "north")
    first = study.look()["test"]["registration"]
    study.look("external")
    register(study, version("v2", first, params={"C": 0.2}))
    study.run()
    report = (study / "reports/report.md").read_text()
    assert "not all judged yet" in report and "not all met" not in report


def test_an_update_is_not_worded_as_a_lowered_goal_and_a_later_cohort_can_follow(first_version):
    study, first = first_version
    register(study, version("v2", first, params={"C": 0.2}))
    changes = " ".join(study.entries("registration")[-1]["body"]["changes"])
    assert "the change plan's goals and level now apply" in changes
    assert "evaluation.goals" not in changes and "intervals.level" not in changes
    study.look()
    study.change_plan({"data.external": {"north": "north.csv"}})
    study.build()
    study.sequester("register", "north")
    study.finish()
    assert study.results("external")["north"]["standing"] == "pre-specified"
    assert study.results("test")["test"]["standing"] == "planned reuse"
    study.sequester("verify")
