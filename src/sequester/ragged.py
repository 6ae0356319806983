"""Outcomes and predictions that are not a row of numbers: an image's boxes, or its mask.

They are held in an array of objects, one per case, with NaN for a case that has none. Boxes are an
array with a row each. A mask that is stored is text, which starts with its digest.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sequester.limits import MAX_OBJECT_CLASSES

Ragged = NDArray[Any]

_FREQUENCIES = np.sqrt([[2, 3, 5, 7, 11, 13], [29, 23, 19, 17, 3, 2], [6, 1, 10, 14, 21, 15]])


def ragged(items: Sequence[Any]) -> Ragged:
    """Return an array of one object per case, even if all are arrays of one shape."""
    return np.fromiter(items, dtype=object, count=len(items))


def is_ragged(values: NDArray[Any]) -> bool:
    """Tell boxes or masks from numbers."""
    return bool(values.dtype == object)


def present(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which cases have all of their values.

    >>> present(ragged([np.empty((0, 6)), np.nan])).tolist()
    [True, False]
    """
    if is_ragged(values):
        return np.array([not isinstance(item, float) for item in values], dtype=bool)
    missing = np.isnan(values)
    return np.asarray(~missing if missing.ndim == 1 else ~missing.any(axis=1))


def are_equal(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Tell whether two arrays hold the same for every case."""
    return bool(np.array_equal(as_numbers(first), as_numbers(second), equal_nan=True))


def are_close(first: NDArray[Any], second: NDArray[Any], tolerance: float) -> bool:
    """Tell whether two arrays hold nearly the same for every case. Masks must be equal."""
    if first.shape != second.shape:
        return False
    if any(isinstance(item, np.ndarray) for item in (first if is_ragged(first) else ())):
        tolerance *= 10  # The numbers that stand for boxes move further than a coordinate does.
    return bool(np.allclose(as_numbers(first), as_numbers(second), tolerance, tolerance, True))


def sort_keys(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return rows of numbers that order the cases by content. It is quicker than `as_numbers`."""
    if not is_ragged(values):
        return np.atleast_2d(values.T)
    keys = [
        (item @ _FREQUENCIES[0]).sum() if isinstance(item, np.ndarray) else _of_one(item)[0]
        for item in values
    ]
    # Rounding hides the order of the sum.
    return np.array([keys], dtype=np.float32).astype(np.float64)


def as_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    """Return four numbers per case that stand for its boxes or mask, and numbers as they are.

    Those of boxes do not depend on their order, and move about as much as one coordinate does.
    Those of a mask change with any voxel.
    """
    if not is_ragged(values):
        return values
    return np.array([_of_one(item) for item in values], dtype=np.float64).reshape(-1, 4)


def _of_one(item: Any) -> list[float]:
    if isinstance(item, str):
        return [int(item[start : start + 4], 16) / 2**16 for start in (0, 4, 8, 12)]
    if not isinstance(item, np.ndarray):
        return [np.nan] * 4
    scaled = np.column_stack([item[:, 0], np.arcsinh(item[:, 1:])])
    waves = np.sin(1 + scaled @ _FREQUENCIES.T).sum(axis=0) / np.sqrt(max(len(item), 1))
    return [np.log(2 + len(item)), *waves]


def to_bytes(values: Ragged) -> list[bytes | None]:
    """Return each case's boxes or mask as bytes, for storage."""
    return [None if isinstance(item, float) else _to_bytes(item) for item in values]


def _to_bytes(item: Any) -> bytes:
    return b"M" + item.encode() if isinstance(item, str) else b"B" + item.astype("<f8").tobytes()


def from_bytes(stored: Sequence[bytes | None]) -> Ragged:
    """Read what `to_bytes` made. Anything else raises `ValueError`."""
    return ragged([_from_bytes(item) if isinstance(item, bytes) else np.nan for item in stored])


def _from_bytes(item: bytes) -> Any:
    if re.match(b"M[0-9a-f]{64}:[^:]*:[^:]*:", item):
        return item[1:].decode()
    boxes = np.frombuffer(item[1:], "<f8").reshape(-1, 6)
    is_sound = np.isfinite(boxes).all() and (boxes[:, [0, 3, 4]] >= 0).all()
    if item[:1] != b"B" or not is_sound or (boxes[:, 0] >= MAX_OBJECT_CLASSES).any():
        raise ValueError("neither boxes nor a mask")
    return boxes
