"""How a set of cases differs from the one on which the model was developed."""

from typing import Any

import numpy as np

from sequester.analysis.columns import Column, concatenated, rounded
from sequester.analysis.generalisation.domain_classifier import domain_auc
from sequester.analysis.inputs import Settings
from sequester.analysis.sample import Sample
from sequester.intervals.independent import independent_difference
from sequester.limits import FEWEST_VALUES

MOST_FEATURES = 100


def shift(
    development: Sample, here: Sample, *, settings: Settings, rng: np.random.Generator
) -> dict[str, Any]:
    """The change in each feature, in the outcome and in the scores; and how plain it is."""
    if len(development) == 0:
        return {"reason": "No development case has both a label and a prediction."}
    theirs = {column.name: column for column in development.columns}
    features = [_feature(theirs[own.name], own) for own in here.columns if own.name in theirs]
    features.sort(key=lambda row: (-_size(row), row["name"]))
    return {
        "n_features": len(features),
        "features": features[:MOST_FEATURES],
        **_changes(
            *(each.truth.task.summaries(each, settings.level) for each in (development, here))
        ),
        "site": domain_auc(development, here, settings=settings, rng=rng),
    }


def standardised_difference(first: Column, second: Column) -> float:
    """The second mean minus the first, over the root of the mean of the two variances.

    The variance of a 0/1 feature is p(1 - p). Text gets the Mahalanobis distance between the
    shares of its levels, which has no sign; rare levels count as one. The result is infinite for
    sets that do not overlap and do not vary, and NaN for numbers against text.

    >>> ages = np.array([51.0, 53, 55])
    >>> standardised_difference(Column("age", ages), Column("age", ages + 1))
    0.5
    """
    both = concatenated(first, second)
    if both is None:
        return np.nan
    if both.levels is not None:
        return _distance_between_shares(both, len(first.values))
    before, after = first.observed, second.observed
    if np.ptp(before) == 0 and np.ptp(after) == 0:
        return 0.0 if before[0] == after[0] else np.inf
    lost = 0 if both.kind == "binary" else 1
    spread = np.sqrt((before.var(ddof=lost) + after.var(ddof=lost)) / 2)
    return float((after.mean() - before.mean()) / spread)


def _distance_between_shares(both: Column, n_first: int) -> float:
    common = both.common_levels()
    if len(common) == 0:
        return np.nan
    shares = []
    in_first = np.arange(len(both.values)) < n_first
    for part in (both.take(in_first), both.take(~in_first)):
        counts = part.level_counts()
        shares.append(np.append(counts[common], counts.sum() - counts[common].sum()) / counts.sum())
    covariance = sum(np.diag(share) - np.outer(share, share) for share in shares) / 2
    gap = shares[1] - shares[0]
    solved = np.linalg.pinv(covariance, rcond=1e-10, hermitian=True) @ gap
    if not np.allclose(covariance @ solved, gap):
        return np.inf
    return float(np.sqrt(max(gap @ solved, 0)))


def _feature(theirs: Column, own: Column) -> dict[str, Any]:
    kind = own.kind if own.kind == theirs.kind or own.levels is not None else "numeric"
    row = {"name": own.name, "kind": kind, "development": _side(theirs), "here": _side(own)}
    if min(len(theirs.observed), len(own.observed)) < FEWEST_VALUES:
        return row | {"smd": None, "reason": f"A set has fewer than {FEWEST_VALUES} values."}
    difference = standardised_difference(theirs, own)
    if np.isnan(difference):
        return row | {"smd": None, "reason": "The two sets' values cannot be compared."}
    if np.isinf(difference):
        return row | {"smd": None, "disjoint": True, "reason": "The two sets share no value."}
    return row | {"smd": rounded(difference)}


def _side(column: Column) -> dict[str, Any]:
    observed = column.observed
    side = {"missing": rounded(1 - len(observed) / len(column.values))}
    if column.levels is None and len(observed) >= FEWEST_VALUES:
        side["mean"] = rounded(observed.mean())
    return side


def _changes(development: dict[str, Any], here: dict[str, Any]) -> dict[str, Any]:
    """Set each estimate of one summary beside that of the other, however deep it lies."""
    if isinstance(here.get("method"), str):
        change = independent_difference(here, development)
        return {"development": development, "here": here, "change": change}
    return {name: _changes(development[name], here[name]) for name in here}


def _size(row: dict[str, Any]) -> float:
    if row["smd"] is None:
        return np.inf if "disjoint" in row else -1
    return float(abs(row["smd"]))
