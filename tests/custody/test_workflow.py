"""docs/custody.md and the custodian's workflow, with real git and DVC and two remotes of each."""

import re
import shutil

import pytest
import yaml

from support.newcomers import blocks
from support.studies import QUICK, StudyFolder, simulated
from support.teams import Team, acting_as


def shell(folder, script, root, expect=0, **variables):
    places = {
        "GIT_URL": root / "origin.git",
        "DVC_URL": root / "dvc-remote",
        "VAULT_GIT_URL": root / "vault.git",
        "VAULT_DVC_URL": root / "vault-remote",
    }
    env = {name: str(value) for name, value in (places | variables).items()}
    # A failure on the left of `&&` would not stop the script.
    script = re.sub(r" && (?=git|dvc|cd)", "\n", script) if "\n" in script else script
    folder.mkdir(parents=True, exist_ok=True)
    return StudyFolder(folder).command(
        "bash", "-eo", "pipefail", "-c", script, env=env, expect=expect
    )


def follow(heading, folder, root, person):
    with acting_as(person):
        return shell(folder, blocks("custody.md", heading)[0], root).text


def test_a_team_follows_the_page(tmp_path):
    hospital, company = tmp_path / "hospital", tmp_path / "company"
    hospital.mkdir()
    simulated(300, seed=1).to_csv(hospital / "cases.csv", index=False)
    StudyFolder(tmp_path).git("init", "-q", "--bare", "-b", "main", "origin.git")
    developer = StudyFolder(company / "study")
    follow("The custodian makes the study", hospital, tmp_path, "Custodian")

    first, second = (
        yaml.safe_load(each) for each in blocks("custody.md", "Planned updates", "yaml")
    )
    lines = blocks("custody.md", "A developer's day")[0].splitlines(keepends=True)
    with acting_as("Developer"):
        shell(company, "".join(lines[:2]), tmp_path)
        developer.change_plan(
            {f"evaluation.{key}": each for key, each in first["evaluation"].items()} | QUICK
        )
        assert "waits for the custodian" in shell(developer.root, "".join(lines[2:]), tmp_path).text
        developer.dvc("exp", "run", "--temp", "-S", "models.logistic.params.C=0.01")
        assert "AUC" in developer.sequester("diff", "HEAD").text
    assert "look 1 is recorded" in follow(
        "The custodian looks", hospital / "study", tmp_path, "Custodian"
    )
    said = follow("The developer sees the result", developer.root, tmp_path, "Developer")
    assert "The primary goal was met." in said

    second["models"]["v1"]["registration"] = developer.status()["test"]["registration"][:8]
    developer.change_plan({"models": second["models"]})
    developer.change_plan({f"evaluation.{key}": each for key, each in second["evaluation"].items()})
    developer.build()
    assert "planned reuse" in developer.sequester("register", "test", "--reason", "Version 2").text

    vault = hospital / "vault/private/tables/test.csv"
    vault.write_text("".join(vault.read_text().splitlines(keepends=True)[:-1]))
    heading = "Corrections, withdrawals and later cohorts"
    assert "froze 89 cases" in follow(heading, hospital / "study", tmp_path, "Custodian")


def run_job(team, job, runner, *, until=None, expect=0, **inputs):
    """Check out both repositories as the job does, and run its shell steps."""
    workflow = yaml.safe_load((team.vault / ".github/workflows/look.yml").read_text())
    runner.mkdir()
    for name, origin in (("vault", "vault.git"), ("study", "origin.git")):
        StudyFolder(runner).git("clone", "-q", team.root / origin, name)
    study = StudyFolder(runner / "study")
    study.git("checkout", "-q", "--detach")
    study.dvc("remote", "modify", "--local", "data", "url", team.root / "dvc-remote")
    variables = workflow["env"] | {"RUNNER_TEMP": team.root / "artifacts", "BRANCH": "main"}
    variables |= {"SETS": "test", "RUN_MODEL": "true", "DRY_RUN": "false"} | inputs
    said = ""
    for step in workflow["jobs"][job]["steps"]:
        if "run" in step and not step["name"].startswith("Install"):
            with acting_as("Actions"):
                is_last = step["name"] == until
                said += shell(
                    runner, step["run"], team.root, expect if is_last else 0, **variables
                ).text
            if is_last:
                break
    return said


def test_the_workflow_keeps_the_vault_before_it_pushes_the_result(all_withheld, tmp_path):
    team = all_withheld
    team.set_policy(max_looks=1)
    StudyFolder(team.root).git("init", "-q", "--bare", "-b", "main", "vault.git")
    follow("A workflow for the custodian", team.vault, team.root, "Custodian")
    assert "private/" not in StudyFolder(team.vault).git("ls-files").text
    team.register()
    (team.root / "artifacts").mkdir()
    run_job(team, "fetch", tmp_path / "fetch")
    assert not (tmp_path / "fetch/vault/private").exists()

    # The machine is lost before the result is pushed. The next run has it from the vault.
    said = run_job(team, "look", tmp_path / "lost", until="Keep the vault")
    assert "look 1 is recorded" in said and "AUC" not in said
    assert "is recorded already" in run_job(team, "look", tmp_path / "again")
    team.developer.pull()
    team.developer.run()
    assert team.developer.results("test")["test"]["standing"] == "pre-specified"
    assert "Actions" in (team.developer / "reports/report.md").read_text()

    team.register({"models.logistic.features": ["a"]})
    said = run_job(team, "look", tmp_path / "second", until="Look", expect=1)
    assert "max_looks in the vault's policy.yaml" in said
    secret = (team.vault / "private/secret").read_text()
    assert secret not in team.within_reach()


def test_the_workflow_installs_only_the_custodians_pins(tmp_path):
    team = Team.start(tmp_path)
    path = team.vault / ".github/workflows/look.yml"
    workflow = yaml.safe_load(path.read_text())
    steps = [step for job in workflow["jobs"].values() for step in job["steps"]]
    installs = {step["run"] for step in steps if "pip" in step.get("run", "")}
    assert installs == {"pip install -r vault/requirements.txt"}
    assert list(workflow[True]) == ["workflow_dispatch"]  # YAML 1.1 reads `on` as true
    assert workflow["jobs"]["look"]["environment"] == "custodian"
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    assert StudyFolder(team.vault).command("actionlint", path).text == ""
