"""Assessing one table of outcomes and predictions."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Prediction, Settings, Truth
from sequester.analysis.scales import strays
from sequester.progress import progress_bar
from sequester.schema.results import Assessment
from sequester.score.guard import refuse_held_out
from sequester.score.request import ScoreRequest
from sequester.tables import ReadOptions, Table, column_key, group_labels, identifiers, read_table
from sequester.tables.columns import first_cell


def score_table(
    path: Path, request: ScoreRequest, *, read: ReadOptions, settings: Settings
) -> Assessment:
    """Read every column that the flags name, and assess the model. Held-out cases are refused."""
    table = read_table(path, options=read, text_columns=request.as_typed, hint="--{}")
    # First, since the next check lists the headers, which in a table with none are a case.
    first_key = request.reader.task.outcome_keys[0]
    table.column(request.outcome_columns[0], setting=request.outcome.setting(first_key))
    request.check_values(table.headers)
    if request.id is not None:
        identifiers(table, request.id, setting="--id", unique=True)
    subject = None
    if request.subject is not None:
        people = identifiers(table, request.subject, setting="--subject", unique=False)
        subject = people.to_numpy(dtype=object)
    subgroups = {
        name: group_labels(table, name, setting="--subgroup", missing=request.missing_codes(name))
        for name in request.subgroups
    }
    truth, model, against = _outcomes_and_predictions(table, request)
    refuse_held_out(
        table, path, outcome=request.outcome_columns, id=request.id, subject=request.subject
    )
    with progress_bar("Resampling") as progress:
        result = assess(
            truth,
            model,
            against=against,
            subject=subject,
            subgroups=subgroups,
            settings=settings,
            progress=progress,
        )
    for warning in result["warnings"]:
        if warning["code"] == "stray_scores":
            models = ((request.score, model), (request.against, against))
            warning["message"] += "".join(_stray_cell(table, *each) for each in models)
    return result


def _stray_cell(table: Table, column: str | None, prediction: Prediction | None) -> str:
    """Name the first cell that is off the scale, since the statistics know no rows."""
    if column is None or prediction is None:
        return ""
    stray = strays(np.atleast_2d(prediction.values.T)[0])
    return f" {first_cell(table, column, stray)}." if stray.any() else ""


def _outcomes_and_predictions(
    table: Table, request: ScoreRequest
) -> tuple[Truth, Prediction, Prediction | None]:
    reader, prefix = request.reader, request.probabilities
    ours = request.prediction_columns(others=_others(table, request, prefix, request.against))
    outcome = request.outcome.with_classes(reader.classes_predicted(table, request.outcome, ours))
    truth = reader.read(table, outcome)
    model = Prediction(reader.read_predictions(table, outcome, ours), request.threshold)
    if not request.compares:
        return truth, model, None
    theirs = replace(
        ours,
        score=request.against,
        probabilities=request.against,
        probability=request.against_probability,
        others=_others(table, request, request.against, prefix),
        setting=lambda key: "--against-probability" if key == "probability" else "--against",
    )
    threshold = (
        request.threshold if request.against_threshold is None else request.against_threshold
    )
    return truth, model, Prediction(reader.read_predictions(table, outcome, theirs), threshold)


def _others(
    table: Table, request: ScoreRequest, prefix: str | None, rival: str | None
) -> list[str]:
    """Name the columns that may share a prefix but have another job, like p_id or p_old_a."""
    others = [*request.outcome_columns, *request.as_typed]
    if prefix and rival and len(rival) > len(prefix):
        others += [key for key in table.cells.columns if key.startswith(column_key(rival))]
    return others
