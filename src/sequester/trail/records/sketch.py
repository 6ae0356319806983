"""Telling that two sets of predictions agree within 1e-6, without storing either.

Another machine changes a prediction's last digits, so a digest alone is too strict. The cases,
in the order of their ids, are dealt into buckets, and each bucket keeps one randomly weighted sum.
"""

import hashlib
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sequester.ragged import as_numbers
from sequester.schema.entries import StoredSketch
from sequester.trail.records.rows import Mask, splitmix64

TOLERANCE = 1e-6
_FEWEST_CASES_A_BUCKET = 8
_MOST_BUCKETS = 256

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Sketch:
    """What a registration keeps of one model's predictions."""

    digest: str
    shape: list[int]
    scale: float
    """The tolerance is 1e-6 of this, or of a prediction that is larger still."""
    sums: list[float]

    @classmethod
    def of(cls, values: Values) -> "Sketch":
        """Sketch predictions with one row per case."""
        values = as_numbers(values)
        scale = _scale(values)
        sums, _ = _bucket_sums(values, scale)
        exact = np.where(np.isnan(values), np.nan, values).astype("<f8")
        digest = hashlib.sha256(exact.tobytes()).hexdigest()
        return cls(digest, list(values.shape), scale, sums.tolist())

    @classmethod
    def from_json(cls, stored: StoredSketch) -> "Sketch":
        """Read the stored form."""
        return cls(stored["digest"], stored["shape"], stored["scale"], stored["sums"])

    def to_json(self) -> StoredSketch:
        """Return the stored form."""
        return {"digest": self.digest, "shape": self.shape, "scale": self.scale, "sums": self.sums}

    def agrees_with(self, other: "Sketch") -> bool:
        """Tell whether both sketch the same predictions, within the tolerance."""
        if self.digest == other.digest:
            return True
        if (self.shape, self.scale) != (other.shape, other.scale):
            return False
        _, allowed = _bucket_sums(np.zeros(self.shape), self.scale)
        return bool(np.all(np.abs(np.subtract(self.sums, other.sums)) <= allowed))

    def agrees_in_part(self, values: Values, *, comparable: Mask) -> bool:
        """Compare the buckets whose cases are all comparable; there must be at least one."""
        values = as_numbers(values)
        if list(values.shape) != self.shape:
            return False
        sums, allowed = _bucket_sums(values, self.scale)
        whole = np.ones(len(sums), dtype=bool)
        whole[np.flatnonzero(~comparable) % len(sums)] = False
        return bool(whole.any() and np.all((np.abs(sums - self.sums) <= allowed)[whole]))


WITHHELD = Sketch("", [0], 1.0, [])
"""Stands for predictions that only a vault will make."""


def _scale(values: Values) -> float:
    """Return 1 for probabilities, and else the power of ten above the median magnitude.

    The median keeps one huge score from hiding changes to all the others. The margins keep a
    last digit from tipping the choice.
    """
    known = values[~np.isnan(values)]
    if np.all((known > -1e-4) & (known < 1 + 1e-4)):
        return 1.0
    typical = np.median(np.abs(known[np.abs(known) > 1e-12]))
    return 10.0 ** math.ceil(math.log10(typical) - 1e-4)


def _bucket_sums(values: Values, scale: float) -> tuple[Values, Values]:
    """Return each bucket's sum, and how far errors within the tolerance may move it."""
    rows = len(values)
    cells = np.where(np.isnan(values), -math.pi, np.arcsinh(values / scale)).reshape(rows, -1)
    draws = splitmix64(np.arange(cells.size, dtype=np.uint64)).reshape(cells.shape) / 2.0**63 - 1
    weights = draws + np.copysign(0.5, draws)
    buckets = np.arange(rows) % min(max(rows // _FEWEST_CASES_A_BUCKET, 1), _MOST_BUCKETS)

    def total(terms: Values) -> Values:
        return np.bincount(buckets, weights=terms.sum(axis=1)).astype(np.float64)

    reach = np.minimum(total(np.abs(weights)), 6 * np.sqrt(total(weights**2)))
    return total(weights * cells), TOLERANCE * reach
