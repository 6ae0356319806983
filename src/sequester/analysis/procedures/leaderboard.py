"""A competition's evaluation noise beside its winner's lead (Varoquaux and Cheplygina 2022)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.procedures.checks import oriented, paired


@dataclass(frozen=True)
class LeaderboardNoise:
    """The median, 5th and 95th percentiles of private minus public score, and the winner's gap."""

    median: float
    low: float
    high: float
    winner_gap: float
    teams: int


def leaderboard_noise(
    public: ArrayLike, private: ArrayLike, *, higher_is_better: bool = True
) -> LeaderboardNoise:
    """Is the winner's lead larger than the noise between two test sets?

    Give both scores of each team that made at least two entries. Scores are turned so that
    higher is better. The noise is private minus public, over teams, and the winner's gap is the
    best private score minus the 90th percentile of private scores (Varoquaux and Cheplygina
    2022). This describes and does not test: a negative median may mean overfitting to the
    public set, or only that the private set is harder.

    >>> private = np.linspace(0.7, 0.8, 11)
    >>> noise = leaderboard_noise(private + 0.02, private)
    >>> round(noise.winner_gap, 3), round(noise.median, 3)
    (0.01, -0.02)
    """
    seen, hidden = (
        oriented(scores, higher_is_better)
        for scores in paired(public, private, ("public", "private"))
    )
    median, low, high = np.percentile(hidden - seen, [50, 5, 95]).tolist()
    gap = float(hidden.max() - np.percentile(hidden, 90))
    return LeaderboardNoise(median, low, high, gap, len(hidden))
