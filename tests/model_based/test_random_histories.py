"""Random sequences of ordinary actions never end in a wrong number, standing or count of looks."""

from collections import Counter

import pytest
from model_based.player import make_template, play

SEEDS = range(16)
FEWEST_REACHING = {
    "a look": 12,
    "pre-specified": 8,
    "post hoc": 6,
    "asked for a reason": 6,
    "a new freeze": 5,
    "a replay": 4,
    "validation": 3,
    "sealed by a change": 2,
    "a merge": 1,
    "a disclosure": 1,
    "verified": 1,
}


def test_random_histories_agree_with_the_oracle(tmp_path):
    template = make_template(tmp_path / "template")
    outcomes = [play(template, seed) for seed in SEEDS]

    failures = [str(outcome) for outcome in outcomes if outcome.violation]
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
    reached = Counter(what for outcome in outcomes for what in outcome.reached)
    too_rare = {what: reached[what] for what, n in FEWEST_REACHING.items() if reached[what] < n}
    assert not too_rare, "The sequences no longer get far enough to test anything."
