"""The one spelling of each cell, which is what a freeze hashes.

Recorded freezes depend on every rule here. A change to one needs a new `NORMALISATION`.
"""

import math
import unicodedata
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sequester.tables.text import (
    TEXT,
    Text,
    as_series,
    as_text,
    change_where,
    is_ascii,
    map_distinct,
    matches,
)

NORMALISATION = 1

# "-" and "none" are left out: they are real values of a receptor status or a symptom.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", ".")
_WORDS = {
    **dict.fromkeys(MISSING, ""),
    **dict.fromkeys(("true", "yes"), "1"),
    **dict.fromkeys(("false", "no"), "0"),
    **dict.fromkeys(("+inf", "infinity", "+infinity"), "inf"),
    "-infinity": "-inf",
}
_SPELLINGS = pa.array(list(_WORDS), TEXT)
_MEANINGS = pa.array(list(_WORDS.values()), TEXT)

# No leading zero, so that a code such as 007 stays text.
_NUMBER = r"[-+\x{2212}]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_INTEGER = r"0|-?[1-9][0-9]*"
_EXACT_INTEGERS = 2**53
_FULL_WIDTH = {letter + 0xFEE0: letter for letter in range(ord("a"), ord("z") + 1)}
_SAMPLE = 2_000


def canonical(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Return each cell in its one spelling. No cell's result depends on another cell.

    >>> canonical(pd.Series(["63.0", ".70", "1E3", "007", "Yes", "N/A", "Basel"])).tolist()
    ['63', '0.7', '1000', '007', '1', '', 'basel']
    """
    return as_series(canonical_text(as_text(cells)), cells.index, cells.name)


def canonical_text(text: Text) -> Text:
    """Do the work of `canonical` on an Arrow array."""
    if len(text) > _SAMPLE and len(text[:_SAMPLE].unique()) < _SAMPLE / 2:
        encoded = text.dictionary_encode()
        return _respell(encoded.dictionary).take(encoded.indices)
    return _respell(text)


def _respell(text: Text) -> Text:
    numeric = matches(text, _NUMBER)
    return change_where(change_where(text, numeric, _respell_numbers), ~numeric, _respell_words)


def _respell_words(text: Text) -> Text:
    folded = pc.ascii_lower(text) if is_ascii(text) else map_distinct(text, fold_case)
    return pc.coalesce(_MEANINGS.take(pc.index_in(folded, _SPELLINGS)), folded)


def fold_case(cell: str) -> str:
    """Return the form in which words are compared."""
    return unicodedata.normalize("NFC", cell.casefold().translate(_FULL_WIDTH))


def plain_minus(text: Text) -> Text:
    """Replace the typographic minus sign."""
    return text if is_ascii(text) else pc.replace_substring(text, "\u2212", "-")


def _respell_numbers(text: Text) -> Text:
    text = plain_minus(text)
    values = text.cast(pa.float64())
    size = np.abs(values.to_numpy())
    # In this range Arrow prints what Python prints, and many times faster.
    usual = (size >= 1e-4) & (size < 1e9)
    printed = values.cast(TEXT)
    if usual.all():
        return printed
    unusual = pa.array(~usual)
    return pc.replace_with_mask(printed, unusual, _respell_unusual(text.filter(unusual)))


def _respell_unusual(text: Text) -> Text:
    settled = matches(text, _INTEGER)
    return change_where(text, ~settled, lambda cells: map_distinct(cells, _respell_number))


def _respell_number(cell: str) -> str:
    value = float(cell)
    if math.isinf(value):
        return cell.lower()
    if abs(value) >= _EXACT_INTEGERS:
        return str(round(Decimal(cell)))
    return str(int(value)) if value.is_integer() else repr(value)
