"""The findings, the methods and the checklist say what is true of the study at hand."""

import pytest
from matplotlib.figure import Figure

from sequester.report import render_html, render_markdown
from sequester.report.figures.curves import kaplan_meier
from support.summaries import (
    Page,
    changed,
    criterion,
    goal,
    look,
    metric,
    sound_results,
    sound_summary,
)

LESS_SENSITIVE = metric(-0.30, -0.46, -0.18)
TWO_SCORES = [{"code": "two_scores", "message": "The scores hold only two values."}]


def sections(changes, summary=None, **options):
    summary = changed(summary, changes) if summary else sound_summary(changes, **options)
    return Page(render_html(summary, figures=False)).sections


def compared(sensitivity, *, n=200, **asked):
    """Equal AUCs, and a goal on the difference in sensitivity."""
    judged = criterion(metric="sensitivity", difference=True, **sensitivity, **asked)
    return {
        "plan.evaluation.against": "v1",
        "plan.models.v1": sound_summary()["plan"]["models"]["logistic"],
        "sets.test.against": {"n": n, "threshold": 0.3, "metrics": sound_results()["metrics"]},
        "sets.test.difference": {"auc": metric(0, -0.02, 0.02), "sensitivity": sensitivity},
        "goals": [goal(judged, outcome="met" if judged["met"] else "missed")],
    }


def test_the_comparison_follows_the_metric_of_the_goal():
    text = sections(compared(LESS_SENSITIVE, above=-0.05, met=False))["summary"]
    assert "worse than v1: sensitivity differs by -30.0 points (-46.0 to -18.0)" in text
    assert "above -5 points (non-inferiority)" in text
    assert "Difference in sensitivity from v1" in text
    assert "cannot be told" not in text


def test_equal_aucs_do_not_hide_another_difference_where_no_goal_decides():
    text = sections(compared(LESS_SENSITIVE) | {"goals": []})["findings"]
    assert "In AUC, the model cannot be told from v1" in text
    assert "They do differ in sensitivity." in text


def test_a_margin_that_is_met_leaves_no_finding_of_noise():
    text = sections(compared(metric(0, -0.03, 0.03), above=-0.05))["summary"]
    assert "No check raised a finding" in text
    assert "how does it compare with “v1”?" in text


@pytest.mark.parametrize(
    ("name", "above", "below", "margin"),
    [
        ("brier", None, 0.01, "non-inferiority"),
        ("auc", -0.02, 0.02, "equivalence"),
        ("auc", 0.02, None, None),
        ("brier", -0.01, None, None),
    ],
)
def test_only_a_bound_that_lets_the_model_be_worse_is_a_margin(name, above, below, margin):
    asked = criterion(metric=name, difference=True, above=above, below=below)
    text = sections(compared(metric(0, -0.03, 0.03)) | {"goals": [goal(asked)]})["methods"]
    named = [word for word in ("non-inferiority", "equivalence") if word in text]
    assert named == ([margin] if margin else [])


UNSCORED = {
    "sets.test.counts.rows": 208,
    "sets.test.counts.unscored": 8,
    "sets.test.worst_case": {
        "n": 208,
        "metrics": {"auc": metric(0.8, 0.74, 0.85), "sensitivity": metric(0.741, 0.651, 0.814)},
    },
}


def test_the_worst_case_follows_the_metric_of_the_goal():
    text = sections(UNSCORED | {"goals": [goal(criterion(metric="sensitivity"))]})["summary"]
    assert "sensitivity is 74.1% rather than 80.0%. A goal that is met would then be missed" in text
    assert "Read with care: some cases were not evaluated (test)" in text


def test_a_goal_with_no_worst_case_says_so():
    asked = criterion(metric="brier", above=None, below=0.95)
    assert (
        "No worst case is given for Brier"
        in sections(UNSCORED | {"goals": [goal(asked)]})["summary"]
    )


def test_net_benefit_stands_beside_that_of_treating_all():
    benefit = metric(0.374, 0.3, 0.45)  # Treating all: 100/200 - 100/200 * 0.2/0.8 = 0.375
    asked = criterion(metric="net_benefit", above=0, **benefit)
    changes = {"sets.test.threshold": 0.2, "sets.test.metrics.net_benefit": benefit}
    found = sections(changes | {"goals": [goal(asked)]})
    for name in ("summary", "performance", "metrics"):
        assert "Treating all gives 0.375" in found[name]
    assert "Read with care: using the model is not shown to help (test)" in found["summary"]


def test_treating_all_allows_for_censoring(survival):
    curve = survival["curves"]["north"]["decision"]
    at_half = next(point for point in curve if point["threshold"] == pytest.approx(0.5))
    assert f"Treating all gives {at_half['treat_all']:.3f}" in sections({}, survival)["metrics"]


def with_scores(*values):
    points = [{"predicted": p, "observed": 0.3, "low": 0.2, "high": 0.4} for p in values]
    changes = {"sets.test.metrics.oe_ratio": metric(0.5, 0.4, 0.6)}
    for name in ("validation", "test", "north"):
        changes |= {f"sets.{name}.warnings": TWO_SCORES, f"curves.{name}": {"calibration": points}}
    return sections(changes)


def test_scores_of_only_0_and_1_have_no_calibration_finding_curve_or_headline():
    found = with_scores(0, 1)
    assert "Recalibrate" not in found["findings"]
    assert "curves" not in found
    assert "Calibration is not assessed" in found["performance"]
    for label in ("Brier", "Calibration slope", "Observed/expected"):
        assert label not in found["performance"] + found["methods"]


def test_two_other_scores_may_be_risks():
    assert "far too high in test" in with_scores(0.2, 0.7)["findings"]


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("high", [-0.6, 0.1])
def test_a_negative_slope_is_not_blamed_on_overfitting(task, high):
    slope = {"sets.north.metrics.calibration_slope": metric(-0.76, -0.9, high)}
    text = sections(slope | {"plan.outcome.task": task, "goals": []})["findings"]
    assert "Predictions do not rise with the outcome" in text
    assert "too extreme" not in text
    assert "overfitting" not in text
    assert "calibration of its own" not in text


def test_no_check_is_said_to_pass_while_there_are_no_results():
    sealed = {"state": "sealed", "reason": "It is not registered."}
    changes = {"sets": {"test": sealed}, "ladder": [], "goals": [], "looks": []}
    assert "There are no results to check." in sections(changes, cohorts=())["summary"]


@pytest.mark.parametrize(
    ("censors", "period"), [(False, "over all follow-up"), (True, "up to time 1")]
)
def test_each_survival_metric_states_its_period(survival, censors, period):
    found = sections({"plan.outcome.censor_at_horizon": censors}, survival)
    assert f"Harrell's C {period}" in found["summary"]
    for label in (f"Calibration slope {period}", "Uno's C up to time 1", "Brier score at time 1"):
        assert label in found["performance"]
        assert label in found["metrics"]


def test_a_goal_with_no_value_is_not_evaluable_wherever_it_stands():
    undefined = criterion(met=False, **metric(None, reason="There are no controls."))
    changes = {
        "goals": [goal(undefined, outcome="not evaluable")],
        "looks.0.results.goals": [undefined],
    }
    found = sections(changes)
    assert "The primary goal is not evaluable" in found["summary"]
    assert "not evaluable Primary goal" in found["summary"]
    assert "There are no controls." in found["summary"]
    assert "above 0.7: not evaluable" in found["trail"]
    assert "not met" not in render_markdown(sound_summary(changes))


def test_kaplan_meier_curves_are_steps():
    points = [
        {"group": 1, "time": time, "survival": share, "low": share, "high": share}
        for time, share in enumerate([1, 0.8, 0.5])
    ]
    axes = Figure().subplots()
    kaplan_meier("black", points, None, axes)
    corners = axes.lines[0].get_path().vertices.tolist()
    assert corners == [[0, 1], [1, 1], [1, 0.8], [2, 0.8], [2, 0.5]]
    band = axes.collections[0].get_paths()[0]
    assert band.contains_point((0.5, 0.9))
    assert not band.contains_point((0.5, 0.7))


def test_the_methods_count_the_excluded_and_the_compared():
    text = sections(UNSCORED | compared(LESS_SENSITIVE, n=53))["methods"]
    assert "Of 208 cases in test, the analysis excluded 8 with no prediction, leaving 200." in text
    assert "the cases that both models scored: 53 in test" in text
    assert "The comparator's threshold was 0.3" in text
    assert "by subject" not in text


def test_the_methods_say_that_a_survival_threshold_is_a_risk(survival):
    text = sections({}, survival)["methods"]
    assert "a predicted risk of at least 0.5 by the horizon" in text
    assert "counted as positive" not in text


def test_the_methods_do_not_call_resubstitution_validation():
    supplied = {"estimator": None, "predictions": "scores.csv", "saw_development": True}
    changes = {f"plan.models.logistic.{key}": value for key, value in supplied.items()}
    text = sections(changes | {"sets.validation": ..., "ladder.2.from": "train", "ladder.1": ...})
    assert "is resubstitution" in text["methods"]
    assert "validation" not in text["methods"].lower()


def test_post_hoc_is_explained_by_the_use_that_the_cases_had():
    found = sections({"sets.test.standing": "post hoc", "sets.test.reuse": {"developed_on": 200}})
    for name in ("findings", "methods"):
        assert "post hoc: cases in it had served for training or validation" in found[name]


def pooled(standing, **more):
    results = sound_results(standing=standing, cohorts=["north", "south"], record="new")
    return {"sets.external": results | {"metrics": {}}} | more


def test_a_pool_that_was_chosen_after_a_look_is_post_hoc_though_no_cohort_is():
    found = sections(pooled("post hoc"), cohorts=("north", "south"))
    assert "Post hoc: the choice of cohorts to pool." in found["summary"]
    for name in ("findings", "methods"):
        assert "the list of cohorts changed after a look" in found[name]


def test_the_verdict_says_when_an_amendment_turned_a_pooled_miss_into_a_pass():
    was = {"n": 400, "metrics": {}, "goals": [criterion(set="external", low=0.6, met=False)]}
    original = look("north", key="0", superseded=True)
    counts = {"of": 200, "withdrawn": 29, "changed": None}
    changes = {
        "sets.north.standing": "amended",
        "looks": [original, look("north", amends=[original["registration"]], amendment=counts)],
        "goals": [goal(criterion(set="external"))],
        "pooled": [{"record": "old", "cohorts": ["north", "south"], "results": was}],
    }
    text = sections(pooled("amended", **changes), cohorts=("north", "south"))["summary"]
    assert (
        "29 of 200 cases in north were withdrawn (others may have been changed), which tu" in text
    )


def by(column):
    levels = {"one": sound_results(), "other": sound_results()}
    return {"plan.evaluation.subgroups": [column], "sets.test.subgroups": {column: levels}}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (UNSCORED, "clear output Dx07 not shown The results leave out 8 held-out cases"),
        ({}, "clear output Dx07 Section 2, Cases"),
        (by("job"), "Subgroups By job only."),
        ({}, "ideally by site AI25 not shown The plan names no subject."),
        ({"plan.data.subject": "patient"}, "ideally by site AI25 Section"),
        (by("site"), "Subgroups By site. Their heterogeneity is not estimated."),
        ({"sets.test.confusion": ..., "sets.north.confusion": ...}, "The plan sets no threshold."),
        ({"looks.0.max_looks": 1}, "The limit was not fixed: it has been 1 and 3."),
        ({"goals": [goal(post_hoc=True)]}, "AI25, PIECES not shown The primary goal is post hoc."),
        ({}, "risks by outcome VanC not shown"),
    ],
)
def test_the_checklist_answers_only_from_evidence(changes, words):
    assert words in sections(changes)["checklist"]
