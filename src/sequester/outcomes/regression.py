"""Reading a quantity as the outcome."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from sequester.errors import InputError
from sequester.metrics.arrays import FloatArray, Rows
from sequester.outcomes.reader import OutcomeColumns, OutcomeReader, StarterModel
from sequester.tables import Table, column_key
from sequester.tasks import get_task
from sequester.tasks.regression.task import LARGEST_VALUE
from sequester.tasks.regression.truth import Regression

_MOST_CODES, _MOST_FRACTIONS = 10, 3
_LEAST_SPREAD = 1e-3
"""A registration takes predictions that differ by 1e-6 for the same."""


@contextmanager
def pointing_to_regression(table: Table, outcome: OutcomeColumns) -> Iterator[None]:
    """Give the true cause, where labels fail to read as classes because they are a quantity."""
    try:
        yield
    except InputError:
        column = outcome.names[0]
        cells = table.cells.get(column_key(column), pd.Series([], dtype=str))
        values = pd.to_numeric(cells.drop_duplicates(), errors="coerce").dropna().unique()
        if len(values) <= (_MOST_CODES if (values % 1 == 0).all() else _MOST_FRACTIONS):
            raise
        raise InputError(
            f"{table.source}, column {table.header(column)!r} holds {len(values):,} different "
            f"numbers, so it looks like a quantity. If it is, set {outcome.setting('task')} to "
            "regression; if they are codes of classes, to multiclass."
        ) from None


class RegressionReader(OutcomeReader[Regression]):
    """One column of numbers, and one of predictions in the same unit."""

    task = get_task("regression")
    implied_by = frozenset({"within"})
    starter = StarterModel(
        "ridge",
        {"estimator": "sklearn.linear_model.Ridge", "params": {"alpha": 1.0}},
        placeholder="sklearn.dummy.DummyRegressor",
    )
    example_goal = "metric: r2, above: 0.5"

    def read(self, table: Table, outcome: OutcomeColumns) -> Regression:
        values = outcome.numbers(
            table, "column", outcome.names[0], low=-LARGEST_VALUE, high=LARGEST_VALUE
        )
        return Regression(values, outcome.options.get("within"))

    def check_tables(
        self, tables: Sequence[Table], truths: Sequence[Regression], outcome: OutcomeColumns
    ) -> None:
        known = np.concatenate([truth.y_true[truth.labelled] for truth in truths])
        place = f"{tables[0].source}, column {outcome.names[0]!r}"
        if np.ptp(known) == 0:
            raise InputError(
                f"{place} is the same in every row; check {outcome.setting('column')}."
            )
        if np.ptp(known) < _LEAST_SPREAD:
            raise InputError(
                f"The values in {place} span less than {_LEAST_SPREAD}, too little for a "
                "registration to tell two models apart. Give them in a smaller unit."
            )

    def training_columns(self, truth: Regression) -> list[Rows]:
        return [truth.y_true]

    def predict(
        self, estimator: Any, features: pd.DataFrame, outcome: OutcomeColumns
    ) -> FloatArray:
        return np.ravel(estimator.predict(features))
