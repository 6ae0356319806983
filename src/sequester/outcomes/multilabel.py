"""Reading a multi-label outcome."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sequester.errors import InputError, counted
from sequester.limits import MAX_LABELS
from sequester.metrics.arrays import FloatArray, Rows
from sequester.outcomes.classes import LOGISTIC, two_classes
from sequester.outcomes.reader import OutcomeColumns, OutcomeReader, PredictionColumns
from sequester.tables import Table, column_key, probability_columns
from sequester.tables.columns import prefixed_columns
from sequester.tasks import get_task
from sequester.tasks.multilabel.truth import Multilabel


class MultilabelReader(OutcomeReader[Multilabel]):
    """For each label, a column of two values and a column of probabilities."""

    task = get_task("multilabel")
    implied_by = frozenset({"labels"})
    prediction_key = "probabilities"
    starter = LOGISTIC
    example_goal = "metric: auc, above: 0.7"

    def read(self, table: Table, outcome: OutcomeColumns) -> Multilabel:
        columns = [
            two_classes(table, "labels", replace(outcome, names=[name])) for name in outcome.names
        ]
        truth = Multilabel(np.column_stack(columns), tuple(outcome.options["classes"]))
        self.task.validate(truth)
        return truth

    def find_classes(self, tables: Sequence[Table], outcome: OutcomeColumns) -> list[str]:
        return list(outcome.options["classes"])

    def read_predictions(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> FloatArray:
        assert columns.probabilities is not None
        setting, classes = columns.setting("probabilities"), outcome.options["classes"]
        if column_key(columns.probabilities) == column_key(outcome.options["labels"]):
            raise InputError(f"{setting} names the labels' own columns; give it another prefix.")
        return probability_columns(
            table, columns.probabilities, classes, setting=setting, missing=columns.missing
        )[0]

    def prediction_columns(self, table: Table, columns: PredictionColumns) -> list[str]:
        others = set(map(column_key, columns.others))
        found = prefixed_columns(table, columns.probabilities or "").values()
        return [key for key in found if key not in others]

    def prediction_names(self, outcome: OutcomeColumns) -> Sequence[str]:
        return list(outcome.options["classes"])

    def training_columns(self, truth: Multilabel) -> list[Rows]:
        """An unknown label is an empty cell."""
        return [
            np.where(np.isnan(each), "", np.where(each == 1, "1", "0")) for each in truth.y_true.T
        ]

    def target(self, truth: Multilabel) -> Any:
        return truth.y_true

    def check_estimator(self, estimator: Any, outcome: OutcomeColumns, setting: str) -> None:
        if not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"{setting} has no predict_proba. A multilabel task takes a classifier for two "
                "classes that gives probabilities, and fits it to each label."
            )

    def suited(self, estimator: Any) -> Any:
        from sequester.outcomes.per_label import PerLabel

        return PerLabel(estimator)

    def predict(
        self, estimator: Any, features: pd.DataFrame, outcome: OutcomeColumns
    ) -> FloatArray:
        return np.asarray(estimator.predict_proba(features))


def labels_in(table: Table, prefix: str, *, but_not: str | None) -> list[str]:
    """Name the labels by the columns that have a prefix, other than those of a longer one."""
    longer = but_not is not None and len(but_not) > len(prefix)
    others = prefixed_columns(table, but_not or "").values() if longer else ()
    names = [name for name, key in prefixed_columns(table, prefix).items() if key not in others]
    if not 2 <= len(names) <= MAX_LABELS:
        raise InputError(
            f"--labels is {prefix!r}, but {table.source} has {counted(len(names), 'column')} whose "
            f"name begins so. It needs one for each of 2 to {MAX_LABELS} labels, as in {prefix}flu."
        )
    return names
