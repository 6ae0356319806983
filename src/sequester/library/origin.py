"""What a result keeps of its cases, so that curves cost nothing until a plot asks for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.curves import curves_of
from sequester.analysis.data import Data, factorize, validate_inputs
from sequester.analysis.inputs import Prediction, Truth
from sequester.analysis.task import AnyTask
from sequester.metrics.arrays import IntArray
from sequester.schema.results import Curve


@dataclass(frozen=True)
class Origin:
    """Without `data` a result has no curves. Leave it out where plain ones would mislead."""

    task: AnyTask | None = None
    level: float | None = None
    data: Data | None = None
    subgroups: Mapping[str, tuple[IntArray, list[str]]] = field(default_factory=dict)

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """The model's curves, on all the cases that it scored."""
        from sequester.report.two_scores import curves_of_decisions

        if self.data is None or self.level is None:
            return {}
        curves = curves_of(self.data.first_model(), self.level)
        return curves_of_decisions(curves) if self.data.models[0].only_classes else curves

    @cached_property
    def paired(self) -> tuple[Self, Self]:
        """The model and the comparator, each alone, on the cases that both scored."""
        if self.data is None or len(self.data.models) < 2:
            return self.without_cases(), self.without_cases()
        shared = self.data.take(self.data.usable)
        first, second = (
            replace(self, data=replace(shared, models=(model,)), subgroups={})
            for model in shared.models
        )
        return first, second

    def __getstate__(self) -> dict[str, Any]:
        """A pickled result holds its curves, and no case's label or prediction."""
        if self.data is None:
            return vars(self)
        return vars(self.without_cases()) | {"curves": self.curves, "paired": self.paired}

    def within(self, column: str, level: str) -> Self:
        """Keep one level of a subgroup."""
        if self.data is None or column not in self.subgroups:
            return self.without_cases()
        codes, names = self.subgroups[column]
        rows = np.flatnonzero(codes == names.index(level))
        return replace(self, data=self.data.take(rows), subgroups={})

    def take(self, rows: IntArray) -> Self:
        """Keep some of the cases."""
        groups = {name: (codes[rows], names) for name, (codes, names) in self.subgroups.items()}
        return replace(
            self, data=None if self.data is None else self.data.take(rows), subgroups=groups
        )

    def without_cases(self) -> Self:
        """Keep only what names the metrics and their limits."""
        return replace(self, data=None, subgroups={})


def origin_of(
    truth: Truth,
    model: Prediction,
    against: Prediction | None,
    subject: ArrayLike | None,
    subgroups: Mapping[str, ArrayLike],
    level: float,
) -> Origin:
    """Keep the inputs of an assessment."""
    data = validate_inputs(truth, model, against, subject)
    groupings = {name: factorize(rows, len(data), name) for name, rows in subgroups.items()}
    return Origin(truth.task, level, data, groupings)
