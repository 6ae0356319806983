"""docs/tutorial.md, as typed there, prints what the page shows."""

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support.newcomers import blocks, commands, follow, write_scripts

PAGE = "tutorial.md"


def take_step(study, heading):
    """Run a step's commands, and compare what they print with the page."""
    printed = ""
    for line in commands(blocks(PAGE, heading)[0]):
        program, *arguments = line
        done = study.run() if line == ["dvc", "repro"] else getattr(study, program)(*arguments)
        printed += done.text
    for shown in blocks(PAGE, heading, "text"):
        assert shown.strip() in printed


def test_from_nothing_to_a_verified_archive(desk):
    write_scripts(desk, blocks(PAGE, "1. Make a table", "python"))
    study = follow(desk, commands(blocks(PAGE, "2. Make a study")[0]))
    take_step(study, "3. Develop the model")
    (goal,) = blocks(PAGE, "4. Set a goal and register", "yaml")
    plan = study / "params.yaml"
    plan.write_text(plan.read_text().replace("  goals: []", goal.rstrip(), 1))
    take_step(study, "4. Set a goal and register")
    take_step(study, "5. Look at the test set")
    take_step(study, "6. Export and verify")

    table = pd.read_csv(desk / "biopsies.csv", dtype={"id": str}, index_col="id")
    malignant, held_out = table.pop("diagnosis") == "malignant", table.index.isin(study.ids("test"))
    model = make_pipeline(StandardScaler(), LogisticRegression())
    risks = model.fit(table[~held_out], malignant[~held_out]).predict_proba(table[held_out])[:, 1]
    auc = study.results("test")["test"]["metrics"]["auc"]["estimate"]
    assert auc == pytest.approx(roc_auc_score(malignant[held_out], risks))
    assert study.status()["test"]["looks"] == 1
