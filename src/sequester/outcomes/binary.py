"""Reading a binary outcome."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sequester.errors import InputError
from sequester.metrics.arrays import FloatArray, Rows
from sequester.outcomes.classes import (
    LOGISTIC,
    class_probabilities_of,
    one_class_error,
    refuse_mixed_codings,
    third_value,
    two_classes,
)
from sequester.outcomes.reader import OutcomeColumns, OutcomeReader, PredictionColumns
from sequester.outcomes.regression import pointing_to_regression
from sequester.tables import Table, binary_labels, column_key
from sequester.tables.labels import holds_code
from sequester.tasks import get_task
from sequester.tasks.binary.truth import Binary


class BinaryReader(OutcomeReader[Binary]):
    """One column with two values, and one score."""

    task = get_task("binary")
    implied_by = frozenset({"positive", "score", "predicted", "threshold"})
    starter = LOGISTIC
    example_goal = "metric: auc, above: 0.7"

    def read(self, table: Table, outcome: OutcomeColumns) -> Binary:
        with pointing_to_regression(table, outcome):
            try:
                return Binary(two_classes(table, "column", outcome))
            except InputError as error:
                if third_value(table, "column", outcome) is None:
                    raise
                raise InputError(
                    f"{error} If it is a class of its own, leaving it out would bias the results: "
                    f"merge it with another, or set {outcome.setting('task')} to multiclass."
                ) from None

    def check_tables(
        self, tables: Sequence[Table], truths: Sequence[Binary], outcome: OutcomeColumns
    ) -> None:
        refuse_mixed_codings(tables, [truth.y_true for truth in truths], outcome.names[0])

    def check_first_table(
        self, table: Table, truth: Binary, outcome: OutcomeColumns, *, trains: bool
    ) -> None:
        known = truth.y_true[truth.labelled]
        if trains and np.ptp(known) == 0:
            raise one_class_error(
                table, "column", outcome, kind="positive" if known[0] else "negative"
            )

    def read_predictions(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> FloatArray:
        """With codes for indeterminate results, a second column is 1 where they stand."""
        if not columns.indeterminate:
            return self._answers(table, outcome, columns)
        key, name = (
            ("predicted", columns.predicted) if columns.predicted else ("score", columns.score)
        )
        assert name is not None
        marks = holds_code(table, name, columns.indeterminate, setting=columns.setting(key))
        cells = table.cells.copy(deep=False)
        cells[column_key(name)] = cells[column_key(name)].mask(marks, "")
        return np.column_stack(
            [self._answers(replace(table, cells=cells), outcome, columns), marks]
        )

    def _answers(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> FloatArray:
        """Predicted classes are coded as the outcome is."""
        if columns.predicted is None:
            return super().read_predictions(table, outcome, columns)
        return binary_labels(
            table,
            columns.predicted,
            positive=outcome.options.get("positive"),
            setting=columns.setting("predicted"),
            missing=columns.missing(columns.predicted),
        )

    def training_columns(self, truth: Binary) -> list[Rows]:
        return [truth.y_true.astype(np.int64)]

    def predict(
        self, estimator: Any, features: pd.DataFrame, outcome: OutcomeColumns
    ) -> FloatArray:
        """Take probabilities where the estimator has them, and otherwise its scores."""
        if hasattr(estimator, "predict_proba"):
            return class_probabilities_of(estimator, features, 2)[:, 1]
        return np.ravel(getattr(estimator, "decision_function", estimator.predict)(features))
