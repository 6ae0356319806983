import numpy as np
import pytest
from scipy import optimize

from sequester.analysis.generalisation.balancing import balance

X = np.array([[0.0], [1.0], [2.0]])


@pytest.mark.parametrize(("target", "sevenths"), [(10 / 7, [1, 2, 4]), (1, [7 / 3] * 3)])
def test_worked_weights(target, sevenths):
    weights, found = balance(X - target, np.ones((1, 3)))
    assert found.all()
    assert 7 * weights[0] == pytest.approx(sevenths)


@pytest.mark.parametrize("target", [2.5, 2, 0, -1e9])
def test_a_target_on_or_outside_the_hull_has_no_weights(target):
    assert not balance(X - target, np.ones((1, 3)))[1].any()


def test_a_count_of_two_equals_a_repeated_row():
    counted, _ = balance(X - 1.4, np.array([[2.0, 1, 1]]))
    repeated, _ = balance(X[[0, 0, 1, 2]] - 1.4, np.ones((1, 4)))
    assert counted[0] == pytest.approx(np.bincount([0, 0, 1, 2], weights=repeated[0]))


def test_each_sample_succeeds_or_fails_alone():
    weights, found = balance(X - 1.5, np.array([[1.0, 1, 0], [0, 1, 1], [0, 0, 0]]))
    assert found.tolist() == [False, True, False]
    assert weights[1] == pytest.approx([0, 0.5, 0.5])


def test_redundant_terms_and_their_units_change_nothing():
    terms = np.hstack([X - 10 / 7, 1e9 * (X - 10 / 7), 0 * X])
    assert 7 * balance(terms, np.ones((1, 3)))[0][0] == pytest.approx([1, 2, 4])


def test_weights_are_found_exactly_when_a_linear_programme_finds_some():
    rng = np.random.default_rng(0)
    outcomes = []
    for _ in range(100):
        terms = rng.lognormal(size=(25, 3)) - rng.uniform(0.3, 4, size=3)
        constraints = np.vstack([terms.T, np.ones(25)])
        exists = optimize.linprog(np.zeros(25), A_eq=constraints, b_eq=[0, 0, 0, 1]).success
        weights, found = balance(terms, np.ones((1, 25)))
        assert found[0] == exists
        assert not exists or np.abs(weights @ terms).max() < 1e-8
        outcomes.append(exists)
    assert 20 < sum(outcomes) < 80


@pytest.mark.parametrize("target", [0.9, 0.999, 0.0001])
def test_a_rare_level_can_be_given_almost_any_share(target):
    rare = np.arange(1000) < 2
    weights, found = balance(rare[:, None] - target, np.ones((1, 1000)))
    assert found.all()
    assert weights[0, rare].sum() == pytest.approx(target)
