import json

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from support.studies import simulated, small_study

NOISE_ONLY = {"models.logistic.features": ["noise"]}


def changes(study, *arguments):
    text = study.sequester("diff", *arguments, "--json").text
    return json.loads(text[text.index("{\n") :])


def validation_auc(study):
    scores = pd.read_parquet(study / "data/predictions/logistic/validation.parquet")
    table = scores.merge(study.table("main.csv"), on="id")
    return roc_auc_score(table["y"] == "yes", table["score"])


def test_a_worse_model_is_paired_named_and_can_fail_the_command(built):
    before = validation_auc(built)
    built.change_plan(NOISE_ONLY)
    built.build()
    found = changes(built, "HEAD")
    auc = found["validation"]["metrics"]["auc"]
    assert found["validation"]["paired"] and found["base"]["predictions"].startswith("rebuilt")
    assert (auc["before"], auc["after"]) == pytest.approx((before, validation_auc(built)))
    assert auc["word"] == "worse" and auc["change"]["high"] < 0
    comment = built.sequester("diff", "HEAD", "--fail-if-worse", expect=1).text
    assert "**worse**" in comment and "models.logistic.features changed from" in comment


def test_the_same_change_the_other_way_is_better(built):
    built.change_plan(NOISE_ONLY)
    built.commit()
    metrics = changes(built, "HEAD", "HEAD~1")["validation"]["metrics"]
    assert (metrics["auc"]["word"], metrics["brier"]["word"]) == ("better", "better")


def test_a_small_change_is_within_noise_and_a_title_changes_nothing(built):
    built.change_plan({"study.title": "@everyone <b>`x`</b>"})
    comment = built.sequester("diff", "HEAD", "--fail-if-worse").text
    assert "### Validation: unchanged" in comment
    assert "`` study.title changed from A simulated study to @everyone <b>`x`</b> ``" in comment
    built.change_plan({"models.logistic.features": ["a", "b", "noise"]})
    assert changes(built, "HEAD")["validation"]["metrics"]["auc"]["word"] == "within noise"


def test_other_cases_are_compared_unpaired(built):
    more = simulated(20, seed=5, first_id=500)
    built.write_table("main.csv", pd.concat([built.table("main.csv"), more]))
    comment = built.sequester("diff", "HEAD").text
    assert "**unpaired**" in comment and "development: from 140 to 160 cases" in comment
    assert "data/raw/main.csv changed" in comment


def test_registrations_looks_and_refreezes_come_first(looked):
    looked.write_table("north.csv", looked.table("north.csv").iloc[1:])
    looked.sequester("freeze", "north", "--reason", "Consent withdrawn")
    top = looked.sequester("diff", "HEAD~1").text.partition("### Validation")[0]
    for expected in ("[!WARNING]", "**Registration**, `test`", "**Look**, `test`", "**Refreeze**"):
        assert expected in top
    assert "Consent withdrawn" in top


def test_diff_never_causes_a_look_and_writes_nothing(built):
    built.sequester("register", "test")
    built.commit()
    ledger = built.git("rev-parse", "evaluation-ledger").text
    built.sequester("diff", "HEAD~1", "HEAD")
    built.sequester("diff", "HEAD")
    assert built.git("rev-parse", "evaluation-ledger").text == ledger
    assert built.git("status", "--porcelain").text == ""


def test_a_frozen_cohort_cannot_be_validated_on_through_diff(built):
    plan = {"data.development": "north.csv", "data.external": {}}
    built.write_table("both.csv", pd.concat([built.table("main.csv"), built.table("north.csv")]))
    built.change_plan(plan | {"data.development": "both.csv"})
    assert "cases of the frozen set north" in built.sequester("diff", "HEAD", expect=1).text


def test_without_rebuilding_the_committed_results_serve_unpaired(built):
    found = changes(built, "HEAD", "--no-rebuild")
    assert not found["validation"]["paired"] and "--no-rebuild" in found["base"]["predictions"]


def test_each_side_runs_its_own_code(built):
    factory = (
        "from sklearn.linear_model import LogisticRegression as L\ndef build(): return L(C={})"
    )
    (built / "models/mine.py").write_text(factory.format(1.0))
    built.change_plan({"models.logistic": {"estimator": "mine.build", "features": ["a", "b"]}})
    built.commit()
    (built / "models/mine.py").write_text(factory.format(0.001))
    found = changes(built, "HEAD")
    assert found["code"] == ["models/mine.py changed"]
    assert found["validation"]["metrics"]["brier"]["word"] == "worse"


def test_a_base_with_no_study_and_an_unknown_revision(tmp_path):
    study = small_study(tmp_path / "repository/study", repository=tmp_path / "repository")
    study.git("commit", "--allow-empty", "-m", "Empty")
    study.build()
    assert "nothing to compare" in study.sequester("diff", "HEAD").text
    assert "names no commit" in study.sequester("diff", "nowhere", expect=2).text
    study.commit()
    assert changes(study, "HEAD")["validation"]["paired"]


def test_the_base_comes_from_the_dvc_cache_or_remote(built, tmp_path):
    built.dvc("remote", "add", "-d", "store", tmp_path / "store")
    built.dvc("repro", "train_predict")
    built.dvc("push")
    built.commit()
    built.change_plan(NOISE_ONLY)
    for study in (built, built.clone(tmp_path / "clone")):
        found = changes(study, "HEAD")
        assert found["base"]["predictions"] == "from DVC's cache or remote"
        assert found["validation"]["paired"]
