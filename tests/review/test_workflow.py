"""The GitHub Actions workflow's shell steps, run against a local bare repository."""

import os
import shutil

import pytest
import yaml

from support.studies import PROJECT, StudyFolder, small_study

WORKFLOW = (PROJECT / "src/sequester/scaffold/workflow.yml").read_text().replace("__STUDY__", ".")
STEPS = {
    step["name"]: step["run"]
    for step in yaml.safe_load(WORKFLOW)["jobs"]["evaluate"]["steps"]
    if "run" in step and step["name"] != "Install"
}


def pull_request(study, tmp_path, change):
    """Push main and a changed branch, and check the branch out as actions/checkout does."""
    StudyFolder(tmp_path).git("init", "-q", "--bare", "-b", "main", "hub.git")
    study.git("remote", "add", "origin", tmp_path / "hub.git")
    study.git("switch", "-q", "-c", "proposal")
    change()
    study.commit()
    study.git("push", "-q", "origin", "main", "proposal")
    runner = StudyFolder(tmp_path / "hub.git").clone(tmp_path / "runner")
    runner.git("checkout", "-q", "--detach", "origin/proposal")
    return runner


def run_step(runner, name, expect=0):
    outside = runner.root.parent
    # GitHub's client cannot reach GitHub here, so a script in its place keeps its arguments.
    (outside / "gh").write_text(f'#!/bin/sh\necho "$@" > "{outside}/gh-arguments"\n')
    (outside / "gh").chmod(0o755)
    env = {
        "BASE": "origin/main",
        "GITHUB_STEP_SUMMARY": str(outside / "summary.md"),
        "PATH": f"{outside}{os.pathsep}{os.environ['PATH']}",
        "PULL_REQUEST": "7",
        "RUNNER_TEMP": str(outside),
    }
    return runner.command("bash", "-eo", "pipefail", "-c", STEPS[name], env=env, expect=expect)


def test_a_look_made_in_ci_is_kept_verified_and_put_in_the_comment(tmp_path):
    study = small_study(tmp_path / "study", {"data.external": {}})
    study.run()
    study.commit()
    runner = pull_request(study, tmp_path, lambda: study.sequester("register", "test"))
    for name in STEPS:
        if name.startswith("Keep"):
            # Meanwhile a colleague pushes an entry, so the first push is turned down.
            study.git("fetch", "-q", "origin")
            study.sequester("disclose", "test", "--reason", "Seen meanwhile")
            study.git("push", "-q", "origin", "evaluation-ledger")
        run_step(runner, name)

    comment = (tmp_path / "comment.md").read_text()
    assert "**Registration**, `test`" in comment and "**Look**, `test`" in comment
    assert comment.startswith("## Evaluation")
    assert (tmp_path / "gh-arguments").read_text().startswith("pr comment 7 --body-file")
    study.git("fetch", "-q", "origin")
    assert study.status()["test"]["looks"] == 1


def test_a_removed_entry_stops_the_run(built, tmp_path):
    entry = next(built.root.glob("ledger/entries/*.json"))
    runner = pull_request(built, tmp_path, entry.unlink)
    assert entry.name in run_step(runner, next(iter(STEPS)), expect=1).text


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_finds_nothing(tmp_path):
    (tmp_path / "workflow.yml").write_text(WORKFLOW)
    assert StudyFolder(tmp_path).command("actionlint", "workflow.yml").text == ""
