"""Weights, indeterminate results and imputation in a study."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from support.studies import simulated, small_study

CASES = simulated(200, seed=5).assign(w=np.resize([1, 4], 200), stratum=np.resize(["s", "t"], 200))
EQUATION = {"equation": {"linear_predictor": "1.8 * a - b", "link": "logit"}}
GOALS = [{"set": "north", "metric": "auc", "above": 0.6}]
PLAN = {"data": {"external": {"north": "north.csv"}, "id": "id"}, "split": {"test": 0}}
PLAN |= {"models": {"new": EQUATION}, "evaluation": {"model": "new", "goals": GOALS}}
WEIGHTED = {"data.weight": "w", "data.stratum": "stratum"}
IMPUTED = {"models.new": EQUATION | {"imputed": "imputed.csv", "imputation": "draw"}}
UNSURE = {"models.new": {"in_data": True, "score": "a", "indeterminate": ["unsure"]}}


def study_of(root, changes, cases=CASES):
    study = small_study(root / "study", PLAN, tables={"north.csv": cases})
    study.change_plan(changes)
    return study


def look(study):
    study.build()
    study.sequester("register", "north", "--reason", "Ready")
    return study.look("external")["north"]


@pytest.mark.parametrize(
    ("changes", "other"),
    [
        (WEIGHTED | {"intervals.method": "bca"}, "intervals.method"),
        (WEIGHTED | {"evaluation.confounder": "sex"}, "evaluation.confounder"),
        (WEIGHTED | IMPUTED, "data.weight"),
        (IMPUTED | {"data.subject": "id", "evaluation.combine": "mean"}, "evaluation.combine"),
        (UNSURE, "evaluation.indeterminate is missing"),
        (UNSURE | {"evaluation.indeterminate": "wrong", "evaluation.confounder": "sex"}, "confoun"),
    ],
)
def test_what_they_cannot_go_with_is_named(tmp_path, changes, other):
    assert other in study_of(tmp_path, changes).build(expect=2).text


def test_a_stratum_of_one_spends_no_look(tmp_path):
    cases = CASES.assign(stratum=CASES["stratum"].where(CASES["id"] != 2, "alone"))
    study = study_of(tmp_path, WEIGHTED, cases)
    study.build()
    assert "Merge it" in study.sequester("register", "north", expect=2).text


def test_a_corrected_cell_reaches_an_equation_whose_gaps_were_imputed(tmp_path):
    has_gap = CASES["id"] % 4 == 0
    study = study_of(tmp_path, IMPUTED, CASES.assign(b=CASES["b"].mask(has_gap)))
    draws = [CASES.assign(b=CASES["b"].mask(has_gap, CASES["noise"] * k), draw=k) for k in (1, -1)]
    pd.concat(draws).to_csv(study / "models/imputed.csv", index=False)
    assert "differs" not in study.build().text
    look(study)

    table = study.table("north.csv")
    table.loc[:9, "a"] = "0"
    study.write_table("north.csv", table)
    study.sequester("freeze", "north", "--reason", "Corrected")
    assert "imputed.csv differs from values of a" in study.build().text
    results, a = look(study), table["a"].astype(float)
    areas = [roc_auc_score(CASES["y"] == "yes", 1.8 * a - each["b"]) for each in draws]
    assert results["metrics"]["auc"]["estimate"] == pytest.approx(expit(logit(areas).mean()))
    assert results["standing"] == "amended"


def test_new_imputations_do_not_pass_as_an_amendment(tmp_path):
    has_gap = CASES["id"] % 4 == 0
    study = study_of(tmp_path, IMPUTED, CASES.assign(b=CASES["b"].mask(has_gap)))

    def impute(shift):
        fills = {k: CASES["noise"] * k + shift for k in (1, -1)}
        draws = [CASES.assign(b=CASES["b"].mask(has_gap, fills[k]), draw=k) for k in fills]
        pd.concat(draws).to_csv(study / "models/imputed.csv", index=False)

    def correct(row, column, value):
        table = study.table("north.csv")
        table.loc[row, column] = value
        study.write_table("north.csv", table)
        study.sequester("freeze", "north", "--reason", "Corrected")

    impute(0)
    assert "one value in every imputation" not in study.build().text
    look(study)
    correct(0, "b", "")
    assert "1 missing value of b" in study.build().text
    has_gap[0] = True
    impute(0)
    assert look(study)["standing"] == "amended"

    correct(1, "a", "0")
    impute(-1 * (CASES["y"] == "yes"))
    assert look(study)["standing"] == "post hoc"


def test_an_imputed_table_cannot_lend_the_outcome_to_an_equation(tmp_path):
    cheat = {"equation": {"linear_predictor": "y == 'yes'"}}
    study = study_of(tmp_path, {"models.new": IMPUTED["models.new"] | cheat})
    pd.concat([CASES.assign(draw=k) for k in (1, 2)]).to_csv(study / "models/imputed.csv")
    assert "outcome" in study.build(expect=2).text


def test_the_short_report_says_how_the_numbers_were_made(tmp_path):
    cases = CASES.assign(a=CASES["a"].astype(str).mask(CASES["id"] <= 7, "unsure"))
    cases = cases.assign(b=CASES["b"].astype(str).mask(CASES["id"] > 188, "unsure"))
    rival = {"models.old": UNSURE["models.new"] | {"score": "b"}, "evaluation.against": "old"}
    rule = {"evaluation.indeterminate": "wrong", "evaluation.threshold": 0}
    study = study_of(tmp_path, WEIGHTED | UNSURE | rival | rule, cases)
    theirs = look(study)["against"]["indeterminate"]
    assert theirs["events"] + theirs["non_events"] == 12
    assert theirs["rate"]["estimate"] == pytest.approx(30 / 500)
    study.run()
    report = (study / "reports/report.md").read_text()
    assert "weighted by w" in report and "Indeterminate results are counted as wrong" in report
    assert "no prediction" not in report
