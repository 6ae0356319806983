"""Multiple imputation, pooled by Rubin's rules."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from sequester import InputError, evaluate, evaluate_regression, evaluate_survival
from sequester.intervals.rubin import rubin


def imputed(m=5, n=120, spread=0.5):
    rng = np.random.default_rng(1)
    signal = rng.normal(size=n)
    y = (rng.random(n) < expit(signal)).astype(int)
    return pd.concat(
        pd.DataFrame(
            {"id": range(n), "m": k, "y": y, "p": expit(signal + spread * rng.normal(size=n))}
        )
        for k in range(1, m + 1)
    ).reset_index(drop=True)


def test_a_worked_example_has_barnard_and_rubins_degrees_of_freedom():
    pooled = rubin(np.array([0.8, 1.0, 1.2]), np.full(3, 0.04), complete_degrees=99)
    reach = stats.t.ppf(0.975, pooled.degrees) * math.sqrt(pooled.total)
    assert (pooled.total, pooled.degrees) == pytest.approx((0.09333, 5.339), abs=1e-3)
    assert expit(pooled.estimate + np.array([0, -reach, reach])) == pytest.approx(
        [0.7311, 0.5571, 0.8545], abs=1e-4
    )


def test_rows_are_neither_stacked_nor_averaged():
    table = imputed()
    pooled = evaluate(table.y, table.p, imputation=table.m, id=table.id, metrics=["brier"])
    errors = ((table.p - table.y) ** 2).groupby(table.m)
    total = (errors.var() / 120).mean() + 1.2 * errors.mean().var()
    assert (pooled.n, pooled["brier"].estimate) == (120, pytest.approx(errors.mean().mean()))
    assert pooled["brier"].se == pytest.approx(math.sqrt(total))


def test_a_model_that_needed_no_imputation_keeps_its_usual_interval():
    table = imputed(spread=0)
    pooled = evaluate(table.y, table.p, imputation=table.m, threshold=0.5)
    alone = evaluate(table.y[:120], table.p[:120], threshold=0.5)
    assert [pooled[name] for name in ("auc", "ppv")] == [alone[name] for name in ("auc", "ppv")]


def test_an_auc_of_one_has_no_logit_but_a_sensitivity_of_one_has_an_interval():
    y, m = [0, 0, 1, 1] * 2, [1] * 4 + [2] * 4
    result = evaluate(y, [0.1, 0.2, 0.8, 0.9, 0.1, 0.4, 0.3, 0.9], imputation=m, threshold=0.5)
    assert result["auc"].estimate == 0.875 and math.isnan(result["auc"].low)
    assert "no logit" in result["auc"].reason
    assert result["sensitivity"].low < result["sensitivity"].estimate == 0.75


def test_outcomes_and_other_tasks_may_be_imputed():
    table = imputed()
    value = table.p * 10 + np.tile(np.arange(120) % 3, 5) + table.m / 10
    result = evaluate_regression(value, table.p * 10, imputation=table.m, n_resamples=200)
    assert (result["bias"].estimate, result["bias"].method) == (pytest.approx(-1.3), "rubin_wald")
    time = np.tile(np.arange(1.0, 121), 5)
    result = evaluate_survival(time, table.y, table.p, imputation=table.m, metrics=["c_index"])
    each = [
        evaluate_survival(time[:120], one.y, one.p, interval="none")
        for _, one in table.groupby("m")
    ]
    odds = [one["c_index"].estimate / (1 - one["c_index"].estimate) for one in each]
    assert result["c_index"].estimate == pytest.approx(expit(np.log(odds).mean()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[table.m == 1], "holds one imputation"),
        (lambda table: table.drop(index=130), "Imputation 2 of imputation lacks the id '10'"),
        (
            lambda table: table.iloc[[*range(600), 3]],
            "Imputation 1 of imputation repeats the id '3'",
        ),
    ],
)
def test_every_case_must_be_in_each_of_several(change, message):
    table = change(imputed())
    with pytest.raises(InputError, match=message):
        evaluate(table.y, table.p, imputation=table.m, id=table.id)


def test_score_pools_a_shuffled_table_alike(desk):
    table = imputed()
    desk.save("t.csv", table.sample(frac=1, random_state=0))
    flags = ("t.csv", "--label", "y", "--score", "p", "--id", "id", "--imputation", "m")
    result = json.loads(desk.sequester("score", *flags, "--json").text)
    expected = evaluate(table.y, table.p, imputation=table.m)["auc"]
    assert (result["imputations"], result["metrics"]["auc"]["low"]) == (
        5,
        pytest.approx(expected.low),
    )
    assert "Pooled over 5 imputations" in desk.sequester("score", *flags).text


def test_agrees_with_mice(task_case):
    table, agrees = task_case("pima_imputed")
    result = evaluate(
        table.y,
        table.score,
        against=table.score_b,
        imputation=table.imputation,
        id=table.id,
        n_resamples=100,
    ).to_dict()
    entries = {
        name: result["metrics"][name] for name in ("auc", "brier", "oe_ratio", "calibration_slope")
    }
    agrees("n", result["n"])
    agrees("m", result["imputations"])
    for name, entry in (entries | {"auc_difference": result["difference"]["auc"]}).items():
        agrees(name, entry["estimate"])
        agrees(f"{name}_rubin", entry["low"], entry["high"])
        for key, value in entry["rubin"].items():
            agrees(f"{name}_{key}", value)
