"""A column as class labels or group names. Names stay as typed; spellings of one name merge."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sequester import limits
from sequester.errors import InputError, listing, suggestion
from sequester.tables.columns import FloatArray, first_cell, is_missing, missing_setting, spellings
from sequester.tables.names import column_key, tidy_cell
from sequester.tables.normalisation import canonical_text, fold_case
from sequester.tables.table import Table, quoted
from sequester.tables.text import as_text, distinct

NO_GROUP = "(missing)"

_MAY_BE_A_CLASS = ("na", "null")
_WHOLE_WITH_POINT = re.compile(r"(0|-?[1-9][0-9]*)\.0+")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def binary_labels(
    table: Table, name: str, *, positive: str | None, setting: str, missing: Sequence[object] = ()
) -> FloatArray:
    """Return 1 for the positive class, 0 for the other and NaN for no label.

    `positive` may be None only for 0 and 1, true and false, or yes and no.
    """
    named = [] if positive is None else [str(positive)]
    keys, names, codes = _labels(table, name, setting, missing, named)
    wanted = _class_keys(named)[0] if named else "1"
    counts = np.bincount(codes[codes >= 0], minlength=len(keys))
    shown = listing(quoted(value) for value in sorted(names))
    if len(keys) > 2:
        rarest = min(range(len(keys)), key=lambda code: (keys[code] == wanted, counts[code]))
        raise InputError(
            f"{table.cell(name, int(np.argmax(codes == rarest)))}, but {setting} needs two values "
            f"and finds {len(keys):,}: {shown}. Correct it, or list it under "
            f"{missing_setting(setting)} if it means that the label is missing."
        )
    column = f"{table.source}, column {table.header(name)!r}"
    positive_setting = "--positive" if setting.startswith("--") else "outcome.positive"
    if positive is None and not set(keys) <= {"0", "1"}:
        meaning = "the value that marks an event" if "event" in setting else "the positive class"
        raise InputError(
            f"{column} holds {shown}. Set {positive_setting} to {meaning}; it is never guessed."
        )
    if len(keys) == 2 and wanted not in keys:
        raise InputError(
            f"{positive_setting} is {positive!r}, but {column} holds {shown}. Name one of them."
        )
    if keys == [wanted]:
        _refuse_doubtful_class(table, name, setting, missing, keys, "rename the class")
    return np.array([*(key == wanted for key in keys), np.nan], dtype=np.float64)[codes]


def class_labels(
    table: Table,
    name: str,
    *,
    setting: str,
    missing: Sequence[object] = (),
    classes: Sequence[str] | None = None,
) -> tuple[NDArray[np.int64], list[str]]:
    """Return each row's class as a position in the list of names, or -1 for no label.

    With `classes` None the names are those found, numbers first and in order.
    """
    keys, names, codes = _labels(table, name, setting, missing, classes or ())
    if len(keys) > limits.MAX_CLASSES:
        raise InputError(
            f"{table.source}, column {table.header(name)!r} holds {len(keys):,} different values, "
            f"and the limit is {limits.MAX_CLASSES:,} classes. Check {setting}."
        )
    if classes is None:
        way_on = "list every class under outcome.classes"
        _refuse_doubtful_class(table, name, setting, missing, keys, way_on)
        order = sorted(range(len(keys)), key=lambda code: _natural_order(keys[code]))
        classes = [names[code] for code in order]
    positions = {key: position for position, key in enumerate(_class_keys(classes))}
    if len(positions) < len(classes):
        raise InputError(
            f"Two of the classes {listing(classes, most=20)} are spellings of one name."
        )
    for code, key in enumerate(keys):
        if key not in positions:
            raise InputError(
                f"{first_cell(table, name, codes == code)}, which is not one of the classes. "
                + suggestion(names[code], classes)
            )
    return np.array([*(positions[key] for key in keys), -1], dtype=np.int64)[codes], list(classes)


def classes_as_labelled(
    table: Table, name: str, classes: Sequence[str], *, setting: str
) -> list[str]:
    """Sort class names that were taken from headers, and spell each as the labels do."""
    values, codes = distinct(as_text(table.column(name, setting=setting)))
    keys, names, _ = _merge(values, [column_key(key) for key in _class_keys(values)], codes)
    typed = dict(zip(keys, names, strict=True))
    wanted = zip((column_key(key) for key in _class_keys(classes)), classes, strict=True)
    ordered = sorted(wanted, key=lambda pair: _natural_order(pair[0]))
    return [typed.get(key, header) for key, header in ordered]


def classes_in_use(labels: "pd.Series[str]", classes: Sequence[str]) -> list[str]:
    """Return those class names, taken from headers, that some label spells."""
    used = {column_key(key) for key in _class_keys(labels.unique().tolist())}
    pairs = zip(classes, _class_keys(classes), strict=True)
    return [name for name, key in pairs if column_key(key) in used]


def group_labels(
    table: Table, name: str, *, setting: str, missing: Sequence[object] = ()
) -> NDArray[np.object_]:
    """Return each row's group. Only an empty cell or a listed code is missing: NA is a name."""
    text = as_text(table.column(name, setting=setting))
    values, codes = distinct(text)
    absent = _listed(values, missing)
    keys = ["" if gone else _group_key(value) for value, gone in zip(values, absent, strict=True)]
    _, names, codes = _merge(values, keys, codes)
    if len(names) > limits.MAX_SUBGROUP_LEVELS:
        raise InputError(
            f"{table.source}, column {table.header(name)!r} holds {len(names):,} different values, "
            f"and the limit for {setting} is {limits.MAX_SUBGROUP_LEVELS:,}. "
            "Add a column that puts them in bands, and name that."
        )
    return np.array([*names, NO_GROUP], dtype=object)[codes]


def holds_code(
    table: Table, name: str, codes: Sequence[object], *, setting: str
) -> NDArray[np.bool_]:
    """Tell which cells hold one of some codes, letter case and the spelling of a number aside."""
    values, places = distinct(as_text(table.column(name, setting=setting)))
    return np.array(_listed(values, codes), dtype=bool)[places]


def usual_spellings(table: Table, name: str) -> dict[str, str]:
    """Return the commonest way in which each level of a feature was typed."""
    values, codes = distinct(as_text(table.cells[column_key(name)]))
    keys, names, _ = _merge(values, canonical_text(as_text(pd.Series(values))).to_pylist(), codes)
    return dict(zip(keys, names, strict=True))


def merges_numbers(table: Table, name: str) -> bool:
    """Tell whether a group is written both as 1 and as 1.0, which release 0.1.0 kept apart."""
    values = table.cells[column_key(name)].unique()
    return len(set(map(_group_key, values))) < len(set(map(_word_key, values)))


def _group_key(value: str) -> str:
    """pandas writes 1 as 1.0 in a column with a gap. Codes such as 1.1 and 1.10 stay apart."""
    key = _word_key(value)
    return found[1] if (found := _WHOLE_WITH_POINT.fullmatch(key)) else key


def _word_key(value: str) -> str:
    return " ".join(fold_case(tidy_cell(value)).split())


def _class_keys(names: Sequence[str]) -> list[str]:
    """Spell names canonically, but keep one such as NA, which would otherwise be missing."""
    pairs = zip(spellings(names), names, strict=True)
    return [_word_key(spelled or str(name)) for spelled, name in pairs]


def _listed(values: list[str], missing: Sequence[object]) -> list[bool]:
    if not len(missing):
        return [False] * len(values)
    codes = set(_class_keys([str(code) for code in missing]))
    return [key in codes for key in _class_keys(values)]


def _labels(
    table: Table, name: str, setting: str, missing: Sequence[object], named: Sequence[str]
) -> tuple[list[str], list[str], NDArray[np.intp]]:
    """Return keys, names and each row's class. A class in `named` is never missing."""
    values, codes = distinct(as_text(table.column(name, setting=setting)))
    absent = is_missing(canonical_text(as_text(values)), missing)
    real = set(_class_keys(named))
    pairs = zip(_class_keys(values), absent, strict=True)
    return _merge(values, ["" if gone and key not in real else key for key, gone in pairs], codes)


def _merge(
    values: list[str], keys: list[str], codes: NDArray[np.intp]
) -> tuple[list[str], list[str], NDArray[np.intp]]:
    """Merge values with one key under their commonest spelling. The key "" gets the code -1."""
    counts = np.bincount(codes, minlength=len(values)).tolist()
    names: dict[str, str] = {}
    for code in sorted(range(len(values)), key=lambda code: (-counts[code], values[code])):
        if keys[code]:
            names.setdefault(keys[code], values[code])
    positions = {key: position for position, key in enumerate(names)}
    merged = np.array([positions.get(key, -1) for key in keys], dtype=np.intp)
    return list(names), list(names.values()), merged[codes]


def _natural_order(key: str) -> tuple[bool, float, str]:
    return (False, float(key), key) if _NUMBER.fullmatch(key) else (True, 0.0, key)


def _refuse_doubtful_class(
    table: Table, name: str, setting: str, missing: Sequence[object], keys: list[str], way_on: str
) -> None:
    """Among classes that are words, NA may be North America as well as no label."""
    if all(_NUMBER.fullmatch(key) for key in keys):
        return
    values, codes = distinct(as_text(table.column(name, setting=setting)))
    for code, (value, listed) in enumerate(zip(values, _listed(values, missing), strict=True)):
        if value.lower() in _MAY_BE_A_CLASS and not listed:
            raise InputError(
                f"{first_cell(table, name, codes == code)}, which may be a class or may mean no "
                f"label. List it under {missing_setting(setting)}, or {way_on}."
            )
