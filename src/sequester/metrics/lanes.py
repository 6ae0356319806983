"""What a kernel needs to treat many weightings as one number.

A band is a stretch of neighbouring weightings, and lanes are their values in one row. Lanes take
the four operations of arithmetic and `>`. Here they are NumPy arrays, and one band spans the block.
In compiled code they are vector registers: see `vectors.py`.
"""

import math
from typing import Any

import numpy as np

from sequester.metrics.arrays import BoolArray, FloatArray

Lanes = FloatArray


def bands(block: Any) -> range:
    """Return where each band of the block's columns starts."""
    return range(1)


def filled(block: Any, value: float) -> Lanes:
    """Return this value in every lane."""
    return np.full(block.shape[1], value)


def load(block: Any, row: int, band: int) -> Lanes:
    """Return a row's part in the band, as floats. Lanes past the block's edge hold 0."""
    lanes: Lanes = block[row].astype(np.float64)
    return lanes


def store(block: FloatArray, row: int, band: int, lanes: Lanes) -> None:
    block[row] = lanes


def choose(holds: BoolArray, then: Lanes | float, otherwise: Lanes | float) -> Lanes:
    return np.where(holds, then, otherwise)


def anywhere(holds: BoolArray) -> bool:
    return bool(holds.any())


def exp(lanes: Lanes) -> Lanes:
    """Return the C library's exponentials, as compiled code has them. NumPy's differ by a digit."""
    return np.array([math.exp(value) for value in lanes.tolist()])
