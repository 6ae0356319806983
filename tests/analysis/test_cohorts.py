import json

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from sequester.analysis.assessment import assess
from sequester.analysis.generalisation.cohorts import pool_cohorts
from sequester.analysis.inputs import Prediction, Settings
from sequester.tasks import get_task
from sequester.tasks.binary.truth import Binary
from support.simulated_sets import simulated_set

T = stats.t.ppf(0.975, 1)


def cohort(**metrics):
    return {"n": 100, "counts": {"rows": 100, "events": 40}, "metrics": metrics}


def pooled(**cohorts):
    result = pool_cohorts(cohorts, task=get_task("binary"), level=0.95)
    return json.loads(json.dumps(result, allow_nan=False))


def test_the_external_heart_cohorts_agree_with_metafor(reference):
    cases = pd.read_csv(reference / "cases" / "heart_sites.csv").query("site != 'cleveland'")
    values = json.loads((reference / "cases" / "expected.json").read_text())["heart_sites"][
        "values"
    ]
    results = {
        site: assess(
            Binary(rows["y"].to_numpy(float)),
            Prediction(rows["score"].to_numpy()),
            settings=Settings(metrics=("auc",)),
        )
        for site, rows in cases.groupby("site")
    }
    auc = pooled(**results)["metrics"]["auc"]
    assert auc["estimate"] == pytest.approx(values["pooled_external_auc"]["value"], abs=1e-6)
    for found, key in ((auc, "hksj_floored"), (auc["prediction"], "prediction")):
        expected = values[f"pooled_external_auc_{key}"]
        assert (found["low"], found["high"]) == pytest.approx((expected["low"], expected["high"]))


def test_a_ratio_is_pooled_on_the_log_scale_from_its_limits():
    reach = np.exp(1.959964 * 0.1)
    first, second = ({"estimate": x, "low": x / reach, "high": x * reach} for x in (0.5, 2.0))
    ratio = pooled(a=cohort(oe_ratio=first), b=cohort(oe_ratio=second))["metrics"]["oe_ratio"]
    assert (ratio["estimate"], ratio["high"]) == pytest.approx((1, 2**T), rel=1e-5)
    assert ratio["tau2"] == pytest.approx(2 * np.log(2) ** 2 - 0.01)


def test_a_proportion_of_one_enters_with_half_a_case_added():
    perfect = cohort(sensitivity={"estimate": 1.0, "numerator": 12, "denominator": 12})
    result = pooled(a=perfect, b=perfect)["metrics"]["sensitivity"]
    margin = T * np.sqrt((1 / 12.5 + 1 / 0.5) / 2)
    assert (result["estimate"], result["low"]) == pytest.approx(
        (12.5 / 13, special.expit(np.log(25) - margin))
    )
    assert "below 5 in a, b" in result["warning"]


def test_counts_of_rows_are_not_trusted_when_subjects_repeat():
    own = cohort(sensitivity={"estimate": 0.5, "numerator": 20, "denominator": 40, "se": 0.2})
    own["counts"]["subjects"] = 10
    result = pooled(a=own, b=own)["metrics"]["sensitivity"]
    assert result["high"] == pytest.approx(special.expit(T * 0.2 * 4 / np.sqrt(2)))


def test_a_cohort_that_cannot_enter_is_named_with_the_reason():
    fine = cohort(auc={"estimate": 0.8, "se": 0.04})
    result = pooled(
        a=fine,
        b=fine,
        perfect=cohort(auc={"estimate": 1.0, "low": 0.9, "high": 1.0}),
        sick=cohort(auc={"estimate": None, "reason": "There are no negatives."}),
    )
    auc = result["metrics"]["auc"]
    assert (auc["cohorts"], list(auc["left_out"])) == (["a", "b"], ["perfect", "sick"])
    assert auc["left_out"]["sick"] == "There are no negatives."
    assert [warning["code"] for warning in result["warnings"]].count("cohort_left_out") == 2
    assert (result["n"], result["counts"]["events"]) == (400, 160)


def test_the_one_cohort_that_can_enter_does_not_stand_for_several():
    result = pooled(a=cohort(auc={"estimate": 0.8, "se": 0.04}), b=cohort(auc={"estimate": None}))
    assert result["metrics"]["auc"]["estimate"] is None
    assert "1 of 2" in result["metrics"]["auc"]["reason"]


def test_a_single_cohort_gives_its_own_numbers_and_says_so():
    own = {"estimate": 0.8, "low": 0.7, "high": 0.87, "method": "delong"}
    result = pooled(oslo=cohort(auc=own))
    assert result["metrics"]["auc"].items() >= own.items()
    assert "oslo alone" in result["metrics"]["auc"]["warning"]
    assert result["warnings"][0]["code"] == "single_cohort"


@pytest.mark.parametrize("task", ["binary", "multiclass", "survival"])
def test_every_metric_and_difference_is_pooled_between_its_cohorts_in_any_order(task):
    rng = np.random.default_rng(0)
    results = {}
    for name in "abc":
        cases, other = simulated_set(task, 120, rng), simulated_set(task, 120, rng)
        settings = Settings(n_resamples=100)
        results[name] = assess(
            cases.truth, cases.prediction, against=other.prediction, settings=settings
        )
    result = pool_cohorts(results, task=get_task(task), level=0.95)
    assert result == pool_cohorts(dict(reversed(results.items())), task=get_task(task), level=0.95)
    for section in ("metrics", "difference"):
        for name in set(results["a"][section]) - {"ece"}:
            own = [results[cohort][section][name]["estimate"] for cohort in "abc"]
            value = result[section][name]
            assert min(own) <= value["estimate"] <= max(own), name
            assert value["prediction"]["low"] <= value["low"] < value["estimate"], name
