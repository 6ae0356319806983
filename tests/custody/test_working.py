"""A team's ordinary work with a vault."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

from support.audits import members, verify
from support.newcomers import Desk
from support.studies import QUICK, simulated
from support.teams import BINARY, CUSTODIAN, Team

ABOUT_THE_RECORD = ("registration", "record")


def report(study):
    return (study / "reports/report.md").read_text()


def test_a_registered_set_waits_and_no_run_of_the_developers_is_a_look(registered):
    developer = registered.developer
    developer.run()
    assert developer.status()["test"]["state"] == "waiting"
    assert "waiting for the custodian's look at test" in report(developer)
    assert "waits for the custodian" in developer.results("test")["test"]["reason"]
    developer.sequester("verify", "--recompute")
    developer.sequester("export", "study.zip", "--no-pdf")
    assert "in a vault" in developer.sequester("export", "c.zip", "--cases", expect=1).text
    assert developer.entries("attempt") == []


def test_a_dry_run_says_what_it_would_spend_and_writes_nothing(registered):
    said = registered.look("--dry-run")
    assert "look 1 of the 3 that the vault allows its 90 cases" in said
    assert registered.in_vault("attempt") == registered.in_vault("registration") == set()


def test_the_result_is_that_of_the_vaults_labels_and_names_the_custodian(evaluated):
    developer = evaluated.developer
    scores = pd.read_parquet(developer / "data/predictions/logistic/test.parquet")
    both = scores.merge(evaluated.held_out(), on="id")
    results = developer.results("test")["test"]
    assert results["metrics"]["auc"]["estimate"] == pytest.approx(
        roc_auc_score(both["y"] == "yes", both["score"])
    )
    assert results["standing"] == "pre-specified"
    assert report(developer).replace("\\", "").count(CUSTODIAN) == 3
    assert "is recorded already" in evaluated.look()
    evaluated.custodian.pull()
    said = evaluated.custodian.sequester("verify", "--vault", evaluated.vault, "--recompute").text
    assert "Replayed test" in said and "Verified in full" in said
    assert evaluated.custodian.status()["test"]["looks"] == 1


def outcomes(task, cases):
    rng = np.random.default_rng(len(cases))
    signal = cases["a"] + rng.normal(size=len(cases))
    return {
        "binary": cases,
        "multiclass": cases.assign(
            y=np.array(["low", "mid", "top"])[np.digitize(signal, [-0.5, 0.5])]
        ),
        "regression": cases.assign(y=(20 + 3 * signal).round(2)),
        "survival": cases.assign(
            days=np.ceil(300 * np.exp(-signal / 2)), y=rng.integers(0, 4, len(cases)).clip(0, 1)
        ),
    }[task]


@pytest.mark.parametrize(
    ("task", "withhold", "flags"),
    [
        ("binary", "labels", ("--label", "y", "--positive", "yes", "--subject", "person")),
        ("binary", "all", ("--label", "y", "--positive", "yes")),
        ("multiclass", "labels", ("--label", "y")),
        ("regression", "labels", ("--label", "y", "--task", "regression")),
        ("survival", "labels", ("--time", "days", "--event", "y", "--horizon", "300")),
    ],
)
def test_the_numbers_are_those_of_a_study_with_no_vault(tmp_path, task, withhold, flags):
    tables = {
        f"{name}.csv": outcomes(task, simulated(120, seed=seed, first_id=1000 * seed)).eval(
            "person = id // 2"
        )
        for seed, name in enumerate(("cases", "later", "north"), start=1)
    }
    sets = ("--data", "cases.csv", "--test", "later.csv", "--external", "north=north.csv")
    flags = (*sets, "--id", "id", "--features", "a,b", "--subgroup", "sex", *flags)
    team = Team.start(tmp_path, *flags, "--withhold", withhold, tables=tables)
    team.run_models_warm()
    team.register({}, "test", "external")
    team.look("test", "external", "--run-model")
    team.hand_back(report=True)

    alone = Desk(tmp_path).init(*flags)
    alone.change_plan(QUICK)
    alone.build()
    alone.sequester("register", "test", "external", "--reason", "Ready")
    alone.look("test")
    alone.look("external")

    team.developer.sequester("verify")
    found = []
    for study in (alone, team.developer):
        results = study.results("test") | study.results("external")
        found.append(
            {
                name: {key: value for key, value in each.items() if key not in ABOUT_THE_RECORD}
                for name, each in results.items()
            }
        )
        assert study.json("reports/test/curves.json")["sets"]["test"]
    if withhold == "all":  # the vault runs the model anew, which may move a score's last bit
        found = json.loads(json.dumps(found), parse_float=lambda text: round(float(text), 9))
    assert found[0] == found[1] and found[0]["north"]["n"] == 120


def test_new_development_rows_are_checked_for_leakage(registered):
    developer = registered.developer
    table, leaked = developer.table("cases.csv"), registered.held_out().head(20)
    for rows in (leaked, leaked.assign(id=range(9000, 9020))):
        developer.write_table("cases.csv", pd.concat([table, rows]))
        assert "Leakage" in developer.build(expect=1).text
    developer.write_table("cases.csv", pd.concat([table, simulated(20, seed=9, first_id=9000)]))
    assert "development 230, test 90" in developer.build().text


def test_a_correction_and_a_withdrawal_give_an_amended_result(evaluated):
    table = evaluated.held_out()
    table.loc[0, "y"] = "no" if table.loc[0, "y"] == "yes" else "yes"
    evaluated.hold_out(table.drop(index=1))
    evaluated.custodian.pull()
    failed = evaluated.custodian.sequester("verify", "--vault", evaluated.vault, expect=1)
    assert "1 case missing" in failed.text
    assert "would freeze 89 cases" in evaluated.refreeze("test", "--dry-run")
    assert len(evaluated.in_vault("freeze")) == 1
    evaluated.refreeze("test")
    assert evaluated.hand_back()["state"] == "sealed"
    results = evaluated.evaluate(report=True)
    assert (results["standing"], results["n"]) == ("amended", 89)
    assert "1 of 90 cases in test was withdrawn (others may have been changed)" in report(
        evaluated.developer
    )


def test_a_corrected_label_alone_reaches_dvc(registered):
    before = (registered.custodian / "data/raw.dvc").read_text()
    registered.hold_out(registered.held_out().assign(y=lambda table: np.roll(table["y"], 1)))
    assert "values changed in column y" in registered.look(expect=1)
    registered.refreeze("test")
    assert (registered.custodian / "data/raw.dvc").read_text() != before
    assert "no registration of the present plan and freeze" in registered.look(expect=1)


def test_later_cohorts_are_frozen_looked_at_and_pooled(evaluated):
    custodian, cohorts = evaluated.custodian, {"north": "north.csv", "south": "south.csv"}
    evaluated.hold_out(simulated(80, seed=7, first_id=1001), "north")
    simulated(80, seed=8, first_id=2001).to_csv(
        evaluated.vault / "private/tables/south.csv", index=False, sep=";", decimal=","
    )
    custodian.pull()
    custodian.change_plan({"data.external": cohorts})
    custodian.sequester("freeze", "external", "--vault", evaluated.vault, "--reason", "Enrolled")
    assert evaluated.hand_back()["standing"] == "pre-specified"
    assert "y" not in evaluated.developer.table("released/south.csv")
    evaluated.register({}, "external")
    evaluated.look("external")
    evaluated.hand_back(report=True)
    assert evaluated.developer.results("external")["external"]["n"] == 160
    evaluated.developer.sequester("verify")


def test_a_stale_copy_of_the_data_is_not_frozen_over(registered):
    shutil.copyfile(registered.custodian / "params.yaml", registered.custodian / "data/raw/stray")
    flags = ("--vault", registered.vault, "--reason", "Corrected")
    assert "dvc pull" in registered.custodian.sequester("freeze", "test", *flags, expect=1).text


@pytest.mark.parametrize("withhold", ["labels", "all"])
def test_a_table_of_predictions_and_labels_needs_no_development_data(tmp_path, withhold):
    cases = simulated(100, seed=1).eval("p = 1 / (1 + exp(b - 1.8 * a))")
    flags = ("--predictions", "scored.csv", "--score", "p", *BINARY, "--withhold", withhold)
    team = Team.start(tmp_path, *flags, tables={"scored.csv": cases})
    estimate = team.evaluate(report=True)["metrics"]["auc"]["estimate"]
    assert estimate == pytest.approx(roc_auc_score(cases["y"] == "yes", cases["p"]))
    team.developer.sequester("verify")


def test_score_refuses_the_vaults_table_and_its_cases(registered):
    flags = ("--label", "y", "--positive", "yes", "--score", "a")
    inside = registered.vault / "private/tables/test.csv"
    assert "is in a vault" in registered.custodian.sequester("score", inside, *flags, expect=1).text
    shutil.copy(inside, registered.root / "copy.csv")
    said = registered.custodian.sequester("score", "../copy.csv", *flags, expect=1).text
    assert "90 cases of the held-out set test" in said


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (("--withhold", "all"), "--withhold needs --vault"),
        (("--vault", "study/vault"), "apart from the study"),
        (("--vault", "."), "apart from the study"),
        (("--vault", "full"), "is not empty"),
        (("--vault", "vault", "--test", "0"), "would hold nothing"),
        (("--vault", "vault", "--withhold", "some"), "give labels or all"),
    ],
)
def test_init_refuses_a_vault_that_would_keep_nothing_safe(tmp_path, flags, says):
    desk = Team(tmp_path).custodian
    (desk / "full").mkdir(parents=True)
    simulated(100, seed=1).to_csv(desk / "full/cases.csv", index=False)
    said = desk.sequester("init", "study", "--data", "full/cases.csv", *BINARY, *flags, expect=2)
    assert says in said.text
    assert [path.name for path in desk.root.iterdir()] == ["full"]


def test_the_look_is_of_the_registration_that_the_developer_went_back_to(registered):
    developer, first = registered.developer, registered.developer.status()["test"]["registration"]
    table = developer.table("cases.csv")
    developer.write_table("cases.csv", table.head(150))
    registered.register()
    developer.write_table("cases.csv", table)
    assert registered.evaluate()["registration"] == first


def test_recoding_a_column_that_the_model_does_not_read_gives_an_amended_result(tmp_path):
    team = Team.start(tmp_path, "--features", "a,b", "--subgroup", "sex")
    team.evaluate()
    team.developer.push()
    team.hold_out(team.held_out().assign(sex=lambda table: table["sex"] + "!"))
    team.refreeze("test")
    team.hand_back()
    assert team.evaluate()["standing"] == "amended"


@pytest.mark.parametrize("vault", [True, False])
def test_a_withdrawal_does_not_hide_changed_labels(tmp_path, vault):
    team = Team.start(tmp_path, vault=vault)
    study = team.custodian
    table = team.held_out() if vault else study.table("cases.csv")
    rows = table.index if vault else table.index[table["id"].isin(study.ids("test"))]
    table.loc[rows[:7], "y"] = table.loc[rows[:7], "y"].map({"yes": "no", "no": "yes"})
    if vault:
        team.hold_out(table.drop(index=rows[-1]))
        team.refreeze("test")
    else:
        study.write_table("cases.csv", table.drop(index=rows[-1]))
        study.sequester("freeze", "test", "--reason", "Withdrawn")
    changes = study.entries("freeze")[-1]["body"]["changes"]
    assert changes == ["1 case missing", "7 other cases changed"]


def test_a_developer_who_forgot_to_pull_the_data_is_told_so(registered):
    registered.hold_out(registered.held_out().head(80))
    registered.refreeze("test")
    registered.custodian.push()
    developer = registered.developer
    developer.git("pull", "-q", "origin", "main")
    assert "dvc pull --force" in developer.look()["test"]["reason"]
    assert "dvc pull --force" in developer.sequester("register", "test", expect=1).text


def test_a_registration_that_gave_way_is_not_called_post_hoc(registered):
    registered.evaluate({"models.logistic.features": ["a"]}, report=True)
    assert "post hoc" not in registered.developer.sequester("log").text
    assert "| post hoc" not in report(registered.developer)


def test_a_dry_run_warns_of_files_that_were_not_pushed(registered):
    shutil.rmtree(registered.custodian / "data/predictions")
    assert "are not all here" in registered.look("--dry-run")


def test_a_vaults_study_exports_its_coefficients_and_its_custodian(registered):
    developer = registered.developer
    name = yaml.safe_load((developer / "params.yaml").read_text())["evaluation"]["model"]
    developer.change_plan({f"models.{name}.coefficients": True, "study.checklist": "stard"})
    developer.run()
    developer.commit("Ask for the coefficients")
    developer.push()
    registered.custodian.pull()
    registered.look()
    assert registered.hand_back(report=True)["standing"] == "pre-specified"
    developer.sequester("export", "study.zip", "--no-pdf")
    cover = members(developer / "study.zip")["index.html"].decode()
    assert "custody.txt" in cover and f"Coefficients of {name}" in cover
    assert verify(developer, "study.zip")["contents"]["status"] == "passed"
