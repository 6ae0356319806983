"""The outcome of a multiclass task."""

from dataclasses import dataclass, replace
from typing import Self

from sequester.analysis.inputs import Truth
from sequester.analysis.task import AnyTask
from sequester.metrics.arrays import BoolArray, IntArray, Rows
from sequester.tasks import get_task


@dataclass(frozen=True)
class Multiclass(Truth):
    """Each label is a position in `classes`, or -1 for a case with no label."""

    y_true: IntArray
    classes: tuple[str, ...]

    @property
    def task(self) -> AnyTask:
        return get_task("multiclass")

    @property
    def labelled(self) -> BoolArray:
        return self.y_true >= 0

    @property
    def sort_keys(self) -> tuple[Rows, ...]:
        return (self.y_true,)

    def take(self, rows: Rows) -> Self:
        return replace(self, y_true=self.y_true[rows])
