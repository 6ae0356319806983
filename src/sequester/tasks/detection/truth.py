"""The outcome of a detection task."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sequester.analysis.inputs import Truth
from sequester.analysis.task import AnyTask
from sequester.metrics.arrays import BoolArray, Rows
from sequester.ragged import Ragged, present, sort_keys
from sequester.tasks import get_task

DEFAULT_IOU, COCO_CAP = 0.5, 100


@dataclass(frozen=True)
class Detection(Truth):
    """Each image's objects: rows of a class's position, x, y, width, height, and 1 for a crowd."""

    boxes: Ragged
    classes: tuple[str, ...]
    iou: float = DEFAULT_IOU
    """The overlap that makes a hit in all but COCO's metrics."""
    max_detections: int = COCO_CAP
    """How many detections of a class in an image count in COCO's metrics."""

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def task(self) -> AnyTask:
        return get_task("detection")

    @property
    def labelled(self) -> BoolArray:
        return present(self.boxes)

    @property
    def sort_keys(self) -> tuple[Rows, ...]:
        sizes = [len(each) if isinstance(each, np.ndarray) else np.nan for each in self.boxes]
        return sort_keys(self.boxes)[0], np.array(sizes, dtype=np.float64)

    def take(self, rows: Rows) -> Self:
        return replace(self, boxes=self.boxes[rows])
