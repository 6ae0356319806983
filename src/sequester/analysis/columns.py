"""Features as arrays of numbers, for the analyses that compare, balance or learn from them."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from sequester.limits import FEWEST_IN_LEVEL
from sequester.metrics.arrays import FloatArray, IntArray, Rows

MOST_LEVELS = 20


@dataclass(frozen=True)
class Column:
    """One feature. Text is held as positions in its sorted `levels`. NaN is missing."""

    name: str
    values: FloatArray
    levels: pd.Index | None = None

    @classmethod
    def of(cls, name: str, cells: pd.Series) -> Self:
        if pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(dtype=float, na_value=np.nan)
            # Adding 0 turns -0 into 0, so that equal values hash alike.
            return cls(name, np.where(np.isfinite(values), values + 0.0, np.nan))
        codes, levels = pd.factorize(cells, sort=True)
        return cls(name, np.where(codes < 0, np.nan, codes), pd.Index(levels).astype(str))

    @property
    def observed(self) -> FloatArray:
        return self.values[~np.isnan(self.values)]

    @property
    def kind(self) -> Literal["numeric", "binary", "text"]:
        if self.levels is not None:
            return "text"
        observed = self.observed
        is_binary = len(observed) > 0 and ((observed == 0) | (observed == 1)).all()
        return "binary" if is_binary else "numeric"

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])

    def level_counts(self) -> IntArray:
        n_levels = 0 if self.levels is None else len(self.levels)
        return np.bincount(self.observed.astype(np.int64), minlength=n_levels)

    def common_levels(self) -> IntArray:
        """The positions of the levels with enough cases to be treated alone, largest first."""
        counts = self.level_counts()
        largest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        return largest[counts[largest] >= FEWEST_IN_LEVEL]


def columns_of(features: pd.DataFrame) -> list[Column]:
    return [Column.of(str(name), cells) for name, cells in features.items()]


def concatenated(first: Column, second: Column) -> Column | None:
    """One column under the other, or None when one holds numbers and the other text."""
    if first.levels is None and second.levels is None:
        return Column(first.name, np.concatenate([first.values, second.values]))
    if any(part.levels is None and len(part.observed) for part in (first, second)):
        return None
    own = [pd.Index([], dtype=str) if c.levels is None else c.levels for c in (first, second)]
    levels = own[0].union(own[1]).sort_values()
    parts = []
    for column, names in zip((first, second), own, strict=True):
        positions = np.append(levels.get_indexer(names), np.nan)
        parts.append(positions[np.nan_to_num(column.values, nan=-1).astype(np.int64)])
    return Column(first.name, np.concatenate(parts), levels)


def centred_ranks(values: FloatArray) -> FloatArray:
    """Each value's place between -1/2 and 1/2. Ties share a place, and NaN gets the middle, 0.

    >>> centred_ranks(np.array([7.0, np.nan, 1.0, 7.0, 9.0])).tolist()
    [0.0, 0.0, -0.375, 0.0, 0.375]
    """
    present = ~np.isnan(values)
    _, position, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    ranks = np.zeros(len(values))
    ranks[present] = (np.cumsum(counts) - counts / 2)[position] / present.sum() - 0.5
    return ranks


def design(columns: list[Column], *, spread: bool) -> tuple[FloatArray, list[str]]:
    """A matrix to learn from, free of outliers and gaps, and the feature behind each column.

    Numbers become ranks, and with `spread` squared ranks too. Common levels of text and missing
    values become indicators. What does not vary is left out.
    """
    terms, names = [], []
    for column in columns:
        candidates = [np.isnan(column.values).astype(float)]
        if column.levels is not None:
            candidates += [(column.values == code).astype(float) for code in column.common_levels()]
        else:
            ranks = centred_ranks(column.values)
            candidates += [ranks, ranks**2] if spread and column.kind == "numeric" else [ranks]
        varying = [term for term in candidates if np.ptp(term) > 1e-12]
        terms += varying
        names += [column.name] * len(varying)
    return np.array(terms).T, names


def quantile_groups(values: FloatArray, count: int) -> IntArray:
    """Cut numbers into at most `count` ordered groups of about equal size, keeping ties together.

    >>> quantile_groups(np.array([5.0, 1.0, 1.0, 1.0, 3.0, 4.0]), 2).tolist()
    [1, 0, 0, 0, 1, 1]
    """
    groups = np.floor((centred_ranks(values) + 0.5) * count)
    return np.unique(groups, return_inverse=True)[1].astype(np.int64)


def rounded(value: float) -> float | None:
    """Six significant digits, which hide the order of summation; None for what is not finite."""
    return float(f"{value:.6g}") if np.isfinite(value) else None
