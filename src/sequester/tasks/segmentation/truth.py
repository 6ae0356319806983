"""The outcome of a segmentation task."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sequester.analysis.inputs import Truth
from sequester.analysis.task import AnyTask
from sequester.images.masks import outline_of
from sequester.metrics.arrays import BoolArray, Rows
from sequester.ragged import Ragged, are_equal, is_ragged, present, sort_keys
from sequester.tasks import get_task


@dataclass(frozen=True)
class Segmentation(Truth):
    """Each case's mask. Once measured, it is a row with 1 for each structure that the case has."""

    masks: Ragged
    classes: tuple[str, ...] | None = None
    """The structures' labels. By default, all that a true mask has."""
    tolerance: float | None = None
    unit: str | None = None
    """Of distances, once measured."""
    known: dict[Any, Any] = field(default_factory=dict, repr=False)
    """The measures of each pair of masks so far, which all parts of these cases share."""

    def __len__(self) -> int:
        return len(self.masks)

    @property
    def task(self) -> AnyTask:
        return get_task("segmentation")

    @property
    def labelled(self) -> BoolArray:
        return present(self.masks)

    @property
    def sort_keys(self) -> tuple[Rows, ...]:
        if not is_ragged(self.masks):
            return tuple(self.masks.T)
        sizes = np.full(len(self), np.nan)
        sizes[self.labelled] = [len(outline_of(each)[1]) for each in self.masks[self.labelled]]
        return sort_keys(self.masks)[0], sizes

    def take(self, rows: Rows) -> Self:
        return replace(self, masks=self.masks[rows])

    def equals(self, other: Truth) -> bool:
        return (
            isinstance(other, Segmentation)
            and (self.classes, self.tolerance) == (other.classes, other.tolerance)
            and are_equal(self.masks, other.masks)
        )
