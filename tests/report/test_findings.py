import re

import pytest

from sequester.report.findings.catalogue import KINDS, Severity
from sequester.report.findings.review import review
from sequester.report.layouts import LAYOUTS
from sequester.report.view import View
from support.studies import PROJECT
from support.summaries import criterion, event, goal, look, metric, sound_results, sound_summary

NORTH = "sets.north.metrics"
VALIDATION_DROP, TEST_DROP, NORTH_DROP = (f"ladder.{step}.drop" for step in (1, 2, 3))
FALLEN = metric(0.2, 0.1, 0.3, verdict="worse")
UNCLEAR = metric(0.2, -0.01, 0.4, verdict="unclear")
TOO_LOW = {f"{NORTH}.oe_ratio": metric(2.0, 1.7, 2.3)}
ISOLATED = {"plan.split.test": {"isolate": "scanner", "size": 0.3}}
AGAINST = {"plan.evaluation.against": "baseline"}
ORIGINAL = look("test", key="0", superseded=True)
AMENDMENT = look("test", standing="amended", amends=[ORIGINAL["registration"]])
UPDATE = look("test", standing="planned reuse")
AMENDED = {"sets.test.standing": "amended", "looks": [ORIGINAL, AMENDMENT]}
REGRESSION = {"plan.outcome.task": "regression", "goals": []}
OTHER_UNIT = REGRESSION | {
    f"{NORTH}.calibration_slope": metric(0.06, 0.05, 0.07),
    f"{NORTH}.r2": metric(-1100, -1300, -900),
    f"{NORTH}.bias": metric(145, 136, 154),
    f"{NORTH}.rmse": metric(153),
}


def vault(model_run):
    return {"custody": {"looks": [{"model_run": model_run}], "max_looks": 3, "waiting": []}}


def imaging(task, **counts):
    found = {"1": {"n": 150, "metrics": {}, "counts": {"missed": 0, "false_alarms": 0} | counts}}
    changes = {"plan.outcome.task": task, "goals": []}
    for name in ("validation", "test", "north"):
        changes |= {f"sets.{name}.classes": found, f"sets.{name}.counts.objects": 500}
    return changes


def risen(*, to):
    drop = metric(2 - to, 1.9 - to, 2.1 - to, verdict="worse")
    return REGRESSION | {f"{NORTH_DROP}.mae": drop, "ladder.3.metrics.mae": metric(to)}


def shift(*, site_low, change):
    prevalence = {"development": metric(0.5), "here": metric(0.8), "change": change}
    site = metric(site_low + 0.05, site_low, site_low + 0.1, features=["marker"])
    return {"sets.north.diagnosis.shift": {"site": site, "prevalence": prevalence}}


def levels(women, men):
    found = {"Female": women, "Male": men}
    return {
        "sets.test.subgroups": {
            "sex": {k: {"n": 100, "metrics": {"auc": v}} for k, v in found.items()}
        }
    }


def within(found):
    part = {"name": "scanner", "overall": {"auc": 0.86}, "within": {"auc": found}}
    return {"sets.test.diagnosis.confounder": part}


def pooled(**heterogeneity):
    return {
        "plan.data.external.south": "x.csv",
        "sets.external": sound_results(metrics={"auc": metric(0.8, 0.6, 0.9, **heterogeneity)}),
    }


# For each code: a change that raises it, words that it must say, and a near miss that must not.
CASES = {
    "post_hoc": ({"sets.test.standing": "post hoc"}, "test is post hoc", AMENDED),
    "amended": (AMENDED, "AUC is still 0.860", {"sets.test.standing": "post hoc"}),
    "replay_diverged": (
        {"sets.test.diverged_from": "d" * 64, "sets.test.metrics.auc": metric(0.84, 0.78, 0.9)},
        "was 0.860 (0.800 to 0.910), and is 0.840",
        {"events": [event("replay", "test")]},
    ),
    "corrected": (
        {"sets.test.diverged_from": "d" * 64, "looks.0.replay": {"corrected": "it misread"}},
        "The result in test is corrected: it misread.",
        {"sets.test.diverged_from": "d" * 64, "looks.0.replay": {"differs_in": ["diagnosis"]}},
    ),
    "question_changed": (
        {"looks.0.question": "Is it safe?", "plan.study.question": "Is it cheap?"},
        "At the registration of test, the question was “Is it safe?”",
        {"looks.0.question": "Is it\nsafe?\n", "plan.study.question": "Is it safe?"},
    ),
    "comparator_changed": (
        AGAINST
        | {
            "looks.0.comparator_change": {
                "what": "predictions",
                "registration": "f" * 64,
                "metrics": {},
            }
        },
        "baseline, differs in its predictions from registration ffffffff",
        AGAINST | {"looks.0.comparator_change": None},
    ),
    "predictions_suspect": (
        {"sets.test.warnings": [{"code": "constant_scores", "message": "All are equal."}]},
        "In test: All are equal.",
        {"sets.test.warnings": [{"code": "few_cases", "message": "There are few."}]},
    ),
    "predictions_reversed": (
        {f"{NORTH}.calibration_slope": metric(-0.76, -0.9, -0.6)},
        "run against the outcomes: calibration slope -0.76",
        {f"{NORTH}.calibration_slope": metric(0.1, -0.1, 0.3)},
    ),
    "no_net_benefit": (
        {"sets.north.threshold": 0.2, f"{NORTH}.net_benefit": metric(0.374, 0.3, 0.45)},
        "no better than the 0.375 of treating all",  # 0.5 - 0.5 * 0.2 / 0.8
        {"sets.north.threshold": 0.2, f"{NORTH}.net_benefit": metric(0.4, 0.3, 0.5)},
    ),
    "cases_reused": (
        {"sets.test.reuse": {"looked_at": 0, "developed_on": 12}},
        "12 had served for training",
        AMENDED | {"sets.test.reuse": {"looked_at": 200, "developed_on": 0}},
    ),
    "disclosed": (
        {"events": [event("disclosure", "north")]},
        "north were seen",
        {"events": [event("freeze", "north", reason="A typing error")]},
    ),
    "superseded_look": (
        {"looks": [look("gone", superseded=True)]},
        "gone had 1 look, and has since left the plan",
        {"looks": [look("gone", superseded=True, looked=None, results=None)]},
    ),
    "data_note": ({"notes": ["b gives the outcome away."]}, "gives the outcome", {"notes": []}),
    "no_better_than_chance": (
        {f"{NORTH}.auc": metric(0.3, 0.2, 0.4)},
        "worse than chance",
        {f"{NORTH}.auc": metric(0.6, 0.51, 0.7)},
    ),
    "discrimination_drop": (
        {f"{NORTH_DROP}.auc": FALLEN},
        "a drop of 0.200 (0.100 to 0.300)",
        {f"{NORTH_DROP}.auc": UNCLEAR},
    ),
    "isolated_test_drop": (
        ISOLATED | {f"{TEST_DROP}.auc": FALLEN},
        "scanner says nothing",
        ISOLATED | {f"{NORTH_DROP}.auc": FALLEN},
    ),
    "confounded": (
        within(metric(0.6, 0.5, 0.7)),
        "0.860 overall but 0.600",
        within(metric(0.78, 0.66, 0.88)),
    ),
    "risks_too_low": (
        TOO_LOW,
        "far too low in north: the model expected the outcome in 25.0% of cases, and 50.0% had it",
        {f"{NORTH}.oe_ratio": metric(1.4, 0.95, 1.9)},
    ),
    "risks_too_high": (
        {f"{NORTH}.oe_ratio": metric(0.8, 0.7, 0.9)},
        "are too high in north",
        {f"{NORTH}.oe_ratio": metric(0.97, 0.96, 0.98)},
    ),
    "risks_too_extreme": (
        {f"{NORTH}.calibration_slope": metric(0.5, 0.3, 0.7)},
        "slope 0.50 (0.30 to 0.70)",
        {f"{NORTH}.calibration_slope": metric(0.9, 0.85, 0.95)},
    ),
    "risks_too_modest": (
        {f"{NORTH}.calibration_slope": metric(1.8, 1.3, 2.3)},
        "differ less",
        {f"{NORTH}.calibration_slope": metric(1.8, 0.9, 2.7)},
    ),
    "miscalibrated": (
        {f"{NORTH}.ece.estimate": 0.2},
        "by 20.0 points on average, where chance would give 5.0",
        {f"{NORTH}.ece": metric(0.2, if_calibrated={"mean": 0.14, "high": 0.22})},
    ),
    "too_few_events": (
        {"sets.north.counts.non_events": 8},
        "the 8 negatives cannot support a specificity",
        {"sets.north.counts.non_events": 30},
    ),
    "only_ranking_holds": (
        {f"{NORTH_DROP}.sensitivity": FALLEN},
        "but sensitivity at the threshold is 20 points lower than in test",
        TOO_LOW | {f"{NORTH_DROP}.auc": FALLEN},
    ),
    "no_better_than_majority": (
        {"sets.north.counts.events": 170, "sets.north.counts.non_events": 30},
        "160/200, 80.0% (73.9 to 85.0), no better than the 85.0%",
        {"sets.north.counts.events": 140, "sets.north.counts.non_events": 60},
    ),
    "difference_within_noise": (
        AGAINST | {"sets.test.difference": {"auc": metric(0.02, -0.01, 0.05)}},
        "cannot be told from baseline",
        AGAINST | {"sets.test.difference": {"auc": metric(0.02, 0.01, 0.03)}},
    ),
    "worse_than_comparator": (
        AGAINST | {"sets.test.difference": {"auc": metric(-0.1, -0.15, -0.05)}},
        "worse than baseline",
        AGAINST | {"sets.test.difference": {"auc": metric(-0.1, -0.25, 0.05)}},
    ),
    "site_shortcut": (
        shift(site_low=0.8, change=metric(0.3, 0.2, 0.4)),
        "80.0% of north and 50.0% of development",
        shift(site_low=0.5, change=metric(0.3, 0.2, 0.4)),
    ),
    "subgroup_gap": (
        levels(metric(0.6, 0.5, 0.7), metric(0.9, 0.8, 0.95)),
        "0.600 (0.500 to 0.700) where sex is Female",
        levels(metric(0.6, 0.4, 0.82), metric(0.9, 0.8, 0.95)),
    ),
    "cohorts_differ": (pooled(i2=0.9, q_p=0.001), "AUC (I² 90%)", pooled(i2=0.6, q_p=0.2)),
    "resubstitution_gap": (
        {f"{VALIDATION_DROP}.auc": FALLEN},
        "AUC is 0.200 higher",
        {f"{VALIDATION_DROP}.auc": metric(0.02, 0.01, 0.03, verdict="worse")},
    ),
    "incomplete_cases": (
        {
            "sets.test.counts.rows": 210,
            "sets.test.counts.unscored": 10,
            "sets.test.worst_case": {"n": 210, "metrics": {"auc": metric(0.78)}},
        },
        "10 had no prediction. At worst, AUC is 0.780 rather than 0.860",
        {"sets.validation.counts.unscored": 10},
    ),
    "no_better_than_mean": (
        REGRESSION | {f"{NORTH}.r2": metric(0.1, -0.05, 0.2)},
        "not clearly better than the set's own mean: R² 0.100",
        REGRESSION | {f"{NORTH}.r2": metric(0.1, 0.01, 0.2)},
    ),
    "goal_reversed": (
        {"goals": [goal(criterion(metric="brier", above=0.1))]},
        "Brier score, where lower is better, but it sets only above",
        {"goals": [goal(criterion(metric="brier", above=0.1, below=0.2))]},
    ),
    "outcome_codes": (
        REGRESSION | {"sets.train.warnings": [{"code": "outcome_codes", "message": "In 5 rows."}]},
        "development: In 5 rows.",
        REGRESSION,
    ),
    "heavy_errors": (
        REGRESSION | {"sets.test.warnings": [{"code": "heavy_errors", "message": "Check them."}]},
        "test: Check them.",
        REGRESSION,
    ),
    "other_unit": (
        OTHER_UNIT,
        "have the same unit in north",
        OTHER_UNIT | {f"{NORTH}.calibration_slope": metric(0.7, 0.6, 0.8)},
    ),
    "predictions_too_high": (
        REGRESSION | {f"{NORTH}.rmse": metric(4), f"{NORTH}.bias": metric(1.2, 0.6, 1.8)},
        "too high in north",
        REGRESSION | {f"{NORTH}.rmse": metric(4), f"{NORTH}.bias": metric(-1.2, -1.8, -0.6)},
    ),
    "predictions_too_modest": (
        REGRESSION | {f"{NORTH}.calibration_slope": metric(1.34, 1.1, 1.6)},
        "differ less than the outcomes bear out",
        REGRESSION | {f"{NORTH}.calibration_slope": metric(0.7, 0.6, 0.8)},
    ),
    "predictions_too_low": (
        REGRESSION | {f"{NORTH}.rmse": metric(4), f"{NORTH}.bias": metric(-1.2, -1.8, -0.6)},
        "too low in north: bias -1.20 (-1.80 to -0.60)",
        REGRESSION | {f"{NORTH}.rmse": metric(4), f"{NORTH}.bias": metric(-0.8, -1.4, -0.2)},
    ),
    "predictions_too_extreme": (
        REGRESSION | {f"{NORTH}.calibration_slope": metric(0.7, 0.6, 0.8)},
        "differ more than the outcomes bear out",
        REGRESSION | {f"{NORTH}.calibration_slope": metric(0.85, 0.8, 0.9)},
    ),
    "error_rise": (
        risen(to=3.0),
        "rises from 2.00 in test to 3.00 in north",
        risen(to=2.3),
    ),
    "planned_reuse": (
        {
            "sets.test.standing": "planned reuse",
            "looks": [UPDATE],
            "versions": [
                {
                    "registration": UPDATE["registration"],
                    "count": 2,
                    "met": True,
                    "unplanned": None,
                    "against": None,
                }
            ],
        },
        "planned update 1 of 2",
        {},
    ),
    "model_unwrapped": (vault("unwrapped"), "could have read the labels", vault("wrapped")),
    "performance_drop": (
        imaging("detection")
        | {
            f"{NORTH_DROP}.ap": FALLEN,
            f"{NORTH}.ap": metric(0.4),
            "sets.test.metrics.ap": metric(0.6),
        },
        "north",
        imaging("detection") | {f"{NORTH_DROP}.ap": UNCLEAR},
    ),
    "missed_structures": (
        imaging("segmentation", missed=3),
        "structure 1 in 3 of 150 cases",
        imaging("segmentation", false_alarms=3),
    ),
    "false_structures": (
        imaging("segmentation", false_alarms=3),
        "structure 1 in 3 of the 50 cases without it",
        imaging("segmentation", missed=3),
    ),
    **{
        code: (
            imaging("detection") | {"sets.test.warnings": [{"code": code, "message": "Mind it."}]},
            "test: Mind it.",
            imaging("detection"),
        )
        for code in ("detections_capped", "rare_classes")
    },
    "grouping_loss": (
        {"sets.test.diagnosis.grouping_loss": {"estimate": 0.04, "noise": 0.01}},
        "0.040",
        {"sets.test.diagnosis.grouping_loss": {"estimate": 0.04, "noise": 0.05}},
    ),
}


def topics(changes):
    return {topic.code: topic for topic in review(View(sound_summary(changes), LAYOUTS))}


def test_a_sound_study_has_no_finding():
    assert topics({}) == {}


@pytest.mark.parametrize("code", KINDS)
def test_each_finding_fires(code):
    cause, words, _ = CASES[code]
    assert words in topics(cause)[code].findings[0].text


@pytest.mark.parametrize("code", KINDS)
def test_each_finding_keeps_quiet_on_a_near_miss(code):
    assert code not in topics(CASES[code][2])


def test_each_finding_has_an_entry_in_the_manual():
    manual = (PROJECT / "docs/report.md").read_text()
    assert set(KINDS) <= set(re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE))


def test_features_that_reveal_the_site_are_no_shortcut_if_the_outcome_is_the_same():
    assert "site_shortcut" not in topics(shift(site_low=0.8, change=metric(0.02, -0.1, 0.1)))


def test_ranking_that_holds_is_named_beside_failed_calibration():
    assert "risks are miscalibrated" in topics(TOO_LOW)["only_ranking_holds"].in_brief


def test_risks_are_far_off_when_the_odds_are_although_a_common_outcome_caps_the_ratio():
    ratio = {f"{NORTH}.oe_ratio": metric(1.3, 1.2, 1.4)}
    assert topics(ratio)["risks_too_low"].severity == Severity.CAUTION
    odds = {f"{NORTH}.calibration_intercept": metric(2.5, 1.8, 3.2)}
    assert topics(ratio | odds)["risks_too_low"].severity == Severity.SERIOUS


def test_serious_findings_lead_and_the_worst_set_speaks_for_the_rest():
    found = topics(
        TOO_LOW | {"sets.test.metrics.oe_ratio": metric(1.2, 1.1, 1.3), "notes": ["Hm."]}
    )
    assert next(iter(found)) == "risks_too_low"
    assert found["risks_too_low"].in_brief.endswith("had it. See also test.")


def test_validation_is_judged_while_every_held_out_set_is_sealed():
    sealed = {f"sets.{name}": {"state": "sealed", "reason": "."} for name in ("test", "north")}
    found = topics(sealed | {"sets.validation.counts.events": 5})
    assert "validation (descriptive) the 5 positives" in found["too_few_events"].in_brief


def test_an_undefined_metric_raises_nothing():
    undefined = {name: metric(None, reason="One class.") for name in sound_results()["metrics"]}
    assert topics({NORTH: undefined}) == {}


def test_a_divergence_names_what_differs():
    replay = {"sets.test.diverged_from": "d" * 64, "looks.0.replay": {"differs_in": ["diagnosis"]}}
    text = topics(replay)["replay_diverged"].findings[0].text
    assert "It differs in diagnosis. AUC is still 0.860" in text


def test_another_unit_leads_and_is_not_taken_for_an_offset_or_a_confounder():
    part = {"name": "sex", "overall": {"r2": -1100}, "within": {"r2": metric(-6000, -8000, -4000)}}
    found = topics(OTHER_UNIT | {"sets.north.diagnosis.confounder": part})
    assert list(found) == ["other_unit", "no_better_than_mean"]


def test_subjects_whose_rows_lie_in_several_subgroups_make_no_gap():
    apart = levels(metric(0.9, 0.85, 0.95), metric(0.6, 0.5, 0.7))
    groups = apart["sets.test.subgroups"]["sex"]
    groups["(mixed)"] = groups.pop("Male")
    assert "subgroup_gap" in topics(apart)
    assert "subgroup_gap" not in topics(apart | {"plan.evaluation.combine": "mean"})
