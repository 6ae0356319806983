"""Stratified splits that keep a subject's rows together.

Subjects are ordered by a hash of the seed and their id, so row order is irrelevant, no random
generator's version matters, and a small change to the data moves few subjects.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sequester.errors import InputError
from sequester.plan.data import ValidationPlan
from sequester.trail.records.rows import Digests, Mask, short_digests, splitmix64

Positions = NDArray[np.intp]


@dataclass(frozen=True)
class Split:
    """Row positions to train on, with repeats under the bootstrap, and to validate on."""

    train: Positions
    validation: Positions


class Subjects:
    """The subjects behind some rows. A subject's stratum is the highest of its rows'."""

    def __init__(self, subjects: Digests, strata: NDArray[np.int64]) -> None:
        self.digests, self.first_row, self.of_row = np.unique(
            subjects, return_index=True, return_inverse=True
        )
        self.strata = np.full(len(self.digests), -1, dtype=np.int64)
        np.maximum.at(self.strata, self.of_row, strata)

    def __len__(self) -> int:
        return len(self.digests)

    def hashes(self, draw: str) -> Digests:
        """Return a pseudo-random number for each subject, fixed by the draw's name."""
        return splitmix64(self.digests ^ short_digests([draw])[0])

    def ranks(self, draw: str) -> Positions:
        """Rank the subjects so that every run of ranks holds each stratum in proportion."""
        hashes = self.hashes(draw)
        quantiles = np.empty(len(self))
        for stratum in np.unique(self.strata):
            members = np.flatnonzero(self.strata == stratum)
            in_order = members[np.argsort(hashes[members])]
            quantiles[in_order] = (np.arange(len(members)) + 0.5) / len(members)
        return np.argsort(np.lexsort((hashes, quantiles)))

    def share(self, size: float, *, draw: str, setting: str) -> Mask:
        """Choose the rows of a share of the subjects."""
        count = int(size * len(self) + 0.5)
        if not 0 < count < len(self):
            raise InputError(
                f"{setting} is {size}, which leaves one side of the split empty with "
                f"{len(self)} subjects; change it, or add data."
            )
        return (self.ranks(draw) < count)[self.of_row]

    def folds(self, count: int, *, draw: str, setting: str) -> list[Split]:
        """Divide the subjects into folds of nearly equal size."""
        if count > len(self):
            raise InputError(f"{setting} is {count}, but there are {len(self)} subjects; lower it.")
        fold = (self.ranks(draw) * count // len(self))[self.of_row]
        return [held_back(fold == number) for number in range(count)]

    def out_of_bootstrap(self, *, draw: str) -> Split:
        """Draw subjects with replacement within strata; those never drawn validate."""
        hashes = self.hashes(draw)
        times = np.zeros(len(self), dtype=np.intp)
        for stratum in np.unique(self.strata):
            members = np.flatnonzero(self.strata == stratum)
            picks = (hashes[members] % np.uint64(len(members))).astype(np.intp)
            times[members] = np.bincount(picks, minlength=len(members))
        repeats = times[self.of_row]
        return Split(np.repeat(np.arange(len(repeats)), repeats), np.flatnonzero(repeats == 0))


def held_back(validates: Mask) -> Split:
    """Return the split that validates on the marked rows and trains on the rest."""
    return Split(np.flatnonzero(~validates), np.flatnonzero(validates))


def validation_splits(subjects: Subjects, plan: ValidationPlan, *, seed: int) -> list[Split]:
    """Draw the splits that the plan asks for."""
    splits = []
    for number in range(plan.rounds):
        draw = f"validation {seed} {number}"
        if plan.method == "kfold":
            splits += subjects.folds(plan.folds, draw=draw, setting="split.validation.folds")
        elif plan.method == "bootstrap":
            splits.append(subjects.out_of_bootstrap(draw=draw))
        else:
            chosen = subjects.share(plan.size, draw=draw, setting="split.validation.size")
            splits.append(held_back(chosen))
    splits = [split for split in splits if len(split.validation)]
    if not splits:
        raise InputError("No split leaves a subject to validate on; add development data.")
    return splits
