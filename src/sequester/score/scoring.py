"""Assessing one table of outcomes and predictions."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sequester.analysis.imputation import rows_by_imputation
from sequester.analysis.inputs import Prediction, Settings, Truth, are_probabilities
from sequester.analysis.sampled import with_sampling
from sequester.analysis.scales import strays
from sequester.errors import InputError, flag_for
from sequester.library.results import Evaluation, with_remark
from sequester.library.running import over_lists, run
from sequester.metrics.arrays import IntArray
from sequester.outcomes.reader import Opener, PredictionColumns
from sequester.outcomes.sampling import read_sampling
from sequester.score.guard import refuse_held_out
from sequester.score.lists import Lists
from sequester.score.request import ScoreRequest
from sequester.tables import ReadOptions, Table, canonical, column_key, identifiers
from sequester.tables.bands import levels_of
from sequester.tables.columns import first_cell


def score_table(
    path: Path,
    request: ScoreRequest,
    *,
    read: ReadOptions,
    settings: Settings,
    lists: Lists | None = None,
) -> Evaluation:
    """Read every column that the flags name, and assess the model. Held-out cases are refused.

    `request` holds the first item of each of the `lists`.
    """
    reader, cases, lists = request.reader, request.truth or path, lists or Lists()
    id = request.id or reader.default_id
    opener = Opener(options=read, hint="--{}", id=id, as_typed=request.as_typed)
    table = reader.open_cases(cases, opener)
    request = request.with_labels_of(table)
    # First, since the next check lists the headers, which in a table with none are a case.
    for key, column in zip(reader.task.outcome_keys[:1], request.outcome_columns, strict=False):
        table.column(column, setting=request.outcome.setting(key))
    request.check_values(table.headers)
    imputations, subject = _imputations(table, request), None
    if request.subject is not None:
        people = identifiers(table, request.subject, setting="--subject", unique=False)
        subject = people.to_numpy(dtype=object)
    subgroups = {
        name: levels_of(
            table,
            name,
            request.cuts.get(name),
            setting="--subgroup",
            missing=request.missing_codes(name),
        )
        for name in request.subgroups
    }
    outcome = [] if reader.task.is_ragged else request.outcome_columns
    rivals = [Path(each) for each in (request.against, *lists.against) if each and request.truth]

    def measure(**places: int) -> Evaluation:
        own = replace(request, **lists.flags(**places))
        own.check_values(table.headers)
        truth, model, against = _outcomes_and_predictions(table, own, path, opener)
        if not any(places.values()):
            refuse_held_out(
                table, cases, path, *rivals, outcome=outcome, id=id, subject=own.subject
            )
        if lists.horizon[1:] and not own.probability:
            _refuse_one_risk_for_all(model, against)
        if own.weight is not None:
            design = read_sampling(table, own.weight, own.stratum, setting=flag_for)
            truth = with_sampling(truth, design.weight, design.stratum, subject)
        evaluation = run(
            truth,
            model,
            against,
            subject,
            subgroups,
            settings,
            imputations=imputations,
            shows_progress=True,
        )
        if "stray_scores" not in evaluation.warnings:
            return evaluation
        cells = _stray_cell(table, own.score, model) + _stray_cell(table, own.against, against)
        return with_remark(evaluation, "stray_scores", cells)

    return over_lists(measure, **lists.places)


def _imputations(table: Table, request: ScoreRequest) -> IntArray | None:
    """Check the ids, which repeat only from one imputation to the next."""
    ids = None
    if request.id is not None:
        ids = identifiers(table, request.id, setting="--id", unique=request.imputation is None)
    if request.imputation is None:
        return None
    numbered = identifiers(table, request.imputation, setting="--imputation", unique=False)
    return rows_by_imputation(canonical(numbered), ids, setting="--imputation")


def _refuse_one_risk_for_all(*models: Prediction | None) -> None:
    if any(each is not None and are_probabilities(each.values) for each in models):
        raise InputError(
            "Scores from 0 to 1 would be read as the risk by every horizon. Give --probability "
            "once for each --horizon, in their order."
        )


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

    def predicted(file: Path, columns: PredictionColumns, threshold: float | None) -> Prediction:
        own = reader.open_predictions(file, opener, [table], outcome) if request.truth else table
        values = reader.read_predictions(own, outcome, columns)
        if columns.indeterminate:
            return Prediction.with_marks(values, threshold, request.indeterminate_as or "exclude")
        return Prediction(values, threshold)

    threshold = reader.task.default_threshold if request.predicted else request.threshold
    truth, model = reader.read(table, outcome), predicted(path, ours, threshold)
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
    return truth, model, predicted(Path(request.against or ""), theirs, threshold)


def _others(
    table: Table, request: ScoreRequest, prefix: str | None, rival: str | None
) -> list[str]:
    """Name the columns that may share a prefix but have another job, like p_id or p_old_a."""
    others = [*request.outcome_columns, *request.as_typed]
    if prefix and rival and len(rival) > len(prefix):
        others += [key for key in table.cells.columns if key.startswith(column_key(rival))]
    return others
