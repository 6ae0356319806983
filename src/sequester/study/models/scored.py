"""A set's predictions with all that the statistics need beside them, other than its labels."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sequester.analysis.columns import MOST_LEVELS
from sequester.analysis.inputs import Prediction
from sequester.errors import InputError
from sequester.outcomes.sampling import SamplingColumns, read_sampling
from sequester.plan.plan import Plan
from sequester.study.models.output import Values
from sequester.study.models.samples import default_features, feature_names
from sequester.study.sets.sources import (
    file_columns,
    identity_columns,
    is_categorical,
    missing_codes,
    outcome_columns,
)
from sequester.study.sets.splits import Positions
from sequester.study.sets.store import StoredSets
from sequester.tables import Table, column_key, feature, identifiers
from sequester.tables.bands import levels_of
from sequester.tables.labels import merges_numbers, usual_spellings


@dataclass(frozen=True)
class Scored:
    """One row per case."""

    model: Prediction
    against: Prediction | None
    subject: NDArray[Any] | None
    subgroups: dict[str, NDArray[Any]]
    features: pd.DataFrame
    confounder: tuple[str, NDArray[Any]] | None
    merged_groups: tuple[str, ...] = ()
    """The subgroup columns that spell one number in two ways."""
    unit: NDArray[Any] | None = None
    """What rows are combined by, if that is a level below the subject."""
    sampling: SamplingColumns | None = None
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)
    """How the levels of the features were typed."""

    def take(self, rows: Positions) -> "Scored":
        """Return the rows at these positions."""
        return Scored(
            model=self.model.take(rows),
            against=None if self.against is None else self.against.take(rows),
            subject=None if self.subject is None else self.subject[rows],
            subgroups={column: levels[rows] for column, levels in self.subgroups.items()},
            features=self.features.iloc[rows].reset_index(drop=True),
            confounder=self.confounder and (self.confounder[0], self.confounder[1][rows]),
            merged_groups=self.merged_groups,
            unit=None if self.unit is None else self.unit[rows],
            sampling=self.sampling and self.sampling.take(rows),
            spellings=self.spellings,
        )

    def with_values(self, model: Values, against: Values | None) -> "Scored":
        """Return the same cases and thresholds with other predictions."""
        comparator = None
        if against is not None and self.against is not None:
            comparator = replace(self.against, values=against)
        return replace(self, model=replace(self.model, values=model), against=comparator)


def described_columns(stored: StoredSets, available: list[str]) -> list[str]:
    """Choose the columns for the cohort table and the analysis of shift.

    They are the model's features. A supplied model may name none, and then they are the
    `available` columns that the development data also has.
    """
    plan = stored.plan
    model = plan.models[plan.evaluation.model]
    if model.kind == "table" and model.inputs is None:
        shared = stored.manifest.columns("development") if stored.has_development else available
        names = default_features(plan, set(available) & set(shared))
    else:
        names = feature_names(stored, plan.evaluation.model)
    by_key = {column_key(name): name for name in [*names, *plan.evaluation.target_population]}
    paths = file_columns(plan)
    return [name for key, name in by_key.items() if key not in paths]


def score_set(
    stored: StoredSets, name: str, predictions: list[Prediction], described: list[str]
) -> Scored:
    """Gather a set's inputs. `predictions` are the model's, then any comparator's."""
    plan, table = stored.plan, stored.features(name)
    for column, setting in (plan.evaluation.columns | plan.data.sampling_columns).items():
        if column_key(column) in (*outcome_columns(plan), *identity_columns(plan)):
            raise InputError(
                f"{setting} names {column!r}, which is the outcome or names a case; remove it."
            )
    cuts = {each.column: each.cuts for each in plan.evaluation.bands}
    subgroups = {
        column: levels_of(
            table,
            column,
            cuts.get(column),
            setting="evaluation.subgroups",
            missing=missing_codes(plan, column),
        )
        for column in plan.evaluation.subgroups
    }
    unit = confounder = None
    if (by := plan.evaluation.combine_by) is not None:
        unit = identifiers(table, by, setting="evaluation.combine.by", unique=False).to_numpy(
            dtype=object
        )
    if (declared := plan.evaluation.confounder) is not None:
        confounder = declared, _typed(stored, name, [declared])[declared].to_numpy()
    features = _typed(stored, name, described)
    return Scored(
        model=predictions[0],
        against=predictions[1] if len(predictions) > 1 else None,
        subject=None if plan.data.subject is None else stored.subjects(name).to_numpy(dtype=object),
        subgroups=subgroups,
        features=features,
        confounder=confounder,
        merged_groups=tuple(
            column for column in subgroups if column not in cuts and merges_numbers(table, column)
        ),
        unit=unit,
        sampling=_sampling(plan, name, table),
        spellings={
            str(column): usual_spellings(table, str(column))
            for column, values in features.items()
            if values.dtype != np.float64 and values.nunique() <= MOST_LEVELS
        },
    )


def _sampling(plan: Plan, name: str, table: Table) -> SamplingColumns | None:
    """Read a set's weights and strata. Only the development data may lack them."""
    weight = plan.data.weight
    if weight is None or (name == "development" and not table.has(weight)):
        return None
    return read_sampling(table, weight, plan.data.stratum, setting="data.{}".format)


def _typed(stored: StoredSets, name: str, described: list[str]) -> pd.DataFrame:
    """Type columns for description. One that mixes numbers and words is described as text."""
    plan, table = stored.plan, stored.features(name)
    columns = {}
    for column in described:
        setting = plan.evaluation.columns.get(column, f"models.{plan.evaluation.model}.features")
        missing = missing_codes(plan, column)
        numeric = False if is_categorical(plan, column) else None
        try:
            values = feature(table, column, setting=setting, missing=missing, numeric=numeric)
        except InputError:
            values = feature(table, column, setting=setting, missing=missing, numeric=False)
        columns[column] = values.to_numpy()
    return pd.DataFrame(columns, index=pd.Index(np.arange(len(table.cells))))
