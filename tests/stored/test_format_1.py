"""A finished study of format 1, which every release must open, verify and continue.

Its simulated cases have had a look at `test` and at `north`, a replay of `test`, an amendment of
`north` after one withdrawal, a signature and an export.
"""

import hashlib
import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from support.audits import members, unchecked, verify
from support.studies import StudyFolder

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is missing")


@pytest.fixture
def study(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as stored:
        stored.extractall(tmp_path)
    study = StudyFolder(tmp_path / "study")
    study.git("init", "-q", "-b", "main")
    study.commit("The stored study")
    return study


def facts(study):
    keys = ("state", "looks", "replays", "standing")
    return {name: tuple(each[key] for key in keys) for name, each in study.status().items()}


def test_it_opens_whole_and_verifies(study):
    assert facts(study) == {
        "test": ("open", 1, 1, "pre-specified"),
        "north": ("open", 2, 0, "amended"),
    }
    told = json.loads(study.sequester("log", "--json").text)["entries"]
    assert len(told) == len(study.entries())
    assert {"look", "replay", "signature"} <= {event["kind"] for event in told}
    assert "approval" in study.sequester("verify").text


def test_raising_the_plans_format_seals_nothing(study):
    before = facts(study)
    study.change_plan({"format": 2})
    study.build()
    assert facts(study) == before


def test_its_export_verifies_with_no_repository(study, tmp_path):
    signers = study / "ledger/allowed_signers"
    checked = StudyFolder(tmp_path).sequester("verify", "export.zip", "--allowed-signers", signers)
    assert "approval" in checked.text


def test_it_continues_with_its_own_stage_scripts(study):
    study.dvc("repro")
    assert facts(study) == {
        "test": ("open", 1, 2, "pre-specified"),
        "north": ("open", 2, 1, "amended"),
    }
    north = pd.read_csv(study / "data/raw/north.csv").merge(
        pd.read_csv(study / "models/supplied.csv")
    )
    auc = study.results("external")["north"]["metrics"]["auc"]["estimate"]
    assert auc == pytest.approx(roc_auc_score(north["y"] == "yes", north["score"]))

    study.change_plan({"evaluation.threshold": 0.4})
    study.sequester("register", "test", "--reason", "Another threshold")
    study.run()
    assert facts(study)["test"] == ("open", 2, 2, "post hoc")
    study.sequester("verify")


def test_its_report_is_exported_as_it_is_and_later_as_an_earlier_one(study):
    released = (study / "reports/report.html").read_bytes()
    printed = study.sequester("export", "old.zip", "--no-pdf").text
    assert "another version worded the report" in printed
    assert "index.html" in members(study / "old.zip")
    verify(study, "old.zip")

    study.change_plan({"evaluation.threshold": 0.4})
    study.build()
    study.sequester("register", "test", "--reason", "Another threshold")
    study.run()
    study.sequester("export", "new.zip", "--no-pdf")
    files = members(study / "new.zip")
    assert released in [files[name] for name in files if name.startswith("earlier/")]
    assert "Another version worded" in unchecked(verify(study, "new.zip"))["earlier"]


@pytest.mark.parametrize("command", ["status", "log", "verify"])
def test_an_entry_of_a_newer_format_is_refused_clearly(study, command):
    entry = study.entries()[-1] | {"format": 3}
    content = json.dumps(entry, sort_keys=True, separators=(",", ":")).encode()
    (study / f"ledger/entries/{hashlib.sha256(content).hexdigest()}.json").write_bytes(content)
    refusal = study.sequester(command, expect=1).text
    assert "format 3" in refusal and "Install a newer Sequester" in refusal
