"""Assessing one table of outcomes and predictions."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sequester.analysis.assessment import assess
from sequester.analysis.inputs import Prediction, Settings, Truth
from sequester.analysis.scales import strays
from sequester.library.origin import origin_of
from sequester.library.results import Evaluation
from sequester.metrics.arrays import FloatArray
from sequester.outcomes.reader import Opener, PredictionColumns
from sequester.progress import progress_bar
from sequester.score.guard import refuse_held_out
from sequester.score.request import ScoreRequest
from sequester.tables import ReadOptions, Table, column_key, group_labels, identifiers
from sequester.tables.columns import first_cell


def score_table(
    path: Path, request: ScoreRequest, *, read: ReadOptions, settings: Settings
) -> Evaluation:
    """Read every column that the flags name, and assess the model. Held-out cases are refused."""
    reader, cases = request.reader, request.truth or path
    id = request.id or reader.default_id
    opener = Opener(options=read, hint="--{}", id=id, as_typed=request.as_typed)
    table = reader.open_cases(cases, opener)
    # First, since the next check lists the headers, which in a table with none are a case.
    for key, column in zip(reader.task.outcome_keys[:1], request.outcome_columns, strict=False):
        table.column(column, setting=request.outcome.setting(key))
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
    truth, model, against = _outcomes_and_predictions(table, request, path, opener)
    outcome = [] if reader.task.is_ragged else request.outcome_columns
    rival = [Path(request.against)] if request.truth and request.against else []
    refuse_held_out(table, cases, path, *rival, outcome=outcome, id=id, subject=request.subject)
    with progress_bar("Assessing") as progress:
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
    return Evaluation(result, origin_of(truth, model, against, subject, subgroups, settings.level))


def _stray_cell(table: Table, column: str | None, prediction: Prediction | None) -> str:
    """Name the first cell that is off the scale, since the statistics know no rows."""
    if column is None or prediction is None or not table.has(column):
        return ""
    stray = strays(np.atleast_2d(prediction.values.T)[0])
    return f" {first_cell(table, column, stray)}." if stray.any() else ""


def _outcomes_and_predictions(
    table: Table, request: ScoreRequest, path: Path, opener: Opener
) -> tuple[Truth, Prediction, Prediction | None]:
    reader, prefix = request.reader, request.probabilities
    ours = request.prediction_columns(others=_others(table, request, prefix, request.against))
    ours = replace(ours, folder=path.parent, id=request.id, is_stored=False)
    outcome = replace(request.outcome, folder=path.parent, id=request.id)
    outcome = outcome.with_classes(
        request.classes or reader.classes_predicted(table, outcome, ours)
    )

    def predicted(file: Path, columns: PredictionColumns) -> FloatArray:
        own = reader.open_predictions(file, opener, [table], outcome) if request.truth else table
        return reader.read_predictions(own, outcome, columns)

    threshold = reader.task.default_threshold if request.predicted else request.threshold
    truth, model = reader.read(table, outcome), Prediction(predicted(path, ours), threshold)
    if not request.compares:
        return truth, model, None
    theirs = replace(
        ours,
        score=request.against,
        predicted=request.predicted and request.against,
        probabilities=request.against,
        probability=request.against_probability,
        others=_others(table, request, request.against, prefix),
        setting=lambda key: "--against-probability" if key == "probability" else "--against",
    )
    threshold = threshold if request.against_threshold is None else request.against_threshold
    return truth, model, Prediction(predicted(Path(request.against or ""), theirs), threshold)


def _others(
    table: Table, request: ScoreRequest, prefix: str | None, rival: str | None
) -> list[str]:
    """Name the columns that may share a prefix but have another job, like p_id or p_old_a."""
    others = [*request.outcome_columns, *request.as_typed]
    if prefix and rival and len(rival) > len(prefix):
        others += [key for key in table.cells.columns if key.startswith(column_key(rival))]
    return others
