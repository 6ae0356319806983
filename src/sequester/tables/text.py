"""Operations on whole columns of text, held as Arrow arrays without nulls."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sequester.tables.names import tidy_cell

Text: TypeAlias = Any
"""An Arrow array of large strings. Arrow ships no type information."""

Mask: TypeAlias = NDArray[np.bool_]

TEXT = pa.large_string()
_SERIES_TYPE = pd.StringDtype("pyarrow", na_value=np.nan)


def as_text(cells: Any) -> Text:
    """Return a series, a list or an Arrow column as one array, with "" for null."""
    array = cells if isinstance(cells, pa.Array | pa.ChunkedArray) else pa.array(cells, TEXT)
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    array = array if array.type == TEXT else array.cast(TEXT)
    return array.fill_null("") if array.null_count else array


def as_series(text: Text, index: "pd.Index[Any]", name: Any = None) -> "pd.Series[str]":
    """Wrap an array for pandas without copying it."""
    return pd.Series(pd.array(text, dtype=_SERIES_TYPE), index=index, name=name, copy=False)


def as_mask(flags: Any) -> Mask:
    """Return Arrow booleans as NumPy booleans."""
    return np.asarray(flags.to_numpy(zero_copy_only=False), dtype=bool)


def matches(text: Text, pattern: str) -> Mask:
    """Tell which cells match a regular expression from end to end."""
    return as_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def is_empty(text: Text) -> Mask:
    """Tell which cells hold nothing."""
    return np.asarray(pc.binary_length(text).to_numpy() == 0)


def may_hold(text: Text, characters: str) -> bool:
    """Tell quickly whether any cell may hold one of these ASCII characters. False is certain."""
    content = _content(text)
    return any((content == ord(character)).any() for character in characters)


def is_ascii(text: Text) -> bool:
    """Tell quickly whether all cells are ASCII. True is certain."""
    return bool(_content(text).max(initial=0) < 128)


def _content(text: Text) -> NDArray[np.uint8]:
    return np.frombuffer(text.buffers()[2] or b"", dtype=np.uint8)


def distinct(text: Text) -> tuple[list[str], NDArray[np.intp]]:
    """Return the different cells in order of appearance, and each row's place among them."""
    encoded = text.dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.intp)


def map_distinct(text: Text, change: Callable[[str], str]) -> Text:
    """Apply a Python function once to each different cell."""
    values, codes = distinct(text)
    return pa.array([change(value) for value in values], TEXT).take(codes)


def change_where(text: Text, where: Mask, change: Callable[[Text], Text]) -> Text:
    """Apply a function of arrays to the chosen cells only."""
    if not where.any():
        return text
    if where.all():
        return change(text)
    chosen = pa.array(where)
    return pc.replace_with_mask(text, chosen, change(text.filter(chosen)))


def tidy(text: Text) -> Text:
    """Apply `tidy_cell` to a column."""
    if not is_ascii(text) or may_hold(text, "\r"):
        unusual = as_mask(pc.match_substring_regex(text, r"[^\x00-\x0c\x0e-\x7f]"))
        text = change_where(text, unusual, lambda cells: map_distinct(cells, tidy_cell))
    has_space = _content(text).min(initial=255) <= ord(" ")
    return pc.utf8_trim_whitespace(text) if has_space else text
