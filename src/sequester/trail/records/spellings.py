"""Knowing an id again after a program has saved it in another spelling.

The ledger holds only the digest of an id as it was typed, so today's id is tried in the
spellings that spreadsheets, pandas and R turn into each other.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sequester.trail.records.rows import Digests, isin, short_digests

if TYPE_CHECKING:
    import pandas as pd

_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")
_SAMPLE = 5_000


def _number(text: str, *, width: int = 0, ending: str = "") -> str:
    found = _WHOLE_NUMBER.fullmatch(text)
    return text if found is None else found[1].zfill(width) + ending


_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str.lower,
    str.upper,
    str.title,
    str.capitalize,
    *(partial(_number, ending=ending) for ending in ("", ".0", ",0", ".00", ",00")),
    *(partial(_number, width=width) for width in range(2, 17)),
)


def known_as(texts: Sequence[str], typed: Digests, known: Digests) -> Digests:
    """Return, for each id, the digest under which it is `known`, or else its `typed` one.

    A known id that is here as typed is nobody else's: `a1` and `A1` in one table are two cases.

    >>> typed, known = short_digests(["7.0", "p1", "x"]), short_digests(["007", "P1"])
    >>> known_as(["7.0", "p1", "x"], typed, known).tolist() == [*known, typed[2]]
    True
    """
    found, free = typed.copy(), known[~isin(known, typed)]
    loose = np.flatnonzero(~isin(typed, known))
    for spell in _SPELLINGS:
        if len(loose) == 0 or len(free) == 0:
            break
        sample = loose[:: math.ceil(len(loose) / _SAMPLE)].tolist()
        if isin(free, short_digests(spell(texts[row]) for row in sample)).any():
            digests = short_digests(spell(texts[row]) for row in loose.tolist())
            is_known = isin(digests, free)
            found[loose[is_known]] = digests[is_known]
            loose = loose[~is_known]
    return found


def plain_ids(ids: "pd.Series[str]") -> "pd.Series[str]":
    """Return ids in one spelling, where both sides of a comparison are at hand as text.

    >>> import pandas as pd
    >>> plain_ids(pd.Series(["007", "7.0", "P1", "0", "1.5"])).tolist()
    ['7', '7', 'p1', '0', '1.5']
    """
    return ids.str.lower().str.replace(f"^{_WHOLE_NUMBER.pattern}$", r"\1", regex=True)
