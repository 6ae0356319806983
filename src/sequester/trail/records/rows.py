"""Digests of a table's normalised rows and columns. The ledger holds these, never the cells."""

import hashlib
import hmac
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

# Reading the ledger takes NumPy alone. The others are imported where they are used.
if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Digests = NDArray[np.uint64]
Mask = NDArray[np.bool_]

_BLOCK = 50_000
_GUESSABLE = 1e-6


def short_digests(texts: Iterable[str]) -> Digests:
    """Return the first 8 bytes of each text's SHA-256."""
    joined = b"".join([hashlib.sha256(text.encode()).digest()[:8] for text in texts])
    return np.frombuffer(joined, dtype=">u8").astype(np.uint64)


def keyed_digests(texts: Iterable[str], secret: bytes) -> Digests:
    """Return the first 8 bytes of each text's HMAC-SHA-256."""
    joined = b"".join([hmac.digest(secret, text.encode(), "sha256")[:8] for text in texts])
    return np.frombuffer(joined, dtype=">u8").astype(np.uint64)


def splitmix64(values: Digests) -> Digests:
    """Mix 64-bit numbers with SplitMix64's finaliser, which is the same on every machine."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def isin(values: Digests, others: Digests) -> Mask:
    """Tell which values occur among the others."""
    import pandas as pd

    return pd.Index(values).isin(others)


def positions_in(values: Digests, within: Digests) -> NDArray[np.intp]:
    """Return where each value first occurs in `within`, or -1.

    >>> positions_in(np.uint64([7, 5, 9, 2]), np.uint64([5, 7, 5])).tolist()
    [1, 0, -1, -1]
    """
    found = np.full(len(values), -1, dtype=np.intp)
    if len(within) == 0:
        return found
    # Searching in order keeps the memory that it reads in the processor's cache.
    order, ranked = np.argsort(values), np.argsort(within)
    ordered = within[ranked]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    distinct, first = ordered[starts], np.minimum.reduceat(ranked, starts)
    places = np.searchsorted(distinct, values[order]).clip(max=len(distinct) - 1)
    found[order] = np.where(distinct[places] == values[order], first[places], -1)
    return found


def column_digest(cells: "pd.Series[str]") -> str:
    """Hash the cells' lengths in bytes (64-bit, little-endian), and then their text."""
    import pyarrow as pa
    import pyarrow.compute as pc

    column = _arrow(cells)
    lengths = pc.binary_length(column).to_numpy().astype("<i8")
    digest = hashlib.sha256(lengths.tobytes())
    whole = pa.LargeListArray.from_arrays([0, len(column)], column)
    digest.update(pc.binary_join(whole, pa.scalar("", pa.large_string()))[0].as_buffer())
    return digest.hexdigest()


def _arrow(cells: "pd.Series[str]") -> "pa.Array":
    import pyarrow as pa

    column = pa.array(cells, type=pa.large_string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


@dataclass(frozen=True)
class Keying:
    """The columns that a vault withholds, and the secret without which no guess can be checked."""

    columns: frozenset[str] = frozenset()
    secret: bytes = field(default=b"", repr=False)

    def of_columns(self, digests: Mapping[str, str]) -> dict[str, str]:
        """Key the digests of those columns."""
        return {
            name: hmac.digest(self.secret, f"column {name} {digest}".encode(), "sha256").hex()
            if name in self.columns
            else digest
            for name, digest in digests.items()
        }

    def of_rows(self, texts: Iterable[str], columns: Iterable[str]) -> Digests:
        """Digest rows, with the key if they cover any of those columns."""
        is_plain = self.columns.isdisjoint(columns)
        return short_digests(texts) if is_plain else keyed_digests(texts, self.secret)


@dataclass(frozen=True)
class NormalisedRows:
    """Normalised cells in the order of their ids, with the digests of each id and subject."""

    cells: "pd.DataFrame"
    identity: tuple[str, ...]
    """The columns that name a case: the id and, if there is one, the subject."""
    ids: Digests
    subjects: Digests
    unlinked: frozenset[str] = frozenset()
    """Columns by which no row is known again: the outcome, in a study that has a vault.

    Even under a key, two rows with the same features would show whether their outcomes differ.
    """
    keying: Keying = Keying()

    @classmethod
    def of(cls, cells: "pd.DataFrame", *, id: str, subject: str | None) -> "NormalisedRows":
        """Digest the ids of cells that are already normalised and in order."""
        ids = short_digests(cells[id].tolist())
        if subject is None:
            return cls(cells, (id,), ids, ids)
        return cls(cells, (id, subject), ids, short_digests(cells[subject].tolist()))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, chosen: Mask) -> "NormalisedRows":
        """Return the chosen rows."""
        cells, ids, subjects = self.cells[chosen], self.ids[chosen], self.subjects[chosen]
        return replace(self, cells=cells, ids=ids, subjects=subjects)

    def has(self, columns: Iterable[str]) -> bool:
        """Tell whether all of these columns are present, and may serve to link rows."""
        return set(columns) <= set(self.cells.columns) - self.unlinked

    @cached_property
    def column_digests(self) -> dict[str, str]:
        """Each column's digest."""
        plain = {name: column_digest(self.cells[name]) for name in sorted(self.cells.columns)}
        return self.keying.of_columns(plain)

    @cached_property
    def agreement(self) -> dict[str, float]:
        """For each column but the identifiers, the chance that two rows agree in it."""
        import pyarrow.compute as pc

        names = sorted(set(self.cells.columns) - set(self.identity) - self.unlinked)
        counts = {name: pc.value_counts(_arrow(self.cells[name])).field("counts") for name in names}
        return {name: agreeing_share(count.to_numpy()) for name, count in counts.items()}

    def contents(self, columns: Sequence[str]) -> Digests:
        """Digest each row's cells in these columns, joined by the unit separator."""
        import pyarrow as pa
        import pyarrow.compute as pc

        arrays = [_arrow(self.cells[name]) for name in columns]
        separator = pa.scalar("\x1f", pa.large_string())
        blocks = [np.empty(0, dtype=np.uint64)]
        for start in range(0, len(self), _BLOCK):
            parts = [array.slice(start, _BLOCK) for array in arrays]
            joined = pc.binary_join_element_wise(*parts, separator)
            blocks.append(self.keying.of_rows(joined.to_pylist(), columns))
        return np.concatenate(blocks)

    def is_hard_to_guess(self, columns: Sequence[str]) -> bool:
        """Tell whether these columns are too rich for a row to be found by trying a few values."""
        never_repeats = 1 / max(math.comb(len(self), 2), 1)
        shares = [self.agreement[name] for name in columns]
        return math.prod(shares) <= _GUESSABLE or min(shares) < never_repeats

    def coincidence(self, columns: Sequence[str], contents: Digests) -> float:
        """Estimate the chance that two unrelated rows agree in all of these columns.

        Independent columns give the product of their chances. Dependent ones show as repeated
        rows, of which one pair is put down to a slip in copying.
        """
        pairs = max(math.comb(len(self), 2), 1)
        repeated = agreeing_share(np.unique(contents, return_counts=True)[1]) - 1 / pairs
        return max(math.prod(self.agreement[name] for name in columns), repeated)


def agreeing_share(counts: NDArray[np.int64]) -> float:
    """Return the share of pairs with equal values, counting half a pair where there is none.

    >>> agreeing_share(np.array([2, 2]))
    0.3333333333333333
    """
    if len(counts) <= 1:
        return 1.0
    agreeing = float(np.sum(counts * (counts - 1.0))) / 2
    return max(agreeing, 0.5) / math.comb(int(counts.sum()), 2)
