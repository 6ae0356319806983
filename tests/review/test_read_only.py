"""A run that records nothing reads the ledger as committed, and opens no held-out set."""

import os
import shutil
from unittest.mock import patch

import pandas as pd

from support.audits import failures, unchecked, verify
from support.studies import simulated


def read_only():
    return patch.dict(os.environ, SEQUESTER_READ_ONLY="1")


def on_another_branch(study, *command):
    """Record something that the ledger's branch keeps, and that this checkout lacks."""
    study.commit()
    study.sequester(*command)
    study.git("checkout", "--", ".")
    study.git("clean", "-fq", "ledger")


def test_recorded_results_are_shown_with_no_label_at_hand(looked):
    shown, entries = [looked.results(role) for role in ("test", "external")], looked.entries()
    for role in ("test", "external"):
        shutil.rmtree(looked / "data/labels" / role)
        shutil.rmtree(looked / "reports" / role)
    with read_only():
        assert [looked.look(role) for role in ("test", "external")] == shown
    assert looked.entries() == entries


def test_whatever_needs_an_entry_is_refused(built):
    entries = built.entries()
    with read_only():
        for command in (["register", "test"], ["sync"], ["push"]):
            assert "this run records nothing" in built.sequester(*command, expect=1).text
        more = simulated(20, seed=5, first_id=5001)
        built.write_table("main.csv", pd.concat([built.table("main.csv"), more]))
        assert "needs a new development entry" in built.build(expect=1).text
    assert built.entries() == entries


def test_news_that_lowers_a_standing_is_told_and_is_never_left_out_of_an_archive(looked):
    on_another_branch(looked, "disclose", "test", "--reason", "Seen in a notebook", "--earlier")
    assert "branch" in failures(looked)
    with read_only():
        told = unchecked(verify(looked))["news"]
        assert "disclosure of test" in told and "is post hoc, and not pre-specified" in told
        assert "is post hoc, and not pre-specified" in looked.sequester("diff", "HEAD").text
        assert "sequester sync" in looked.sequester("export", "study.zip", expect=1).text


def test_a_report_made_after_a_fetch_is_judged_by_what_was_fetched(looked):
    on_another_branch(looked, "disclose", "test", "--reason", "Before the report")
    looked.run("report")
    assert "Before the report" in (looked / "reports/report.html").read_text()
    on_another_branch(looked, "disclose", "north", "--reason", "After the report")
    with read_only():
        assert "2 events" in unchecked(verify(looked))["news"]
