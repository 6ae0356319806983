"""A result of the library as a number, a data frame, HTML and plots."""

import math
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import sequester
from sequester.analysis.inputs import Settings
from sequester.library.running import run
from sequester.tasks import TASK_NAMES, get_task
from support.summaries import Page

MARKUP = '<img src=x onerror="1">$\\frac$'
RISKS = ["roc", "precision_recall", "calibration", "decision", "distribution"]
PLOTS = {
    "binary": [*RISKS, "confusion"],
    "multiclass": ["roc", "calibration", "distribution", "confusion"],
    "ordinal": ["roc", "calibration", "distribution", "confusion"],
    "survival": ["roc", "calibration", "decision", "kaplan_meier"],
    "competing": ["roc", "calibration", "decision", "cumulative_incidence"],
    "regression": ["scatter", "bland_altman"],
    "detection": ["precision_recall", "froc"],
    "segmentation": ["dice", "hd95"],
    "multilabel": ["roc", "calibration"],
    "per_case": [],
}
RNG = np.random.default_rng(0)
RISK, OTHER = RNG.uniform(size=(2, 90))
ILL, SEX = RNG.uniform(size=90) < RISK, np.resize(["F", "M"], 90)


def axes():
    return Figure().add_subplot()


def evaluated(score=RISK, **options):
    return sequester.evaluate(ILL, score, n_resamples=50, **options)


def area(ax, position=1):
    """The first line of a ROC plot is the diagonal."""
    line = ax.lines[position]
    return pytest.approx(np.trapezoid(line.get_ydata(), line.get_xdata()), abs=1e-4)


@pytest.mark.parametrize("name", [*TASK_NAMES, "competing"])
def test_every_task_has_frames_plots_and_pages(name):
    task = get_task("survival").under({name: True}) if name == "competing" else get_task(name)
    truth, model, against = task.simulate(90, np.random.default_rng(1))
    result = run(truth, model, against, None, {"sex": SEX}, Settings(method="none"))
    assert result.plots[-1] == "forest"
    assert result.plots[:-1] == PLOTS[name]
    comparison = result.comparison
    parts = [result, comparison, comparison.against, result.subgroups["sex"]["F"]]
    for part in (*parts, *list(result.classes.values())[:1]):
        frame = part.to_frame()
        assert list(frame.index) == list(part)
        np.testing.assert_array_equal(frame["estimate"], [float(each) for each in part.values()])
        assert "<table" in part._repr_html_()
        for kind in part.plots:
            assert part.plot(kind, ax=axes()).has_data()
    images = [tag for tag, _ in Page(result.to_html()).tags if tag == "img"]
    assert len(images) == len({*result.plots} - {"confusion"}) + len(comparison.plots) - 2


def test_an_estimate_is_a_number_in_a_format_and_has_its_limits_without_one():
    found = sequester.Estimate(0.75, 0.5, 0.9, "wilson")
    assert (float(found), f"{found:.1%}", f"{found:>6.2f}") == (0.75, "75.0%", "  0.75")
    assert (round(found, 1), f"{found:>60}") == (0.8, str(found).rjust(60))
    assert f"{found}" == "0.750 (0.500 to 0.900, wilson)"
    assert math.isnan(float(sequester.evaluate([1, 1], [0.1, 0.2])["auc"]))


def test_frames_hold_subgroups_classes_and_differences():
    result = evaluated(threshold=0.5, against=OTHER, subgroups={"sex": SEX})
    row = result.to_frame(by="subgroups").loc["sex", "F", "sensitivity"]
    assert (row.n, row.denominator) == (45, ILL[::2].sum())
    assert row.numerator == (ILL & (RISK >= 0.5))[::2].sum()
    gain = roc_auc_score(ILL, RISK) - roc_auc_score(ILL, OTHER)
    assert result.comparison.to_frame().loc["auc", "estimate"] == pytest.approx(gain)
    assert result.to_frame(by="classes").empty
    classes = sequester.evaluate_multiclass(list("aab"), list("abb"), classes=["a", "b"])
    assert classes.to_frame(by="classes").loc[("a", "sensitivity"), "estimate"] == 0.5
    with pytest.raises(sequester.InputError, match="'classes' or 'subgroups'"):
        result.to_frame(by="sex")


def test_each_curve_is_of_the_cases_that_its_numbers_are_of():
    other = np.where(np.arange(90) < 30, np.nan, OTHER)
    result = evaluated(against=other, subgroups={"sex": SEX})
    assert area(result.plot("roc", ax=axes())) == roc_auc_score(ILL, RISK)
    men = result.subgroups["sex"]["M"]
    assert area(men.plot("roc", ax=axes())) == roc_auc_score(ILL[1::2], RISK[1::2])
    both = result.comparison.plot("roc", ax=axes())
    assert area(both) == roc_auc_score(ILL[30:], RISK[30:])
    assert area(both, 2) == roc_auc_score(ILL[30:], OTHER[30:])


def test_a_later_change_to_the_arrays_does_not_reach_a_plot():
    score, sex = RISK.copy(), SEX.copy()
    result = evaluated(score, subgroups={"sex": sex})
    score[:], sex[:] = OTHER, "F"
    women = result.subgroups["sex"]["F"]
    assert area(women.plot(ax=axes())) == roc_auc_score(ILL[::2], RISK[::2])


def test_results_on_the_same_axes_take_a_colour_each():
    ax = evaluated().plot("roc", ax=axes(), label="new")
    evaluated(OTHER).plot("roc", ax=ax, label="old")
    lines, names = ax.get_legend_handles_labels()
    assert names == ["new", "old"] and lines[0].get_color() != lines[1].get_color()


def test_a_pickled_result_keeps_its_curves_and_no_case():
    stored = pickle.dumps(evaluated(against=OTHER))
    assert RISK[7].tobytes() in pickle.dumps(RISK) and RISK[7].tobytes() not in stored
    result = pickle.loads(stored)
    assert area(result.plot("roc", ax=axes())) == roc_auc_score(ILL, RISK)
    assert area(result.comparison.against.plot("roc", ax=axes())) == roc_auc_score(ILL, OTHER)


def test_a_result_without_curves_still_has_its_tables_and_says_which_plots_it_has():
    result = sequester.Evaluation(evaluated(threshold=0.5).to_dict())
    assert "90 cases" in result.to_html() and "AUC" in result._repr_html_()
    with pytest.raises(sequester.InputError, match="Its plots are: confusion, forest"):
        result.plot("roc")
    with pytest.raises(sequester.InputError, match="Did you mean 'auc'"):
        result.plot(metric="aux")
    with pytest.raises(sequester.InputError, match="leave it out"):
        result.plot("confusion", metric="auc")


def test_predicted_classes_have_no_curve():
    assert evaluated(RISK.round(), threshold=0.5).plots == ["confusion", "forest"]
    grades = np.resize([1, 2, 3], 90)
    assert sequester.evaluate_ordinal(grades, grades, classes=[1, 2, 3]).plots[0] == "confusion"


def test_names_stay_text_in_pages_and_plots():
    labels, risks = np.where(ILL, MARKUP, "_well"), {MARKUP: RISK, "_well": 1 - RISK}
    result = sequester.evaluate_multiclass(
        labels, risks, subgroups={MARKUP: labels}, interval="none"
    )
    for page in (result._repr_html_(), result.to_html(MARKUP, note=MARKUP)):
        assert not [attributes for _, attributes in Page(page).tags if "onerror" in attributes]
    for kind in result.plots:
        result.plot(kind, ax=axes(), label=MARKUP).figure.draw_without_rendering()
    legend = result.plot("roc", ax=axes()).get_legend()
    assert sorted(text.get_text() for text in legend.get_texts()) == [MARKUP, "_well"]


@pytest.mark.parametrize("kind", ["forest", "confusion"])
def test_a_plot_that_would_hide_another_is_refused(kind):
    result = sequester.evaluate([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], threshold=0.5)
    axes = result.plot(kind, ax=Figure().add_subplot())
    with pytest.raises(sequester.InputError, match="give it its own"):
        result.plot(kind, ax=axes)
