"""Subgroups of a quantity, by cut points."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sequester.tables.table import Table


def band_names(cuts: Sequence[float]) -> list[str]:
    """Name the bands in rising order. A value that equals a cut starts the higher one.

    >>> band_names([50, 70.5])
    ['under 50', '50 to under 70.5', '70.5 or more']
    """
    between = [f"{low:.12g} to under {high:.12g}" for low, high in pairwise(cuts)]
    return [f"under {cuts[0]:.12g}", *between, f"{cuts[-1]:.12g} or more"]


def levels_of(
    table: "Table",
    column: str,
    cuts: Sequence[float] | None,
    *,
    setting: str,
    missing: Sequence[str],
) -> NDArray[Any]:
    """Return each row's band if there are cuts, and otherwise its value; None if it has none."""
    from sequester.tables import group_labels, numbers

    if cuts is None:
        return group_labels(table, column, setting=setting, missing=missing)
    values = numbers(table, column, setting=setting, missing=missing)
    names = np.array([*band_names(cuts), None], dtype=object)
    return names[np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right"))]
