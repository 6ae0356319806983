import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sequester.analysis.columns import Column
from sequester.analysis.generalisation.domain_classifier import domain_auc
from sequester.analysis.generalisation.shift import shift, standardised_difference
from sequester.analysis.inputs import Settings
from support.simulated_sets import binary_sample


def column(values):
    return Column.of("x", pd.Series(values))


def unlabelled(subject=None, **features):
    n = len(next(iter(features.values())))
    return binary_sample(np.zeros(n), np.zeros(n), subject=subject, **features)


def site(first, second, rng):
    return domain_auc(first, second, settings=Settings(n_resamples=200), rng=rng)


def test_a_binary_feature_and_its_text_twin_differ_by_the_same_amount():
    first, second = np.repeat([1.0, 0], [50, 50]), np.repeat([1.0, 0], [20, 80])
    expected = 0.3 / np.sqrt((0.25 + 0.16) / 2)
    assert standardised_difference(column(first), column(second)) == pytest.approx(-expected)
    as_text = (column(np.where(values == 1, "a", "b")) for values in (first, second))
    assert standardised_difference(*as_text) == pytest.approx(expected)


def test_text_gets_the_mahalanobis_distance_of_its_shares():
    first, second = np.repeat(list("abc"), [50, 30, 20]), np.repeat(list("bc"), [40, 60])
    gap = np.array([0.5, -0.1])
    covariance = np.array([[0.25, -0.15], [-0.15, 0.21 + 0.24]]) / 2
    expected = np.sqrt(gap @ np.linalg.solve(covariance, gap))
    assert standardised_difference(column(first), column(second)) == pytest.approx(expected)


def test_features_are_listed_from_the_most_shifted_with_their_missingness():
    x = np.arange(20.0)
    first = unlabelled(same=x, moved=x, scanner=["a"] * 20, lost=x)
    second = unlabelled(same=x, moved=x - 10, scanner=["b"] * 20, lost=x * np.nan)
    rows = shift(first, second, settings=Settings(), rng=np.random.default_rng(0))["features"]
    assert [(row["name"], row["smd"]) for row in rows] == [
        ("scanner", None),
        ("moved", pytest.approx(-10 / np.sqrt(35), rel=1e-5)),
        ("same", 0),
        ("lost", None),
    ]
    assert rows[0]["disjoint"]
    assert (rows[3]["development"]["missing"], rows[3]["here"]["missing"]) == (0, 1)


def test_the_change_in_prevalence_has_the_hybrid_score_interval():
    first = binary_sample(np.arange(80) < 48, np.linspace(0, 0.5, 80))
    second = binary_sample(np.arange(70) < 56, np.linspace(0, 1, 70))
    result = shift(first, second, settings=Settings(), rng=np.random.default_rng(0))
    change = result["prevalence"]["change"]
    assert (change["low"], change["high"]) == pytest.approx((0.0524, 0.3339), abs=5e-5)
    assert result["score"]["change"]["estimate"] == pytest.approx(0.25)


def test_the_site_is_told_as_well_as_theory_allows():
    rng = np.random.default_rng(0)
    sets = [unlabelled(noise=rng.random(3000), age=rng.normal(mean, 1, 3000)) for mean in (0, 1)]
    result = site(*sets, rng)
    assert result["low"] < stats.norm.cdf(1 / np.sqrt(2)) < result["high"]
    assert result["features"][0] == "age"


@pytest.mark.parametrize("change", [lambda x: 4 * x, lambda x: np.where(x > 0.5, x, np.nan)])
def test_spread_and_missingness_reveal_a_site(change):
    rng = np.random.default_rng(1)
    first, second = unlabelled(x=rng.normal(size=200)), unlabelled(x=change(rng.normal(size=200)))
    assert site(first, second, rng)["low"] > 0.65


def test_sets_from_one_population_are_seldom_told_apart():
    rng = np.random.default_rng(2)

    def drawn(n):
        return unlabelled(**{name: rng.normal(size=n) for name in "abc"})

    results = [site(drawn(100), drawn(60), rng) for _ in range(100)]
    assert np.mean([result["low"] < 0.5 < result["high"] for result in results]) >= 0.9


def test_recognising_a_subject_is_not_recognising_the_site():
    rng = np.random.default_rng(3)
    subject = np.arange(20).repeat(5)

    def drawn():
        return unlabelled(subject, **{f"x{i}": rng.normal(size=20)[subject] for i in range(150)})

    assert site(drawn(), drawn(), rng)["estimate"] < 0.8
