"""Finding what would reveal a set's outcomes to a study that has only its other columns."""

from collections.abc import Iterator

import pandas as pd

from sequester.plan.plan import Plan
from sequester.study.models.in_data import in_data_keys
from sequester.study.sets.leakage.target_leakage import telling_features
from sequester.study.sets.outcomes import outcome_in, reader_of
from sequester.study.sets.sources import (
    DIGEST_PREFIX,
    file_columns,
    identity_columns,
    missing_codes,
    outcome_columns,
)
from sequester.tables import Table
from sequester.tables.table import UNNAMED_PREFIX


def giveaways(name: str, table: Table, plan: Plan, classes: list[str] | None) -> Iterator[str]:
    """Warn of each released column, id or path that alone tells nearly every outcome.

    Where all is withheld only the ids count, since their digests are in the ledger.
    """
    strata = plan.task.leak_classes(reader_of(plan).read(table, outcome_in(plan, classes)))
    if plan.data.subject is not None:  # A subject's rows would vouch for each other.
        subjects = table.column(plan.data.subject, setting="data.subject")
        is_first = ~pd.MultiIndex.from_arrays([subjects, strata]).duplicated()
        table, strata = table.take(is_first), strata[is_first]
    names, features = identity_columns(plan), []
    if name in plan.sets_with_features:
        names += file_columns(plan)
        other = {*names, *outcome_columns(plan), *in_data_keys(plan, table.cells.columns)}
        features = [
            key
            for key in table.cells.columns
            if key not in other and not key.startswith((DIGEST_PREFIX, UNNAMED_PREFIX))
        ]
    missing = {key: missing_codes(plan, key) for key in features}
    found = {key: how for key, how, _ in telling_features(table, features, strata, missing=missing)}
    for key in names:
        parts = _parts(table.cells[key])
        view = Table(table.source, parts, {part: part for part in parts.columns})
        for part, _, _ in telling_features(view, list(parts.columns), strata, missing={}):
            found.setdefault(key, f"its {part}")
    for key, how in found.items():
        yield f"In {name}, the column {table.header(key)!r} gives the outcome away by {how}."


def _parts(names: "pd.Series[str]") -> pd.DataFrame:
    """Take ids or paths apart, as a curious reader would."""
    numbers = names.str.extract(r"(\d{1,15})\D*$")[0].fillna("").str.lstrip("0")
    parts = {
        "folder": "in " + names.str.replace(r"[^/\\]*$", "", regex=True),
        "letters": "as " + names.str.replace(r"\d+", "", regex=True),
        "order": names.rank(method="dense").astype("int64").astype(str),
        "number": numbers,
    }
    return pd.DataFrame(parts).astype(names.dtype)
