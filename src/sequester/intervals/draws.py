"""Multinomial counts, drawn in an order that suits the processor's cache.

Random bits come from SplitMix64 and from RandomState, whose stream NumPy promises not to change.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sequester.metrics.compiled import Kernel, inlined

Counts = NDArray[np.uint8]

_LARGE_STRATUM = 10_000
_WORDS_IN_CACHE = 1024
_CHUNK_BITS = 9
_DRAWS_PER_WORD = 64 // _CHUNK_BITS
_DRAWS_PER_STEP = 400
"""So many draws in NumPy count as one weight in Python."""
_STEP = np.uint64(0x9E3779B97F4A7C15)


def multinomial_counts(sizes: Sequence[int], n_weightings: int, seed: Sequence[int]) -> Counts:
    """Draw as many units as each stratum holds, with replacement, in every weighting.

    >>> multinomial_counts([3, 4], 2, [0])[:3].sum(axis=0).tolist()
    [3, 3]
    """
    bits = np.random.PCG64(seed)
    legacy = np.random.RandomState(bits)
    counts = np.empty((sum(sizes), n_weightings), dtype=np.uint8)
    for stratum in np.split(counts, np.cumsum(sizes)[:-1]):
        size, key = len(stratum), np.uint64(bits.random_raw())
        if size < _LARGE_STRATUM:
            chunks = _power_of_two_chunks(size)
            draws = legacy.multinomial(size, chunks / size, size=n_weightings).astype(np.int64)
            stratum.fill(0)
            _scatter(stratum, chunks, draws, key, work=stratum.size // _DRAWS_PER_STEP)
        else:
            words = np.empty(_WORDS_IN_CACHE, dtype=np.uint64)
            totals = np.zeros(n_weightings, dtype=np.int32)
            _poisson(stratum, _poisson_edges(size), words, words.view(np.int16), key, totals)
            _top_up(stratum, totals, np.uint64(bits.random_raw()))
    return counts


def _power_of_two_chunks(size: int) -> NDArray[np.int64]:
    """Split a size so that masking random bits picks a row of a chunk without bias.

    >>> _power_of_two_chunks(1030).tolist()
    [512, 512, 4, 2]
    """
    rest = [1 << bit for bit in reversed(range(_CHUNK_BITS)) if size & (1 << bit)]
    return np.array([1 << _CHUNK_BITS] * (size >> _CHUNK_BITS) + rest, dtype=np.int64)


def _poisson_edges(size: int) -> tuple[np.int16, ...]:
    """Cut 16 random bits into Poisson counts whose total falls just short of the size.

    Given their total, Poisson counts are multinomial, and they stay so when the rest are drawn.
    The edges hold each count's probability to 1 in 65,536.
    """
    rate = 1 - 5 / math.sqrt(size)
    chances = [math.exp(-rate) * rate**count / math.factorial(count) for count in range(8)]
    return tuple((np.rint(np.cumsum(chances) * 2**16) - 2**15 - 1).astype(np.int16))


@inlined
def _mix(state: Any) -> Any:
    word = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


def _scatter_at_once(
    counts: Counts, chunks: NDArray[np.int64], draws: NDArray[np.int64], state: np.uint64
) -> None:
    """Make the very draws of `_scatter` in NumPy, which is slower but needs no compiler."""
    wanted = draws.T.ravel()
    n_words = -(-wanted // _DRAWS_PER_WORD)
    cell = np.repeat(np.arange(len(wanted)), wanted)
    word, draw = np.divmod(np.arange(len(cell)) - (wanted.cumsum() - wanted)[cell], _DRAWS_PER_WORD)
    words = _mix(state + np.arange(1, n_words.sum() + 1, dtype=np.uint64) * _STEP).view(np.int64)
    bits = words[(n_words.cumsum() - n_words)[cell] + word] >> (_CHUNK_BITS * draw)
    chunk, weighting = np.divmod(cell, counts.shape[1])
    row = (chunks.cumsum() - chunks)[chunk] + (bits & (chunks[chunk] - 1))
    np.add.at(counts, (row, weighting), np.uint8(1))


@partial(Kernel, uncompiled=_scatter_at_once)
def _scatter(
    counts: Counts, chunks: NDArray[np.int64], draws: NDArray[np.int64], state: np.uint64
) -> None:
    """Spread each chunk's draws evenly over its rows."""
    start = np.uint64(0)
    for chunk in range(len(chunks)):
        mask = np.uint64(chunks[chunk] - 1)
        for weighting in range(counts.shape[1]):
            left = draws[weighting, chunk]
            while left > 0:
                state += _STEP
                word = _mix(state)
                for draw in range(_DRAWS_PER_WORD):  # A fixed length lets the compiler unroll it.
                    if draw < left:
                        counts[start + (word & mask), weighting] += 1
                    word >>= np.uint64(_CHUNK_BITS)
                left -= _DRAWS_PER_WORD
        start += np.uint64(chunks[chunk])


@Kernel
def _poisson(
    counts: Counts,
    edges: tuple[np.int16, ...],
    words: NDArray[np.uint64],
    quarters: NDArray[np.int16],
    state: np.uint64,
    totals: NDArray[np.int32],
) -> None:
    """Count the edges that each quarter of a random word passes, many cells at a time.

    Rows are added to the weightings' totals while they are in the cache.
    """
    cells, n_weightings, added = counts.reshape(-1), counts.shape[1], 0
    for start in range(0, len(cells), len(quarters)):
        for word in range(len(words)):
            state += _STEP
            words[word] = _mix(state)
        part = cells[start : start + len(quarters)]
        for cell in range(len(part)):
            uniform, passed = quarters[cell], np.int16(0)
            for edge in edges:
                passed = np.int16(passed + np.int16(uniform > edge))
            part[cell] = passed
        while (added + 8) * n_weightings <= start + len(part):
            eight, added = counts[added : added + 8], added + 8
            for weighting in range(n_weightings):
                total = np.uint8(0)  # No count is over 8.
                for unit in range(8):
                    total = np.uint8(total + eight[unit, weighting])
                totals[weighting] += total
    for unit in range(added, len(counts)):
        for weighting in range(n_weightings):
            totals[weighting] += counts[unit, weighting]


@Kernel
def _top_up(counts: Counts, totals: NDArray[np.int32], state: np.uint64) -> None:
    """Draw, one at a time, what each weighting lacks of its full size."""
    size, n_weightings = counts.shape
    for weighting in range(n_weightings):
        for _ in range(size - totals[weighting]):
            state += _STEP
            row = ((_mix(state) >> np.uint64(26)) * np.uint64(size)) >> np.uint64(38)
            counts[row, weighting] += 1
