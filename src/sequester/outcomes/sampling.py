"""Reading sampling weights and strata."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sequester.errors import InputError
from sequester.metrics.arrays import FloatArray, Rows
from sequester.tables import Table, canonical, identifiers, numbers
from sequester.tables.columns import first_cell


@dataclass(frozen=True)
class SamplingColumns:
    """Each row's weight and, if strata are named, its stratum."""

    weight: FloatArray
    stratum: NDArray[Any] | None

    def take(self, rows: Rows) -> Self:
        return type(self)(self.weight[rows], None if self.stratum is None else self.stratum[rows])


def read_sampling(
    table: Table, weight: str, stratum: str | None, *, setting: Callable[[str], str]
) -> SamplingColumns:
    """Read the columns, in which no cell may be empty."""
    weights = numbers(table, weight, setting=setting("weight"))
    if (wrong := np.isnan(weights) | (weights <= 0)).any():
        raise InputError(
            f"{first_cell(table, weight, wrong)}, but {setting('weight')} needs a number above 0 "
            "in every row: how many cases it stands for. Correct it, or remove a row that was "
            "not sampled."
        )
    if stratum is None:
        return SamplingColumns(weights, None)
    names = identifiers(table, stratum, setting=setting("stratum"), unique=False)
    return SamplingColumns(weights, canonical(names).to_numpy(dtype=object))
