"""Predictions that are columns of the sets' own tables, and are frozen with them."""

from collections.abc import Iterable, Iterator

import pandas as pd

from sequester.errors import InputError
from sequester.plan.plan import Plan
from sequester.study.sets.outcomes import predictions_in, reader_of
from sequester.study.sets.sources import identity_columns, outcome_columns
from sequester.study.sets.store import StoredSets
from sequester.tables import Table, column_key
from sequester.trail.digests import digest_of


def prediction_keys(plan: Plan, name: str, table: Table) -> list[str]:
    """Return the keys of the columns in which a model's predictions would be."""
    names = reader_of(plan).prediction_columns(table, predictions_in(plan, name))
    return [key for key in map(column_key, names) if key not in identity_columns(plan)]


def in_data_keys(plan: Plan, columns: Iterable[str]) -> Iterator[str]:
    """Yield the keys of the columns that hold some model's predictions, and so are no features."""
    header = Table("", pd.DataFrame(columns=list(columns)), {})
    for name, model in plan.models.items():
        if model.in_data:
            yield from prediction_keys(plan, name, header)


def has_predictions(plan: Plan, name: str, table: Table) -> bool:
    """Tell whether a table has any of a model's columns."""
    return any(map(table.has, prediction_keys(plan, name, table)))


def refuse_columns_with_other_jobs(plan: Plan, name: str) -> None:
    """In a set's own table, the outcome and the ids are no predictions."""
    taken = [*outcome_columns(plan), *identity_columns(plan)]
    for key in ("score", "probability", "predicted"):
        column = getattr(predictions_in(plan, name), key)
        if key in plan.task.options and column is not None and column_key(column) in taken:
            raise InputError(
                f"models.{name}.{key} is {column!r}, which is the outcome or names a case; name "
                "the column of predictions."
            )


def in_data_digest(stored: StoredSets, name: str) -> str:
    """Digest a model's columns in every set."""
    digests = {}
    for set_name in stored.manifest.sets:
        columns = stored.manifest.columns(set_name)
        keys = prediction_keys(
            stored.plan, name, Table("", pd.DataFrame(columns=list(columns)), {})
        )
        digests[set_name] = {key: columns.get(key) for key in keys}
    return digest_of(digests)
