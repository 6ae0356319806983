"""Predictions made elsewhere: checking them, and giving them one place in the study."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from sequester.analysis.inputs import Prediction, are_probabilities
from sequester.errors import InputError, counted, listing
from sequester.files import Json
from sequester.metrics.arrays import FloatArray
from sequester.outcomes.flags import flag_of
from sequester.scaffold.request import Request
from sequester.scaffold.sources import InputTable, named_files, with_ids
from sequester.tables import Table, canonical, column_key
from sequester.tasks import DEFAULT_TASK, get_task

_COLUMN_KEYS = ("score", "probability", "probabilities", "predicted", "indeterminate")


@dataclass(frozen=True)
class Supplied:
    """A model whose predictions are given."""

    keys: Json
    """Its section of the plan."""
    files: dict[str, Path | bytes]
    """By name under models/, a file to copy or the content to write."""
    notes: list[str]
    needs_threshold: bool
    """The scores are not probabilities, and no flag says where to cut them."""
    headers: dict[str, str]
    """Of the columns of predictions, by key."""


def supplied_model(
    request: Request, sources: dict[str, InputTable], classes: list[str] | None
) -> Supplied:
    """Take the predictions from their own table if there is one, or else from each set's."""
    own, tables = request.predictions, [source.table for source in sources.values()]
    notes: list[str] = []
    folders = [source.path.parent for source in sources.values()]
    if own is not None:
        same = [each.table for each in sources.values() if own.exists() and own.samefile(each.path)]
        folders, tables = [own.parent], same[:1] or [_opened(request, own, tables, classes)]
        notes += _notes_on_ids(request, tables[0], sources)
    read = [_read(request, *each, classes) for each in zip(tables, folders, strict=True)]
    unscaled = [
        table
        for table, (values, _) in zip(tables, read, strict=True)
        if _needs_threshold(request, values)
    ]
    notes += [
        f"The scores in {table.source} are not probabilities, so there is no default "
        "threshold. Set evaluation.threshold in params.yaml to judge decisions."
        for table in unscaled
    ]
    files: dict[str, Path | bytes] = {}
    if own is not None and request.has_predictions_apart:
        _refuse_labels_as_predictions(request, tables[0], read[0][1], sources)
        files = _file_for_models(request, own, tables[0], read[0][1])
    keys: Json = {"predictions": next(iter(files))} if files else {"in_data": True}
    keys |= {key: request.options[key] for key in _COLUMN_KEYS if key in request.options}
    headers = {column_key(column): tables[0].header(column) for column in read[0][1]}
    return Supplied(keys, files, notes, bool(unscaled), headers)


def _opened(request: Request, path: Path, cases: list[Table], classes: list[str] | None) -> Table:
    reader = request.reader
    options = {**reader.plan_keys(cases, classes), **request.outcome.with_classes(classes).options}
    outcome = replace(request.outcome, options=options)
    return with_ids(reader.open_predictions(path, request.opener, cases, outcome), request)


def _file_for_models(
    request: Request, path: Path, table: Table, columns: list[str]
) -> dict[str, Path | bytes]:
    """Leave out the outcome: the stage that reads models/ must never be handed a held-out label.

    With a vault, nothing is trusted to be harmless but the predictions, not even their order.
    """
    outcome = set(map(column_key, request.outcome_columns)) - set(map(column_key, columns))
    folder, masks = "", {}
    if request.reader.names_files:
        folder = f"{path.stem}/"
        named = named_files(table, path.parent, columns[0], "--predicted", ())
        masks = {folder + name: file for name, file in named.items()}
    if not (request.withhold or any(map(table.has, outcome))):
        return {folder + path.name: path, **masks}
    if request.withhold:
        table = table.take(table.cells[column_key(request.id or "")].argsort().to_numpy())
    keys = list(dict.fromkeys(map(column_key, [request.id or "", *columns])))
    content = request.reader.plain_predictions(table, keys)
    return {f"{folder}{path.stem}_predictions.csv": content, **masks}


def _refuse_labels_as_predictions(
    request: Request, table: Table, columns: list[str], sources: dict[str, InputTable]
) -> None:
    """A column of predictions may bear the outcome's name, unless it is the outcome itself."""
    id = column_key(request.id or "")
    for key in set(map(column_key, columns)) & set(map(column_key, request.outcome_columns)):
        outcomes = pd.concat([source.table.cells[[id, key]] for source in sources.values()])
        both = outcomes.merge(table.cells[[id, key]], on=id, suffixes=(" known", " predicted"))
        if (canonical(both[f"{key} known"]) == canonical(both[f"{key} predicted"])).all():
            raise InputError(
                f"{table.source}, column {table.header(key)!r} equals the outcome in every row. "
                "Name the column of predictions; if this is it, give it another header."
            )


def _read(
    request: Request, table: Table, folder: Path, classes: list[str] | None
) -> tuple[FloatArray, list[str]]:
    """Return a table's predictions, and the columns that hold them."""
    reader = request.reader
    columns = request.prediction_columns(
        others=[*request.outcome_columns, *request.identity_columns]
    )
    columns = replace(columns, folder=folder, id=request.id)
    values = reader.read_predictions(table, request.outcome.with_classes(classes), columns)
    names = reader.prediction_columns(table, columns)
    if len(values) and not Prediction(values).scored.any():
        raise InputError(
            f"No row of {table.source} has a value in {listing(map(repr, names))} "
            f"({flag_of(reader.prediction_key)})."
        )
    return values, names


def _notes_on_ids(request: Request, table: Table, sources: dict[str, InputTable]) -> list[str]:
    id = column_key(request.id or "")
    predicted, notes, served = table.cells[id], [], []
    for name, source in sources.items():
        ids = source.table.cells[id]
        served.append(ids[pd.Index(predicted).get_indexer(pd.Index(ids)) >= 0])
        if len(served[-1]) == 0:
            raise InputError(
                f"{table.source} has no prediction for any case of {name}. Its ids look like "
                f"{listing(predicted[:3])}, and those of {source.table.source} like "
                f"{listing(ids[:3])}. Ids are matched as typed."
            )
        if unscored := len(ids) - len(served[-1]):
            cases = f"{counted(unscored, 'case')} of {source.table.source}"
            notes.append(f"{table.source} has no prediction for {cases}.")
    matched = pd.concat(served)
    if len(shared := matched[matched.duplicated()]):
        raise InputError(
            f"{table.source} has {counted(len(shared), 'id')} that more than one table uses "
            f"({listing(shared[:3])}). Put each table's predictions in a column of that table, "
            "and omit --predictions."
        )
    if unknown := len(predicted) - len(matched):
        notes.append(f"{table.source} has {counted(unknown, 'id')} that no other table holds.")
    return notes


def _needs_threshold(request: Request, values: FloatArray) -> bool:
    has_default = get_task(request.stated_task or DEFAULT_TASK).default_threshold is not None
    return has_default and request.threshold is None and not are_probabilities(values)
