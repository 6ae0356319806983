"""Sampling weights, and design-based intervals."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from sequester import InputError, evaluate
from sequester.intervals.design import Sampling
from sequester.metrics.binary import BinaryCases
from sequester.metrics.weighted import Weighted
from sequester.tasks import get_task

METRICS = get_task("binary").metrics


def sample(n=80, seed=3):
    rng = np.random.default_rng(seed)
    score = (1 / (1 + np.exp(-rng.normal(size=n) * 1.5))).round(2).clip(0.01, 0.99)
    return (rng.random(n) < score).astype(int), score, rng.choice([1.0, 3.0, 7.0], n)


def test_a_worked_table():
    result = evaluate([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1], weight=[1, 1, 2, 6], threshold=0.5)
    names = ("sensitivity", "specificity", "ppv", "npv", "auc", "brier")
    assert [result[name].estimate for name in names] == pytest.approx(
        [1 / 2, 3 / 4, 1 / 3, 6 / 7, 7 / 8, 0.115]
    )
    assert result.confusion == {"tp": 1, "fp": 1, "fn": 1, "tn": 1}


@pytest.mark.parametrize("name", [name for name in METRICS if METRICS[name].influence])
def test_each_influence_is_the_derivative_in_a_weight(name):
    y, score, weight = sample()
    cases, metric = BinaryCases(y == 1, score, True, score >= 0.4, 0.4, 0.1), METRICS[name]

    def at(row, step):
        moved = weight + step * (np.arange(len(y)) == row)
        return metric.function(Weighted(cases, moved[:, None]))[0]

    numeric = [(at(row, 0.01) - at(row, -0.01)) / 0.02 for row in range(len(y))]
    found = metric.influence(metric, Weighted(cases, weight[:, None]))
    assert found == pytest.approx(numeric, abs=2e-6)


def test_weights_are_not_counts_of_cases():
    y, score, weight = sample()
    small, large = (evaluate(y, score, weight=weight * each, threshold=0.5) for each in (1, 100))
    for name in ("auc", "sensitivity", "brier", "calibration_slope"):
        assert (large[name].low, large[name].high) == pytest.approx(
            (small[name].low, small[name].high), rel=1e-5
        )


def test_a_subgroup_keeps_the_whole_design():
    # Accuracy among the first four of six equal rows: u = (1, 1, 1, -3) / 16, and 0 elsewhere.
    result = evaluate(
        [1] * 6, [1, 1, 1, 0, 1, 0], weight=[1] * 6, threshold=0.5, subgroups={"g": list("aaaabb")}
    )
    assert result.subgroups["g"]["a"]["accuracy"].se == pytest.approx(math.sqrt(6 / 5 * 12 / 256))


def test_a_subject_is_one_sampled_unit():
    y, score, weight = sample()
    once = evaluate(y, score, weight=weight)
    twice = evaluate(*np.tile([y, score], 2), weight=np.tile(weight, 2), subject=[*range(80)] * 2)
    assert (twice["auc"].low, twice["auc"].se) == pytest.approx((once["auc"].low, once["auc"].se))


def test_a_stratum_sampled_in_full_still_leaves_sensitivity_uncertain():
    y, score, _ = sample()
    result = evaluate(y, score, weight=np.where(y, 1, 5), stratum=y, threshold=0.5)["sensitivity"]
    share, cohort = result.estimate, np.where(y, 1, 5).sum()
    binomial = share * (1 - share) / y.sum()
    assert result.se == pytest.approx(math.sqrt(binomial * cohort / (cohort - 1)))


def test_a_stratum_of_one_sampled_row_gives_no_interval():
    y, score, _ = sample()
    stratum = np.arange(len(y)) == 0
    result = evaluate(y, score, weight=np.where(stratum, 4, 2), stratum=stratum)["auc"]
    assert math.isnan(result.low) and "one sampled case" in result.reason


def test_no_error_in_the_sample_is_no_certainty():
    result = evaluate([1] * 20 + [0] * 20, [1] * 20 + [0] * 20, weight=[2] * 40, threshold=0.5)
    assert result["sensitivity"].low == pytest.approx(20 / (20 + 2.022691**2))  # t on 39


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": [1, 0, 1, 1]}, "weight above 0"),
        ({"weight": [1, None, 1, 1]}, "weight above 0"),
        ({"stratum": list("aabb")}, "need sampling weights"),
        ({"weight": [1] * 4, "interval": "bca"}, "follow from the design"),
        ({"weight": [1] * 4, "stratum": list("abab"), "subject": [1, 1, 2, 2]}, "several strata"),
    ],
)
def test_a_wrong_design_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1], **options)


def test_score_reads_weights_and_names_a_bad_cell(desk):
    table = pd.DataFrame({"y": [1, 1, 0, 0], "p": [0.9, 0.4, 0.6, 0.1], "w": [1, 1, 2, 6]})
    desk.save("t.csv", table)
    flags = ("score", "t.csv", "--label", "y", "--score", "p", "--weight", "w")
    result = json.loads(desk.sequester(*flags, "--json").text)
    assert (result["metrics"]["auc"]["estimate"], result["sampling"]["n_weighted"]) == (7 / 8, 10)
    assert (
        "--weight does not go with" in desk.sequester(*flags, "--task", "regression", expect=2).text
    )
    desk.save("t.csv", table.assign(w=[1, 1, -2, 6]))
    assert "row 4, column 'w'" in desk.sequester(*flags, expect=2).text


def test_agrees_with_the_survey_package(task_case):
    table, agrees = task_case("wilms_two_phase")
    options = {"weight": table.weight, "threshold": 0.15, "against": table.score_b}
    result = evaluate(table.y, table.score, stratum=table.stratum, **options)
    # Weights below 1 are no cohort's, so the strata's shares are taken as known.
    known = evaluate(
        table.y, table.score, stratum=table.stratum, **options | {"weight": table.weight / 50}
    )
    design = result.to_dict()["sampling"]
    for key in ("df", "n_weighted", "prevalence"):
        agrees(key, design[key])
    for kind, found in (("two_phase", result), ("stratified", known)):
        entries = {
            name: found[name]
            for name in ("sensitivity", "specificity", "ppv", "npv", "auc", "brier")
        }
        entries |= {f"{name}_difference": found.comparison[name] for name in ("auc", "brier")}
        for name, entry in entries.items():
            agrees(name, entry.estimate)
            agrees(f"{name}_se_{kind}", entry.se)
            if not entry.method.endswith("+wilson"):
                agrees(f"{name}_{entry.method.rpartition('_')[2]}_{kind}", entry.low, entry.high)
    assert not any(result[name].method.endswith("+wilson") for name in ("sensitivity", "npv"))

    weight, score = table.weight.to_numpy(), table.score.to_numpy()
    sampling = Sampling.of(weight, pd.factorize(table.stratum)[0], np.arange(len(table)))
    cases = Weighted(
        BinaryCases(table.y.to_numpy() == 1, score, True, score >= 0.15), weight[:, None]
    )
    for name in ("sensitivity", "specificity", "ppv", "npv", "auc", "brier"):
        influence = METRICS[name].influence(METRICS[name], cases)
        agrees(f"{name}_se_finite", math.sqrt(sampling.variance(influence, "finite")))
    for kind in ("finite", "stratified", "two_phase"):
        influence = (table.y.to_numpy() - design["prevalence"]) / weight.sum()
        agrees(f"prevalence_se_{kind}", math.sqrt(sampling.variance(influence, kind)))
