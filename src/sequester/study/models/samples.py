"""What a model is given: the rows of one set, with its features typed as in development."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sequester.analysis.inputs import Truth
from sequester.errors import InputError
from sequester.plan.plan import Plan
from sequester.study.models.horizons import truth_at
from sequester.study.models.in_data import in_data_keys
from sequester.study.sets.outcomes import reader_of
from sequester.study.sets.sources import (
    file_columns,
    identity_columns,
    is_categorical,
    missing_codes,
    outcome_columns,
    path_in,
)
from sequester.study.sets.splits import Positions, Subjects
from sequester.study.sets.store import StoredSets
from sequester.tables import Table, column_key, feature
from sequester.trail.records.rows import short_digests


@dataclass(frozen=True)
class ModelInput:
    """Rows to fit on or to predict."""

    set: str
    ids: NDArray[Any]
    subjects: NDArray[Any]
    features: pd.DataFrame
    truth: Truth | None
    """None for a held-out set."""

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Positions) -> "ModelInput":
        """Return the rows at these positions."""
        features = self.features.iloc[rows].reset_index(drop=True)
        truth = None if self.truth is None else self.truth.take(rows)
        return ModelInput(self.set, self.ids[rows], self.subjects[rows], features, truth)

    def labelled(self) -> "ModelInput":
        """Return the rows that have an outcome, which are the ones that can train."""
        assert self.truth is not None
        return self.take(np.flatnonzero(self.truth.labelled))

    def by_subject(self) -> Subjects:
        """Group the rows for splitting."""
        assert self.truth is not None
        return Subjects(short_digests(self.subjects), self.truth.task.strata(self.truth))


def default_features(plan: Plan, columns: Iterable[str]) -> list[str]:
    """Leave out ids, the outcome, predictions, the sampling design and what picks the test set."""
    rule, columns = plan.split.rule, list(columns)
    barred = {*identity_columns(plan), *outcome_columns(plan), *in_data_keys(plan, columns)}
    barred |= {column_key(rule.column)} if rule and rule.column else set()
    barred |= set(map(column_key, plan.data.sampling_columns))
    barred |= set(reader_of(plan).own_columns) - set(file_columns(plan))
    if plan.outcome.labels is not None:  # A label that the study leaves out is still no feature.
        barred |= {key for key in columns if key.startswith(column_key(plan.outcome.labels))}
    return sorted(key for key in columns if key not in barred)


def feature_names(stored: StoredSets, model: str) -> list[str]:
    """Return the columns that a model sees, as the plan or else the table spells them."""
    plan, listed = stored.plan, stored.plan.models[model].inputs
    if listed is None:
        first = next(iter(stored.manifest.sets.values()))
        return [first["headers"][key] for key in default_features(plan, first["columns"])]
    keys = [column_key(name) for name in listed]
    setting = f"models.{model}.{'equation' if plan.models[model].equation else 'features'}"
    for position, (name, key) in enumerate(zip(listed, keys, strict=True)):
        if key in outcome_columns(plan) or key in keys[:position]:
            fault = "twice" if key in keys[:position] else "although it is the outcome"
            raise InputError(f"{setting} lists {name!r} {fault}; remove it.")
        if plan.data.weight is not None and key == column_key(plan.data.weight):
            raise InputError(
                f"{setting} lists {name!r}, the sampling weight, which can tell the outcome; "
                "remove it."
            )
    return listed


class ModelInputs:
    """One model's view of each set."""

    def __init__(self, stored: StoredSets, model: str) -> None:
        self._stored, self._model = stored, model
        self._plan = stored.plan.models[model]
        self._names = [] if self._plan.kind == "table" else feature_names(stored, model)
        self._is_numeric: dict[str, bool] = {}
        self.development = self.of("development") if stored.has_development else None

    def of(self, name: str) -> ModelInput:
        """Return a set's rows. The first set that is read settles which columns are numbers."""
        stored = self._stored
        table, ids = stored.features(name), stored.ids(name).to_numpy(dtype=object)
        columns = {column: self._column(table, column).to_numpy() for column in self._names}
        return ModelInput(
            set=name,
            ids=ids,
            subjects=stored.subjects(name).to_numpy(dtype=object),
            features=pd.DataFrame(columns, index=pd.RangeIndex(len(ids))),
            truth=self._training_truth() if name == "development" else None,
        )

    def _training_truth(self) -> Truth:
        """Where follow-up is cut at the horizon, a model must learn as far as the last one."""
        return truth_at(
            self._stored.development_truth, max(self._stored.plan.outcome.horizons, default=None)
        )

    def _column(self, table: Table, name: str) -> "pd.Series[Any]":
        plan, setting = self._stored.plan, f"models.{self._model}.features"
        if column_key(name) in file_columns(plan):
            raw = self._stored.study.raw
            paths = table.column(name, setting=setting)
            return pd.Series([str(path_in(raw, path)) if path else None for path in paths])
        values = feature(
            table,
            name,
            setting=setting,
            missing=missing_codes(plan, name),
            numeric=False if is_categorical(plan, name) else self._is_numeric.get(name),
            as_typed=self._plan.kind == "command" or not self._plan.preprocess,
        )
        self._is_numeric.setdefault(name, values.dtype == np.float64)
        return values
