"""Studies in which release 0.1.0 gave a wrong standing or number, as it left them.

Each is shown as a correction with its reason. None looks damaged, is sealed or loses a look.
"""

import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from sequester.trail.records.corrections import REASONS
from support.audits import failures, unchecked, verify
from support.studies import PROJECT, StudyFolder


def stored(name, folder):
    with zipfile.ZipFile(Path(__file__).with_name("format-1-faults.zip")) as studies:
        studies.extractall(folder, [each for each in studies.namelist() if each.startswith(name)])
    study = StudyFolder(folder / name)
    study.git("init", "-q", "-b", "main")
    study.commit("The stored study")
    return study


def corrections(study, *arguments):
    return " ".join(verify(study, *arguments)["corrections"]["notes"])


@pytest.mark.parametrize(
    ("name", "held_out", "looks", "standing", "reason"),
    [
        ("developed", "test", 1, "post hoc", "served for training or validation"),
        ("respelled", "north", 2, "post hoc", "ids were saved another way"),
        ("later_cohort", "north", 1, "pre-specified", "adding a cohort"),
    ],
)
def test_a_wrong_standing_is_corrected(tmp_path, name, held_out, looks, standing, reason):
    study = stored(name, tmp_path)
    assert reason in corrections(study)
    assert "lack a correction" in unchecked(verify(study))["corrections"]

    registrations = len(study.entries("registration"))
    study.run()
    status = study.status()[held_out]
    assert (status["state"], status["looks"], status["standing"]) == ("open", looks, standing)
    assert len(study.entries("registration")) == registrations
    assert "corrections" not in unchecked(verify(study))
    report = (study / "reports/report.md").read_text()
    assert reason in report and "replay_diverged" not in report


def test_an_archive_with_a_wrong_standing_verifies_and_names_the_correction(tmp_path):
    study = stored("developed", tmp_path)
    assert "is post hoc, and not pre-specified" in corrections(study, "export.zip")


@pytest.mark.parametrize("file", ["report.html", "report.md"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (r"0\.\d{3}(?= \(0\.\d{3} to)", "0.999"),
        ("goal was not met", "goal was met"),
        ("n = 90", "n = 900"),
    ],
    ids=["an estimate", "the verdict", "a count"],
)
def test_an_edit_is_found_in_a_report_that_another_version_worded(tmp_path, file, old, new):
    study = stored("later_cohort", tmp_path)
    path = study / "reports" / file
    path.write_text(re.sub(old, new, path.read_text()))
    assert new in failures(study)["report"]


def corrected_result(study):
    study.run()
    status, report = study.status()["north"], (study / "reports/report.md").read_text()
    assert (status["state"], status["looks"], status["standing"]) == ("open", 1, "pre-specified")
    assert "`corrected`" in report and "replay_diverged" not in report
    return study.results("external")["north"]


def test_a_missing_code_that_was_scored_is_corrected(tmp_path):
    study = stored("missing_code", tmp_path)
    study.sequester("verify")
    result, table = corrected_result(study), pd.read_csv(study / "data/raw/north.csv")
    scored = table[table["p"] != -999]
    assert (result["n"], result["counts"]["unscored"]) == (180, 20)
    expected = roc_auc_score(scored["y"] == "yes", scored["p"])
    assert result["metrics"]["auc"]["estimate"] == pytest.approx(expected)
    assert "taken for a score" in corrections(study, "--recompute")


def test_a_correction_is_no_way_to_drop_other_cases(tmp_path):
    study = stored("missing_code", tmp_path)
    study.change_plan({"data.missing.p": [-999, study.table("north.csv")["p"][0]]})
    study.run()
    assert study.status()["north"]["state"] == "sealed"


def test_controls_censored_at_the_horizon_are_corrected(tmp_path):
    study = stored("horizon", tmp_path)
    study.build()
    assert "lacks a correction" in unchecked(verify(study, "--recompute"))["recompute"]
    result, table = corrected_result(study), pd.read_csv(study / "data/raw/north.csv")
    # Nobody is censored before the horizon, so this is the ordinary AUC.
    expected = roc_auc_score(table["y"], table["p"])
    assert result["metrics"]["auc"]["estimate"] == pytest.approx(expected)
    assert "did not count as controls" in corrections(study)


def test_a_corrected_look_still_pins_its_fitted_threshold(tmp_path):
    study = stored("fitted_threshold", tmp_path)
    study.build()
    assert study.look()["test"]["standing"] == "pre-specified"
    scores = pd.read_csv(study / "models/scores.csv", dtype={"id": str})
    scores.loc[scores["id"].isin(study.ids("development")) & (scores["p"] > 0), "p"] /= 2
    scores.to_csv(study / "models/scores.csv", index=False)
    study.build()
    assert "threshold of m moved" in study.look()["test"]["reason"]


def test_a_code_that_is_declared_only_after_the_look_takes_another_look(tmp_path):
    study = stored("undeclared_code", tmp_path)
    study.change_plan({"data.missing": {"p": [-999]}})
    study.build()
    assert "data.missing.p now applies" in study.status()["test"]["note"]
    study.sequester("register", "test", "--reason", "The code was overlooked")
    assert study.look()["test"]["standing"] == "post hoc"


def test_weights_that_were_never_pinned_are_named_and_cost_no_look(tmp_path):
    study = stored("outside_weights", tmp_path)
    assert "weight.txt" in unchecked(verify(study))["registrations"]
    assert "ignore_paths" in study.build(expect=2).text
    study.change_plan({"models.m.ignore_paths": ["weight.txt"]})
    study.build()
    assert study.look()["test"]["standing"] == "pre-specified"


def test_a_withdrawal_after_a_correction_is_an_amendment(tmp_path):
    study = stored("missing_code", tmp_path)
    study.run()
    table = study.table("north.csv")[2:]
    study.write_table("north.csv", table)
    table[["id", "p"]].to_csv(study / "models/scores.csv", index=False)
    study.sequester("freeze", "north", "--reason", "Two withdrew")
    study.build()
    assert "amended" in study.sequester("register", "north", "--reason", "Two withdrew").text


def test_the_page_on_upgrading_lists_every_correction():
    page = (PROJECT / "docs/upgrading.md").read_text()
    assert set(re.findall(r"`(\w+)` \|$", page, flags=re.MULTILINE)) == REASONS.keys()
