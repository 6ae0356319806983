"""`look --run-model`, where the vault keeps the whole set."""

import socket

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from sequester.custody.wrappers import can_use_bubblewrap
from support.studies import simulated
from support.teams import Team

PREDICT = """
import csv, sys
cases, weight = list(csv.DictReader(open(sys.argv[1]))), 1
print("seen by the model:", list(cases[0]))
{more}
rows = [(case["id"], 1 / (1 + 2 ** (-weight * float(case["a"])))) for case in cases]
with open(sys.argv[2], "w") as out:
    csv.writer(out).writerows([("id", "score"), *rows])
"""
COMMAND = {
    "models": {"rule": {"predict": "python models/rule.py {features} {out}", "features": ["a"]}},
    "evaluation.model": "rule",
}


def register_rule(team, more=""):
    (team.developer / "models/rule.py").write_text(PREDICT.format(more=more))
    team.register(COMMAND)


def logs(team):
    return "".join(path.read_text() for path in (team.vault / "private/logs").iterdir())


def test_the_model_runs_only_when_asked_and_its_output_stays_in_the_vault(all_withheld):
    team = all_withheld
    register_rule(team)
    assert "Add --run-model" in team.look(expect=2)
    assert "seen by the model" not in team.look("--run-model")
    assert logs(team).count("seen by the model: ['id', 'a']") == 2
    cases = team.held_out()
    expected = roc_auc_score(cases["y"] == "yes", cases["a"].astype(float))
    assert team.hand_back()["metrics"]["auc"]["estimate"] == pytest.approx(expected)
    assert not (team.developer / "data/predictions/rule/test.parquet").exists()


def test_a_broken_model_spends_nothing(all_withheld, monkeypatch):
    team = all_withheld
    team.run_models_warm()
    monkeypatch.setenv("ONLY_AT_HOME", "1")
    register_rule(team, "import os; os.environ['ONLY_AT_HOME']")
    assert "failed on the development cases" in team.look("--run-model", expect=1)
    register_rule(team, "import os; weight = 1 if 'ONLY_AT_HOME' in os.environ else 2")
    assert "does not give its registered predictions" in team.look("--run-model", expect=1)
    register_rule(team, "assert len(cases) != 90, cases")
    assert "failed on the test cases" in team.look("--run-model", expect=1)
    (team.custodian / "models/rule.py").write_text("")
    assert "is not the registered file" in team.look("--run-model", expect=1)
    assert "Under 1 registration, a model ran on held-out cases" in team.look("--dry-run")
    assert team.in_vault("attempt") == set()


def test_bubblewrap_hides_the_vault_and_cuts_the_network(all_withheld):
    team = all_withheld
    if not can_use_bubblewrap(team.vault):
        pytest.skip("bubblewrap cannot run here")
    with socket.create_server(("127.0.0.1", 0)) as server:
        register_rule(
            team,
            "import os, socket\n"
            f"print('vault:', os.path.exists({str(team.vault / 'private/secret')!r}))\n"
            f"print('network:', socket.socket().connect_ex({server.getsockname()}) == 0)",
        )
        unwrapped = team.copy(team.root.with_name("unwrapped"))
        team.look("--run-model")
        assert logs(team).count("vault: False\nnetwork: False") == 2
        unwrapped.set_policy(wrapper=None)
        assert "runs with your rights" in unwrapped.look("--run-model")
        assert logs(unwrapped).count("vault: True\nnetwork: True") == 2
    unwrapped.hand_back(report=True)
    assert "could have read the labels" in (unwrapped.developer / "reports/report.md").read_text()


def test_a_wrapper_of_the_custodians_own_is_given_the_folder(all_withheld):
    all_withheld.set_policy(wrapper="no-such-wrapper")
    register_rule(all_withheld, "import os; print('job:', os.environ.get('JOB') == os.getcwd())")
    assert "no-such-wrapper cannot be run" in all_withheld.look("--run-model", expect=1)
    all_withheld.set_policy(wrapper="env JOB={folder}")
    all_withheld.look("--run-model")
    assert logs(all_withheld).count("job: True") == 2


def test_a_swapped_fit_is_not_run(all_withheld):
    all_withheld.register()
    fit = all_withheld.custodian / "data/models/logistic/model.pickle"
    fit.unlink()
    fit.write_bytes(b"another")
    assert "lacks the registered fit" in all_withheld.look("--run-model", expect=1)


def test_held_out_rows_under_new_ids_are_found_at_the_look_and_cost_the_standing(all_withheld):
    team, developer = all_withheld, all_withheld.developer
    team.run_models_warm()
    table, leaked = developer.table("cases.csv"), team.held_out().head(20)
    developer.write_table("cases.csv", pd.concat([table, leaked]))
    assert "Leakage" in developer.build(expect=1).text
    developer.write_table("cases.csv", pd.concat([table, leaked.assign(id=range(9000, 9020))]))
    team.register()
    assert "nothing is spent" in team.look("--run-model", expect=1)
    assert "Leakage: 20 of the 90 rows" in logs(team)
    developer.write_table("cases.csv", table)
    assert team.evaluate({}, "--run-model")["standing"] == "post hoc"


FIT = "import sys; open(sys.argv[2], 'w').write(str(len(open(sys.argv[1]).readlines()) - 1))"
READ = """
import csv, sys
cases = list(csv.DictReader(open(sys.argv[2])))
is_shown = any("ward" in case["scan"] for case in cases)
print("fitted on", open(sys.argv[1]).read(), "; folder shown:", is_shown)
rows = [(*case.values(), open(case["scan"]).read()) for case in cases]
with open(sys.argv[3], "w") as out:
    csv.writer(out).writerows([(*cases[0], "score"), *rows])
"""


@pytest.mark.parametrize("withhold", ["labels", "all"])
def test_commands_are_given_each_cases_file(tmp_path, withhold):
    cases = simulated(100, seed=1).assign(scan=[f"ward/{k}.txt" for k in range(100)])
    cases["p"] = 1 / (1 + np.exp(-cases["a"] - cases["id"] / 1e6))
    (tmp_path / "ward").mkdir()
    for path, value in zip(cases["scan"], cases["p"], strict=True):
        (tmp_path / path).write_text(repr(value))
    tables = {"cases.csv": cases[["id", "scan", "y"]]}
    team = Team.start(tmp_path, "--files", "scan", "--withhold", withhold, tables=tables)
    assert len(list(team.developer.root.glob("data/raw/**/*.txt"))) == (
        100 if withhold == "labels" else 70
    )
    (team.developer / "models/fit.py").write_text(FIT)
    (team.developer / "models/read.py").write_text(READ)
    model = {
        "fit": "python models/fit.py {train} {model}",
        "predict": "python models/read.py {model} {features} {out}",
        "features": ["scan"],
    }
    plan = {
        "models": {"reader": model},
        "evaluation.model": "reader",
        "split.validation": {"method": "holdout"},
    }
    results = team.evaluate(plan, "--run-model")
    test = cases[cases["id"].astype(str).isin(team.held_out()["id"])]
    assert results["metrics"]["auc"]["estimate"] == pytest.approx(
        roc_auc_score(test["y"] == "yes", test["p"])
    )
    assert logs(team).count("fitted on 70 ; folder shown: False") == (2 if withhold == "all" else 0)
