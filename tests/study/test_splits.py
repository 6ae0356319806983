import numpy as np
import pytest

from sequester.errors import InputError
from sequester.plan.data import ValidationPlan
from sequester.study.sets.splits import Subjects, validation_splits
from sequester.trail.records.rows import short_digests

NAMES = np.repeat([f"person {number}" for number in range(100)], 3)
STRATA = np.repeat(np.arange(100) < 20, 3).astype(np.int64)


def subjects(rows=slice(None)):
    return Subjects(short_digests(NAMES[rows]), STRATA[rows])


def chosen(rows=slice(None), draw="test 0"):
    return set(NAMES[rows][subjects(rows).share(0.3, draw=draw, setting="split.test")])


def test_a_share_takes_whole_subjects_from_each_stratum_in_proportion():
    mask = subjects().share(0.3, draw="test 0", setting="split.test")
    assert (mask.sum(), STRATA[mask].sum()) == (90, 18)
    assert not set(NAMES[mask]) & set(NAMES[~mask])


def test_row_order_is_irrelevant_and_the_seed_is_not():
    assert chosen(np.random.default_rng(0).permutation(300)) == chosen()
    assert chosen(draw="test 1") != chosen()


def test_removing_one_subject_moves_few_others():
    assert len(chosen(slice(3, None)) ^ chosen()) <= 2


def test_every_subject_is_equally_likely_to_be_held_out():
    draws = [subjects().share(0.3, draw=f"test {seed}", setting="") for seed in range(400)]
    # The standard error of each subject's rate is sqrt(0.3 * 0.7 / 400) = 0.023.
    assert np.abs(np.mean(draws, axis=0) - 0.3).max() < 4 * 0.023


@pytest.mark.parametrize(
    ("plan", "count"),
    [
        ({"method": "holdout"}, 1),
        ({"method": "kfold", "folds": 4, "repeats": 2}, 8),
        ({"method": "repeated", "repeats": 6}, 6),
        ({"method": "bootstrap"}, 20),
    ],
)
def test_no_subject_trains_and_validates_in_one_split(plan, count):
    splits = validation_splits(subjects(), ValidationPlan(**plan), seed=0)
    assert len(splits) == count
    for split in splits:
        assert not set(NAMES[split.train]) & set(NAMES[split.validation])
        assert {*split.train, *split.validation} == set(range(300))


def test_folds_validate_each_row_once_and_are_stratified():
    splits = validation_splits(subjects(), ValidationPlan(folds=5), seed=0)
    assert sorted(np.concatenate([split.validation for split in splits])) == list(range(300))
    assert [STRATA[split.validation].sum() for split in splits] == [12] * 5


def test_out_of_bootstrap_leaves_out_a_share_of_one_over_e():
    splits = validation_splits(subjects(), ValidationPlan(method="bootstrap", repeats=200), seed=0)
    assert {len(split.train) for split in splits} == {300}
    expected = 0.2 * (1 - 1 / 20) ** 20 + 0.8 * (1 - 1 / 80) ** 80
    left_out = np.mean([len(split.validation) / 300 for split in splits])
    assert left_out == pytest.approx(expected, abs=0.01)


def test_more_folds_than_subjects_is_refused():
    with pytest.raises(InputError, match="is 101, but there are 100 subjects"):
        validation_splits(subjects(), ValidationPlan(folds=101), seed=0)
