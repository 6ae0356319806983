"""Telling whether an id that occurs in two files is one person or two."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sequester.study.sets.leakage.compared import person_keys
from sequester.study.sets.leakage.copies import SURPRISING, surprise
from sequester.tables import Table, canonical, column_key

_NEIGHBOURS = (-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6)
_MOST_PEOPLE = 20_000
_FEW_GAPS = 1.1


def just_numbered(keys: "pd.Series[str]") -> bool:
    """Tell whether ids count up from 0 or 1, with at most a few gaps."""
    if not keys.str.fullmatch("[0-9]{1,15}").all():
        return False
    numbers = np.unique(keys.astype("int64").to_numpy())
    return bool(numbers[0] <= 1 and numbers[-1] <= _FEW_GAPS * len(numbers))


def agreeing_columns(first: Table, second: Table, person: str, columns: Sequence[str]) -> list[str]:
    """Return the columns on which rows with the same id agree far more often than by chance.

    Two files that are sorted alike agree by position. So chance is measured by pairing each id
    with its neighbours in the order of the ids, which such sorting favours just as much.
    """
    ours, theirs, ids = _paired_rows(first, second, person)
    needed = SURPRISING + math.log(max(len(columns), 1))
    agreeing = []
    for key in columns:
        left, right = canonical(ours.cells[key]), canonical(theirs.cells[key])
        if _evidence(left, right) > needed and not _spells_the_id(left, ids):
            agreeing.append(key)
    return agreeing


def _paired_rows(first: Table, second: Table, person: str) -> tuple[Table, Table, list[str]]:
    """Return one row from each table for each shared id, in the natural order of the ids."""
    positions = []
    for table in (first, second):
        keys = person_keys(table.cells[column_key(person)])
        rows = pd.Series(np.arange(len(keys)), index=pd.Index(keys))
        positions.append(rows[~rows.index.duplicated()])
    shared = positions[0].index.intersection(positions[1].index).tolist()
    ids = sorted(shared, key=lambda key: (len(key), key))
    ids = ids[:: math.ceil(len(ids) / _MOST_PEOPLE)]
    return first.take(positions[0].loc[ids]), second.take(positions[1].loc[ids]), ids


def _evidence(left: "pd.Series[str]", right: "pd.Series[str]") -> float:
    known = (left != "").to_numpy() & (right != "").to_numpy()
    count = int(known.sum())
    ours, theirs = np.split(pd.concat([left[known], right[known]]).factorize()[0], 2)
    shifts = [shift for shift in _NEIGHBOURS if abs(shift) < count]
    by_chance = max((int((ours == np.roll(theirs, shift)).sum()) for shift in shifts), default=0)
    return surprise(int((ours == theirs).sum()), count, (by_chance + 1) / (count + 2))


def _spells_the_id(cells: "pd.Series[str]", ids: list[str]) -> bool:
    """A column such as "scan_17.png" agrees for no other reason than the id."""
    return all(key in cell for key, cell in zip(ids, cells, strict=True))
