"""Reading a multiclass outcome."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sequester.errors import InputError, counted, listing
from sequester.limits import MAX_CLASSES
from sequester.metrics.arrays import FloatArray, IntArray, Rows
from sequester.metrics.multiclass import as_certainties
from sequester.outcomes.classes import LOGISTIC, class_probabilities_of
from sequester.outcomes.reader import OutcomeColumns, OutcomeReader, PredictionColumns
from sequester.outcomes.regression import pointing_to_regression
from sequester.tables import Table, canonical, class_labels, column_key, probability_columns
from sequester.tables.columns import prefixed_columns
from sequester.tables.labels import classes_as_labelled, classes_in_use
from sequester.tasks import get_task
from sequester.tasks.multiclass.task import ROW_SUM_TOLERANCE
from sequester.tasks.multiclass.truth import Multiclass

_FEWEST_OF_A_CLASS = 5
_MOST_TRIED_ALONE = 10


class MulticlassReader(OutcomeReader[Multiclass]):
    """One column of classes, and a column of probabilities for each class."""

    task = get_task("multiclass")
    implied_by = frozenset({"probabilities"})
    prediction_key = "probabilities"
    starter = LOGISTIC
    example_goal = "metric: auc, above: 0.7"

    def read(self, table: Table, outcome: OutcomeColumns) -> Multiclass:
        codes, names = _labels(table, outcome)
        return Multiclass(codes, tuple(names))

    def find_classes(self, tables: Sequence[Table], outcome: OutcomeColumns) -> list[str]:
        if (stated := outcome.options.get("classes")) is not None:
            return list(stated)
        cells = [
            table.column(outcome.names[0], setting=outcome.setting("column")) for table in tables
        ]
        return _labels(
            Table(tables[0].source, pd.concat(cells).to_frame(), tables[0].headers), outcome
        )[1]

    def classes_predicted(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> list[str]:
        if columns.predicted is not None:
            return self.find_classes([table], outcome)
        label, setting = outcome.names[0], outcome.setting("column")
        typed = table.column(label, setting=setting)
        found = prefixed_columns(_candidates(table, columns), columns.probabilities or "")
        labelled = classes_in_use(typed, list(found))
        extras = _extras(table, found, labelled)
        offered = _probabilities(table, replace(columns, others=[*columns.others, *extras]), None)
        return classes_as_labelled(table, label, offered[1], setting=setting)

    def check_first_table(
        self, table: Table, truth: Multiclass, outcome: OutcomeColumns, *, trains: bool
    ) -> None:
        if len(truth.classes) < 2:
            raise InputError(
                f"{table.source} has {counted(len(truth.classes), 'label')} in "
                f"{outcome.names[0]!r}; {outcome.setting('column')} needs at least two."
            )

    def read_predictions(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> FloatArray:
        if columns.predicted is not None:
            codes, names = class_labels(
                table,
                columns.predicted,
                setting=columns.setting("predicted"),
                missing=columns.missing(columns.predicted),
                classes=outcome.options["classes"],
            )
            return as_certainties(codes, len(names))
        values, names = _probabilities(table, columns, outcome.options["classes"])
        sums = values.sum(axis=1)
        wrong = np.flatnonzero(np.abs(sums - 1).round(9) > ROW_SUM_TOLERANCE)
        if len(wrong):
            raise InputError(
                f"{table.source}, row {table.cells.index[wrong[0]]}: the probabilities of "
                f"{listing(names, most=20)} sum to {sums[wrong[0]]:.4g}, but must sum to 1, within "
                f"{ROW_SUM_TOLERANCE}. Check that {columns.setting('probabilities')} picks one "
                "column for each class."
            )
        return values

    def prediction_columns(self, table: Table, columns: PredictionColumns) -> list[str]:
        if columns.predicted is not None:
            return [columns.predicted]
        return list(
            prefixed_columns(_candidates(table, columns), columns.probabilities or "").values()
        )

    def prediction_names(self, outcome: OutcomeColumns) -> Sequence[str]:
        return list(outcome.options["classes"])

    def training_columns(self, truth: Multiclass) -> list[Rows]:
        return [np.asarray(truth.classes)[truth.y_true]]

    def target(self, truth: Multiclass) -> Any:
        return truth.y_true.astype(np.int64)

    def predict(
        self, estimator: Any, features: pd.DataFrame, outcome: OutcomeColumns
    ) -> FloatArray:
        return class_probabilities_of(estimator, features, len(outcome.options["classes"]))


def task_of_labels(table: Table, outcome: OutcomeColumns) -> str:
    """Take over two labels for classes, unless one looks like a slip or a code for missing."""
    with pointing_to_regression(table, outcome):
        return _task_of_labels(table, outcome)


def _task_of_labels(table: Table, outcome: OutcomeColumns) -> str:
    codes, names = _labels(table, outcome)
    if len(names) <= 2:
        return "binary"
    is_doubtful = np.bincount(codes[codes >= 0]) < _FEWEST_OF_A_CLASS
    spelled = canonical(pd.Series(names, dtype="string"))
    if {"0", "1"} <= set(spelled) and len(names) == 3:
        is_doubtful |= ~spelled.str.isdigit().to_numpy(dtype=bool)
    if is_doubtful.any():
        doubtful = int(is_doubtful.argmax())
        raise InputError(
            f"{table.cell(outcome.names[0], int(np.argmax(codes == doubtful)))}, one of "
            f"{len(names):,} labels ({listing(names)}), which may be no class. Correct it, or "
            "list it under --missing; if every label is a class, add --task multiclass."
        )
    return "multiclass"


def _labels(table: Table, outcome: OutcomeColumns) -> tuple[IntArray, list[str]]:
    (column,) = outcome.names
    return class_labels(
        table,
        column,
        setting=outcome.setting("column"),
        missing=outcome.missing(column),
        classes=outcome.options.get("classes"),
    )


def _extras(table: Table, found: dict[str, str], labelled: list[str]) -> list[str]:
    """Find columns that have the prefix but are no class's probabilities, such as `.pred_class`.

    A class may have no case, so a column is left out only if the rows then sum to 1.
    """
    unlabelled = [key for name, key in found.items() if name not in labelled]
    if not unlabelled or len(found) > MAX_CLASSES + _MOST_TRIED_ALONE:
        return []
    values = {key: pd.to_numeric(table.cells[key], errors="coerce") for key in found.values()}
    words = [key for key in unlabelled if not values[key].between(0, 1).any()]
    whole = [key for key in unlabelled if (values[key].dropna() % 1 == 0).all()]
    alone = ([*words, key] for key in unlabelled[:_MOST_TRIED_ALONE])
    for extras in ([], words, [*words, *whole], *alone, unlabelled):
        kept = pd.DataFrame({key: each for key, each in values.items() if key not in extras})
        errors = (kept.sum(axis=1, skipna=False).dropna() - 1).abs().round(9)
        if len(kept.columns) > 1 and errors.max() <= ROW_SUM_TOLERANCE:
            return extras
    return words


def _candidates(table: Table, columns: PredictionColumns) -> Table:
    others = [column_key(name) for name in columns.others]
    return replace(table, cells=table.cells.drop(columns=others, errors="ignore"))


def _probabilities(
    table: Table, columns: PredictionColumns, classes: Sequence[str] | None
) -> tuple[FloatArray, list[str]]:
    assert columns.probabilities is not None
    return probability_columns(
        _candidates(table, columns),
        columns.probabilities,
        classes,
        setting=columns.setting("probabilities"),
        missing=columns.missing,
    )
