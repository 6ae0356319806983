"""Finding rows that two tables share, and judging whether chance explains them.

Rows with a few coarse columns coincide all the time, so a match alone proves nothing. Two tests
look for more than that:

- Rare matches. A row is rare if the frequencies of its values multiply to very little. Columns
  depend on each other, so that product is not trusted alone: where chance makes rows equal, it
  makes many more that differ in just one column, and those near misses set the expected count.
- Crossing matches. Between two files, chance repeats a row no more often than within them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy import special

from sequester.metrics.arrays import BoolArray
from sequester.study.sets.leakage.compared import ComparedTable

Hashes = NDArray[np.uint64]

SURPRISING = math.log(1e6)
"""Chance is ruled out when it gives a result less than once in a million times."""

# How many matches independent columns would give among rows this rare, and the fewest to refuse.
_RARITIES = ((1e-7, 1), (1e-3, 3), (1e-1, 6), (1e1, 6), (1e3, 6))
_WORTH_A_WARNING = 0.05
_SAFETY = 3
_SEVERAL = 6
_MOST_AGREEMENT = 0.9
_TOLERATED_ROWS = 2
_TOLERATED_SHARE = 0.001


@dataclass(frozen=True)
class Copies:
    """The rows of the second table that the first also has, and the rare ones among them."""

    rows: BoolArray
    unlikely: BoolArray
    beyond_chance: bool


@dataclass(frozen=True)
class _Patterns:
    """The different rows of both tables together."""

    hashes: Hashes
    codes: list[NDArray[np.int32]]
    in_first: NDArray[np.intp]
    in_second: NDArray[np.intp]
    log_chance: NDArray[np.float64]
    agreement: list[float]

    @property
    def shared(self) -> BoolArray:
        return (self.in_first > 0) & (self.in_second > 0)


def find_copies(
    first: ComparedTable, second: ComparedTable, columns: Sequence[str], *, one_table: bool
) -> Copies:
    """Compare two tables on these columns. In parts of one table a few repeats are tolerated."""
    size = len(first.cells)
    codes = _codes_if_any_match(first, second, columns)
    if not codes:
        nothing = np.zeros(len(second.cells), dtype=bool)
        return Copies(nothing, nothing, beyond_chance=False)
    patterns, of_row = _patterns(codes, size)
    tolerated = max(_TOLERATED_ROWS, _TOLERATED_SHARE * len(second.cells)) if one_table else 0
    too_rare, unlikely = _judge_rare_matches(patterns, tolerated)
    crossing = not one_table and _too_many_cross(patterns)
    return Copies(patterns.shared[of_row[size:]], unlikely[of_row[size:]], too_rare or crossing)


def surprise(successes: int, trials: int, chance: float) -> float:
    """Return minus the log of Chernoff's bound on so many successes or more.

    >>> round(surprise(10, 10, 0.5), 3) == round(10 * math.log(2), 3)
    True
    """
    if successes <= chance * trials:
        return 0.0
    share = successes / trials
    return float(
        trials * (special.rel_entr(share, chance) + special.rel_entr(1 - share, 1 - chance))
    )


def _codes_if_any_match(
    first: ComparedTable, second: ComparedTable, columns: Sequence[str]
) -> list[NDArray[np.int32]]:
    """Number each column's values, with -1 for missing. Stop once no row can have a twin."""
    size = len(first.cells)
    hashes = np.zeros(size + len(second.cells), dtype=np.uint64)
    codes = []
    for position, key in enumerate(columns):
        cells = pa.concat_arrays([first.columns[key].spelled, second.columns[key].spelled])
        encoded = cells.dictionary_encode()
        numbers, missing = encoded.indices.to_numpy(), encoded.dictionary.index("").as_py()
        codes.append(np.where(numbers == missing, -1, numbers).astype(np.int32))
        hashes += _hash(codes[-1], position)
        is_checkpoint = position & (position + 1) == 0
        if is_checkpoint and not pd.Index(hashes[size:]).isin(hashes[:size]).any():
            return []
    return codes


def _hash(codes: NDArray[np.int32], position: int) -> Hashes:
    """A row's hash is the sum of its cells' hashes, so a column can be taken out again."""
    return np.asarray(pd.util.hash_array(codes.astype(np.int64) + 2 + (position << 32)))


def _patterns(codes: list[NDArray[np.int32]], size: int) -> tuple[_Patterns, NDArray[np.intp]]:
    """Return the different rows, and which of them each row is."""
    total = len(codes[0])
    _, example, of_row = np.unique(_row_hashes(codes), return_index=True, return_inverse=True)
    codes = _without_derived(codes, example)
    log_chance = np.full(len(example), math.log(size * (total - size)))
    agreement = []
    for column in codes:
        shares = np.bincount(column + 1) / total
        agreement.append(float(shares @ shares))
        shares[0] = 1  # values go missing together, so a gap is no evidence
        log_chance += np.log(shares[column[example] + 1])
    codes = [column[example] for column in codes]
    patterns = _Patterns(
        hashes=_row_hashes(codes),
        codes=codes,
        in_first=np.bincount(of_row[:size], minlength=len(example)),
        in_second=np.bincount(of_row[size:], minlength=len(example)),
        log_chance=log_chance,
        agreement=agreement,
    )
    return patterns, of_row


def _row_hashes(codes: list[NDArray[np.int32]]) -> Hashes:
    hashes = np.zeros(len(codes[0]), dtype=np.uint64)
    for position, column in enumerate(codes):
        hashes += _hash(column, position)
    return hashes


def _without_derived(
    codes: list[NDArray[np.int32]], example: NDArray[np.intp]
) -> list[NDArray[np.int32]]:
    """Leave out columns that others determine, as height and weight determine body mass index.

    Going from coarse columns to fine ones, a column is derived if it separates none of many
    patterns that agree so far. All the rest are derived if no two patterns agree so far although
    several would by chance.
    """
    columns = sorted(codes, key=lambda column: int(column.max()))
    count = len(example)
    hashes = np.zeros(count, dtype=np.uint64)
    groups, chance_pairs = 1, count * (count - 1) / 2
    kept: list[NDArray[np.int32]] = []
    for position, column in enumerate(columns):
        if groups == count:
            return kept if kept and chance_pairs >= _SEVERAL else kept + columns[position:]
        hashes += _hash(column[example], position)
        before, groups = groups, len(pd.unique(hashes))
        if groups > before or count - groups < _SEVERAL:
            kept.append(column)
            sizes = np.bincount(column[example] + 1)
            chance_pairs *= float(sizes @ (sizes - 1)) / (count * (count - 1))
    return kept


def _near_misses(patterns: _Patterns) -> Iterator[tuple[float, BoolArray, BoolArray]]:
    """Yield, for each column, how often it agrees and which patterns differ in it alone.

    The first mask is for a neighbour anywhere, the second for a pattern of the second table with
    a neighbour in the first.
    """
    in_first = patterns.in_first > 0
    for position, agreement in enumerate(patterns.agreement):
        rest = pd.factorize(patterns.hashes - _hash(patterns.codes[position], position))[0]
        others_in_first = np.bincount(rest, weights=in_first)[rest] - in_first
        yield (
            agreement,
            np.bincount(rest)[rest] > 1,
            (others_in_first > 0) & (patterns.in_second > 0),
        )


def _judge_rare_matches(patterns: _Patterns, tolerated: float) -> tuple[bool, BoolArray]:
    """Tell whether rare matches are too many, and return the ones worth a warning."""
    rare = [patterns.log_chance <= math.log(rarity) for rarity, _ in _RARITIES]
    lonely = patterns.shared & rare[-1]
    if not lonely.any():
        return False, lonely
    expected = np.array([rarity for rarity, _ in _RARITIES])
    for agreement, has_neighbour, near_miss in _near_misses(patterns):
        lonely &= ~has_neighbour
        if agreement <= _MOST_AGREEMENT:
            counts = np.array([np.count_nonzero(near_miss & level) for level in rare])
            expected = np.maximum(expected, counts * agreement / (1 - agreement))
    # A row that occurs many times may be a stock answer, such as "all normal", so it counts less.
    weights = np.where(patterns.in_first + patterns.in_second == 2, 1, 1 / 3) * lonely
    found = np.array([int(weights[level].sum()) for level in rare])
    enough = (found >= [fewest for _, fewest in _RARITIES]) & (found > tolerated)
    chance = special.pdtrc(np.maximum(found - 1, 0), _SAFETY * expected)
    too_many = bool((enough & (chance < math.exp(-SURPRISING))).any())
    return too_many, (weights == 1) & (patterns.log_chance <= math.log(_WORTH_A_WARNING))


def _too_many_cross(patterns: _Patterns) -> bool:
    """Tell whether repeated rows straddle the files more often than a random deal would have it."""
    if sum(agreement < 1 for agreement in patterns.agreement) < 2:
        return False
    sizes = patterns.in_first + patterns.in_second
    share = patterns.in_first.sum() / sizes.sum()
    for largest in (2, 4, 8):
        repeated = (sizes >= 2) & (sizes <= largest)
        if repeated.any():
            straddles = 1 - share ** sizes[repeated] - (1 - share) ** sizes[repeated]
            found = int(patterns.shared[repeated].sum())
            if surprise(found, int(repeated.sum()), float(straddles.mean())) > SURPRISING:
                return True
    return False
