"""Stored JSON is checked against its type as it is read."""

import json

import pytest

from sequester.errors import RefusedError
from sequester.schema.results import ResultsFile
from sequester.schema.validation import ShapeError, validated
from sequester.trail.ledger.entry import Entry
from sequester.trail.records.history import History
from support.studies import PROJECT


def example():
    return json.loads((PROJECT / "reports/test/results.json").read_text())


def test_a_key_of_a_later_release_is_kept():
    stored = example()
    stored["sets"]["test"]["metrics"]["auc"]["later"] = 1
    assert validated(stored, ResultsFile)["sets"]["test"]["metrics"]["auc"]["later"] == 1


def test_a_wrong_type_is_named_by_its_place():
    stored = example()
    stored["sets"]["test"]["metrics"]["auc"]["low"] = "0.8"
    with pytest.raises(ShapeError, match=r"sets\.test\.metrics\.auc\.low: .* valid number"):
        validated(stored, ResultsFile)


def test_an_entry_that_lacks_a_key_is_refused_by_name():
    body = {"set": "test", "freeze": "f", "reason": "Seen"}
    entry = Entry("a" * 64, "disclosure", "2026-01-01T00:00:00.000000Z", "Test", None, (), body)
    with pytest.raises(RefusedError, match=r"is no disclosure .*earlier: field required"):
        History([entry])
