"""A column as ids, numbers, features or dates. Every refusal names the cell."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sequester import limits
from sequester.errors import InputError, counted, listing
from sequester.tables.calendar import is_date, is_day_count, moment_of, why_no_date
from sequester.tables.names import column_key
from sequester.tables.normalisation import canonical_text, plain_minus
from sequester.tables.table import Table, quoted
from sequester.tables.text import (
    TEXT,
    Mask,
    Text,
    as_mask,
    as_text,
    distinct,
    is_empty,
    matches,
    tidy,
)

FloatArray = NDArray[np.float64]

_NUMBER = r"[-+\x{2212}]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# A number with a unit or a sign of its own, such as "85%", "<5", "(2.5)" or "120 mg".
_MEASUREMENT = r"[-+<>=~(\p{Sc}\x{2264}\x{2265} ]*[0-9.,]*[0-9]\.?(?:[-)%]| ?[^0-9 ]{2,8}| [^0-9])?"
_DATE_WORD = re.compile(r"date(?![a-z])|datetime|datum|fecha|(?<![a-z])(?:dob|dt)(?![a-z])")
_MOSTLY = 0.8
_MANY_VALUES = 20


def identifiers(table: Table, name: str, *, setting: str, unique: bool) -> "pd.Series[str]":
    """Return a column of ids as typed. None may be empty, nor repeated if `unique`."""
    cells = table.column(name, setting=setting)
    text = as_text(cells)
    empty = is_empty(text)
    if empty.any():
        raise InputError(
            f"{first_cell(table, name, empty)}, but {setting} needs a value in every row. "
            "Fill it in, or remove the row."
        )
    if unique and len(text.unique()) < len(text):
        repeats = cells.duplicated().to_numpy()
        value = cells.iloc[int(repeats.argmax())]
        raise InputError(
            f"{table.source}, column {table.header(name)!r} holds {quoted(value)} in rows "
            f"{listing(cells.index[cells == value])} ({counted(int(repeats.sum()), 'repeat')} in "
            f"all), but {setting} must differ from row to row. If one person gives several rows, "
            "give each row its own id and name the person's column as the subject."
        )
    return cells


def numbers(table: Table, name: str, *, setting: str, missing: Sequence[object] = ()) -> FloatArray:
    """Return a column as finite numbers, with NaN where it is missing. True and yes are 1."""
    values, words = _parse_numbers(as_text(table.column(name, setting=setting)), missing)
    if words.any():
        raise _not_a_number(table, name, words, setting)
    return values


def feature(
    table: Table,
    name: str,
    *,
    setting: str,
    missing: Sequence[object] = (),
    numeric: bool | None = None,
    as_typed: bool = False,
) -> "pd.Series[Any]":
    """Return a column for a model: floats or text, with NaN where it is missing.

    With `numeric` None the cells decide. A column that is mostly numbers is numeric, so that a
    stray word is refused and does not turn every measurement into a category.
    """
    cells = table.column(name, setting=setting)
    text = as_text(cells)
    if numeric is not False:
        values, words = _parse_numbers(text, missing)
        if not words.any():
            return pd.Series(values, index=cells.index, name=cells.name)
        if numeric:
            raise _not_a_number(table, name, words, setting)
        if _mostly_numbers(text, values, words):
            refusal = _not_a_number(table, name, words, setting)
            key = "--categorical" if setting.startswith("--") else "data.categorical"
            raise InputError(f"{refusal} If it holds codes, list it under {key}.")
    spelled = canonical_text(text)
    names, codes = distinct(text if as_typed else spelled)
    categories = np.array(names, dtype=object)[codes]
    categories[is_missing(spelled, missing)] = np.nan
    return pd.Series(categories, index=cells.index, name=cells.name, dtype=object)


def dates(table: Table, name: str, *, setting: str) -> NDArray[np.datetime64]:
    """Return a column of dates, with NaT where it is missing."""
    text = as_text(table.column(name, setting=setting))
    values, codes = distinct(pc.if_else(is_missing(canonical_text(text), ()), "", text))
    moments = np.full(len(values), np.datetime64("NaT", "us"))
    for code, value in enumerate(values):
        try:
            if value:
                moments[code] = moment_of(value)
        except ValueError:
            raise InputError(
                f"{first_cell(table, name, codes == code)}, but {setting} needs a date. "
                + why_no_date(value)
            ) from None
    return moments[codes]


def holds_dates(table: Table, name: str) -> bool:
    """Tell whether a column is dates, or is named like dates and holds Excel's counts of days."""
    text = as_text(table.cells[column_key(name)])
    values = text.filter(~is_empty(canonical_text(text))).unique().to_pylist()
    is_named_so = _DATE_WORD.search(column_key(name)) is not None
    return bool(values) and all(
        is_date(value) or (is_named_so and is_day_count(value)) for value in values
    )


def probability_columns(
    table: Table,
    prefix: str,
    classes: Sequence[str] | None,
    *,
    setting: str,
    missing: Callable[[str], Sequence[object]] = lambda column: (),
) -> tuple[FloatArray, list[str]]:
    """Return the columns named `prefix` + class, one for each class, and the class names.

    They are matched to `classes` by name and never by position. With None, every column that
    has the prefix names a class.
    """
    found = prefixed_columns(table, prefix)
    for key in found.values():
        table.refuse_repeated(key, setting=setting)
    names = list(found) if classes is None else list(classes)
    if len(names) > limits.MAX_CLASSES:
        raise InputError(
            f"{table.source} has {len(names):,} classes under {setting}, and the limit is "
            f"{limits.MAX_CLASSES:,}."
        )
    if len(found) < 2:
        raise InputError(
            f"{setting} is {prefix!r}, but {table.source} has {counted(len(found), 'column')} "
            f"whose name begins so. It needs one for each class, named {prefix}<class>."
        )
    keys = [_column_of_class(table, found, prefix, name, setting) for name in names]
    columns = [numbers(table, key, setting=setting, missing=missing(key)) for key in keys]
    for key, values in zip(keys, columns, strict=True):
        outside = (values < 0) | (values > 1 + 1e-6)
        if outside.any():
            raise InputError(
                f"{first_cell(table, key, outside)}, but {setting} needs probabilities from 0 to 1."
            )
    return np.column_stack(columns), names


def prefixed_columns(table: Table, prefix: str) -> dict[str, str]:
    """Map each class name, as typed in a header, to the key of its column."""
    start = column_key(prefix + "x")[:-1]
    found = {}
    for key in table.cells.columns:
        if key.startswith(start) and key != start:
            header = table.header(key)
            ends = (header[cut:] for cut in range(len(header)))
            rest = key.removeprefix(start)
            found[next((end.strip() for end in ends if column_key(end) == rest), rest)] = key
    return found


def _column_of_class(
    table: Table, found: dict[str, str], prefix: str, name: str, setting: str
) -> str:
    if table.has(prefix + name):
        return column_key(prefix + name)
    wanted, *offered = spellings([name, *found])
    keys = [
        key for key, other in zip(found.values(), offered, strict=True) if other == wanted != ""
    ]
    if len(keys) != 1:
        raise InputError(
            f"{table.source} has no column {prefix + name!r} for the class {name!r}, which "
            f"{setting} needs. It has {listing(map(table.header, found.values()), most=20)}."
        )
    return keys[0]


def spellings(values: Sequence[object]) -> list[str]:
    """Return values from a plan or a command line in their canonical spelling."""
    written = [_written(value) for value in values]
    return list(canonical_text(tidy(as_text(written))).to_pylist())


def _written(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else str(value)


def is_missing(spelled: Text, missing: Sequence[object]) -> Mask:
    """Tell which canonical cells are empty or one of the user's codes for missing."""
    if not len(missing):
        return is_empty(spelled)
    return as_mask(pc.is_in(spelled, pa.array(["", *spellings(missing)], TEXT)))


def missing_setting(setting: str) -> str:
    """Name the setting for missing codes: a flag beside other flags, or else the plan's key."""
    return "--missing" if setting.startswith("--") else "data.missing"


def first_cell(table: Table, name: str, where: Mask) -> str:
    """Describe the first of the chosen cells, and count the rest."""
    others = int(where.sum()) - 1
    more = f" ({counted(others, 'more row')} like it)" if others else ""
    return table.cell(name, int(where.argmax())) + more


def _parse_numbers(text: Text, missing: Sequence[object]) -> tuple[FloatArray, Mask]:
    """Return the values, and which cells are neither a finite number nor missing."""
    numeric = matches(text, _NUMBER)
    values = np.full(len(text), np.nan)
    values[numeric] = _floats(text if numeric.all() else text.filter(numeric))
    words = np.isinf(values)
    if not numeric.all():
        spelled = canonical_text(text.filter(~numeric))
        absent = is_missing(spelled, missing)
        truth = matches(spelled, "[01]") & ~absent
        values[np.flatnonzero(~numeric)[truth]] = _floats(spelled.filter(truth))
        words[~numeric] = ~(absent | truth)
    if len(missing):
        codes = as_text(spellings(missing))
        values[np.isin(values, _floats(codes.filter(matches(codes, _NUMBER))))] = np.nan
    return values, words


def _floats(text: Text) -> FloatArray:
    return np.asarray(plain_minus(text).cast(pa.float64()).to_numpy())


def _mostly_numbers(text: Text, values: FloatArray, words: Mask) -> bool:
    """Yes and no do not count as numbers here, since "unknown" is a fair third answer."""
    in_digits = matches(text, _NUMBER) & ~np.isnan(values)
    count = int(in_digits.sum())
    if count >= _MOSTLY * (count + words.sum()):
        return True
    different = text.filter(words | in_digits).unique()
    measurements = int(matches(different, _MEASUREMENT).sum())
    return measurements > _MANY_VALUES and measurements >= _MOSTLY * len(different)


def _not_a_number(table: Table, name: str, words: Mask, setting: str) -> InputError:
    if is_date(table.column(name, setting=setting).iloc[int(words.argmax())]):
        return InputError(
            f"{first_cell(table, name, words)}, a date, but {setting} needs a number there. A "
            "spreadsheet can show a date as a count of days, such as 45292, and a number as a "
            "date. Give the column one format in every table, or leave it out."
        )
    return InputError(
        f"{first_cell(table, name, words)}, but {setting} needs a finite number there. "
        f"Correct it, or list it under {missing_setting(setting)} if it stands for no value."
    )
