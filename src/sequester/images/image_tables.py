"""A detection set as a table with one row per image, whose objects are one cell of JSON."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from sequester.errors import InputError, listing
from sequester.images.box_tables import box_list, columns_of_a_box, image_column
from sequester.images.boxes import NAME, NUMBER, ONLY_CLASS, BoxList, distinct_classes
from sequester.images.coco import Annotation, Coco
from sequester.metrics.arrays import FloatArray
from sequester.ragged import Ragged
from sequester.tables import Table, column_key

BOXES, PATH = "boxes", "file_name"
_NOT_OF_THE_CASE = ("id", "license", "coco_url", "flickr_url", "date_captured", BOXES, NAME, NUMBER)


@dataclass(frozen=True)
class CocoTable(Table):
    """It keeps the file's categories, by which a bare list of detections names classes."""

    categories: Mapping[str, str] = field(default_factory=dict)


def table_of_coco(coco: Coco, path: Path, *, files: Collection[str]) -> CocoTable:
    """Give each image its name, its number, its own fields and its objects."""
    classes, columns = coco.classes, dict(coco.cases)
    for name in dict.fromkeys(name for image in coco.images for name in image):
        values = [image.get(name) for image in coco.images]
        is_plain = not any(isinstance(value, list | dict) for value in values)
        if is_plain and column_key(name) not in _NOT_OF_THE_CASE:
            columns[name] = ["" if value is None else str(value).strip() for value in values]
    if PATH in files and PATH in columns:
        folder = _folder_of(columns[PATH], path)
        columns[PATH] = [folder + name for name in columns[PATH]]
    columns[BOXES] = [cell_of(boxes, classes) for boxes in coco.objects(classes)]
    index = pd.RangeIndex(1, len(coco.images) + 1)
    cells = {column_key(name): _text(values, index) for name, values in columns.items()}
    headers = {column_key(name): name for name in columns}
    return CocoTable(coco.source, pd.DataFrame(cells), headers, coco.categories)


def _folder_of(names: list[str], path: Path) -> str:
    """COCO's file names commonly leave out the images' folder."""
    top = path.parent
    if (top / names[0]).exists():
        return ""
    holding = [each.name for each in sorted(top.iterdir()) if (each / names[0]).exists()]
    if len(holding) > 1 and path.stem not in holding:
        raise InputError(
            f"The folders {listing(holding)} each hold {names[0]}. Name {path.name} after the "
            "right one, or put the folder in each file_name."
        )
    return "" if not holding else f"{path.stem if len(holding) > 1 else holding[0]}/"


def table_of_boxes(table: Table, id: str, *, needed: Collection[str]) -> Table:
    """Gather an image's rows, with the columns that are alike in all of them."""
    if table.has(BOXES):
        return table
    key, boxes = image_column(table, id), box_list(table, id, has_scores=False)
    varying = (table.cells.groupby(key).nunique() > 1).any()
    for name in filter(lambda name: varying.get(name, False), needed):
        raise InputError(
            f"In {table.source}, {table.header(name)!r} differs between the rows of one image. "
            "Give it in every row, alike."
        )
    dropped = (columns_of_a_box(table) | set(varying.index[varying])) - {key, *needed}
    cells = table.cells.drop_duplicates(key).drop(columns=list(dropped), errors="ignore")
    classes = distinct_classes(str(label) for label in boxes.labels if label is not None)
    objects = boxes.by_image({key: cells[key].tolist()}, key, classes, {})
    added = {
        column_key(id): cells[key],
        BOXES: _text([cell_of(o, classes) for o in objects], cells.index),
    }
    cells = cells.assign(**added)
    headers = {column_key(id): id, BOXES: BOXES} | table.headers
    return Table(table.source, cells, {name: headers[name] for name in cells.columns})


def _text(values: Sequence[str], index: "pd.Index[Any]") -> "pd.Series[str]":
    return pd.Series(values, index=index, dtype="string[pyarrow]")


def cell_of(boxes: FloatArray, classes: Sequence[str], last: str = "iscrowd") -> str:
    """Write an image's boxes in an order of their own.

    >>> cell_of(np.array([[0, 1, 2, 3, 4, 0]]), ["cat"])
    '[{"category":"cat","bbox":[1,2,3,4],"iscrowd":0}]'
    """
    # Corners that were turned into a width leave noise in the last digit.
    rows = sorted((classes[int(row[0])], *map(_short, row[1:])) for row in boxes.tolist())
    listed = [{"category": row[0], "bbox": row[1:5], last: row[5]} for row in rows]
    return msgspec.json.encode(listed).decode()


def _short(value: float) -> float | int:
    return int(value) if value == int(value) else float(f"{value:.13g}")


def objects_in(table: Table) -> BoxList:
    """List the objects in a table's cells. Images are named by their positions."""
    annotations, decoder = [], msgspec.json.Decoder(list[Annotation])
    for position, cell in enumerate(table.column(BOXES, setting="a detection task")):
        try:
            own = decoder.decode(cell or "[]")
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"{table.cell(BOXES, position)}, which is no list of objects such as "
                f'[{{"category": "{ONLY_CLASS}", "bbox": [0, 0, 5, 5]}}]: {error}.'
            ) from None
        for each in own:
            each.file_name = f"in row {table.cells.index[position]}"
        annotations += own
    return Coco(table.source, annotations).boxes("iscrowd")


def truth_in(table: Table, classes: Sequence[str]) -> Ragged:
    """Return each image's objects, with NaN for an empty cell."""
    rows = [f"in row {row}" for row in table.cells.index]
    boxes = objects_in(table).by_image({NAME: rows}, NAME, classes, {})
    boxes[(table.cells[BOXES] == "").to_numpy(dtype=bool)] = np.nan
    return boxes
