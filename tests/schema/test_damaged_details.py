import base64

import pytest

from sequester.schema.entries import DevelopmentBody
from sequester.schema.results import BenchmarkFile, CurvesFile, ResultsFile
from sequester.schema.validation import ShapeError, validated


def results_with(**parts):
    counts = {"rows": 4, "unlabelled": 0, "unscored": 0}
    opened = {"state": "open", "n": 4, "metrics": {}, "counts": counts}
    return {"format": 1, "sets": {"validation": opened | parts}}


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"confusion": {"tp": 1, "fp": 1, "fn": 1, "tn": 1}}, "without threshold"),
        ({"description": {"n": 4, "features": [{"name": "age", "median": 3}]}}, "without q1"),
        ({"description": {"n": 4, "features": [{"median": 3}]}}, "name: field required"),
        ({"diagnosis": {"brier": {"uncertainty": "x"}}}, "brier.uncertainty"),
        ({"threshold": float("nan")}, "not finite"),
        ({"note": "\ud800"}, "not Unicode"),
    ],
)
def test_damage_deep_in_results_is_named(parts, message):
    assert validated(results_with(), ResultsFile) == results_with()
    with pytest.raises(ShapeError, match=message):
        validated(results_with(**parts), ResultsFile)


def test_a_curve_holds_finite_numbers():
    with pytest.raises(ShapeError, match="not finite"):
        validated({"format": 1, "sets": {"test": {"roc": [{"fpr": float("inf")}]}}}, CurvesFile)


def test_only_a_benchmark_that_is_off_may_be_empty():
    assert validated({"format": 1, "state": "off"}, BenchmarkFile)["state"] == "off"
    with pytest.raises(ShapeError, match="field required"):
        validated({"format": 1, "state": "done"}, BenchmarkFile)


def test_every_list_of_digests_has_one_for_each_case():
    one, two = (base64.b64encode(bytes(8 * count)).decode() for count in (1, 2))
    cases = {"cohort": "a", "named_by": "id", "ids": two, "contents": [], "fingerprint": None}
    assert validated({"n": 2, "cases": cases | {"subjects": two}}, DevelopmentBody)["n"] == 2
    with pytest.raises(ShapeError, match="one digest per case"):
        validated({"n": 2, "cases": cases | {"subjects": one}}, DevelopmentBody)
