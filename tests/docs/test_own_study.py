"""The commands in docs/own-study.md, as typed there."""

import shutil

import pytest
from sklearn.metrics import roc_auc_score

from support.newcomers import blocks, cases, commands, follow, scored

PAGE = "own-study.md"
PUBLIC_TABLES = {
    "pima_train.csv": "pima_train.csv",
    "pima_test.csv": "pima_test.csv",
    "parkinsons.csv": "parkinsons.csv",
    "dermatology.csv": "dermatology.csv",
    "rotterdam.csv": "breast_rotterdam_harmonised.csv",
    "gbsg.csv": "breast_gbsg_harmonised.csv",
}


def reach_a_report(desk, heading, role="test"):
    """Follow the walk-through with one design's `init`, and return the held-out results."""
    (init,) = commands(blocks(PAGE, heading)[0])
    rest = commands(blocks(PAGE, "From a table to a report")[0].replace(" test", f" {role}"))[2:]
    study = follow(desk, [init, ["cd", init[2]], *rest])
    assert "pre-specified" in (study / "reports/report.html").read_text().lower()
    return next(iter(study.results(role).values()))


@pytest.fixture
def public(desk, reference):
    for name, source in PUBLIC_TABLES.items():
        shutil.copy(reference / "data" / source, desk / name)
    return desk


def test_from_a_table_to_a_report(desk):
    study = follow(desk, commands(blocks(PAGE, "From a table to a report")[0]))
    results = study.results("test")["test"]
    assert (results["n"], results["standing"]) == (36, "pre-specified")


def test_predictions_only(desk):
    table = scored(cases())[["id", "y", "p"]]
    desk.save("scored.csv", table)
    auc = reach_a_report(desk, "Predictions only")["metrics"]["auc"]["estimate"]
    assert auc == pytest.approx(roc_auc_score(table["y"], table["p"]))


def test_a_site_or_a_period(desk):
    follow(desk, commands(blocks(PAGE, "A site or a period as the test set")[0]))
    assert "{column: hospital, values: [B]}" in (desk / "by-site/params.yaml").read_text()
    assert '{column: admitted, from: "2024-01-01"}' in (desk / "by-date/params.yaml").read_text()


def test_pima_with_its_test_file(public):
    assert reach_a_report(public, "A test file")["n"] == 332


def test_parkinsons_by_subject(public):
    assert reach_a_report(public, "Several rows per person")["counts"]["subjects"] == round(
        0.3 * 32
    )


def test_dermatology_with_six_classes(public):
    assert list(reach_a_report(public, "Several classes")["classes"]) == list("123456")


def test_rotterdam_to_gbsg(public):
    pytest.importorskip("sksurv")
    results = reach_a_report(public, "Survival, with an external cohort", role="external")
    # Of the 299 events, 14 come after the horizon, where a new study ends follow-up.
    assert (results["n"], results["counts"]["events"], results["horizon"]) == (686, 285, 1826)


def test_a_quantity(desk):
    table = cases()
    desk.save("visits.csv", table.assign(y=3 + table["a"]))
    # The outcome is a feature plus 3, which a ridge penalty of 1 on 84 rows shrinks by 1/85.
    assert reach_a_report(desk, "A quantity")["metrics"]["r2"]["estimate"] > 0.999
