"""From a table's outcome columns to the truth that the statistics take."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sequester.analysis.inputs import Binary, Multiclass, Survival, Truth
from sequester.errors import InputError
from sequester.plan.plan import Plan
from sequester.study.sets.sources import missing_codes
from sequester.tables import Table, binary_labels, canonical, class_labels, numbers


def read_truth(table: Table, plan: Plan, classes: Sequence[str] | None) -> Truth:
    """Read the outcome. `classes` fixes the order of a multiclass task's classes."""
    outcome = plan.outcome
    if outcome.task == "survival":
        return _survival(table, plan)
    (column,) = outcome.columns
    missing = missing_codes(plan, column)
    if outcome.task == "binary":
        return Binary(
            binary_labels(
                table, column, positive=outcome.positive, setting="outcome.column", missing=missing
            )
        )
    codes, names = class_labels(
        table, column, setting="outcome.column", missing=missing, classes=classes
    )
    return Multiclass(codes, tuple(names))


def _survival(table: Table, plan: Plan) -> Survival:
    time_column, event_column = plan.outcome.columns
    time = numbers(
        table, time_column, setting="outcome.time", missing=missing_codes(plan, time_column)
    )
    if (time < 0).any():
        raise InputError(
            f"{table.source}, row {table.cells.index[time < 0][0]}, column {time_column}: "
            "the time is negative. Correct it, or list the code under data.missing."
        )
    event = binary_labels(
        table,
        event_column,
        positive=plan.outcome.positive,
        setting="outcome.event",
        missing=missing_codes(plan, event_column),
    )
    return Survival(time, event, plan.outcome.horizon)


def refuse_mixed_codings(tables: Sequence[Table], truths: Sequence[Truth], plan: Plan) -> None:
    """Refuse 0/1 in one table beside 1/2 in another, where 1 would mean opposite things."""
    column = plan.outcome.columns[-1]
    negatives = {}
    for table, truth in zip(tables, truths, strict=True):
        cells = table.column(column, setting="outcome")[strata(truth) == 0]
        if not isinstance(truth, Multiclass) and len(cells):
            negatives[canonical(cells.iloc[:1]).iloc[0]] = table.source
    numbered = [f"{code} in {file}" for code, file in negatives.items() if code[-1].isdigit()]
    if len(numbered) > 1:
        raise InputError(
            f"The tables code the column {column} differently: the value that is not positive is "
            f"{' but '.join(numbered[:2])}. Recode them alike."
        )


def find_classes(tables: Sequence[Table], plan: Plan) -> list[str] | None:
    """Return a multiclass task's classes: the plan's, or else all that these tables hold."""
    if plan.outcome.task != "multiclass" or plan.outcome.classes is not None:
        return plan.outcome.classes
    (column,) = plan.outcome.columns
    cells = [table.column(column, setting="outcome.column") for table in tables]
    joined = Table(tables[0].source, pd.concat(cells).to_frame(), tables[0].headers)
    missing = missing_codes(plan, column)
    return class_labels(joined, column, setting="outcome.column", missing=missing)[1]


def strata(truth: Truth) -> NDArray[np.int64]:
    """Return the code to stratify on: the class, or whether there was an event; -1 if unknown."""
    codes = truth.event if isinstance(truth, Survival) else truth.y_true
    return np.where(truth.labelled, codes, -1).astype(np.int64)
