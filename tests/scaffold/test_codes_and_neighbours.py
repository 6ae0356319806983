"""What `init` must carry into a study, or say, for its first result to be right."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from support.studies import StudyFolder, simulated

FLAGS = ("--id", "id", "--label", "y", "--positive", "yes")


@pytest.mark.parametrize("code", ["-999", "FAILED"])
@pytest.mark.parametrize("is_apart", [False, True], ids=["one table", "two tables"])
def test_a_missing_code_leaves_its_case_unscored(tmp_path, code, is_apart):
    table = simulated(200, seed=4)
    risk, is_scored = 1 / (1 + np.exp(-table["a"])), table["id"] % 10 > 0
    table["p"] = risk.astype(str).where(is_scored, code)
    table[["id", "y"]].to_csv(tmp_path / "truth.csv", index=False)
    table[["id", "p"] if is_apart else ["id", "y", "p"]].to_csv(tmp_path / "p.csv", index=False)
    sources = ["--predictions", "p.csv", *(["--test", "truth.csv"] if is_apart else [])]
    StudyFolder(tmp_path).sequester(
        "init", "s", *sources, *FLAGS, "--score", "p", "--missing", f"p={code}"
    )

    study = StudyFolder(tmp_path / "s")
    study.build()
    study.sequester("register", "test")
    result = study.look()["test"]
    assert (result["n"], result["counts"]["unscored"]) == (180, 20)
    expected = roc_auc_score(table["y"][is_scored] == "yes", risk[is_scored])
    assert result["metrics"]["auc"]["estimate"] == pytest.approx(expected)


def test_init_warns_of_cases_that_another_study_in_the_repository_has_used(tmp_path):
    top = StudyFolder(tmp_path)
    top.git("init", "-q", "-b", "main")
    simulated(200, seed=1).to_csv(tmp_path / "cases.csv", index=False)
    simulated(200, seed=2).to_csv(tmp_path / "others.csv", index=False)
    top.sequester("init", "first", "--data", "cases.csv", *FLAGS)
    StudyFolder(tmp_path / "first").build()
    again = top.sequester("init", "second", "--data", "others.csv", "--test", "cases.csv", *FLAGS)
    used = len(StudyFolder(tmp_path / "first").ids("development"))
    assert f"The study in first/ has used {used} cases of test" in again.text
    assert "has used" not in top.sequester("init", "third", "--data", "others.csv", *FLAGS).text
