"""What the readers of outcomes with two or more classes share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sequester.errors import InputError, listing
from sequester.metrics.arrays import FloatArray, Rows
from sequester.outcomes.reader import OutcomeColumns, StarterModel
from sequester.tables import Table, binary_labels, canonical, class_labels
from sequester.tables.table import quoted

LOGISTIC = StarterModel(
    "logistic",
    {
        "estimator": "sklearn.linear_model.LogisticRegression",
        "params": {"C": 1.0, "max_iter": 1000},
    },
    placeholder="sklearn.dummy.DummyClassifier",
)


def two_classes(table: Table, key: str, outcome: OutcomeColumns) -> FloatArray:
    """Read the last of the outcome's columns as 1, 0 and NaN."""
    column = outcome.names[-1]
    return binary_labels(
        table,
        column,
        positive=outcome.options.get("positive"),
        setting=outcome.setting(key),
        missing=outcome.missing(column),
    )


def third_value(table: Table, key: str, outcome: OutcomeColumns) -> tuple[str, list[str]] | None:
    """If a column holds more than two values, say where the rarest is, and return them all."""
    column, setting = outcome.names[-1], outcome.setting(key)
    try:
        codes, names = class_labels(table, column, setting=setting, missing=outcome.missing(column))
    except InputError:
        return None
    if len(names) <= 2:
        return None
    sizes = np.bincount(codes[codes >= 0])
    rarest = np.flatnonzero(sizes == sizes.min())[-1]
    finding = (
        f"{table.cell(column, int(np.argmax(codes == rarest)))}, but {setting} needs two values "
        f"and finds {len(names):,}: {listing(map(quoted, names))}."
    )
    return finding, names


def refuse_mixed_codings(tables: Sequence[Table], labels: Sequence[Rows], column: str) -> None:
    """Refuse 0/1 in one table beside 1/2 in another, where 1 would mean opposite things."""
    negatives = {}
    for table, own in zip(tables, labels, strict=True):
        cells = table.column(column, setting="outcome")[own == 0]
        if len(cells):
            negatives[canonical(cells.iloc[:1]).iloc[0]] = table.source
    numbered = [f"{code} in {file}" for code, file in negatives.items() if code[-1].isdigit()]
    if len(numbered) > 1:
        raise InputError(
            f"The tables code the column {column} differently: the value that is not positive is "
            f"{' but '.join(numbered[:2])}. Recode them alike."
        )


def one_class_error(table: Table, key: str, outcome: OutcomeColumns, *, kind: str) -> InputError:
    """Say that no model can be trained on labels that are all of one kind."""
    return InputError(
        f"Every label in {table.source}, column {outcome.names[-1]!r}, counts as {kind}, so no "
        f"model can be trained. Check {outcome.setting(key)} and {outcome.setting('positive')}."
    )


def class_probabilities_of(estimator: Any, features: pd.DataFrame, n_classes: int) -> FloatArray:
    """Place the columns of `predict_proba` by class, since a training split may lack one."""
    given = np.asarray(estimator.predict_proba(features))
    classes = getattr(estimator, "classes_", range(given.shape[1]))
    values = np.zeros((len(given), n_classes))
    values[:, np.asarray(classes, dtype=int)] = given
    return values
