"""The plan's outcome and predictions, as the task's reader takes them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from sequester.outcomes import READERS
from sequester.outcomes.reader import OutcomeColumns, OutcomeReader, PredictionColumns
from sequester.plan.plan import Plan
from sequester.study.sets.sources import missing_codes
from sequester.tables import Table, column_key


def reader_of(plan: Plan) -> OutcomeReader[Any]:
    """Return the reader of the plan's task."""
    return READERS[plan.outcome.task]


def outcome_in(plan: Plan, classes: Sequence[str] | None = None) -> OutcomeColumns:
    """Describe the outcome's columns. `classes` are those that the split stage found."""
    outcome = OutcomeColumns(
        names=plan.outcome.columns,
        options=plan.outcome.model_dump(),
        setting="outcome.{}".format,
        id=plan.data.id,
        missing=partial(missing_codes, plan),
    )
    return outcome if classes is None else outcome.with_classes(classes)


def outcomes_by_horizon(plan: Plan, classes: Sequence[str] | None) -> list[OutcomeColumns]:
    """Describe the outcome once for each horizon, or once if there is none."""
    main = outcome_in(plan, classes)
    further = ({**main.options, "horizon": each} for each in plan.outcome.further_horizons)
    return [main, *(replace(main, options=options) for options in further)]


def predictions_in(plan: Plan, name: str) -> PredictionColumns:
    """Describe the columns in which a model's table, or its `predict` command, has predictions.

    `data.missing` is about the user's tables. A command's column may share a feature's name.
    """
    model = plan.models[name]
    return PredictionColumns(
        score=model.score,
        probability=model.probability,
        further_probabilities=model.further_probabilities,
        probabilities=model.probabilities,
        predicted=model.mask_column if reader_of(plan).names_files else model.predicted,
        indeterminate=model.indeterminate,
        id=plan.data.id,
        setting=f"models.{name}.{{}}".format,
        missing=partial(missing_codes, plan) if model.kind == "table" else lambda column: (),
    )


def missing_prediction_codes(plan: Plan, name: str) -> dict[str, list[str]]:
    """Return the part of `data.missing` that is about a supplied model's columns."""
    if plan.models[name].kind != "table" or plan.models[name].equation is not None:
        return {}
    columns = predictions_in(plan, name)
    keys = {column_key(column): column for column in plan.data.missing}
    header = Table("", pd.DataFrame(columns=list(keys)), keys)
    named = map(column_key, reader_of(plan).prediction_columns(header, columns))
    return {keys[key]: plan.data.missing[keys[key]] for key in named if key in keys}
