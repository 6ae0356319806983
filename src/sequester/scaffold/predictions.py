"""Predictions made elsewhere: checking them, and the tables that they become under models/."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sequester.analysis.inputs import Prediction, are_probabilities
from sequester.errors import InputError, counted, listing
from sequester.files import Json
from sequester.metrics.arrays import FloatArray
from sequester.outcomes import READERS
from sequester.outcomes.flags import flag_of
from sequester.scaffold.request import Request
from sequester.scaffold.sources import InputTable, read_flagged
from sequester.tables import Table, column_key
from sequester.tasks import DEFAULT_TASK, get_task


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


def supplied_model(
    request: Request, sources: dict[str, InputTable], classes: list[str] | None, *, draws_test: bool
) -> Supplied:
    """Take the predictions from their own table if there is one, or else from each set's."""
    origins = {name: (source.name, source.table) for name, source in sources.items()}
    own, notes = request.predictions, []
    if own is not None:
        same = [each.table for each in sources.values() if own.exists() and own.samefile(each.path)]
        table = same[0] if same else read_flagged(own, request)
        origins = dict.fromkeys(sources, (own.name, table))
        notes += _notes_on_ids(request, table, sources)
    if draws_test:
        origins["test"] = origins["development"]

    files: dict[str, Path | bytes] = {}
    places = {}
    needs_threshold = False
    for name, table in dict(origins.values()).items():
        values, columns = _read(request, table, classes)
        if _needs_threshold(request, values):
            needs_threshold = True
            notes.append(
                f"The scores in {table.source} are not probabilities, so there is no default "
                "threshold. Set evaluation.threshold in params.yaml to judge decisions."
            )
        if own is not None and not any(map(table.has, request.outcome_columns)):
            places[name], files[name] = name, own
        else:
            # The stage that reads models/ must never be handed a held-out label.
            places[name] = f"{Path(name).stem}_scores.csv"
            if places[name] in files:
                places[name] = f"{name}_scores.csv"
            files[places[name]] = _as_csv(table, [request.id or "", *columns])
    by_set = {set_name: places[name] for set_name, (name, _) in origins.items()}
    keys = {
        "predictions": by_set if len(files) > 1 else next(iter(files)),
        "score": request.score,
        "probability": request.probability,
        "probabilities": request.probabilities,
    }
    given = {key: value for key, value in keys.items() if value is not None}
    return Supplied(given, files, notes, needs_threshold)


def _read(
    request: Request, table: Table, classes: list[str] | None
) -> tuple[FloatArray, list[str]]:
    """Return a table's predictions, and the columns that hold them."""
    reader = READERS[request.stated_task or DEFAULT_TASK]
    columns = request.prediction_columns(
        others=[*request.outcome_columns, *request.identity_columns]
    )
    values = reader.read_predictions(table, request.outcome.with_classes(classes), columns)
    names = reader.prediction_columns(table, columns)
    if not Prediction(values).scored.any():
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


def _as_csv(table: Table, columns: list[str]) -> bytes:
    keys = list(dict.fromkeys(map(column_key, columns)))
    header = [table.header(key) or key for key in keys]
    return table.cells[keys].to_csv(index=False, header=header, lineterminator="\n").encode()
