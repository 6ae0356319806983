"""Checks on the score arrays and options that users hand to the comparisons."""

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.inputs import check_alignment, is_between
from sequester.errors import InputError, counted
from sequester.metrics.arrays import FloatArray

_ROUNDING = 1e-12


def finite(
    values: ArrayLike, name: str, *, dimensions: tuple[int, ...] = (1,), at_least: int = 1
) -> FloatArray:
    """Return an array of finite numbers, with at least so many along its first axis."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers only, in rows of one length.") from None
    if array.ndim not in dimensions:
        wanted = " or ".join(str(count) for count in dimensions)
        raise InputError(f"{name} has shape {array.shape}; give a {wanted}-dimensional array.")
    if len(array) < at_least or array.size == 0:
        given = counted(len(array) if array.size else 0, "value" if array.ndim == 1 else "row")
        raise InputError(f"{name} holds {given}; give at least {at_least}.")
    if not np.isfinite(array).all():
        position = np.argwhere(~np.isfinite(array))[0]
        raise InputError(
            f"{name}{position.tolist()} is {array[tuple(position)]}; "
            "leave that run out, for every procedure alike."
        )
    return array


def paired(
    first: ArrayLike,
    second: ArrayLike,
    names: tuple[str, str] = ("a", "b"),
    *,
    dimensions: tuple[int, ...] = (1,),
    at_least: int = 2,
) -> tuple[FloatArray, FloatArray]:
    """Return two arrays of finite numbers that have one shape."""
    check_alignment(first, second)
    one = finite(first, names[0], dimensions=dimensions, at_least=at_least)
    other = finite(second, names[1], dimensions=dimensions, at_least=at_least)
    if one.shape != other.shape:
        raise InputError(
            f"{names[0]} has shape {one.shape} and {names[1]} has shape {other.shape}; "
            "the scores are paired, so give both in the same order."
        )
    return one, other


def between(value: float, name: str, low: float = 0, high: float = 1) -> None:
    """Refuse a number that is not strictly inside a range."""
    if not is_between(value, low, high):
        allowed = f"above {low:g}" if high == np.inf else f"between {low:g} and {high:g}"
        shown = repr(value) if isinstance(value, str) else value
        raise InputError(f"{name} is {shown}; set it {allowed}.")


def rounding_error(*scores: FloatArray) -> float:
    """Return the gap below which two of these scores differ by floating-point error alone."""
    return _ROUNDING * max(float(np.abs(each).max()) for each in scores)


def oriented(scores: FloatArray, higher_is_better: bool) -> FloatArray:
    """Return scores of which the highest is the best."""
    return scores if higher_is_better else -scores
