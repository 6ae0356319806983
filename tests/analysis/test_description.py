import json

import numpy as np
import pandas as pd
import pytest

from sequester.analysis.generalisation.description import describe


def row_of(values, dtype=float):
    return describe(pd.DataFrame({"x": pd.Series(values, dtype=dtype)}))["features"][0]


def test_numbers_get_a_mean_quartiles_and_a_count_of_gaps():
    assert row_of([*range(1, 14), np.nan, np.nan]) == {
        "name": "x",
        "kind": "numeric",
        "missing": 2,
        "mean": 7,
        "sd": pytest.approx(np.sqrt(13 * 14 / 12), rel=1e-5),
        "q1": 4,
        "median": 7,
        "q3": 10,
    }


def test_rare_levels_are_counted_but_not_named():
    row = row_of(["b"] * 6 + ["a"] * 12 + ["rare"] * 2 + [np.nan], dtype=object)
    assert row["levels"] == [
        {"level": "a", "count": 12, "share": 0.6},
        {"level": "b", "count": 6, "share": 0.3},
    ]
    assert (row["other"], row["missing"], row["n_levels"]) == (2, 1, 3)


def test_identifiers_are_not_listed_even_when_they_repeat():
    row = row_of([f"patient{number}" for number in range(30)] * 8, dtype=object)
    assert row["n_levels"] == 30
    assert "patient" not in json.dumps(row)


@pytest.mark.parametrize("values", [[], [np.nan] * 20, [61.5, 47.25, 80.0]])
def test_too_few_values_are_not_summarised(values):
    assert set(row_of(values)) == {"name", "kind", "missing", "reason"}


def test_a_table_without_columns_is_described():
    assert describe(pd.DataFrame(index=range(3))) == {"n": 3, "features": []}


def test_row_order_is_irrelevant():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.lognormal(size=60), "site": list("abc") * 20})
    assert describe(table) == describe(table.sample(frac=1, random_state=1))
