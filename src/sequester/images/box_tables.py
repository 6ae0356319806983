"""A table with one row per box."""

from collections.abc import Sequence

import numpy as np

from sequester.errors import InputError, listing
from sequester.images.boxes import NAME, NUMBER, BoxList
from sequester.metrics.arrays import FloatArray
from sequester.tables import Table, column_key, identifiers, numbers

IMAGE_COLUMNS = (NAME, "file_name", "filename", NUMBER, "image_name")
_CLASS_COLUMNS = (
    "class",
    "class_name",
    "category",
    "category_name",
    "label",
    "category_id",
    "class_id",
    "name",
)
_SCORE_COLUMNS = ("score", "confidence", "conf")
_CROWD_COLUMNS = ("iscrowd", "crowd", "difficult")
_CORNERS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x_min", "y_min", "x_max", "y_max"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
_SIZES = (("x", "y", "w", "h"), ("x", "y", "width", "height"), ("left", "top", "width", "height"))
_OF_A_BOX = ("id", "area", "truncated", "occluded", "pose", "segmentation")


def image_column(table: Table, id: str) -> str:
    """Return the key of the column that names the images."""
    found = _first(table, (id, *IMAGE_COLUMNS))
    if found is None:
        table.column(id, setting="the id")
    assert found is not None
    return found


def box_list(table: Table, id: str, *, has_scores: bool) -> BoxList:
    """Read the boxes. A row that has none stands for an image with none."""
    key, geometry = image_column(table, id), _geometry(table)
    identifiers(table, key, setting="a table of boxes", unique=False)
    values = np.column_stack([numbers(table, name, setting="a box") for name in geometry])
    is_filler = (values == 0).all(axis=1) | (values == -1).all(axis=1)
    has_box = ~(np.isnan(values).all(axis=1) | is_filler)
    if geometry in _CORNERS:
        values[:, 2:] -= values[:, :2]
    table, values = table.take(has_box), values[has_box]
    label, rows = _class_column(table, key), table.cells.index
    # Beside an empty cell, pandas writes the class 1 as 1.0.
    labels = (
        None if label is None else table.cells[label].str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    )
    return BoxList(
        table.source,
        lambda position: f"row {rows[position]}",
        NAME if key in ("file_name", "filename") else key,
        table.cells[key].tolist(),
        [None] * len(rows) if labels is None else [cell or None for cell in labels],
        label in ("category_id", "class_id"),
        np.column_stack([values, _scores(table) if has_scores else _crowds(table)]),
    )


def columns_of_a_box(table: Table) -> set[str]:
    """Return the keys of the columns that tell of one box, and so are part of the labels."""
    return {*_geometry(table), *_CLASS_COLUMNS, *_SCORE_COLUMNS, *_CROWD_COLUMNS, *_OF_A_BOX}


def _first(table: Table, names: Sequence[str]) -> str | None:
    return next((column_key(name) for name in names if table.has(name)), None)


def _class_column(table: Table, image: str) -> str | None:
    """YOLO writes a class's number under `class`, and its name under `name`."""
    cells = table.cells
    found = [key for key in _CLASS_COLUMNS if key in cells and key != image]
    if found[:1] == ["class"] and "name" in found and cells["class"].str.fullmatch(r"[\d.]+").all():
        return "name"
    for key in () if found else sorted(set(cells.columns) - columns_of_a_box(table) - {image}):
        if cells[key].nunique() <= len(cells) / 2 and cells.groupby(image)[key].nunique().max() > 1:
            raise InputError(
                f"{table.source} has no column of classes, but {table.header(key)!r} differs "
                "between the boxes of an image. Name it `class` if it is one, or else remove it."
            )
    return next(iter(found), None)


def _geometry(table: Table) -> tuple[str, ...]:
    """Beside corners, or w and h, width and height are commonly the image's."""
    for names in (*_CORNERS, *_SIZES):
        if all(map(table.has, names)):
            return names
    raise InputError(
        f"{table.source} has no columns for a box. Name them x, y, width and height, where x and y "
        "are the smallest corner; or xmin, ymin, xmax and ymax. Convert a box's centre first."
    )


def _scores(table: Table) -> FloatArray:
    if (key := _first(table, _SCORE_COLUMNS)) is None:
        raise InputError(
            f"{table.source} has no column of scores. Name it one of {listing(_SCORE_COLUMNS)}, "
            "and check that truth and detections are not swapped."
        )
    return numbers(table, key, setting="a detection's score")


def _crowds(table: Table) -> FloatArray:
    key = _first(table, _CROWD_COLUMNS)
    flags = np.zeros(len(table.cells)) if key is None else numbers(table, key, setting="a crowd")
    return np.asarray(np.nan_to_num(flags) != 0, dtype=np.float64)
