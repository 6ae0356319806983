"""Each stage is a process of its own, and loads only what it uses. A run ends in a few lines."""

import sys

import pytest

TABLES = {"pandas", "pyarrow"}
HEAVY = {*TABLES, "scipy", "sklearn", "numba", "joblib", "matplotlib", "jinja2", "dvc", "typer"}
STAGE = """
import sys
from sequester.__main__ import main
main()
print(*{name.partition(".")[0] for name in sys.modules})
"""


def loaded(study, stage):
    said = study.command(sys.executable, "-c", STAGE, "stage", *stage.split()).text
    return HEAVY & set(said.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("stage", "allowed"),
    [
        ("split", {*TABLES, "scipy"}),
        ("train_predict", {*TABLES, "scipy", "sklearn", "joblib"}),
        ("evaluate validation", TABLES),
        ("bootstrap_ci validation", {*TABLES, "scipy", "joblib"}),
        ("evaluate test", set()),
        ("benchmark", set()),
    ],
)
def test_a_stage_loads_only_what_it_uses(built, stage, allowed):
    assert loaded(built, stage) <= allowed


def test_sets_that_a_change_has_sealed_need_no_tables_and_get_the_full_reason(looked):
    looked.change_plan({"models.logistic.params.C": 0.1})
    looked.run()
    assert loaded(looked, "bootstrap_ci external") == set()
    assert loaded(looked, "report") == {"matplotlib", "jinja2"}
    assert looked.results("external")["north"]["reason"] == looked.status()["north"]["note"]
    assert looked.results("external")["external"]["reason"] == "Pooling waits for north."
    assert looked.run("report").text.splitlines()[1:] == [
        "test, north: sealed. Since registration, "
        "models.logistic.params.C changed from 1.0 to 0.1.",
        "No held-out result: every held-out set is sealed. These are validation results only.",
        'Next: Undo that, or run `sequester register test north --reason "..."`.',
        "The report is reports/report.html",
    ]


def test_a_new_model_does_not_run_the_second_stage_of_a_set_that_is_not_registered(built):
    built.dvc("commit", "--force")
    built.change_plan({"models.logistic.params.C": 0.1})
    said = built.dvc("repro", "bootstrap_ci@test").text
    assert "Running stage 'evaluate@test'" in said
    assert "'bootstrap_ci@test' didn't change" in said


def test_a_run_ends_with_the_validation_result_and_the_next_step(built):
    validation, sealed, _, step, _ = built.run("report").text.splitlines()
    auc = built.results("validation")["validation"]["metrics"]["auc"]
    figures = "{estimate:.3f} ({low:.3f} to {high:.3f})".format(**auc)
    assert validation == f"validation: AUC {figures}, n = 140"
    assert sealed == "test, north: sealed. It is not registered."
    assert step == "Next: When the plan is final, run `sequester register test north`."


def test_after_a_look_it_gives_each_result_with_its_standing(looked):
    lines = looked.run("report").text.splitlines()
    assert lines[1].startswith("test: AUC") and lines[1].endswith("n = 60, pre-specified")
    assert lines[2].startswith("north: AUC")
    assert lines[-2] == "Next: Commit, and run `sequester verify`."


def test_an_unknown_stage_is_named(built):
    assert "there is no stages/fit.py here" in built.sequester("stage", "fit", expect=2).text
