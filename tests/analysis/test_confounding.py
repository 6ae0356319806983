import re

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score, roc_auc_score

from sequester.analysis.generalisation.confounding import (
    confound_isolating_test,
    mutual_information,
)
from sequester.errors import InputError


def cells(*counts):
    return np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)


def test_ten_from_each_cell_remove_the_information_and_the_shortcut():
    y, z = cells(40, 10, 10, 40)
    chosen = confound_isolating_test(y, z, size=0.4, rng=0)
    assert mutual_information(y, z) == pytest.approx(0.1927, abs=5e-5)
    assert (mutual_information(y[chosen], z[chosen]), chosen.sum()) == (0, 40)
    assert (np.mean(y == z), np.mean(y[chosen] == z[chosen])) == (0.8, 0.5)


def test_mutual_information_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    y, z = rng.integers(3, size=80), rng.choice(list("abcd"), size=80)
    assert mutual_information(y, z) == pytest.approx(mutual_info_score(y, z))


def test_prevalence_and_level_shares_are_kept_where_the_cells_allow():
    y, z = cells(500, 300, 100, 100)
    chosen = confound_isolating_test(y, z, size=0.25, rng=0)
    assert np.bincount(2 * y[chosen] + z[chosen]).tolist() == [120, 80, 30, 20]


@pytest.mark.parametrize("shape", ["shift", "spread"])
def test_a_numeric_confounder_is_made_independent_and_not_only_uncorrelated(shape):
    rng = np.random.default_rng(1)
    y = rng.integers(2, size=3000)
    z = rng.normal(1.5 * y, 1) if shape == "shift" else rng.normal(0, 1 + 2 * y)
    telling = z if shape == "shift" else np.abs(z)
    chosen = confound_isolating_test(y, z, size=0.3, rng=0)
    assert chosen.sum() == 900
    assert roc_auc_score(y, telling) > 0.75
    assert roc_auc_score(y[chosen], telling[chosen]) == pytest.approx(0.5, abs=0.01)


def test_a_model_that_learnt_a_marker_is_exposed():
    rng = np.random.default_rng(2)
    y = rng.integers(2, size=2000)
    marker = np.where(rng.random(2000) < 0.88, y, 1 - y)
    features = np.column_stack([rng.normal(0.3 * y), marker])

    def held_out_auc(test):
        model = LogisticRegression().fit(features[~test], y[~test])
        return roc_auc_score(y[test], model.decision_function(features[test]))

    assert held_out_auc(rng.random(2000) < 0.2) > 0.85
    assert held_out_auc(confound_isolating_test(y, marker, size=0.2, rng=0)) < 0.6


def test_three_classes_text_and_missing_values():
    rng = np.random.default_rng(3)
    y = rng.integers(-1, 3, size=1200)
    z = np.array(["a", "b", np.nan], dtype=object)[(y + (rng.random(1200) < 0.5) * y**2) % 3]
    z[::2] = np.array(["a", "b", np.nan], dtype=object)[rng.integers(3, size=600)]
    chosen = confound_isolating_test(y, z, size=0.3, rng=0)
    assert not chosen[y < 0].any()
    assert chosen.sum() == round(0.3 * np.sum(y >= 0))
    assert mutual_info_score(y[chosen], z[chosen].astype(str)) < 0.001


def test_the_seed_decides_which_units_are_drawn():
    y, z = cells(40, 20, 20, 40)
    first, again, other = (confound_isolating_test(y, z, size=0.3, rng=seed) for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


def test_a_size_that_is_too_large_is_refused_with_one_that_works():
    y, z = cells(70, 13, 7, 31)
    with pytest.raises(InputError, match="too closely tied") as refusal:
        confound_isolating_test(y, z, size=0.6, rng=0)
    size = float(re.search(r"size to ([\d.]+)", str(refusal.value))[1])
    assert confound_isolating_test(y, z, size=size, rng=0).sum() == round(size * 121)


@pytest.mark.parametrize(
    ("y", "z", "size", "message"),
    [
        (*cells(40, 0, 10, 40), 0.2, "fewer than two of its levels"),
        (*cells(40, 0, 40, 0), 0.2, "fewer than two of its levels"),
        (np.repeat([0, 1], 50), np.arange(100.0), 0.2, "fewer than two of its levels"),
        (*cells(40, 40, 0, 0), 0.2, "two classes"),
        (*cells(5, 5, 5, 5), 0.1, "Raise its size"),
        (*cells(5, 5, 5, 5), 1.5, "between 0 and 1"),
        ([0, 1], [0], 0.5, "2 labels and 1 value"),
    ],
)
def test_an_impossible_task_is_explained(y, z, size, message):
    with pytest.raises(InputError, match=message):
        confound_isolating_test(y, z, size=size, rng=0)
