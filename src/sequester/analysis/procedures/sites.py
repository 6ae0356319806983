"""What a procedure loses at a site that it was not trained on."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from sequester.analysis.procedures.checks import between, oriented, paired, rounding_error
from sequester.analysis.procedures.ranks import ranks_from_best
from sequester.intervals.bootstrap import student_quantile


@dataclass(frozen=True)
class SiteDrop:
    """One procedure's mean loss away from home, and its ranks there (1 is best)."""

    drop: float
    low: float
    high: float
    ranks: tuple[float, ...]
    mean_rank: float


def site_drop(
    same_site: ArrayLike, left_out: ArrayLike, *, higher_is_better: bool = True, level: float = 0.95
) -> list[SiteDrop]:
    """How much worse is each procedure at a site that was left out of its training?

    Both tables have a row a site and a column a procedure. `same_site` holds scores on a site's
    held-back cases after training on its other cases, and `left_out` the scores there after
    training on the other sites. The drop is the mean gap, each site counting once, and is
    positive when leaving the site out does harm. Its limits are Student's over sites: rough,
    since sites are few and share training data, and NaN if every site has the same gap.
    Procedures are ranked by `left_out`.

    >>> first, second = site_drop([[0.9, 0.8], [0.8, 0.8]], [[0.7, 0.8], [0.7, 0.75]])
    >>> round(first.drop, 3), round(second.drop, 3), second.mean_rank
    (0.15, 0.025, 1.0)
    """
    home, away = paired(same_site, left_out, ("same_site", "left_out"), dimensions=(1, 2))
    between(level, "level")
    sites = len(home)
    home, away = (oriented(each.reshape(sites, -1), higher_is_better) for each in (home, away))
    reach = student_quantile(level, sites - 1) / math.sqrt(sites)
    drops = []
    for gaps, ranks in zip((home - away).T, ranks_from_best(away).T, strict=True):
        mean, spread = float(gaps.mean()), float(gaps.std(ddof=1))
        margin = reach * spread if spread > rounding_error(home, away) else math.nan
        limits = mean - margin, mean + margin
        drops.append(SiteDrop(mean, *limits, tuple(ranks.tolist()), float(ranks.mean())))
    return drops
