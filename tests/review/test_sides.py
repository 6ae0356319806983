"""Each side of a `diff` is the study as its own report has it."""

import json
import os
import tarfile

from sequester.review.revision import open_revision, resolve
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.records.history import History
from support.newcomers import scored
from support.studies import simulated, small_study


def test_a_supplied_model_is_compared_on_the_cases_that_the_report_has(tmp_path):
    changes = {"data.external": ..., "split.validation": {"method": "holdout"}}
    study = small_study(tmp_path, changes, tables={"main.csv": scored(simulated(200, seed=1))})
    study.git("add", "--force", "data/raw")
    study.build()
    study.commit()
    evaluation = {"evaluation.model": "theirs", "evaluation.against": "logistic"}
    study.change_plan({"models.theirs": {"in_data": True, "score": "p"}, **evaluation})
    study.build()
    n = study.look("validation")["validation"]["n"]
    text = study.sequester("diff", "HEAD", "--json").text
    validation = json.loads(text[text.index("{\n") :])["validation"]
    assert n < len(study.ids("development")) / 2
    assert validation["paired"] and validation["n"] == {"before": n, "after": n}


def test_a_commit_is_unpacked_by_a_python_with_no_tar_filters(tmp_path, monkeypatch, capsys):
    study = small_study(tmp_path / "study")
    (study / "models/run.sh").write_text("true\n")
    (study / "models/run.sh").chmod(0o755)
    (study / "models/alias.sh").symlink_to("run.sh")
    (study / "models/away.sh").symlink_to(tmp_path / "elsewhere.sh")
    study.commit()
    monkeypatch.delattr(tarfile, "data_filter", raising=False)
    ledger = Ledger.open(study.root)
    commit = resolve(ledger, "HEAD")
    models = open_revision(ledger, commit, scratch=tmp_path / "x", history=History([])).user_models
    assert os.access(models / "run.sh", os.X_OK) and (models / "alias.sh").read_text() == "true\n"
    assert not (models / "away.sh").is_symlink()
    assert "models/away.sh links to a place outside" in capsys.readouterr().err
