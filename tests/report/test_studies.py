"""What the report says of studies that have gone through the real stages."""

import re

import numpy as np
import pytest

from sequester.report import render_html, render_markdown
from support.studies import simulated, small_study
from support.summaries import Page


def sections(summary):
    return Page(render_html(summary, figures=False)).sections


def test_the_example_says_by_itself_what_is_wrong_in_switzerland(heart):
    for text in (sections(heart)["summary"], render_markdown(heart)):
        assert "Predicted risks are far too low in switzerland" in text
        assert "In switzerland the 8 negatives cannot support a specificity" in text
        assert "93.5% had it" in text  # 115 of 123


def test_the_example_answers_in_every_section(heart):
    found = sections(heart)
    assert "The primary goal was met." in found["summary"]
    assert "4 looks at 4 held-out sets" in found["summary"]
    assert "switzerland 123 123 0 0 123 115 (93.5%)" in found["cases"]
    assert re.search(r"Specificity \d/8, \d+\.\d% \(", found["performance"])
    assert "logistic minus baseline" in found["comparator"]
    assert "Results by sex" in found["subgroups"]
    assert "A new site" in found["pooling"]
    assert "withheld for every set" in found["generalisation"]
    assert "wilson" in found["metrics"]
    assert "5-fold cross-validation" in found["methods"]
    assert "Sample size justified AI25, TRIPOD 10 not shown The authors must" in found["checklist"]


def test_f1_is_no_headline(heart):
    assert [name for name, text in sections(heart).items() if "F1" in text] == ["metrics"]


def test_a_multiclass_study_has_its_own_tables_and_figures(multiclass):
    found = sections(multiclass)
    assert "True class (rows) against predicted class (columns) in test" in found["performance"]
    assert all(f"Class {name}" in found["curves"] for name in ("low", "中", "$x^$"))
    assert "Within levels of sex" in found["generalisation"]
    assert "Reweighted results" in found["generalisation"]


def test_the_benchmark_shows_each_part(multiclass):
    text = sections(multiclass)["benchmark"]
    for part in ("outperforming", "one source varies", "search budget", "Friedman", "Learning"):
        assert part in text
    assert "Sweep of C in logistic" in text


def test_a_survival_study_without_development_data_accounts_for_unscored_cases(survival):
    found = sections(survival)
    assert "No goal was set" in found["summary"]
    assert "Of 240 cases in north, 6 had no prediction. At worst" in found["findings"]
    assert "at worst, n = 240" in found["performance"]
    assert "Survival by risk group" in found["curves"]
    assert "Numbers at risk in north" in found["curves"]
    assert "must describe the development data" in found["checklist"]
    assert "pooling" not in found


def with_marker(n, *, seed, agreement, first_id=1):
    """Cases with a scanner that goes with the outcome, and a marker that only tells the scanner."""
    table, rng = simulated(n, seed=seed, first_id=first_id), np.random.default_rng(seed)
    is_new = (table["y"] == "yes") == (rng.random(n) < agreement)
    marker = (3 * is_new + rng.normal(size=n)).round(3)
    table["id"] = "patient-" + table["id"].astype(str)
    return table.assign(scanner=np.where(is_new, "new", "old"), marker=marker)


@pytest.fixture
def shortcut(tmp_path):
    tables = {
        "main.csv": with_marker(600, seed=1, agreement=0.82),
        "north.csv": with_marker(200, seed=2, agreement=0.5, first_id=1001),
    }
    changes = {"models.logistic.features": ["b", "marker"], "evaluation.confounder": "scanner"}
    return small_study(tmp_path / "study", changes, tables=tables)


def test_a_shortcut_passes_a_random_split_and_is_exposed_by_the_cohort(shortcut, after_a_look):
    found = sections(after_a_look(shortcut, "test", "north"))
    assert "patient-" not in str(found)
    assert "The primary goal was met." in found["summary"]
    assert "ranking is worse in new cases (north)" in found["summary"]
    assert re.search(r"AUC falls from 0\.8\d+ in test to 0\.[56]\d+ in north", found["findings"])
    assert "among cases with the same scanner" in found["findings"]


def test_a_shortcut_is_exposed_by_the_confound_isolating_split(shortcut, after_a_look):
    shortcut.change_plan({"data.external": {}, "split.test": {"isolate": "scanner", "size": 0.3}})
    found = sections(after_a_look(shortcut, "test"))
    assert "the model leans on a confounder (test)" in found["summary"]
    assert "to make scanner independent of the outcome" in found["methods"]


def test_the_first_run_shows_validation_and_the_way_on(built):
    first = Page((built / "reports/report.html").read_text()).sections
    assert "every held-out set is sealed" in first["summary"]
    assert "sequester register test north" in first["summary"]


def test_a_second_look_is_post_hoc_and_the_first_stays_in_the_trail(looked):
    was = f"{looked.results('test')['test']['metrics']['auc']['estimate']:.3f}"
    looked.change_plan({"models.logistic.features": ["a"], "data.external": {}})
    looked.build()
    looked.sequester("register", "test", "--reason", "A <b>simpler</b> model")
    printed = looked.run().text
    found = Page((looked / "reports/report.html").read_text()).sections
    assert "met only post hoc" in printed
    assert "north had 1 look, and has since left the plan" in found["findings"]
    assert "A <b>simpler</b> model" in found["trail"]
    assert f"superseded AUC {was}" in found["trail"]
    assert "left the plan AUC" in found["trail"]


def test_a_replay_leaves_the_report_as_it_was(looked):
    paths = [looked / "reports/report.html", looked / "reports/report.md"]
    before = [path.read_bytes() for path in paths]
    looked.run("evaluate@test", "bootstrap_ci@test", "report")
    assert [path.read_bytes() for path in paths] == before
    assert str(looked.root.parent).encode() not in before[0]
