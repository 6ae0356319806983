"""Several comparators, thresholds and horizons, in `score` and the library."""

import json

import numpy as np
import pandas as pd
import pytest

from sequester import InputError, evaluate, evaluate_survival

TABLE = pd.DataFrame(
    {
        "y": [1, 1, 0, 0],
        "p": [0.9, 0.4, 0.6, 0.1],
        "flat": [0.5] * 4,
        "best": [9, 8, 2, 1],
        "age": [40, 50, 60, 70],
        "t": [1, 3, 6, 8],
    }
).assign(early=lambda table: table.p / 2)


def scored(desk, *flags, expect=0):
    desk.save("t.csv", TABLE)
    text = desk.sequester("score", "t.csv", "--resamples", "100", *flags, expect=expect).text
    return json.loads(text) if "--json" in flags else text


def test_the_first_of_each_list_is_the_main_one():
    rivals = {"flat": TABLE.flat, "best": TABLE.best}
    result = evaluate(
        TABLE.y, TABLE.p, threshold=[0.5, 0.3], against=rivals, against_threshold={"best": 5}
    )
    assert (result["sensitivity"].estimate, result.comparison["auc"].estimate) == (0.5, 0.25)
    assert result.at(threshold=0.3)["sensitivity"].estimate == 1
    best = result.at(against="best").comparison
    assert (best["auc"].estimate, best["specificity"].estimate) == (-0.25, -0.5)
    with pytest.raises(InputError, match=r"further ones are: against='best'; threshold=0\.3"):
        result.at(threshold=0.5)


def test_each_horizon_has_a_column_of_risks():
    risks = np.column_stack([TABLE.p, TABLE.early])
    result = evaluate_survival(TABLE.t, TABLE.y, TABLE.p, horizon=[5, 2], probability=risks)
    assert result["oe_ratio"].estimate == pytest.approx(0.5 / 0.5)
    assert result.at(horizon=2)["brier"].estimate == pytest.approx(
        (0.55**2 + 0.04 + 0.09 + 0.0025) / 4
    )
    with pytest.raises(InputError, match="a column for each"):
        evaluate_survival(TABLE.t, TABLE.y, TABLE.p, horizon=[5, 2])


def test_score_takes_repeated_flags_and_cut_points(desk):
    flags = ("--label", "y", "--score", "p", "--against", "flat", "--against", "best")
    flags += ("--threshold", "0.5", "--threshold", "0.3", "--cuts", "age=50")
    result = scored(desk, *flags, "--json")
    rival, lower = result["variants"]
    assert (rival["where"], rival["difference"]["auc"]["estimate"]) == ({"against": "best"}, -0.25)
    assert (lower["where"], lower["confusion"]["tp"]) == ({"threshold": 0.3}, 2)
    assert {name: each["n"] for name, each in result["subgroups"]["age"].items()} == {
        "under 50": 1,
        "50 or more": 3,
    }
    assert "Against best" in scored(desk, *flags, "--html", "t.html")
    assert "Against best" in (desk / "t.html").read_text()
    assert "once for each --against" in scored(desk, *flags, "--against-threshold", "5", expect=2)


def test_score_takes_a_probability_for_each_horizon(desk):
    flags = ("--time", "t", "--event", "y", "--score", "p", "--horizon", "5", "--horizon", "2")
    assert "once for each --horizon" in scored(desk, *flags, expect=2)
    result = scored(desk, *flags, "--probability", "p", "--probability", "early", "--json")
    assert result["variants"][0]["metrics"]["oe_ratio"]["estimate"] == pytest.approx(0.25 / 0.25)
