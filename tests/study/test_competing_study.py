"""Competing risks in `score`, `init`, the pipeline and the report."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
import yaml

from support.studies import StudyFolder

OUTCOME = ("--time", "years", "--event", "status", "--positive", "relapse", "--horizon", 1)
COMPETING = ("--competing", "died", "--competing", "Transplant")


def cohort(n, seed, first_id=0):
    """Constant hazards, so that `risk` is the true chance of a relapse within a year."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n)).round(2)
    own, other = 0.6 * np.exp(a), 1.2 * np.exp(b / 2)
    times = rng.exponential(1 / np.array([np.full(n, 0.3), own, other / 2, other / 2]))
    return pd.DataFrame(
        {
            "id": np.arange(n) + first_id,
            "a": a,
            "b": b,
            "sex": rng.choice(["F", "M"], n),
            "years": times.min(axis=0).round(3),
            "status": np.array(["alive", "relapse", "died", "transplant"])[times.argmin(axis=0)],
            "risk": (own / (own + other) * -np.expm1(-own - other)).round(5),
        }
    )


@pytest.fixture
def folder(tmp_path):
    cohort(900, 0).to_csv(tmp_path / "main.csv", index=False)
    return StudyFolder(tmp_path)


def score(folder, *flags, expect=0):
    flags = (*OUTCOME, "--probability", "risk", "--interval", "none", *flags)
    return folder.sequester("score", "main.csv", *flags, expect=expect).text


def new_study(folder, *flags):
    common = ("--data", "main.csv", "--id", "id", "--features", "a,b", "--test", 0.5)
    folder.sequester("init", "study", *common, *OUTCOME, *COMPETING, *flags)
    return StudyFolder(folder / "study")


def edit_plan(study, change):
    plan = yaml.safe_load((study / "params.yaml").read_text())
    change(plan)
    (study / "params.yaml").write_text(yaml.safe_dump(plan))


def test_score_finds_true_risks_calibrated(folder):
    result = json.loads(score(folder, *COMPETING, "--json"))
    assert result["metrics"]["oe_ratio"]["estimate"] == pytest.approx(1, abs=0.1)
    competing = cohort(900, 0)["status"].isin(["died", "transplant"]).sum()
    printed = score(folder, *COMPETING, "--against", "a", "--against-probability", "risk")
    assert f"{competing} competing events" in printed and "Wolbers' unweighted C" in printed


@pytest.mark.parametrize(
    "flags, message",
    [
        (("--competing", "died"), "under --competing"),
        (("--competing", "Relapse"), "which means the predicted event"),
        ((*COMPETING, "--missing", "status=died"), "which means no outcome"),
    ],
)
def test_score_refuses_codes_that_leave_doubt(folder, flags, message):
    assert message in " ".join(score(folder, *flags, expect=2).split())


def test_a_study_reaches_a_verified_report(folder):
    for seed, name in enumerate(("north", "south"), start=1):
        cohort(300, seed, 1000 * seed).to_csv(folder / f"{name}.csv", index=False)
    cohorts = ("--external", "north=north.csv", "--external", "south=south.csv")
    study = new_study(folder, *cohorts, "--subgroup", "sex", "--threshold", 0.3)

    def change(plan):
        plan["intervals"] = {"n_resamples": 100}
        goal = {"set": "test", "metric": "calibration_intercept", "above": -0.5, "below": 0.5}
        plan["evaluation"] |= {"goals": [goal], "confounder": "sex"}
        plan["evaluation"]["target_population"] = {"a": {"mean": 0.3}}

    edit_plan(study, change)
    study.run()
    study.sequester("register", "test", "external")
    study.commit()
    study.run()
    study.commit()
    study.sequester("verify")
    results = study.json("reports/test/results.json")["sets"]["test"]
    assert results["metrics"]["oe_ratio"]["estimate"] == pytest.approx(1, abs=0.2)
    text = (study / "reports/report.html").read_text()
    for words in (
        "weighted C up to time 1",
        "Aalen-Johansen",
        "slope at time 1",
        "Competing event",
    ):
        assert words in text
    for words in ("Kaplan-Meier", "Harrell", "Uno", "not modelled", "all follow-up"):
        assert words not in text.replace("reverse Kaplan-Meier", "")


def test_an_estimator_of_survival_alone_is_refused_by_name(folder):
    pytest.importorskip("sksurv")
    study = new_study(folder)
    cox = {"estimator": "sksurv.linear_model.CoxPHSurvivalAnalysis"}
    edit_plan(study, lambda plan: plan["models"]["cause_specific_cox"].update(cox))
    refusal = " ".join(study.run("split", "train_predict", expect=2).text.split())
    assert "predict_cumulative_incidence" in refusal and "outcome.competing" in refusal


def test_a_fit_command_is_given_2_for_every_competing_event(folder):
    study = new_study(folder)
    (study / "models").mkdir(exist_ok=True)
    (study / "models/model.py").write_text(
        "import csv, sys\n"
        "rows = list(csv.DictReader(open(sys.argv[2])))\n"
        "if sys.argv[1] == 'fit':\n"
        "    assert {row['status'] for row in rows} == {'0', '1', '2'}\n"
        "lines = ['id,score'] + [row['id'] + ',' + row['a'] for row in rows]\n"
        "open(sys.argv[3], 'w').write('\\n'.join(lines))\n"
    )
    run = f"{sys.executable} models/model.py"
    model = {"fit": f"{run} fit {{train}} {{model}}", "features": ["a"]}
    model["predict"] = f"{run} predict {{features}} {{out}} {{model}}"
    edit_plan(study, lambda plan: plan["models"].update(cause_specific_cox=model))
    study.run("split", "train_predict")


def test_a_feature_that_tells_only_the_predicted_event_is_noticed(folder):
    table = cohort(900, 0)
    table.assign(b=(table["status"] == "relapse").astype(int)).to_csv(
        folder / "main.csv", index=False
    )
    assert "gives the outcome away" in new_study(folder).run("split", "train_predict").text
