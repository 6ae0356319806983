"""The outcome of a multi-label task."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sequester.analysis.inputs import Truth
from sequester.analysis.task import AnyTask
from sequester.metrics.arrays import BoolArray, FloatArray, Rows
from sequester.tasks import get_task


@dataclass(frozen=True)
class Multilabel(Truth):
    """A column for each of `classes`: 1 is present, 0 is absent and NaN is unknown."""

    y_true: FloatArray
    classes: tuple[str, ...]

    @property
    def task(self) -> AnyTask:
        return get_task("multilabel")

    @property
    def labelled(self) -> BoolArray:
        return np.asarray(~np.isnan(self.y_true).all(axis=1))

    @property
    def sort_keys(self) -> tuple[Rows, ...]:
        return tuple(np.nan_to_num(self.y_true, nan=-1).T)

    def take(self, rows: Rows) -> Self:
        return replace(self, y_true=self.y_true[rows])
