"""Results that are neither positive nor negative."""

import json

import pandas as pd
import pytest

from sequester import InputError, evaluate

# 8 true positives, 2 false negatives and 2 with no answer; 15 true negatives, 3 false and 4.
Y = [1] * 12 + [0] * 22
SAID = [1] * 8 + [0] * 2 + ["?"] * 2 + [0] * 15 + [1] * 3 + ["?"] * 4
EXPECTED = {
    "exclude": (8 / 10, 15 / 18),
    "positive": (10 / 12, 15 / 22),
    "negative": (8 / 12, 19 / 22),
    "wrong": (8 / 12, 15 / 22),
}


def rates(result):
    return result["sensitivity"].estimate, result["specificity"].estimate


@pytest.mark.parametrize("rule", EXPECTED)
def test_the_planned_rule_gives_the_results_and_the_others_stand_beside_it(rule):
    result = evaluate(Y, SAID, threshold=0.5, indeterminate="?", indeterminate_as=rule)
    assert rates(result) == pytest.approx(EXPECTED[rule])
    assert {name: rates(each) for name, each in result.indeterminate.items()} == EXPECTED
    own = result.to_dict()["indeterminate"]
    assert (own["events"], own["non_events"], own["rate"]["estimate"]) == (2, 4, 6 / 34)
    left_out = 6 * (rule == "exclude")
    assert (result.n, result.counts["indeterminate"], result.counts["unscored"]) == (
        34 - left_out,
        left_out,
        0,
    )


def test_a_missing_result_is_not_an_indeterminate_one():
    result = evaluate(
        [*Y, 1], [*SAID, None], threshold=0.5, indeterminate="?", indeterminate_as="positive"
    )
    assert (result.n, result.counts["unscored"]) == (34, 1)
    assert result.worst_case["sensitivity"].estimate == 10 / 13


@pytest.mark.parametrize("scores", [[0.9, 0.4, -1, 0.6, 0.1, -1], [90, 40, -1, 60, 10, -1]])
def test_with_scores_it_ranks_last_or_first_and_states_no_risk(scores):
    options = {"indeterminate": -1, "indeterminate_as": "wrong", "threshold": scores[3]}
    result = evaluate([1, 1, 1, 0, 0, 0], scores, **options)
    assert (result["auc"].estimate, *rates(result)) == pytest.approx((3 / 9, 1 / 3, 1 / 3))
    if scores[0] < 1:
        assert result["brier"].estimate == pytest.approx((0.01 + 0.36 + 0.36 + 0.01) / 4)


def test_weights_count_in_every_rule():
    result = evaluate(Y, SAID, threshold=0.5, indeterminate="?", weight=[1] * 10 + [5] * 24)
    assert result.indeterminate["wrong"]["sensitivity"].estimate == 8 / 20


def test_an_unknown_rule_is_refused():
    with pytest.raises(InputError, match="cannot count as 'drop'"):
        evaluate(Y, SAID, indeterminate="?", indeterminate_as="drop")


def test_score_takes_the_code_in_any_letter_case(desk):
    words = [{1: "yes", 0: "no", "?": "Ungradable"}[each] for each in SAID]
    desk.save("t.csv", pd.DataFrame({"y": Y, "device": words}))
    flags = ("score", "t.csv", "--label", "y", "--predicted", "device")
    rule = ("--indeterminate", "ungradable", "--indeterminate-as", "wrong")
    result = json.loads(desk.sequester(*flags, *rule, "--json").text)
    assert result["confusion"] == {"tp": 8, "fp": 7, "fn": 4, "tn": 15}
    assert "6 indeterminate results, 2 with the outcome" in desk.sequester(*flags, *rule).text
    assert "needs --indeterminate" in desk.sequester(*flags, *rule[2:], expect=2).text
