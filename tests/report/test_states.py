"""What the report says in each state that a study can be in."""

import pytest

from sequester.report import render_html, render_markdown
from support.summaries import Page, criterion, event, goal, look, metric, sound_results
from support.summaries import sound_summary as summary

SEALED = {"state": "sealed", "reason": "The model changed; run `sequester register north`."}
MISSED = criterion(above=0.85, met=False)
PENDING = criterion(set="north", met=None)


def sections(changes, **options):
    return Page(render_html(summary(changes, **options), figures=False)).sections


@pytest.mark.parametrize(
    ("goals", "words"),
    [
        ([goal()], "The primary goal was met."),
        ([goal(MISSED, outcome="missed")], "the lower limit is not above 0.85"),
        ([goal(PENDING, outcome="pending")], "The primary goal is not yet judged."),
        ([goal(post_hoc=True)], "met only post hoc, which confirms nothing"),
        ([], "No goal was set"),
        ([goal(criterion(set="validation"), weight="descriptive")], "No goal was set on held-out"),
        (
            [goal(MISSED, outcome="missed"), goal(goal=2, weight="descriptive")],
            "The primary goal was not met. Other goals: 1 met without confirming.",
        ),
        (
            [goal(criterion(), criterion(metric="sensitivity", above=0.75))],
            "and Sensitivity in test above 75% 86.0% (80.0 to 91.0)",
        ),
        (
            [goal(criterion(low=None, high=None, reason="No negatives.", met=False))],
            "0.860. No negatives.",
        ),
        ([goal(criterion(low=0.86, high=0.86, met=False))], "a lack of information"),
        (
            [goal(criterion(metric="oe_ratio", above=0.7, below=0.9, met=False))],
            "the lower limit is above 0.7, and the upper limit is not below 0.9",
        ),
    ],
)
def test_the_verdict_follows_the_goals(goals, words):
    assert words in sections({"goals": goals})["summary"]


def test_a_limit_gets_the_digits_that_tell_it_from_its_bound():
    text = sections({"goals": [goal(criterion(low=0.70004))]})["summary"]
    assert "(0.70004 to 0.91000): the lower limit is above 0.7" in text


def test_fractions_stand_beside_percentages():
    found = metric(44 / 51, 0.7428, 0.9319, numerator=44, denominator=51)
    changed = summary({"sets.test.metrics.sensitivity": found})
    assert "44/51, 86.3% (74.3 to 93.2)" in render_markdown(changed)
    assert "44/51, 86.3% (74.3 to 93.2)" in Page(render_html(changed)).sections["performance"]


def test_resubstitution_is_shown_in_the_ladder_alone():
    found = sections(
        {"sets.train.metrics.auc": metric(0.987), "ladder.0.metrics.auc": metric(0.987)}
    )
    assert [name for name, text in found.items() if "0.987" in text] == ["generalisation"]
    assert "train no estimate of performance resubstitution 0.987" in found["generalisation"]


def test_a_superseded_look_keeps_its_numbers_in_the_trail_alone():
    earlier = look("north", superseded=True)
    earlier["results"] |= {"metrics": {"auc": metric(0.612, 0.5, 0.7)}, "goals": [MISSED]}
    found = sections({"sets.north": SEALED, "looks.1": earlier, "ladder.3": ...})
    assert [name for name, text in found.items() if "0.612" in text] == ["trail"]
    assert "north is sealed. The model changed; run sequester register north." in found["summary"]
    assert "A goal was missed then." in found["summary"]


@pytest.mark.parametrize("standing", ["post hoc", "amended"])
def test_a_standing_is_marked_wherever_the_set_has_numbers(standing):
    found = sections({"sets.north.standing": standing})
    for name in ("summary", "cases", "performance", "generalisation", "metrics"):
        assert f"north {standing}" in found[name].replace("(", "")


def test_the_original_stands_beside_an_amendment():
    original = look("test", key="0", superseded=True)
    was = criterion(estimate=0.75, low=0.68, high=0.81, met=False)
    original["results"] |= {"metrics": {"auc": was}, "goals": [was]}
    amendment = look("test", standing="amended", amends=[original["registration"]])
    found = sections({"sets.test.standing": "amended", "looks": [original, amendment]})
    assert "The primary goal was met (amended)." in found["summary"]
    assert "Before the amendment, not met: 0.750 (0.680 to 0.810)" in found["summary"]
    assert "before the amendment, n = 200 0.750" in found["performance"]


def test_the_results_before_several_amendments_are_numbered():
    earlier = [look("test", key=key, superseded=True) for key in "01"]
    for each, met in zip(earlier, (False, True), strict=True):
        each["results"] |= {"goals": [criterion(met=met)]}
    last = look("test", standing="amended", amends=[each["registration"] for each in earlier])
    summary = sections({"sets.test.standing": "amended", "looks": [*earlier, last]})["summary"]
    assert "Before amendment 1, not met" in summary
    assert "Before amendment 2, met" in summary


def test_the_look_stands_beside_a_diverged_replay():
    found = sections({"sets.test.diverged_from": "d", "sets.test.metrics.auc": metric(0.83)})
    assert "test diverged replay n = 200 0.830" in found["performance"]
    assert "as first recorded, n = 200 0.860" in found["performance"]


def test_reused_and_new_cases_are_shown_apart():
    new = {"n": 50, "metrics": {"auc": metric(0.7, 0.6, 0.8)}}
    reuse = {"looked_at": 150, "new": new, "reused": sound_results(n=150)}
    text = sections({"sets.test.reuse": reuse})["performance"]
    assert "new cases, n = 50 0.700" in text
    assert "reused cases, n = 150 0.860" in text


def test_an_undefined_metric_comes_with_its_reason():
    text = sections({"sets.north.metrics.auc": metric(None, reason="There are no negatives.")})
    assert "north n = 200 undefined" in text["performance"]
    assert "north (AUC): There are no negatives." in text["performance"]


def test_a_subgroup_so_small_that_it_would_show_a_case_is_left_out():
    levels = {"common": sound_results(), "singular": sound_results(n=1)}
    text = sections({"sets.test.subgroups": {"job": levels}})["subgroups"]
    assert "common n = 200" in text
    assert "singular" not in text
    assert "test: 1 level left out, with under 5 cases." in text


def test_the_methods_say_where_each_interval_method_served():
    text = sections({"sets.north.metrics.auc.method": "newcombe"})["methods"]
    assert "the BCa bootstrap for AUC (in test), sensitivity" in text
    assert "Newcombe's score interval for AUC (in north)" in text


def test_scores_that_are_no_probabilities_get_no_calibration_plot():
    bins = [{"from": -2, "to": 2, "score": 0, "negatives": 100, "positives": 100}]
    changes = {"curves.test": {"distribution": bins}}
    changes["sets.test.metrics.brier"] = metric(None, reason="They are not probabilities.")
    assert "no calibration plot. They are not probabilities." in sections(changes)["curves"]


def test_a_study_with_no_held_out_set_confirms_nothing():
    changes = {"sets.test": ..., "ladder.2": ..., "flow.sets.test": ..., "goals": [], "looks": []}
    assert "Validation results only." in sections(changes, cohorts=())["summary"]


def test_of_many_features_the_planned_ones_are_shown():
    numbers = {"kind": "numeric", "missing": 0, "median": 1.0, "q1": 0.0, "q3": 2.0}
    features = [{"name": name, **numbers} for name in [*map("gene{}".format, range(1999)), "b"]]
    text = sections({"sets.test.description.features": features})["cases"]
    assert "b 1 (0 to 2) gene0" in text
    assert "40 of 2,000 columns" in text
    assert "gene39" not in text


def test_the_trail_gives_reasons_its_limits_and_its_newest_event():
    disclosure = event("disclosure", "test", id="f" * 64, reason="Opened in a notebook")
    text = sections({"events": [event("look", "test"), disclosure]})["trail"]
    assert "Opened in a notebook" in text
    assert "does not establish compliance" in text
    assert f"newest ledger event in this report is {'f' * 64}" in text
    assert "sequester sign --meaning" in text
