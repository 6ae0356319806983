"""Follow-up, censoring and the numbers at risk."""

import numpy as np
import pytest
from scipy import stats

import sequester

TIME = np.arange(1.0, 11)


def follow_up(time, event, **options):
    result = sequester.evaluate_survival(time, event, -np.array(time), interval="none", **options)
    return result.to_dict().get("follow_up")


def quartiles(found):
    return [found[key] for key in ("q1", "median", "q3")]


def test_the_quartiles_are_those_of_scipys_curve_with_the_roles_reversed():
    rng = np.random.default_rng(0)
    time, event = rng.integers(1, 60, 500).astype(float), rng.choice(3, 500)
    curve = stats.ecdf(stats.CensoredData.right_censored(time, event > 0)).sf
    expected = [curve.quantiles[curve.probabilities < share][0] for share in (0.75, 0.5, 0.25)]
    found = follow_up(time, event, competing=2)
    assert quartiles(found) == expected and found["total"] == time.sum()
    assert found["median"] > np.median(time)


def test_with_no_event_the_median_is_the_plain_one_and_with_no_censoring_there_is_none():
    assert quartiles(follow_up(TIME, np.zeros(10))) == [3, 5.5, 8]
    assert quartiles(follow_up(TIME, np.ones(10))) == [None] * 3


def test_the_table_counts_each_kind_at_round_times_and_at_the_horizon():
    found = follow_up(TIME, [1, 0, 2, 1, 0, 0, 1, 2, 0, 1], competing=2, horizon=5)["over_time"]
    keys = ("time", "at_risk", "events", "competing_events", "censored")
    assert [tuple(map(each.get, keys)) for each in found] == [
        (0, 10, 0, 0, 0),
        (2, 9, 1, 0, 0),
        (4, 7, 2, 1, 1),
        (5, 6, 2, 1, 1),
        (6, 5, 2, 1, 2),
        (8, 3, 3, 2, 3),
        (10, 1, 4, 2, 4),
    ]


def test_follow_up_that_is_cut_ends_at_the_horizon():
    found = follow_up(TIME, np.resize([1, 0], 10), horizon=3.5, censor_at_horizon=True)
    assert (found["median"], found["total"]) == (3.5, 1 + 2 + 3 + 7 * 3.5)
    assert found["over_time"][-1] == {"time": 3.5, "at_risk": 7, "events": 2, "censored": 1}


@pytest.mark.parametrize("unit", [1e-7, 1e9])
def test_the_unit_of_time_changes_only_the_times(unit):
    plain, scaled = (follow_up(TIME * each, np.resize([1, 0], 10)) for each in (1, unit))
    assert scaled["median"] == pytest.approx(plain["median"] * unit)
    at_risk = [[each["at_risk"] for each in own["over_time"]] for own in (plain, scaled)]
    assert at_risk[0] == at_risk[1]


def test_so_few_cases_that_a_quartile_would_show_one_have_no_summary():
    assert follow_up(TIME[:9], np.zeros(9)) is None
