"""A finished study of format 2, which every release must open, verify and continue.

A vault holds the labels of its simulated test set. The plan has lists of comparators and
thresholds, a subgroup by cut points, imputation and a change plan for two updates. The custodian
has looked at two versions of an equation, and the study is signed and exported. Every key in it
was made for this file alone.
"""

import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from support.audits import unchecked, verify
from support.studies import StudyFolder
from support.teams import Clone

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is missing")

VAULT = ("--vault", "../vault")


@pytest.fixture
def study(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format-2.zip")) as stored:
        stored.extractall(tmp_path)
    study = Clone(tmp_path / "study", "Custodian")
    study.git("init", "-q", "-b", "main")
    study.commit("The stored study")
    return study


def facts(study):
    status = study.status()["test"]
    return status["state"], status["looks"], status["standing"]


def test_it_opens_whole_and_its_vault_replays_it(study):
    assert facts(study) == ("open", 2, "planned reuse")
    assert "approval" in study.sequester("verify").text

    stored = len(study.entries("result"))
    verify(study, *VAULT, "--recompute")
    replays = {entry["body"]["agreement"] for entry in study.entries("result")[stored:]}
    assert replays and replays <= {"identical", "within tolerance"}
    assert facts(study) == ("open", 2, "planned reuse")


def test_its_export_verifies_with_no_repository(study, tmp_path):
    keys = ("--vault-key", "vault/vault.pub", "--allowed-signers", study / "ledger/allowed_signers")
    checks = verify(StudyFolder(tmp_path), "export.zip", *keys)
    assert "approval" in " ".join(checks["signatures"]["notes"])
    assert "Only the ledger says" not in unchecked(checks).get("custody", "")


def test_it_continues_with_its_own_stage_scripts_and_its_last_update(study, tmp_path):
    second = study.results("test")["test"]
    equation = {"linear_predictor": "2 * a", "link": "logit"}
    imputation = {"imputed": "imputed.csv", "imputation": "draw"}
    study.change_plan(
        {
            "models.v1": ...,
            "models.v2": {"registration": second["registration"][:8]},
            "models.v3": {"equation": equation, **imputation},
            "evaluation.model": "v3",
            "evaluation.against": ["v2", "rule"],
        }
    )
    study.build()
    study.sequester("register", "test", "--reason", "Version 3")
    study.sequester("look", "test", *VAULT)
    study.dvc("repro")

    assert facts(study) == ("open", 3, "planned reuse")
    third = study.results("test")["test"]
    cases = pd.read_csv(tmp_path / "vault/private/tables/test.csv")
    expected = roc_auc_score(cases["y"] == "yes", cases["a"])
    assert third["metrics"]["auc"]["estimate"] == pytest.approx(expected)
    earlier = second["metrics"]["auc"]["estimate"]
    assert third["against"]["metrics"]["auc"]["estimate"] == pytest.approx(earlier)
    verify(study, *VAULT)
