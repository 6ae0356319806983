import pytest

from sequester.analysis.generalisation.performance_drop import Step, ladder
from sequester.tasks import get_task


def step(name, kind, *, shares_cases=False, **estimates):
    metrics = {
        metric: {"estimate": value, "low": value - 0.03, "high": value + 0.04, "method": "bca"}
        for metric, value in estimates.items()
    }
    return Step(name, kind, {"n": 100, "metrics": metrics}, shares_cases)


STEPS = [
    step("oslo", "cohort", auc=0.7, brier=0.3, oe_ratio=2.0),
    step("test", "test", auc=0.8, brier=0.2, oe_ratio=1.0),
    step("bern", "cohort", auc=0.9, brier=0.21),
    step("validation", "validation", shares_cases=True, auc=0.82),
    step("train", "resubstitution", auc=0.95),
]


def test_each_cohort_is_compared_with_the_last_internal_step():
    assert [(rung["name"], rung["from"]) for rung in ladder(STEPS, task=get_task("binary"))] == [
        ("train", None),
        ("validation", "train"),
        ("test", "validation"),
        ("bern", "test"),
        ("oslo", "test"),
    ]
    assert ladder([STEPS[0], STEPS[3]], task=get_task("binary"))[-1]["from"] == "validation"


def test_the_drop_adds_the_distances_to_the_limits_in_squares():
    drop = ladder(STEPS, task=get_task("binary"))[-1]["drop"]["auc"]
    assert (drop["estimate"], drop["low"], drop["high"]) == pytest.approx((0.1, 0.05, 0.15))


def test_the_verdict_follows_each_metrics_direction():
    bern, oslo = (
        {name: drop["verdict"] for name, drop in rung["drop"].items()}
        for rung in ladder(STEPS, task=get_task("binary"))[-2:]
    )
    assert bern == {"auc": "better", "brier": "unclear"}
    assert oslo == {"auc": "worse", "brier": "worse", "oe_ratio": "changed"}


def test_resubstitution_is_no_estimate_and_shared_cases_are_declared():
    train, validation, test, *_ = ladder(STEPS, task=get_task("binary"))
    assert "no estimate" in train["note"]
    assert train["metrics"]["auc"]["low"] is None
    assert (validation["independent"], test["independent"]) == (False, True)
    assert "share cases" in validation["drop"]["auc"]["warning"]
    assert "warning" not in test["drop"]["auc"]
