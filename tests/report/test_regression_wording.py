"""The report and the library speak truly of errors, which are better when lower or nearer 0."""

import base64
import re

import pytest

from sequester import InputError, compare, evaluate_regression
from sequester.report import render_html, render_markdown
from sequester.report.blocks import Panel
from sequester.report.figures.canvas import image_of
from sequester.tasks import find_metric
from support.summaries import Page, criterion, goal, metric, sound_summary

REGRESSION = {"plan.outcome.task": "regression", "goals": []}


def sections(changes):
    return Page(render_html(sound_summary(REGRESSION | changes), figures=False)).sections


@pytest.mark.parametrize(
    ("name", "above", "below", "difference", "is_wrong"),
    [
        ("mae", 30, None, False, True),
        ("mae", None, 30, False, False),
        ("mae", 0, None, True, True),
        ("r2", None, 0.5, False, True),
        ("r2", 0.5, None, False, False),
        ("loa_high", 50, None, False, True),
        ("loa_high", None, 50, False, False),
        ("loa_low", None, -50, False, True),
        ("loa_low", -50, None, False, False),
        ("bias", 1, 2, False, False),
        ("bias", None, 0, True, False),
    ],
)
def test_a_lone_bound_may_be_on_the_wrong_side(name, above, below, difference, is_wrong):
    assert bool(find_metric(name).wrong_side(above, below, difference)) == is_wrong


def test_a_reversed_goal_that_is_met_is_named_beside_the_verdict():
    summary = sound_summary(REGRESSION | {"goals": [goal(criterion(metric="mae", above=0.7))]})
    assert "was met.** Read with care: a goal asks for a bad result" in render_markdown(summary)


def test_a_lower_bias_is_not_called_a_smaller_one():
    asked = criterion(metric="bias", difference=True, above=None, below=0)
    text = sections({"goals": [goal(asked)], "plan.evaluation.against": "logistic"})["summary"]
    assert "minus that of logistic, below 0 (which need not mean nearer to 0)" in text


def test_the_methods_give_the_tolerance_and_say_that_outcomes_were_combined():
    text = sections({"plan.outcome.within": 0.3, "plan.evaluation.combine": "mean"})["methods"]
    assert "at most 0.3 either way" in text
    assert "outcomes and predictions were each combined by their mean" in text


def test_the_cohort_table_gives_the_outcome_and_says_which_row_describes_a_subject():
    age = {"name": "age", "median": 50, "q1": 40, "q3": 60}
    own = {"description": {"n": 200, "features": [age]}, "outcome_mean": 3.5, "outcome_sd": 0.25}
    changes = {f"sets.test.{key}": value for key, value in own.items()}
    text = sections(changes | {"plan.evaluation.combine": "mean"})["cases"]
    assert "3.5 (0.25)" in text and "described by its first row" in text
    found = evaluate_regression(range(11), range(11), interval="none").to_dict()
    assert (found["outcome_mean"], found["outcome_sd"]) == pytest.approx((5, 11**0.5))


def test_a_worst_case_with_no_bound_is_neither_shown_nor_recommended():
    worst = {"n": 205, "metrics": {"mae": metric(None)}}
    assert "The worst case" not in sections({"sets.test.worst_case": worst})["performance"]
    for within in (None, 1):
        found = evaluate_regression([1, 2, 3], [1, 2, None], within=within, interval="none")
        assert ("worst case" in found.warnings["unscored"]) == bool(within)


def test_a_rise_in_error_is_not_called_a_drop():
    text = sections({"ladder.2.drop.mae": metric(-1, -3, 1, verdict="unclear")})["generalisation"]
    assert "an error has grown" in text and not re.search(r"\b(drop|fall)\b", text)


def test_long_tick_labels_get_room_beside_the_axis_title():
    def right_end_of_ticks(top):
        panel = Panel("", lambda axes: axes.set(xticks=[], yticks=[0, top], ylabel="Observed"))
        drawing = base64.b64decode(image_of(panel)).decode()
        return float(re.search(rf' x="([\d.]+)"[^>]*>{top}<', drawing)[1])

    two_digits = 2 * 0.556 * 9.5  # in points, in Arial
    assert right_end_of_ticks(100000) - right_end_of_ticks(1000) >= two_digits


def test_a_quantity_given_to_compare_points_to_regression():
    with pytest.raises(InputError, match="evaluate_regression"):
        compare([1.5, 2.5, 3.5], [1, 2, 3], [3, 2, 1])


def test_printing_shows_small_errors_and_the_comparison():
    y, predicted, against = [1e-4, 2e-4], [2e-4, 4e-4], [5e-4, 6e-4]
    result = evaluate_regression(y, predicted, against=against, metrics=["mae"], interval="none")
    assert str(result).splitlines()[:3] == [
        "mae  0.000150",
        "The model minus the comparator:",
        "mae  -0.000250",
    ]
