"""What a paper needs: the authors' words, labels and units, a flow diagram and a checklist."""

import re

import pytest
import yaml

from sequester.audit.other_wording import contradictions
from sequester.errors import InputError
from sequester.plan.reading import parse_plan
from sequester.report import render_html
from sequester.report.goals import claim, goal_texts
from sequester.report.layouts import LAYOUTS
from sequester.report.view import View
from support.audits import verify
from support.newcomers import blocks
from support.studies import SMALL_PLAN
from support.summaries import Page, changed, criterion, goal, metric, sound_results, sound_summary

MARKUP = '<img src=x onerror="1"></text>&amp;'
STATED = {
    "setting": "Two clinics",
    "eligibility": "Adults",
    "reference_standard": "Biopsy",
    "sample_size": "All that came",
    "registry": "ISRCTN00000000",
}
# Each guideline's number of items, and the letters of those that have sub-items.
NUMBERING = {
    "tripod+ai": (27, {3: 3, 5: 2, 6: 3, 8: 3, 9: 3, 12: 7, 18: 6, 20: 3, 23: 2, 27: 3}),
    "stard": (30, {10: 2, 12: 2, 13: 2, 21: 2}),
}
SEALED = {
    "sets.test": {"state": "sealed", "reason": "."},
    "sets.north": {"state": "sealed", "reason": "."},
    "goals": [],
    "ladder": [],
    "looks": [],
}


def plan_with(study):
    return parse_plan(yaml.safe_dump(SMALL_PLAN | {"study": study}))


def page(study, changes=None, **options):
    summary = sound_summary(changes, **options)
    summary["plan"]["study"] = plan_with(study).study.model_dump()
    return render_html(summary, figures=False)


def diagram(html):
    return " ".join(re.findall(r"<text [^>]*>([^<]*)</text>", html))


def items(html):
    table = html.split(", by item</figcaption>")[1]
    rows = re.findall(r'<tr><th scope="row"><bdi>(\w+)</bdi></th>(.*)</tr>', table)
    return {number: Page(f'<section id="a">{row}').text.strip() for number, row in rows}


def test_the_authors_words_are_marked_as_theirs_and_leave_the_first_screen_alone():
    plain, stated = Page(page({})).sections, Page(page(STATED | {"checklist": "stard"})).sections
    assert "design" not in plain and ", by item" not in plain["checklist"]
    assert stated["summary"] == plain["summary"]
    assert all(text in stated["design"] for text in (*STATED.values(), "Nothing checks them"))
    assert "must add blinding and intended use" in stated["checklist"]
    partly = Page(page({"setting": "Here"})).sections["checklist"]
    assert "must add eligibility, reference standard, blinding" in partly
    assert "must justify it" in partly


def test_the_authors_words_stay_text():
    variables = {MARKUP: {"label": MARKUP, "unit": MARKUP}}
    marked = Page(page(dict.fromkeys(STATED, MARKUP) | {"variables": variables}))
    assert marked.sections["design"].count(MARKUP) == len(STATED) + 3
    assert "img" not in {tag for tag, _ in marked.tags}


def test_a_column_gets_its_label_and_unit_and_a_misspelt_one_is_marked():
    row = {"name": "a", "kind": "number", "missing": 0, "median": 5, "q1": 4, "q3": 6}
    variables = {"A": {"label": "Albumin", "unit": "g/L"}, "y": "Relapse", "albumen": "Albumin"}
    found = Page(page({"variables": variables}, {"sets.test.description.features": [row]})).sections
    assert "Albumin, g/L (a) 5 (4 to 6)" in found["cases"]
    assert "A Albumin g/L albumen not found Albumin y Relapse" in found["design"]


def test_times_get_their_unit(survival):
    text = Page(render_html(changed(survival, {"plan.study.time_unit": "years"}))).text
    assert "Brier score at 1 year" in text and "Time, years" in text
    assert "Time was measured in years." in text and "at time 1" not in text


@pytest.mark.parametrize(
    ("study", "said"),
    [
        ({"time_unit": "days"}, "study.time_unit has no effect without outcome.time"),
        ({"checklist": "consort"}, "stard"),
        ({"setting": " "}, "study.setting is empty"),
        ({"variables": {"a": {}}}, "needs a label or a unit"),
        ({"variables": {"a": {"units": "kg"}}}, "Did you mean 'unit'"),
        ({"variables": {"A": "One", "a": "Two"}}, "names the same column"),
    ],
)
def test_a_mistake_in_the_section_is_refused_by_name(study, said):
    with pytest.raises(InputError, match=said):
        plan_with(study)


def test_the_documented_section_is_valid():
    study = yaml.safe_load(blocks("report.md", "For a paper", "yaml")[0])["study"]
    assert plan_with(study).study.variables["cp"].label == "Type of chest pain"


def test_the_diagram_accounts_for_every_case():
    changes = {
        "flow.sets.development": {"n": 500, "subjects": 500},
        "flow.sets.test": {"n": 210, "subjects": 210},
        "sets.test.counts.rows": 210,
        "sets.test.counts.unlabelled": 3,
        "sets.test.counts.unscored": 7,
    }
    text = diagram(page({}, changes))
    assert "Divided into development and test 710 cases" in text
    assert "Not in validation: 300 cases 300 never held back" in text
    assert "Left out: 10 cases 3 with no label 7 with no prediction" in text
    assert text.count("Left out") == 1 and "Flagged" not in text


def test_the_diagram_counts_subjects_where_rows_were_combined():
    changes = {"plan.evaluation.combine": "mean", "flow.sets.test": {"n": 600, "subjects": 200}}
    text = diagram(page({}, changes))
    assert "600 rows from 200 subjects" in text and "Evaluated 200 subjects" in text
    assert "Left out" not in text


def test_the_diagram_shows_no_outcome_of_a_sealed_set_and_the_standing_of_an_open_one():
    assert diagram(page({}, SEALED)).count("Sealed No result under this plan") == 2
    assert "Evaluated (amended)" not in diagram(page({}))
    assert "Evaluated (post hoc)" in diagram(page({}, {"sets.test.standing": "post hoc"}))


def test_under_stard_the_diagram_goes_on_to_the_decisions():
    cells = {"sets.test.confusion": {"tp": 90, "fp": 30, "fn": 10, "tn": 70}}
    text = diagram(page({"checklist": "stard"}, cells))
    assert "Flagged: 120 90 with the outcome 30 without it Cleared: 80 10 with the" in text


def test_many_cohorts_are_each_drawn_once_over_several_figures():
    names = [f"site_{letter}" for letter in "abcdefghijkl"]
    html = page({}, cohorts=names)
    assert re.findall(r"site_\w", diagram(html)) == names
    assert "Flow diagram, continued" in html


def test_an_edited_diagram_is_found_in_another_versions_report():
    summary = sound_summary()
    fresh = render_html(summary, figures=False)
    edited = fresh.replace(">400 cases</text>", ">900 cases</text>")
    (problem,) = contradictions({"report.html": edited}, summary, {"report.html": fresh})
    assert "900 cases" in problem


@pytest.mark.parametrize("guideline", NUMBERING)
def test_the_checklist_has_every_item_in_order(guideline):
    count, divided = NUMBERING[guideline]
    expected = [
        f"{number}{letter}"
        for number in range(1, count + 1)
        for letter in "abcdefg"[: divided.get(number, 0)] or [""]
    ]
    assert list(items(page({"checklist": guideline}))) == expected


@pytest.mark.parametrize(
    ("study", "changes", "number", "words"),
    [
        ({"checklist": "stard"}, {}, "28", "can give it as study.registry"),
        ({"checklist": "stard"} | STATED, {}, "28", "Section 2, Design"),
        ({"checklist": "stard"}, {}, "23", "Performance"),
        ({"checklist": "stard"}, SEALED, "23", "no such results yet"),
        ({"checklist": "stard"}, SEALED, "24", "no such results yet"),
        ({"checklist": "stard"}, {}, "17", "The plan names none"),
        (
            {"checklist": "stard"},
            {"sets.test.counts.unscored": 4},
            "16",
            "say why they are missing",
        ),
        ({"checklist": "tripod+ai"}, {}, "20a", "in part The authors must add those excluded"),
        ({"checklist": "tripod+ai"}, SEALED, "23a", "On development data only"),
        ({"checklist": "tripod+ai"}, {}, "12b", "Methods"),
        ({"checklist": "tripod+ai"}, {"plan.models.logistic.preprocess": False}, "12b", "For the"),
        (
            {"checklist": "tripod+ai"},
            {"plan.models.logistic.estimator": None},
            "12c",
            "if the paper",
        ),
    ],
)
def test_an_item_names_a_section_only_on_evidence(study, changes, number, words):
    assert words in items(page(study, changes))[number]


def test_the_fields_seal_nothing_and_the_study_and_its_archive_verify(looked):
    fields = STATED | {"variables": {"a": "Albumin"}, "checklist": "tripod+ai"}
    looked.change_plan({f"study.{key}": value for key, value in fields.items()})
    before = looked.entries()
    looked.run("report")
    assert {each["state"] for each in looked.status().values()} == {"open"}
    assert looked.entries() == before
    assert "ISRCTN00000000" in (looked / "reports/report.html").read_text()
    looked.sequester("export", "study.zip", "--no-pdf")
    assert verify(looked, "study.zip")["contents"]["status"] == "passed"


def test_follow_up_and_censoring_are_given_with_their_unit(survival):
    over_time = [
        {"time": 0, "at_risk": 234, "events": 0, "censored": 0},
        {"time": 1, "at_risk": 80, "events": 113, "censored": 41},
    ]
    found = {"q1": 0.75, "median": 2.5, "q3": None, "total": 1234.4, "over_time": over_time}
    changes = {"sets.north.follow_up": found, "plan.study.time_unit": "years"}
    shown = Page(render_html(changed(survival, changes), figures=False)).sections
    for words in (
        "Follow-up and censoring, in years",
        "2.5 (0.75 to not reached) 1,234",
        "(41 before the horizon)",
        "Time, years 0 1 At risk 234 80 Events so far 0 113 Censored so far 0 41",
    ):
        assert words in shown["cases"]
    earlier = changed(survival, changes | {"sets.north.follow_up": ...})
    earlier = Page(render_html(earlier, figures=False)).sections
    assert "not given" in earlier["cases"] and "reverse" not in earlier["methods"]
    assert earlier["summary"] == shown["summary"]


def test_a_goal_at_a_further_horizon_has_the_unit_of_time(survival):
    asked = criterion(set="north", metric="auc", where={"horizon": 2.0})
    changes = {"goals": [goal(asked)], "plan.study.time_unit": "years"}
    view = View(changed(survival, changes), LAYOUTS)
    assert claim(view, asked) == "Time-dependent AUC at 2 years in north above 0.7"


def test_levels_keep_their_letter_case_and_one_row_however_a_set_spells_them(heart):
    assert "Female" in Page(render_html(heart, figures=False)).sections["cases"]
    changes = {
        f"sets.{name}.description.features": [
            {"name": "a", "levels": [{"level": "her2", "typed": typed, "count": 9, "share": 1}]}
        ]
        for name, typed in (("test", "HER2"), ("north", "Her2"))
    }
    cases = Page(page({}, changes)).sections["cases"]
    assert "HER2 9 (100.0%) 9 (100.0%)" in cases and "Her2" not in cases


def test_predicted_classes_get_no_roc_or_confidence_plot(multiclass):
    assert "Confidence" in Page(render_html(multiclass, figures=False)).sections["curves"]
    warned = [{"code": "scores_are_classes", "message": "The model predicts only 0 and 1."}]
    changes = {f"sets.{name}.warnings": warned for name in ("validation", "test")}
    assert "curves" not in Page(render_html(changed(multiclass, changes), figures=False)).sections


@pytest.mark.parametrize(
    ("where", "main", "words", "treat_all"),
    [
        ({"threshold": 0.2}, 0.4, "at threshold 0.2", "0.375"),  # (0.5 - 0.2) / 0.8
        ({}, 0.4, "at threshold 0.4", "0.167"),
        ({}, {"rule": "youden"}, "at the fitted threshold", "0.167"),
    ],
)
def test_a_goal_is_worded_at_its_own_threshold(where, main, words, treat_all):
    benefit = {"metrics": {"net_benefit": metric(0.3, 0.2, 0.4)}}
    asked = criterion(metric="net_benefit", above=0.1, where=where)
    changes = {
        "goals": [goal(asked)],
        "plan.evaluation.threshold": main,
        "plan.evaluation.further_thresholds": [0.2],
        "sets.test": sound_results(
            threshold=0.4,
            variants=[sound_results(threshold=0.2, where={"threshold": 0.2}, **benefit)],
            **benefit,
        ),
    }
    (shown,) = goal_texts(View(sound_summary(changes), LAYOUTS))[0].criteria
    assert shown.claim == f"Net benefit {words} in test above 0.1"
    assert f"Treating all gives {treat_all}" in shown.result
