"""The studies of docs/worked-studies.md, each from its tables to a verified archive."""

import html

import numpy as np
import pandas as pd
import pytest
import yaml

from support.newcomers import blocks, commands, follow, write_scripts

PAGE = "worked-studies.md"


def carried_out(desk, heading, name):
    write_scripts(desk, blocks(PAGE, heading, "python"))
    study = follow(desk, commands(blocks(PAGE, heading)[0]))
    study.change_plan(yaml.safe_load(blocks(PAGE, heading, "yaml")[0]))
    study.change_plan({"intervals.n_resamples": 200})
    role = "test" if name == "test" else "external"
    steps = commands(blocks(PAGE, "Finish")[0].replace("external", role))
    # A PDF takes seconds, so only the device's archive has one.
    quick = ["--no-pdf"] * (role == "external")
    follow(study, [step + quick * ("export" in step) for step in steps])
    results = study.results(role)[name]
    assert (results["standing"], study.status()[name]["looks"]) == ("pre-specified", 1)
    assert all(goal["met"] for goal in results["goals"]), results["goals"]
    return results, html.unescape((study / "reports/report.html").read_text())


def test_an_equation_with_imputation_leaves_nobody_out(desk):
    results, report = carried_out(desk, "An equation against two rivals, with imputation", "liver")
    cohort, imputed = pd.read_csv(desk / "liver.csv"), pd.read_csv(desk / "imputed.csv")
    time, died = cohort.years.to_numpy(), (cohort.died == 1) & (cohort.years <= 5)
    first = died.to_numpy()[:, None] & (
        (time[:, None] < time) | ((time[:, None] == time) & (cohort.died.to_numpy() == 0))
    )
    odds = []
    for _, each in imputed.groupby("draw"):
        risk = (0.04 * each.age + 0.8 * np.log(each.bilirubin) - 1.1 * each.albumin).to_numpy()
        share = (np.sign(risk[:, None] - risk)[first].mean() + 1) / 2
        odds.append(share / (1 - share))
    expected = 1 / (1 + np.exp(-np.log(odds).mean()))
    assert (results["n"], results["imputations"]) == (900, 10)
    assert results["metrics"]["c_index"]["estimate"] == pytest.approx(expected, abs=1e-5)
    assert "pooled by Rubin's rules" in report


def test_a_device_is_judged_on_its_weighted_sensitivity(desk):
    heading = "A device with indeterminate results, in an enriched sample"
    results, report = carried_out(desk, heading, "test")
    ill = pd.read_csv(desk / "trial.csv").query("disease == 'yes'")
    goal, is_found = results["goals"][0], ill.device == "yes"
    assert goal["estimate"] == pytest.approx(np.average(is_found, weights=ill.weight))
    assert goal["estimate"] < is_found.mean() - 0.05 and goal["method"] == "two_phase_logit"
    assert "were counted as wrong" in report


def test_competing_risks_are_calibrated_at_both_horizons(desk):
    results, report = carried_out(desk, "Competing risks at two horizons", "east")
    (early,) = results["variants"]
    for each in (results, early):
        assert each["metrics"]["oe_ratio"]["low"] < 1 < each["metrics"]["oe_ratio"]["high"]
    assert early["horizon"] == 2 and "At 2 years" in report
