"""The table in docs/combinations.md is true, and every task goes from `init` to an archive."""

import shutil

import pytest

from sequester.tasks import TASK_NAMES
from support.combinations import FEATURES, FLAGS, write_inputs
from support.newcomers import Desk, plan_of
from support.studies import HELD_OUT, PROJECT, QUICK
from support.teams import Team


def stated():
    """Return, for each task, whether the page says that each feature works."""
    lines = (PROJECT / "docs/combinations.md").read_text().splitlines()
    (_, *tasks), *rows = (line[2:-2].split(" | ") for line in lines if line.startswith("| "))
    return {
        task.lower(): {feature: cells[place] == "yes" for feature, *cells in rows}
        for place, task in enumerate(tasks)
    }


WORKS = stated()


def turn_on(study, task, names):
    model = plan_of(study)["models"]["supplied"]
    for name in names:
        study.change_plan(FEATURES[name].changes(task, model))


def add_models(study, files):
    folder = (study / "models" / plan_of(study)["models"]["supplied"]["predictions"]).parent
    for file in files:
        shutil.copy(file, folder)


@pytest.fixture(scope="module", params=FLAGS)
def made(request, tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp(request.param))
    flags, files = write_inputs(request.param, desk.root)
    study = desk.init(*flags)
    add_models(study, files)
    study.change_plan(QUICK)
    return request.param, study


def test_the_page_lists_every_task_and_feature():
    assert set(WORKS) == set(FLAGS) == {*TASK_NAMES, "competing"} - {"per_case"}
    assert set(WORKS["binary"]) == {*FEATURES, "Rehearsing"}


def test_a_task_goes_to_a_verified_archive_with_its_features_together(made, tmp_path):
    task, study = made[0], made[1].copy(tmp_path / "study")
    names = [name for name, each in FEATURES.items() if WORKS[task][name] and not each.apart]
    turn_on(study, task, names)
    study.run()
    study.commit("Plan")
    study.sequester("rehearse", expect=0 if WORKS[task]["Rehearsing"] else 2)
    assert study.entries("attempt") == []
    study.sequester("register", "north")
    study.finish(HELD_OUT)
    study.commit("Look")

    results = study.results("external")["north"]
    assert [name for name in names if not FEATURES[name].shows(results)] == []
    assert (results["standing"], study.status()["north"]["looks"]) == ("pre-specified", 1)
    assert "than chance" not in (study / "reports/report.md").read_text()
    study.sequester("verify", "--recompute")
    study.sequester("export", "../study.zip", "--cases", "--no-pdf")
    study.sequester("verify", "../study.zip")
    assert "north" in study.sequester("diff", "HEAD~1").text


def test_each_other_feature_works_or_is_refused_by_name(made, tmp_path):
    task, base = made
    for place, (name, feature) in enumerate(FEATURES.items()):
        if WORKS[task][name] and not feature.apart:
            continue
        study = base.copy(tmp_path / str(place))
        turn_on(study, task, [name])
        if WORKS[task][name]:
            study.build()
            study.sequester("register", "north")
            assert feature.shows(study.look("external")["north"]), name
        else:
            assert feature.refusal in study.build(expect=2).text.partition("Error")[2], name


@pytest.mark.parametrize(
    ("task", "names", "withhold"),
    [
        ("binary", ["Sampling weights", "A published equation"], "all"),
        ("binary", ["Indeterminate results"], "labels"),
        ("ordinal", ["Predicted classes, with no scores"], "labels"),
        ("multilabel", ["Goals on one class", "Several thresholds"], "labels"),
        ("competing", ["Several horizons"], "labels"),
        ("regression", ["Multiple imputation"], "labels"),
    ],
)
def test_a_custodian_makes_the_look(tmp_path, task, names, withhold):
    flags, files = write_inputs(task, tmp_path)
    if withhold == "all":  # no file of predictions may then list the held-out cases
        flags = (*flags[: flags.index("--predictions")], "--label", "ill", "--score", "a")
    team = Team.start(tmp_path, *flags, "--withhold", withhold)
    if withhold == "labels":
        add_models(team.developer, files)
        team.developer.change_plan({"models.supplied.predictions": "second.csv"})
    turn_on(team.developer, task, names)
    team.run_models_warm()
    team.register({}, "north")
    team.look("north", "--run-model")
    team.hand_back(report=True)
    results = team.developer.results("external")["north"]
    assert [name for name in names if not FEATURES[name].shows(results)] == []
    assert results["standing"] == "pre-specified"
    team.developer.sequester("verify")
