"""Reading objects and detections, from COCO JSON or from a table with one row per box."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sequester.errors import InputError
from sequester.files import Json
from sequester.images import image_tables
from sequester.images.box_tables import IMAGE_COLUMNS, box_list
from sequester.images.boxes import NAME, NUMBER, class_key, distinct_classes
from sequester.images.coco import is_json, read_coco
from sequester.images.image_tables import BOXES, PATH, CocoTable, cell_of
from sequester.metrics.arrays import FloatArray, Rows
from sequester.metrics.matching import stacked
from sequester.outcomes.reader import (
    Opener,
    OutcomeColumns,
    OutcomeReader,
    PredictionColumns,
    StarterModel,
)
from sequester.ragged import Ragged, present, ragged
from sequester.tables import Table, column_key
from sequester.tasks import get_task
from sequester.tasks.detection.task import detection_truth
from sequester.tasks.detection.truth import Detection


@dataclass(frozen=True)
class _Detections(Table):
    """The ids of the images that a file serves, and each one's detections."""

    boxes: Ragged = field(default_factory=lambda: ragged([]))
    classes: Sequence[str] = ()

    def take(self, rows: ArrayLike) -> Self:
        return replace(self, cells=super().take(rows).cells, boxes=self.boxes[np.asarray(rows)])


class DetectionReader(OutcomeReader[Detection]):
    """The image is the case, whatever the form of the file."""

    task = get_task("detection")
    implied_by = frozenset({"truth", "iou", "max_detections"})
    prediction_key = "truth"
    default_id = NAME
    own_columns = (NAME, NUMBER, PATH)
    starter = StarterModel("placeholder", {}, script="predict_boxes.py")
    example_goal = "metric: ap50, above: 0.5"

    def open_cases(self, path: Path, opener: Opener) -> Table:
        named = list(map(column_key, opener.as_typed))
        if is_json(path):
            return image_tables.table_of_coco(read_coco(path), path, files=named)
        table = opener.table(path, *IMAGE_COLUMNS)
        return image_tables.table_of_boxes(table, opener.id or NAME, needed=named)

    def read(self, table: Table, outcome: OutcomeColumns) -> Detection:
        classes = self.find_classes([table], outcome)
        return detection_truth(image_tables.truth_in(table, classes), classes, outcome.options)

    def find_classes(self, tables: Sequence[Table], outcome: OutcomeColumns) -> list[str]:
        if (stated := outcome.options.get("classes")) is not None:
            return list(stated)
        return distinct_classes(name for table in tables for name in _class_names(table))

    def classes_predicted(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> list[str]:
        return self.find_classes([table], outcome)

    def plan_keys(self, tables: Sequence[Table], classes: list[str] | None) -> Json:
        """Files that number their classes differently give no numbering, so names must be used."""
        categories = {key: name for table in tables for key, name in _categories(table).items()}
        is_shared = all(_agree(_categories(table), categories) for table in tables)
        return {"classes": classes} | (
            {"categories": categories} if categories and is_shared else {}
        )

    def check_tables(
        self, tables: Sequence[Table], truths: Sequence[Detection], outcome: OutcomeColumns
    ) -> None:
        for table in tables:
            if not _agree(_categories(table), outcome.options.get("categories") or {}):
                raise InputError(
                    f"{table.source} numbers its categories otherwise than outcome.categories. "
                    "Correct that key; or remove it, and let the detections name their classes."
                )

    def open_predictions(
        self, path: Path, opener: Opener, cases: Sequence[Table], outcome: OutcomeColumns
    ) -> Table:
        """An image with no detection has none. Of several sets, one with none is not served."""
        id = column_key(opener.id or NAME)
        if is_json(path):
            found = read_coco(path).boxes("score")
        else:
            found = box_list(opener.table(path, *IMAGE_COLUMNS), id, has_scores=True)
        keys = [key for key in {id, NAME, found.key} if all(key in each.cells for each in cases)]
        known = {key: [cell for each in cases for cell in each.cells[key].tolist()] for key in keys}
        categories = _categories(cases[0]) if len(cases) == 1 else {}
        categories = categories or outcome.options.get("categories") or {}
        classes = outcome.options["classes"]
        boxes = found.by_image(known, id, classes, categories)
        sets = np.repeat(np.arange(len(cases)), [len(each.cells) for each in cases])
        is_served = np.bincount(sets, list(map(len, boxes)))[sets] >= (len(cases) > 1)
        cells = pd.DataFrame({id: pd.Series(known[id], dtype="string[pyarrow]")})
        table = _Detections(path.name, cells, {id: opener.id or NAME}, boxes, classes)
        return table.take(is_served)

    def read_predictions(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> FloatArray:
        assert isinstance(table, _Detections)
        return table.boxes

    def prediction_columns(self, table: Table, columns: PredictionColumns) -> list[str]:
        return []

    def plain_predictions(self, table: Table, keys: Sequence[str]) -> bytes:
        assert isinstance(table, _Detections)
        boxes, image = stacked(table.boxes)
        rows = pd.DataFrame(boxes[:, 1:], columns=["x", "y", "width", "height", "score"])
        rows.insert(0, "class", np.array(table.classes)[boxes[:, 0].astype(int)])
        rows.insert(0, table.header(keys[0]), table.cells[keys[0]].to_numpy()[image])
        return rows.to_csv(index=False, lineterminator="\n").encode()

    def training_columns(self, truth: Detection) -> list[Rows]:
        return [ragged([cell_of(boxes, truth.classes) for boxes in truth.boxes])]

    def exported(self, values: FloatArray, outcome: OutcomeColumns) -> dict[str, list[Any]]:
        cells = [
            cell_of(boxes, outcome.options["classes"], "score") if is_scored else None
            for boxes, is_scored in zip(values, present(values), strict=True)
        ]
        return {BOXES: cells}


def _categories(table: Table) -> Mapping[str, str]:
    return table.categories if isinstance(table, CocoTable) else {}


def _class_names(table: Table) -> list[str]:
    if categories := _categories(table):
        return list(categories.values())
    return [str(label) for label in set(image_tables.objects_in(table).labels) if label is not None]


def _agree(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    return all(
        class_key(ours[key]) == class_key(theirs[key]) for key in ours.keys() & theirs.keys()
    )
