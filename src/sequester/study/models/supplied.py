"""Predictions that were made elsewhere, joined to the sets by id."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sequester.analysis.imputation import rows_by_imputation
from sequester.analysis.inputs import are_probabilities
from sequester.errors import InputError, counted, listing
from sequester.outcomes.reader import PredictionColumns
from sequester.plan.plan import Plan
from sequester.ragged import sort_keys
from sequester.study.models.equations import equation_output
from sequester.study.models.horizons import side_by_side
from sequester.study.models.imputed import imputed_output
from sequester.study.models.in_data import has_predictions, refuse_columns_with_other_jobs
from sequester.study.models.output import AsReleased, Output, Values
from sequester.study.models.samples import ModelInput, feature_names
from sequester.study.sets.outcomes import (
    missing_prediction_codes,
    outcome_in,
    outcomes_by_horizon,
    predictions_in,
    reader_of,
)
from sequester.study.sets.sources import opener_for
from sequester.study.sets.store import StoredSets
from sequester.tables import Table, canonical, identifiers


class PredictionTable:
    """One table of predictions. A repeated id is an error."""

    def __init__(
        self,
        table: Table,
        model: str,
        plan: Plan,
        classes: list[str] | None,
        *,
        folder: Path = Path(),
        sets: Sequence[Table] = (),
    ) -> None:
        self._source, self._model = table.source, model
        imputation = plan.models[model].imputation
        ids = identifiers(table, plan.data.id, setting="data.id", unique=imputation is None)
        self._ids, self.notes = pd.Index(ids), list[str]()
        read = partial(_at_every_horizon, table, plan, classes)
        columns = replace(predictions_in(plan, model), folder=folder)
        if imputation is not None:
            setting = f"models.{model}.imputation"
            numbered = canonical(identifiers(table, imputation, setting=setting, unique=False))
            rows = rows_by_imputation(numbered, ids, setting=f"{table.source} ({setting})")
            if plan.models[model].equation is None:
                output = Output(read(columns))
            else:
                output = imputed_output(plan, model, table, sets)
            self._ids, self.notes = self._ids[rows[:, 0]], output.notes
            self._values = self._as_released = output.values.reshape(len(ids), -1)[rows]
            return
        self._values = self._as_released = read(columns)
        if missing_prediction_codes(plan, model):
            # Release 0.1.0 took a code for a score, and stopped at one that is no number.
            with suppress(InputError):
                self._as_released = read(replace(columns, missing=lambda column: ()))

    def output(self, sample: ModelInput, notes: list[str]) -> Output:
        """Return the sample's predictions, with what 0.1.0 made of them if that differs."""
        values, wrong = self.join(sample), self._joined(self._as_released, sample)
        if self._as_released is self._values or np.array_equal(values, wrong, equal_nan=True):
            return Output(values, notes)
        return Output(values, notes, AsReleased("missing_code_scored", wrong))

    def join(self, sample: ModelInput) -> Values:
        """Return the predictions in the sample's order, with NaN for an id that is missing."""
        return self._joined(self._values, sample)

    def _joined(self, values: Values, sample: ModelInput) -> Values:
        positions = self._ids.get_indexer(pd.Index(sample.ids, dtype=self._ids.dtype))
        blank = np.full((1, *values.shape[1:]), np.nan)
        return np.concatenate([values, blank])[positions]

    def notes_on_unknown(self, known: NDArray[Any]) -> list[str]:
        """Report ids that belong to no case."""
        # `isin` would loop over Arrow text in Python.
        positions = self._ids.get_indexer(pd.Index(known, dtype=self._ids.dtype))
        unknown = len(self._ids) - len(np.unique(positions[positions >= 0]))
        if not unknown:
            return []
        return [
            f"{self._model}: {self._source} has {counted(unknown, 'unknown id')}, which no set "
            "holds. Those predictions are not used."
        ]


def _at_every_horizon(
    table: Table, plan: Plan, classes: list[str] | None, columns: PredictionColumns
) -> Values:
    risks = [columns.probability, *columns.further_probabilities]
    parts = [
        reader_of(plan).read_predictions(table, outcome, replace(columns, probability=risk))
        for outcome, risk in zip(outcomes_by_horizon(plan, classes), risks, strict=False)
    ]
    if plan.outcome.further_horizons and parts[0].ndim == 1 and are_probabilities(parts[0]):
        raise InputError(
            f"The scores in {table.source} would be read as the risk by every horizon. Name one "
            f"column for each under {columns.setting('probability')}."
        )
    by_time = [parts[at] for at in np.argsort(plan.outcome.horizons)] if risks[1:] else []
    for earlier, later in pairwise(by_time):
        if (later[:, -1] < earlier[:, -1]).sum() > (later[:, -1] > earlier[:, -1]).sum():
            raise InputError(
                f"Most risks in {table.source} fall from one horizon to a later one. List the "
                f"columns under {columns.setting('probability')} in the order of outcome.horizon."
            )
    return side_by_side(parts)


def supplied_outputs(
    stored: StoredSets, name: str, samples: list[ModelInput]
) -> Iterator[tuple[str, Output]]:
    """Join a model's tables to each set that they serve."""
    study, model = stored.study, stored.plan.models[name]
    if model.equation is not None:
        feature_names(stored, name)  # refuses the outcome, which an imputed table may hold
    if model.equation is not None and model.imputed is None:
        for sample in samples:
            table = stored.features(sample.set)
            if sample.set != "development" or all(map(table.has, model.equation.columns)):
                yield sample.set, equation_output(study.plan, name, table)
    if model.in_data:
        yield from _outputs_in_data(stored, name, samples)
    for file in model.tables:
        served = samples
        if isinstance(model.predictions, dict):
            served = [each for each in samples if model.predictions.get(each.set) == file]
        if not served:
            continue
        path, classes = study.user_models / file, stored.manifest.classes
        sets = [stored.features(sample.set) for sample in served]
        table = reader_of(study.plan).open_predictions(
            path,
            opener_for(path, study.plan.data, name=file, key=f"models.{name}.predictions"),
            sets,
            outcome_in(study.plan, classes),
        )
        predictions = PredictionTable(
            table, name, study.plan, classes, folder=path.parent, sets=sets
        )
        notes = predictions.notes_on_unknown(np.concatenate([sample.ids for sample in served]))
        notes += predictions.notes
        outputs = {sample.set: predictions.output(sample, notes) for sample in served}
        _refuse_ambiguous_ids(
            name, file, served, {key: _flat(each.values) for key, each in outputs.items()}
        )
        yield from outputs.items()


def _flat(values: Values) -> Values:
    return values.reshape(len(values), -1) if values.ndim > 2 else values


def _outputs_in_data(
    stored: StoredSets, name: str, samples: list[ModelInput]
) -> Iterator[tuple[str, Output]]:
    """Read each set's own columns, which only the development data may lack."""
    refuse_columns_with_other_jobs(stored.plan, name)
    for sample in samples:
        table = stored.features(sample.set)
        if sample.set != "development" or has_predictions(stored.plan, name, table):
            predictions = PredictionTable(
                table, name, stored.plan, stored.manifest.classes, folder=stored.study.raw
            )
            yield sample.set, Output(predictions.join(sample))


def _refuse_ambiguous_ids(
    name: str, file: str, samples: list[ModelInput], outputs: dict[str, Values]
) -> None:
    """Unrelated cohorts may share ids, and then one table cannot say whose a prediction is."""
    scored = [
        sample.ids[~np.isnan(sort_keys(outputs[sample.set]).T).all(axis=1)] for sample in samples
    ]
    ids = pd.Index(np.concatenate(scored))
    if ids.has_duplicates:
        shared = ids[ids.duplicated()].unique()
        example = ", ".join(f"{sample.set}: {sample.set}.csv" for sample in samples[-2:])
        raise InputError(
            f"{file} has {counted(len(shared), 'id')} that more than one set uses "
            f"({listing(shared, most=3)}). Give one table per set, as in "
            f"models.{name}.predictions: {{{example}}}."
        )
