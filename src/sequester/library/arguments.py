"""Turn the arrays, lists and pandas objects of the library's users into checked inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.data import is_missing
from sequester.analysis.inputs import Indeterminate, Prediction
from sequester.errors import InputError, listing
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.multiclass import as_certainties
from sequester.schema.indeterminate import IndeterminateRule
from sequester.tasks.multiclass.truth import Multiclass

Seed = int | np.random.Generator | None


def seed_from(rng: Seed) -> int:
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**63))
    return rng


def numbers(values: ArrayLike, name: str, *, dimensions: int = 1) -> FloatArray:
    """Return floats, with NaN for a missing value."""
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values)
        if array.dtype.kind in "mM":
            raise TypeError(f"it holds {array.dtype}. Give a duration in one unit, such as days.")
        if array.dtype == object:
            with np.errstate(invalid="ignore"):  # Python 3.14 raises that flag to compare a NaN.
                array = np.where(np.vectorize(is_missing, otypes=[bool])(array), np.nan, array)
        array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if dimensions == 1 and array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != dimensions:
        wanted = "one number per case" if dimensions == 1 else "a column for each class"
        hint = " From predict_proba, pass the positive class's column." * (array.ndim == 2)
        raise InputError(f"{name} has shape {array.shape}; give {wanted}.{hint}")
    return array


def _distinct(labels: ArrayLike, name: str) -> tuple[list[Any], IntArray]:
    """Return the distinct labels and each row's place among them, or -1 if it has none."""
    array = np.asanyarray(labels, dtype=None if hasattr(labels, "dtype") else object)
    if array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} has shape {array.shape}; give one label per case.")
    if array.dtype.kind in "biu" and not np.ma.is_masked(array):
        values, place = np.unique(array, return_inverse=True)
        return values.tolist(), place
    rows = array.tolist()
    seen = [label for label in dict.fromkeys(rows) if not is_missing(label)]
    places = {label: place for place, label in enumerate(seen)}
    return seen, np.array([places.get(label, -1) for label in rows], dtype=np.intp)


def binary_labels(
    labels: ArrayLike, positive: object, name: str = "y_true", *, if_more: str = ""
) -> FloatArray:
    """Return 1, 0 and NaN. The positive class is never guessed from the order of names.

    `if_more` is the advice for more than two values.
    """
    seen, place = _distinct(labels, name)
    shown = listing(map(repr, seen))
    if len(seen) > 2:
        raise InputError(f"{name} holds more than two values: {shown}. {if_more}".rstrip())
    if positive is None and not all(label in (0, 1) for label in seen):
        way_on = "name the positive one with positive=" if name == "y_true" else "code it so"
        raise InputError(f"{name} holds {shown}, not 0 and 1 or True and False; {way_on}.")
    positive = 1 if positive is None else positive
    spellings = [str(label).casefold().removesuffix(".0") for label in (positive, *seen)]
    if positive not in seen and (len(seen) == 2 or spellings[0] in spellings[1:]):
        raise InputError(f"positive is {positive!r}, but {name} holds {shown}.")
    return np.array([*(float(label == positive) for label in seen), np.nan])[place]


def class_probabilities(
    y_proba: Any, classes: Sequence[object] | None, name: str
) -> tuple[FloatArray, list[object]]:
    """Return a column per class. Named columns are matched by name, and others by position."""
    if isinstance(y_proba, Mapping) or hasattr(y_proba, "columns"):
        columns = {str(column): column for column in getattr(y_proba, "columns", y_proba)}
        names = list(columns.values() if classes is None else classes)
        if set(columns) == set(map(str, names)):
            ordered = [numbers(y_proba[columns[str(each)]], name) for each in names]
            if len(set(map(len, ordered))) != 1:
                raise InputError(f"{name} must hold a column for each class, all of one length.")
            return np.column_stack(ordered), names
        if list(columns.values()) != list(range(len(columns))):
            raise InputError(
                f"The columns of {name} are {listing(columns)}, but the classes are "
                f"{listing(names)}. Name each column after its class."
            )
    values = numbers(y_proba, name, dimensions=2)
    return values, list(range(values.shape[1]) if classes is None else classes)


def class_predictions(
    given: Any, classes: Sequence[object] | None, name: str
) -> tuple[FloatArray, list[object]]:
    """Take probabilities or, where the classes are stated, one predicted class for each case."""
    if classes is None or isinstance(given, Mapping) or np.asarray(given, dtype=object).ndim != 1:
        return class_probabilities(given, classes, name)
    return as_certainties(class_labels(given, classes, name).y_true, len(classes)), list(classes)


def class_labels(labels: ArrayLike, classes: Sequence[object], what: str = "y_true") -> Multiclass:
    names = tuple(map(str, classes))
    if len(set(names)) < len(names):
        raise InputError(f"The classes repeat a name: {listing(names, most=20)}.")
    places: dict[object, int] = {name: place for place, name in enumerate(names)}
    places |= {each: place for place, each in enumerate(classes)}
    seen, row_place = _distinct(labels, what)
    # One missing label turns a pandas column of whole numbers into floats.
    places = {f"{name}.0": place for place, name in enumerate(names)} | places
    codes = [places.get(label, places.get(str(label))) for label in seen]
    if None in codes:
        raise InputError(
            f"{what} holds {seen[codes.index(None)]!r}, but the columns stand for "
            f"{listing(names)}. Name each column's class with classes=, such as model.classes_."
        )
    return Multiclass(np.array([*codes, -1], dtype=np.intp)[row_place], names)


def binary_prediction(
    given: Any, name: str, threshold: float | None, codes: object, rule: IndeterminateRule
) -> Prediction:
    """Return scores, of which those that equal one of `codes` are indeterminate."""
    if codes is None:
        return Prediction(numbers(given, name), threshold)
    cells: Any = np.ma.filled(np.ma.array(given, dtype=object), np.nan)
    listed = set(np.ravel(np.array(codes, dtype=object)).tolist())
    marks = np.vectorize(listed.__contains__, otypes=[bool])(cells)
    scores = numbers(np.where(marks, np.nan, cells), name)
    return Prediction(scores, threshold, Indeterminate(marks.ravel(), rule))
