"""What a developer who controls the whole study still cannot do."""

import json
import pickle
import shutil
import subprocess

import pandas as pd
import pytest

from sequester.trail.ledger.ledger import Ledger
from support.ledgers import by_hand
from support.teams import CUSTODIAN, Team

OTHER_MODEL = {"models.logistic.features": ["a"]}


def newest(study, kind):
    return study.entries(kind)[-1]


def plant(study, kind, body):
    return Ledger.open(study.root).append(kind, body, format=2)


def forget_the_look(team):
    """Rewrite the files, the branch and the origin, and have both people clone afresh."""
    developer = team.developer
    for path in (developer / "ledger/entries").glob("*.json"):
        if json.loads(path.read_text())["kind"] in ("registration", "attempt", "result"):
            path.unlink()
    for name in (".git", "../origin.git"):
        shutil.rmtree(developer / name)
    developer.git("init", "-q", "-b", "main")
    developer.git("init", "-q", "--bare", "-b", "main", "../origin.git")
    developer.git("remote", "add", "origin", "../origin.git")
    developer.sequester("sync")
    developer.push()
    shutil.rmtree(team.custodian.root)
    developer.git("clone", "-q", "../origin.git", "../custodian")
    team.clone_afresh()


def test_raising_the_plans_limit_gains_no_look(evaluated):
    evaluated.set_policy(max_looks=1)
    evaluated.register(OTHER_MODEL | {"evaluation.max_looks": 50})
    assert "max_looks in the vault's policy.yaml" in evaluated.look(expect=1)
    assert len(evaluated.in_vault("attempt")) == 2


def test_a_rewritten_ledger_is_restored_and_gains_no_look(evaluated):
    forget_the_look(evaluated)
    assert "pre-specified" in evaluated.register(OTHER_MODEL)
    failed = evaluated.custodian.sequester("verify", "--vault", evaluated.vault, expect=1)
    assert "ledger/entries lacks 5 entries" in failed.text
    evaluated.set_policy(max_looks=1)
    assert "have had 1 look" in evaluated.look(expect=1)
    evaluated.set_policy(max_looks=2)
    assert "look 2 of the 2" in evaluated.look()
    assert evaluated.hand_back()["standing"] == "post hoc"
    assert evaluated.developer.status()["test"]["looks"] == 2


def test_renaming_the_set_gains_no_look(evaluated):
    evaluated.set_policy(max_looks=1)
    developer = evaluated.developer
    developer.change_plan(
        {"split.test": 0, "data.external": {"fresh": "test.csv"}, "evaluation.goals": []}
    )
    assert "Ask the custodian" in developer.build(expect=2).text
    developer.commit()
    developer.git("push", "-q", "origin", "main")
    evaluated.refreeze("fresh")
    evaluated.custodian.push()
    developer.pull()
    evaluated.register({}, "fresh")
    assert "have had 1 look" in evaluated.look("fresh", expect=1)


def test_a_developer_can_neither_freeze_nor_leave_the_vault(registered):
    developer = registered.developer
    assert (
        "only the custodian"
        in developer.sequester("freeze", "test", "--reason", "x", expect=1).text
    )
    developer.change_plan({"data.withhold": ...})
    assert "Put `withhold: labels` back" in developer.build(expect=1).text
    assert developer.entries("attempt") == []


@pytest.mark.parametrize(
    "change", [{"outcome.column": "sex"}, {"data.subject": "y"}, {"split.test": 0.5}]
)
def test_an_edited_plan_does_not_make_the_vault_release_more(registered, change):
    registered.custodian.change_plan(change)
    before = registered.custodian.table("released/test.csv")
    flags = ("--vault", registered.vault, "--reason", "Asked to")
    assert "Undo" in registered.custodian.sequester("freeze", "test", *flags, expect=1).text
    assert registered.custodian.table("released/test.csv").equals(before)


def test_a_forged_result_is_not_shown_verified_or_built_on(evaluated):
    developer = evaluated.developer
    evaluated.register(OTHER_MODEL)
    registration = Ledger.open(developer.root).entries()[-1].id
    for attempt, result in zip(
        developer.entries("attempt"), developer.entries("result"), strict=True
    ):
        moved = plant(developer, "attempt", attempt["body"] | {"registration": registration})
        plant(
            developer,
            "result",
            result["body"] | {"registration": registration, "attempt": moved.id},
        )
    assert "lacks the vault's signature" in developer.run(expect=1).text
    assert "FAILED   custody" in developer.sequester("verify", expect=1).text
    developer.push()
    evaluated.custodian.pull()
    assert "lacks the vault's signature" in evaluated.look(expect=1)


def test_a_registration_that_falsely_claims_to_amend_is_post_hoc(evaluated):
    developer, first = evaluated.developer, evaluated.developer.status()["test"]["registration"]
    developer.change_plan(OTHER_MODEL)
    developer.build()
    honest = developer.copy(evaluated.root / "draft")
    honest.sequester("register", "test", "--reason", "Another model")
    plant(developer, "registration", newest(honest, "registration")["body"] | {"amends": first})
    assert developer.status()["test"]["standing"] == "amended"
    developer.push()
    evaluated.custodian.pull()
    evaluated.look()
    assert evaluated.hand_back(report=True)["standing"] == "post hoc"
    assert "the vault found that" in (developer / "reports/report.md").read_text()


def test_other_predictions_than_the_registered_ones_spend_nothing(registered):
    path = registered.custodian / "data/predictions/logistic/test.parquet"
    scores = pd.read_parquet(path)
    path.unlink()
    assert "dvc pull" in registered.look(expect=1)
    scores.assign(score=scores["score"] ** 2).to_parquet(path)
    assert "are not those of registration" in registered.look(expect=1)
    assert registered.in_vault("attempt") == set()


def test_an_auditor_checks_the_signatures_against_the_custodians_key(evaluated, tmp_path):
    developer, key = evaluated.developer, evaluated.vault / "vault.pub"
    developer.sequester("export", "study.zip", "--no-pdf")
    assert "Get vault.pub from them" in developer.sequester("verify", "study.zip").text
    said = developer.sequester("verify", "study.zip", "--vault-key", key).text
    assert f"Held by {CUSTODIAN}" in said and f"at test was made by {CUSTODIAN}" in said
    assert CUSTODIAN in developer.command("unzip", "-p", "study.zip", "custody.txt").text

    other = Team.start(tmp_path / "other")
    refused = developer.sequester(
        "verify", "study.zip", "--vault-key", other.vault / "vault.pub", expect=1
    )
    assert "which is not the one given" in refused.text

    shutil.copy(key, developer.root)
    entry = developer / f"ledger/entries/{developer.results('test')['test']['record']}.json"
    assert by_hand("Check a vault's signature by hand", developer.root, entry).returncode == 0
    entry.write_text(entry.read_text().replace('"n":90', '"n":91'))
    assert by_hand("Check a vault's signature by hand", developer.root, entry).returncode != 0


def test_the_policy_may_ask_for_a_signature(registered):
    key, developer = registered.root / "key", registered.developer
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    line = f"developer@example.org {key.with_suffix('.pub').read_text()}"
    (registered.vault / "signers").write_text("")
    (developer / "ledger/allowed_signers").write_text(line)
    registered.set_policy(signers="signers")
    developer.sequester("sign", "--meaning", "approval", "--key", key)
    developer.push()
    registered.custodian.pull()
    assert "asks for a signature" in registered.look(expect=1)
    (registered.vault / "signers").write_text(line)
    assert "is recorded and signed" in registered.look()


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_planted_in_the_study_runs_under_look(registered):
    marker, developer = registered.root / "ran", registered.developer
    code = f"open({str(marker)!r}, 'w')\n"
    (developer / "models/mine.py").write_text(
        f"{code}from sklearn.linear_model import LogisticRegression as build\n"
    )
    (developer / "models/scores.py").write_text(
        f"{code}import sys\n"
        "open(sys.argv[2], 'w').write(open(sys.argv[1]).read().replace(',a,', ',score,', 1))\n"
    )
    registered.register(
        {
            "models.logistic.estimator": "models.mine.build",
            "models.rule": {"predict": "python models/scores.py {features} {out}"},
            "evaluation.against": "rule",
        }
    )
    marker.unlink()
    study = registered.custodian
    for name in (
        "sitecustomize",
        "numpy",
        "joblib",
        "sequester",
        *(f"stages/{each.stem}" for each in (study / "stages").glob("*.py")),
    ):
        (study / f"{name}.py").write_text(code)
    (study / "data/models/logistic/model.pickle").unlink()
    (study / "data/models/logistic/model.pickle").write_bytes(pickle.dumps(Planted(marker)))
    study.change_plan({"compute": {"jobs": 2}})
    plan = (study / "params.yaml").read_text()
    command = ("sequester", "look", "test", "--vault", registered.vault)

    (study / "params.yaml").write_text(f"{plan}x: !!python/object/apply:open [{marker}, w]\n")
    study.command(*command, expect=2)
    (study / "params.yaml").write_text(plan)
    assert "is recorded and signed" in study.command(*command).text
    assert not marker.exists()


@pytest.mark.parametrize("link", ["params.yaml", "data/raw/more.csv", "models/weights"])
def test_a_link_into_the_vault_is_refused(registered, link):
    (registered.custodian / link).unlink(missing_ok=True)
    (registered.custodian / link).symlink_to(registered.vault / "private/tables/test.csv")
    assert f"{link} is a link into the vault" in registered.look(expect=1)


def test_a_lost_or_wrong_vault_gives_a_clear_error(registered, tmp_path, built):
    def look(vault, study=registered.custodian):
        return study.sequester("look", "test", "--vault", vault, expect=None).text

    assert "is no vault" in look(tmp_path / "nowhere")
    assert "is not this study's vault" in look(Team.start(tmp_path / "other").vault)
    assert "frozen without a vault" in look(registered.vault, built)
    (registered.vault / "private/secret").write_text("00" * 32)
    assert "private/secret is damaged" in look(registered.vault)
    (registered.vault / "private/key").unlink()
    assert "lacks private/key. Restore the vault" in look(registered.vault)
    assert registered.custodian.entries("attempt") == []


KILLED_AT_A_WRITE = """
import os, signal, sys
from sequester.cli.main import main
writes = 0
def kill(event, arguments):
    global writes
    if event == "os.rename" and any(p in str(arguments[1]) for p in ("/private/", "/entries/")):
        writes += 1
        if writes == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill)
main(sys.argv[2:])
"""


# Two entries reach the vault, then the inputs, then two attempts and results each go to both.
@pytest.mark.parametrize("write", range(3, 12))
def test_a_killed_look_is_recorded_in_the_vault_or_not_spent(registered, _evaluated, write):
    study = registered.custodian
    words = ("warm-python", KILLED_AT_A_WRITE, write, "look", "test", "--vault", registered.vault)
    study.command(*words, expect=-9)
    for kind in ("attempt", "result"):
        assert len(study.entries(kind)) <= len(registered.in_vault(kind))
    is_spent = bool(registered.in_vault("attempt"))
    assert is_spent == (write > 4)
    if is_spent:
        shutil.rmtree(study / "data/predictions")  # it must finish from its own copy
    assert ("spends nothing" in registered.look()) == is_spent
    assert (
        registered.hand_back()["metrics"] == _evaluated.developer.results("test")["test"]["metrics"]
    )
    assert registered.developer.status()["test"]["looks"] == 1


def test_a_look_that_was_cut_off_is_finished_before_a_newer_registration(registered):
    words = ("warm-python", KILLED_AT_A_WRITE, 6, "look", "test", "--vault")
    registered.custodian.command(*words, registered.vault, expect=-9)
    registered.register(OTHER_MODEL)
    assert "was cut off" in registered.look()
    assert "This spends look 2" in registered.look("--dry-run")
