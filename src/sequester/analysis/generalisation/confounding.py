"""A test set in which a confounder says nothing about the outcome."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sequester.analysis.columns import Column, quantile_groups
from sequester.errors import InputError, counted
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray

MOST_DISTINCT_NUMBERS = 10
SUMMARY_GROUPS = 5
# Finest first: the narrower a group, the less of the confounder's effect is left inside it.
MATCHING_GROUPS = (100, 50, 30, 20, 14, 10, 7, 5)
FEWEST_IN_GROUP = 10


def confound_isolating_test(
    y: ArrayLike, z: ArrayLike, *, size: float, rng: int | np.random.Generator
) -> BoolArray:
    """Choose a share `size` of the units so that, among them, z is independent of the class y.

    Every level of z gets the same mix of classes. Numbers are first cut into quantile groups,
    the finest that can fill the set, and missing values are a level. The mix and the shares of
    the levels stay as near to those of the data as the scarce cells allow, so a level that lacks
    a class gives no unit. A unit with y below 0 has no label and is never chosen. Units of one
    cell are told apart by position: give them in a fixed order.

    >>> y, z = np.repeat([0, 0, 1, 1], [40, 10, 10, 40]), np.repeat([0, 1, 0, 1], [40, 10, 10, 40])
    >>> chosen = confound_isolating_test(y, z, size=0.4, rng=0)
    >>> np.bincount(2 * y[chosen] + z[chosen]).tolist()
    [10, 10, 10, 10]
    """
    if not 0 < size < 1:
        raise InputError(f"The size of the test set is {size}; set it between 0 and 1.")
    labelled, classes, confounder = _labelled(y, z)
    wanted = round(size * len(classes))
    groups, quota = _plan(classes, confounder, wanted)
    generator = np.random.default_rng(rng)
    cells = classes * quota.shape[1] + groups
    order = np.lexsort((generator.random(len(cells)), cells))
    place_in_cell = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
    chosen = np.zeros(len(labelled), dtype=bool)
    chosen[np.flatnonzero(labelled)[order]] = place_in_cell < quota.ravel()[cells[order]]
    return chosen


def mutual_information(y: ArrayLike, z: ArrayLike) -> float:
    """How much does z say about the class y, in nats? Many numbers are cut into five groups.

    >>> round(mutual_information([0, 0, 1, 1], ["a", "a", "b", "b"]), 4)
    0.6931
    """
    _, classes, confounder = _labelled(y, z)
    return table_information(_table(classes, confounder))


def table_information(table: IntArray) -> float:
    """The mutual information of the rows and columns of a table of counts, in nats."""
    total = table.sum()
    rows, columns = np.nonzero(table)
    counts = table[rows, columns]
    expected = table.sum(axis=1)[rows] / total * table.sum(axis=0)[columns]
    return max(0.0, float(np.sum(counts / total * np.log(counts / expected))))


def is_continuous(confounder: Column) -> bool:
    return confounder.levels is None and len(np.unique(confounder.observed)) > MOST_DISTINCT_NUMBERS


def level_codes(confounder: Column, *, count: int = SUMMARY_GROUPS) -> IntArray:
    """Number the levels, or `count` quantile groups, from 0. Missing values come last."""
    values = confounder.values.copy()
    if is_continuous(confounder):
        values[~np.isnan(values)] = quantile_groups(confounder.observed, count)
    return np.unique(values, return_inverse=True)[1].astype(np.int64)


def cross_table(rows: IntArray, columns: IntArray) -> IntArray:
    shape = (int(rows.max(initial=0)) + 1, int(columns.max(initial=0)) + 1)
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def confounder_column(name: str, values: ArrayLike) -> Column:
    return Column.of(name, pd.Series(values).infer_objects())


def _table(classes: IntArray, confounder: Column) -> IntArray:
    return cross_table(classes, level_codes(confounder))


def _labelled(y: ArrayLike, z: ArrayLike) -> tuple[BoolArray, IntArray, Column]:
    """Which units have a label; and their classes, numbered from 0, and confounder."""
    codes, confounder = np.asarray(y), confounder_column("z", z)
    if len(codes) != len(confounder.values):
        raise InputError(
            f"There are {counted(len(codes), 'label')} and "
            f"{counted(len(confounder.values), 'value')} of the confounder; they must match."
        )
    labelled = codes >= 0
    classes = np.unique(codes[labelled], return_inverse=True)[1].astype(np.int64)
    return labelled, classes, confounder.take(labelled)


def _plan(classes: IntArray, confounder: Column, wanted: int) -> tuple[IntArray, IntArray]:
    """Each unit's group, and how many units to draw of each class (rows) in each group."""
    n_classes = len(np.unique(classes))
    if n_classes < 2:
        raise InputError(
            "A confound-isolating test set needs two classes of the outcome, and there are "
            f"{n_classes}. Check the outcome column."
        )
    if wanted < 2 * n_classes:
        raise InputError(
            f"A test set of {counted(wanted, 'subject')} cannot hold each of {n_classes} classes "
            "in two levels of the confounder. Raise its size."
        )
    groupings = [level_codes(confounder, count=count) for count in _group_counts(classes)]
    tables = [cross_table(classes, groups) for groups in groupings]
    largest = 0
    # Narrow groups matter more than the prevalence, which is given up first.
    for groups, table in zip(groupings, tables, strict=True):
        if table.all(axis=0).sum() < 2:
            continue
        for evenness in np.linspace(0, 1, 11):
            mix = (1 - evenness) * table.sum(axis=1) / len(classes) + evenness / n_classes
            room = (table / mix[:, None]).min(axis=0)
            capacity = int(room.sum() + 1e-9)
            if capacity >= wanted:
                return groups, _whole(np.outer(mix, _fill(table.sum(axis=0), room, wanted)))
            largest = max(largest, capacity)
    raise InputError(_impossible(wanted, largest, len(classes)))


def _group_counts(classes: IntArray) -> list[int]:
    """Groups must be large enough to hold the rarest class, or chance alone would empty cells."""
    most = min(len(classes) // FEWEST_IN_GROUP, np.bincount(classes).min() // 2)
    return [count for count in MATCHING_GROUPS if count <= most] or [MATCHING_GROUPS[-1]]


def _fill(sizes: IntArray, room: FloatArray, wanted: int) -> FloatArray:
    """Share `wanted` among groups in proportion to their sizes, none beyond its room."""
    low, high = 0.0, 1.0
    for _ in range(60):
        middle = (low + high) / 2
        if np.minimum(middle * sizes, room).sum() < wanted:
            low = middle
        else:
            high = middle
    return np.asarray(np.minimum(high * sizes, room))


def _whole(quota: FloatArray) -> IntArray:
    """Round running totals, so that errors cancel along each class and the total is kept."""
    totals = np.floor(np.cumsum(quota) + 0.5 + 1e-7).astype(np.int64)
    return np.diff(totals, prepend=0).reshape(quota.shape)


def _impossible(wanted: int, largest: int, n: int) -> str:
    if largest == 0:
        return (
            "The confounder cannot be isolated: fewer than two of its levels hold every class of "
            "the outcome. Merge levels, name another column, or collect the missing combinations."
        )
    return (
        f"The confounder is too closely tied to the outcome for a test set of {wanted:,} in which "
        f"the two are independent: at most {largest:,} of the {n:,} subjects can be chosen. "
        f"Set the size to {np.floor(1000 * largest / n) / 1000:g} or less."
    )
