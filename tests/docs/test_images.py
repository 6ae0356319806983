"""The study in docs/images.md, from its own scripts and commands."""

import pandas as pd
import pytest
import yaml

from support.newcomers import blocks, commands, follow, staged_by_add_all, write_scripts

PAGE = "images.md"


@pytest.fixture
def study(desk):
    write_scripts(desk, blocks(PAGE, "The data", "python"))
    return follow(desk, commands(blocks(PAGE, "The data")[0]))


def test_the_worked_study_reaches_a_report_and_freezes_the_images(study):
    write_scripts(study, blocks(PAGE, "The model", "python"))
    study.change_plan(yaml.safe_load(blocks(PAGE, "The model", "yaml")[0]))
    follow(study, commands(blocks(PAGE, "The run")[0]))
    results = study.results("test")["test"]
    assert (results["n"], results["standing"]) == (18, "pre-specified")
    assert results["metrics"]["auc"]["low"] > 0.5
    staged = staged_by_add_all(study)
    assert "models/fit.py" in staged and not [name for name in staged if name.endswith(".png")]

    scan = pd.read_parquet(study / "data/features/test.parquet")["scan"][0]
    with (study / f"data/raw/scans/{scan}.png").open("ab") as image:
        image.write(b"edited")
    assert "values changed in column image" in study.run("split", expect=1).text


def test_predictions_for_images_can_be_supplied(study, desk):
    scans = pd.read_csv(desk / "scans.csv")
    desk.save("scores.csv", scans[["scan"]].assign(p=0.2 + 0.6 * scans["ill"]))
    (init,) = commands(blocks(PAGE, "A model trained elsewhere")[0])
    judged = follow(desk, [init, ["cd", init[2]]])
    assert "test: froze 120 cases" in judged.build().text
