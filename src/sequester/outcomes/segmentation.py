"""Reading true and predicted masks, from columns of paths."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from sequester.errors import InputError
from sequester.files import Json
from sequester.images import masks
from sequester.images.mask_files import MaskFile
from sequester.metrics.arrays import FloatArray, Rows
from sequester.outcomes.reader import (
    NO_FILE,
    OutcomeColumns,
    OutcomeReader,
    PredictionColumns,
    Reading,
    Remembered,
    StarterModel,
)
from sequester.ragged import Ragged, present, ragged
from sequester.tables import Table, column_key
from sequester.tasks import get_task
from sequester.tasks.segmentation.measuring import mixed_units, unknown_label
from sequester.tasks.segmentation.task import check_structures
from sequester.tasks.segmentation.truth import Segmentation

_PACKED = re.compile(masks.PACKED)


class SegmentationReader(OutcomeReader[Segmentation]):
    """A study stores each mask in its cell, so that it is frozen and withheld as any label is."""

    task = get_task("segmentation")
    implied_by = frozenset({"tolerance"})
    prediction_key = "predicted"
    names_files = True
    starter = StarterModel("placeholder", {}, script="predict_masks.py")
    example_goal = "metric: dice, above: 0.8"

    def with_contents(
        self, table: Table, outcome: OutcomeColumns, remembered: Remembered | None = None
    ) -> Table:
        key = column_key(outcome.names[0])
        cells = table.column(outcome.names[0], setting=outcome.setting("column"))
        contents = []
        for cell, item in zip(cells, _sources(table, key, outcome), strict=True):
            if isinstance(item, MaskFile):
                read = partial(_packed, name=item.name)
                cell = (
                    remembered("mask", item.path, read) if remembered else read(item.path)
                ) + cell
            elif isinstance(item, float):
                cell = ""
            contents.append(cell)
        column = pd.Series(contents, index=cells.index, dtype=cells.dtype)
        return replace(table, cells=table.cells.assign(**{key: column}))

    def as_typed(self, cells: "pd.Series[str]") -> "pd.Series[str]":
        typed = [masks.name_in(cell) if _PACKED.match(cell) else cell for cell in cells]
        return pd.Series(typed, index=cells.index, dtype=cells.dtype, name=cells.name)

    def as_frozen(self, cells: "pd.Series[str]") -> "pd.Series[str]":
        return cells.str.slice(0, 64)

    def read(self, table: Table, outcome: OutcomeColumns) -> Segmentation:
        table.column(outcome.names[0], setting=outcome.setting("column"))
        classes = outcome.options.get("classes")
        check_structures(classes or ())
        return Segmentation(
            _sources(table, column_key(outcome.names[0]), outcome),
            None if classes is None else tuple(classes),
            outcome.options.get("tolerance"),
        )

    def find_classes(self, tables: Sequence[Table], outcome: OutcomeColumns) -> list[str]:
        if (stated := outcome.options.get("classes")) is not None:
            return list(stated)
        stored = [each for table in tables for each in _known(self.read(table, outcome).masks)]
        labels = sorted({label for each in stored for label in masks.outline_of(each)[1]})
        if stored and not labels:
            raise InputError(f"Every mask of {tables[0].source} is empty; check the column.")
        return list(map(str, labels))

    def plan_keys(self, tables: Sequence[Table], classes: list[str] | None) -> Json:
        return {"classes": classes}

    def check_tables(
        self, tables: Sequence[Table], truths: Sequence[Segmentation], outcome: OutcomeColumns
    ) -> None:
        units = {}
        for truth in truths:
            for each in _known(truth.masks):
                _refuse_unknown_labels(each, truth.classes or ())
                units[masks.outline_in(each)[0].unit] = masks.name_in(each)
        if len(units) > 1:
            raise mixed_units(units)

    def read_predictions(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> FloatArray:
        assert columns.predicted is not None
        table.column(columns.predicted, setting=columns.setting("predicted"))
        values = _sources(table, column_key(columns.predicted), columns)
        for row in np.flatnonzero(present(values)) if columns.is_stored else ():
            # A command's folder is new in every run, and must not get into the stored file.
            name = f"{values[row].path.name} ({_case(table, int(row), columns)})"
            values[row] = _packed(values[row].path, values[row].name) + name
            _refuse_unknown_labels(values[row], outcome.options["classes"])
        return values

    def prediction_columns(self, table: Table, columns: PredictionColumns) -> list[str]:
        return [] if columns.predicted is None else [columns.predicted]

    def refuse_misfit(self, table: Table, outcome: OutcomeColumns, values: FloatArray) -> None:
        truth = self.read(table, outcome).masks
        for row in np.flatnonzero(present(truth) & present(values)):
            ours, theirs = (masks.outline_in(each[row])[0] for each in (truth, values))
            if misfit := ours.misfit(theirs):
                raise InputError(
                    f"{masks.name_in(values[row])} does not fit its true mask: {misfit}. Resample "
                    "the predictions onto the images' grids, and register again. No look is spent."
                )
            _refuse_unknown_labels(values[row], outcome.options["classes"])

    def training_columns(self, truth: Segmentation) -> list[Rows]:
        paths = (masks.name_in(each).replace("\\", "/") for each in truth.masks)
        return [ragged([str(PurePosixPath("data/raw", path)) for path in paths])]

    def exported(self, values: FloatArray, outcome: OutcomeColumns) -> dict[str, list[Any]]:
        return {"digest": [each[:64] if isinstance(each, str) else None for each in values]}


def _sources(table: Table, key: str, reading: Reading) -> Ragged:
    """Return each cell's packed mask, its file, or NaN."""
    items: list[Any] = []
    for row, cell in enumerate(table.cells[key].tolist()):
        if cell in NO_FILE or cell in reading.missing(key):
            items.append(np.nan)
        elif isinstance(reading, OutcomeColumns) and _PACKED.match(cell):
            items.append(cell)
        else:
            path = reading.folder / cell.replace("\\", "/")
            items.append(MaskFile(path, f"{cell} ({_case(table, row, reading)})"))
    return ragged(items)


def _case(table: Table, row: int, reading: Reading) -> str:
    if reading.id is not None and table.has(reading.id):
        return f"case {table.cells[column_key(reading.id)].iloc[row]}"
    return f"{table.source}, row {table.cells.index[row]}"


def _packed(path: Path, name: str) -> str:
    return masks.packed(MaskFile(path, name).load())


def _known(values: Ragged) -> Ragged:
    return values[present(values)]


def _refuse_unknown_labels(stored: str, classes: Sequence[str]) -> None:
    for label in masks.outline_in(stored)[1]:
        if str(label) not in classes:
            raise unknown_label(masks.name_in(stored), label, classes)
