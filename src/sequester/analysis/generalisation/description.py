"""The cohort table: what a set of cases is like, and what is missing from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sequester.analysis.columns import MOST_LEVELS, Column, columns_of, rounded
from sequester.limits import FEWEST_VALUES
from sequester.schema.results import Description


def describe(
    features: pd.DataFrame, spellings: Mapping[str, Mapping[str, str]] | None = None
) -> Description:
    """Summarise each feature without showing any case.

    There is no minimum or maximum, no summary of fewer than 10 values, and no name of a level
    with fewer than 5 cases or of a column with more than 20 levels. Shares are of the values
    that are present. A level that `spellings` writes otherwise also gets that as `typed`.

    >>> describe(pd.DataFrame({"smoker": [1.0] * 3 + [0.0] * 9 + [None]}))["features"]
    [{'name': 'smoker', 'kind': 'binary', 'missing': 1, 'count': 3, 'share': 0.25}]
    """
    rows = [_row(column) for column in columns_of(features)]
    for row in rows:
        typed = (spellings or {}).get(row["name"], {})
        for level in row.get("levels", ()):
            if typed.get(level["level"], level["level"]) != level["level"]:
                level["typed"] = typed[level["level"]]
    return {"n": len(features), "features": rows}


def _row(column: Column) -> dict[str, Any]:
    observed = column.observed
    row = {"name": column.name, "kind": column.kind, "missing": len(column.values) - len(observed)}
    if len(observed) < FEWEST_VALUES:
        return row | {"reason": f"Fewer than {FEWEST_VALUES} values are present."}
    if column.levels is not None:
        return row | _levels(column, column.levels)
    if row["kind"] == "binary":
        return row | {"count": int(observed.sum()), "share": rounded(observed.mean())}
    ordered = np.sort(observed)
    q1, median, q3 = np.quantile(ordered, [0.25, 0.5, 0.75])
    summary = {"mean": ordered.mean(), "sd": ordered.std(ddof=1)}
    summary |= {"q1": q1, "median": median, "q3": q3}
    return row | {key: rounded(value) for key, value in summary.items()}


def _levels(column: Column, names: pd.Index) -> dict[str, Any]:
    if len(names) > MOST_LEVELS:
        reason = f"Text with more than {MOST_LEVELS} levels may identify cases, so none is listed."
        return {"n_levels": len(names), "reason": reason}
    counts = column.level_counts()
    common = column.common_levels()
    levels = [
        {"level": names[code], "count": int(count), "share": rounded(count / counts.sum())}
        for code, count in zip(common, counts[common], strict=True)
    ]
    other = int(counts.sum() - counts[common].sum())
    return {"n_levels": len(names), "levels": levels, "other": other}
