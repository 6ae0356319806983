"""Choosing the columns that the first model sees."""

from dataclasses import dataclass

import numpy as np

from sequester.errors import InputError
from sequester.scaffold.request import Request
from sequester.tables import Table, column_key, feature
from sequester.tables.columns import holds_dates, prefixed_columns
from sequester.tables.table import UNNAMED_PREFIX

_DATE = r"\d{4}-\d\d-\d\d(T.*)?"
_FEW_LEVELS = 20
_BY_DEFAULT = "--features (by default, every column)"


@dataclass(frozen=True)
class Features:
    """The columns to learn from, as the development table spells them."""

    names: list[str]
    left_out: dict[str, str]
    """Other columns that could have been features, each with the reason."""


def choose_features(request: Request, tables: list[Table], *, split_by: str | None) -> Features:
    """Check the features that were asked for, or else take every column that can serve."""
    development = tables[0]
    if request.features:
        names = _asked_for(request, development)
        for name in names:
            if column_key(name) in map(column_key, request.files):
                raise InputError(
                    f"--features names {name!r}, a column of paths, which the default model "
                    "cannot read. Omit it, and then name a model of your own in params.yaml."
                )
            _check_alike(request, tables, name, setting="--features")
        return Features(names, {})

    barred = [*request.identity_columns, *request.outcome_columns, *request.files, split_by or ""]
    barred += filter(None, [request.weight, request.stratum])
    barred += prefixed_columns(development, request.labels).values() if request.labels else ()
    keys = development.cells.columns.difference(list(map(column_key, barred)), sort=False)
    names, left_out = [], {}
    for key in keys:
        name = development.header(key) or key
        if reason := _reason_against(request, tables, key):
            left_out[name] = reason
        else:
            _check_alike(request, tables, key, setting=_BY_DEFAULT)
            names.append(name)
    return Features(names, left_out)


def _asked_for(request: Request, table: Table) -> list[str]:
    """Split each flag at its commas, unless the whole of it names a column."""
    by_key = {}
    for flag in request.features:
        for name in [flag] if table.has(flag) else flag.split(","):
            table.column(name, setting="--features")
            by_key[column_key(name)] = table.header(name) or name
    return list(by_key.values())


def _reason_against(request: Request, tables: list[Table], key: str) -> str | None:
    if key.startswith(UNNAMED_PREFIX):
        return "no header"
    for table in tables:
        if not table.has(key):
            return f"not in {table.source}"
    if request.is_categorical(key):
        return None
    missing = request.missing_codes(key)
    values = feature(tables[0], key, setting=_BY_DEFAULT, missing=missing).dropna()
    levels = values.nunique()
    if levels == 0 or (levels == 1 and len(values) == len(tables[0].cells)):
        return "the same in every row"
    if holds_dates(tables[0], key):
        return "dates"
    if values.dtype == np.float64:
        return None
    if values.str.fullmatch(_DATE, case=False).all():
        return "dates"
    if levels > max(_FEW_LEVELS, len(values) / 2):
        return "names or free text"
    return None


def _check_alike(request: Request, tables: list[Table], name: str, *, setting: str) -> None:
    """Refuse a column that is numbers in the development table and words in another."""
    numeric = False if request.is_categorical(name) else None
    missing = request.missing_codes(name)
    for table in tables:
        values = feature(table, name, setting=setting, missing=missing, numeric=numeric)
        numeric = values.dtype == np.float64
