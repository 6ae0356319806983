"""Choosing the strongest setting that costs next to nothing."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.procedures.checks import finite, oriented, rounding_error
from sequester.errors import InputError


@dataclass(frozen=True)
class SweepChoice:
    """Each setting's mean score, and the positions of the best setting and the chosen one."""

    mean: tuple[float, ...]
    best: int
    chosen: int


def choose_strongest(
    scores: ArrayLike, *, margin: float, higher_is_better: bool = True
) -> SweepChoice:
    """Which is the strongest setting whose validation score is within `margin` of the best?

    `scores` has one value a setting, from the weakest to the strongest, or one such row a run.
    The margin is in the score's own units, and a gap equal to it counts as within. The chosen
    setting's score was used to choose it, so it flatters that setting.

    >>> choose_strongest([0.84, 0.86, 0.85, 0.8], margin=0.01).chosen
    2
    """
    mean = np.atleast_2d(finite(scores, "scores", dimensions=(1, 2))).mean(axis=0)
    if not 0 <= margin < math.inf:
        raise InputError(f"margin is {margin}; set it to 0 or more, in the score's units.")
    merit = oriented(mean, higher_is_better)
    within = merit.max() - merit <= margin + rounding_error(mean)
    return SweepChoice(tuple(mean.tolist()), int(merit.argmax()), int(np.flatnonzero(within)[-1]))
