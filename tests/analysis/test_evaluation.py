import math

import numpy as np
import pandas as pd
import pytest

from sequester.errors import InputError
from sequester.library.evaluation import compare, evaluate, evaluate_multiclass
from sequester.library.survival import evaluate_survival
from support.predictions import predictions

Y, SCORE = [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]
ROWS = [[0.8, 0.2], [0.3, 0.7]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate(Y, SCORE[:3]), r"shape \(3,\)"),
        (lambda: evaluate(Y, np.ones((4, 2))), "predict_proba"),
        (lambda: evaluate(Y, ["high"] * 4), "must hold numbers"),
        (lambda: evaluate(Y, [0, 1, 2, np.inf]), "must be finite"),
        (lambda: evaluate([0, 1, 2, 1], SCORE), "more than two values"),
        (lambda: evaluate([1, 1, 2, 2], SCORE), "positive="),
        (lambda: evaluate(Y, SCORE, positive="1"), "positive is '1'"),
        (lambda: evaluate(Y, SCORE, metrics=["acu"]), "Did you mean 'auc'"),
        (lambda: evaluate(Y, SCORE, interval="wilsen"), "Did you mean 'wilson'"),
        (lambda: evaluate(Y, SCORE, level=95), "level is 95"),
        (lambda: evaluate(Y, SCORE, n_resamples=0), "resamples is 0"),
        (lambda: evaluate(Y, SCORE, rng=-1), "seed is -1"),
        (lambda: evaluate(Y, SCORE, threshold=math.nan), "threshold is nan"),
        (lambda: evaluate(Y, SCORE, threshold="youden"), "threshold is 'youden'"),
        (lambda: evaluate(Y, SCORE, level="95%"), "level is 95%"),
        (lambda: evaluate(["1"] * 4, SCORE, positive=1), "positive is 1, but y_true holds '1'"),
        (lambda: evaluate(["Ill"] * 4, SCORE, positive="ill"), "positive is 'ill'"),
        (lambda: evaluate_survival([1, 2], [1, 0], [1, 2], horizon="soon"), "horizon is"),
        (lambda: evaluate_survival(pd.to_timedelta([1, 2], "D"), [1, 0], [1, 2]), "such as days"),
        (lambda: evaluate(Y, SCORE, subject=["a", "a", None, "b"]), "subject is missing for 1"),
        (lambda: evaluate(Y, SCORE, subgroups=list("aabb")), "name each grouping"),
        (lambda: evaluate(Y * 60, SCORE * 60, subgroups={"id": range(240)}), "limit is 200"),
        (lambda: evaluate(pd.Series(Y), pd.Series(SCORE)[::-1]), "different orders"),
        (lambda: evaluate_multiclass(["a", "b"], ROWS), "classes="),
        (lambda: evaluate_multiclass([0, 1], [[2, -1], [0, 1]]), "from 0 to 1"),
        (lambda: evaluate_survival([1, -2], [1, 0], [1, 2]), "not negative"),
        (lambda: evaluate_survival([1, 2], [1, 2], [1, 2]), "event holds 1, 2"),
        (lambda: evaluate_survival([1, 2], [1, 0], [1, 2], probability=[0, 1]), "horizon"),
    ],
)
def test_bad_input_is_refused_with_the_way_on(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_pandas_missing_values_are_counted():
    y = pd.Series([True, False, None, True, False], dtype="boolean")
    score = pd.Series([0.9, 0.1, 0.5, None, 0.3], dtype="Float64")
    result = evaluate(y, score, interval="none")
    assert (result.n, result.counts["unlabelled"], result.counts["unscored"]) == (3, 1, 1)


def test_probability_columns_are_matched_by_name():
    frame = pd.DataFrame(ROWS, columns=["dog", "cat"])
    result = evaluate_multiclass(
        ["dog", "cat"], frame, classes=["cat", "dog"], against=frame[["cat", "dog"]]
    )
    assert result["accuracy"].estimate == result.comparison.against["accuracy"].estimate == 1


def test_the_seed_decides_the_resamples():
    truth, model, _ = predictions("binary")

    def low(rng):
        return evaluate(truth.y_true, model.values, metrics="brier", rng=rng)["brier"].low

    assert low(1) == low(1) != low(2)
    assert low(np.random.default_rng(5)) == low(np.random.default_rng(5))


def test_a_comparison_is_the_model_minus_the_comparator():
    result = compare(Y, SCORE, [0.6, 0.7, 0.1, 0.8], threshold=0.5, against_threshold=0.05)
    assert (result.model["auc"].estimate, result.against["auc"].estimate) == (0.75, 0.5)
    assert (result["auc"].estimate, result["sensitivity"].estimate) == (0.25, -0.5)
    assert set(result.tests) == {"delong", "bandos", "mcnemar"}


def test_a_result_prints_as_a_table_and_explains_a_missing_metric():
    result = evaluate(Y, [1, 6, 4, 9], metrics=["auc", "brier"])
    assert repr(result).startswith("auc    0.750 (")
    assert "brier  undefined The scores are not probabilities" in repr(result)
    with pytest.raises(KeyError, match="threshold"):
        result["sensitivity"]


@pytest.mark.parametrize("name", ["ppv", "npv"])
def test_a_difference_in_predictive_values_covers_when_the_models_seldom_disagree(name):
    cells = np.array([(y, a, b) for y in (1, 0) for a in (1, 0) for b in (1, 0)])
    chances = np.array([0.455, 0.005, 0.005, 0.035, 0.03, 0.002, 0.008, 0.46])
    truth = {"ppv": 0.46 / 0.492 - 0.46 / 0.498, "npv": 0.468 / 0.508 - 0.462 / 0.502}[name]
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        rows = cells[rng.choice(8, 150, p=chances)]
        found = compare(*rows.T, threshold=0.5, metrics=[name])[name]
        covered += found.low <= truth <= found.high
    assert covered >= 186


def test_a_large_difference_in_ppv_has_the_limits_of_scipys_bootstrap():
    from scipy.stats import bootstrap

    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.4
    first = rng.normal(1.5 * y)
    second = rng.normal(first, 0.7)
    expected = bootstrap(
        (y, first >= 1, second >= 1),
        lambda y, a, b: y[a].mean() - y[b].mean(),
        paired=True,
        method="percentile",
        n_resamples=2000,
        random_state=rng,
    ).confidence_interval
    found = compare(y, first, second, threshold=1, metrics=["ppv"])["ppv"]
    assert (found.low, found.high) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("score", [[0.4, 0.1], np.float32([0.4, 0.1])])
def test_a_float32_threshold_is_the_number_that_it_shows(score):
    result = evaluate([1, 0], score, threshold=np.float32(0.4), interval="none")
    assert result["sensitivity"].estimate == 1


def test_labels_that_a_gap_made_floats_still_match_their_columns():
    frame = pd.DataFrame([*ROWS, [0.5, 0.5]], columns=["1", "2"])
    result = evaluate_multiclass(pd.Series([1, 2, None]), frame, interval="none")
    assert (result.n, result["accuracy"].estimate) == (2, 1)


def test_class_columns_in_the_wrong_order_bring_a_warning():
    result = evaluate_multiclass(["a", "b"], ROWS, classes=["b", "a"], interval="none")
    assert result["auc"].estimate == 0 and "worse_than_chance" in result.warnings
