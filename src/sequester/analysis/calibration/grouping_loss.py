"""A lower bound on the grouping loss: cases with one score whose true risks differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sequester.analysis.columns import centred_ranks, design, quantile_groups
from sequester.analysis.sample import Sample
from sequester.intervals.bootstrap import normal_quantile
from sequester.intervals.means import totals_by, wilson_at_size
from sequester.limits import FEWEST_VALUES
from sequester.metrics.arrays import FloatArray, IntArray

FEWEST_SUBJECTS = 500
FEWEST_IN_CLASS = 50
MOST_ROWS = 100_000
MOST_CELLS = 10_000_000
MOST_BINS = 15
ROWS_A_BIN = 250
TREE_DEPTH = 3
FEWEST_IN_LEAF = 20


@dataclass(frozen=True)
class _Bin:
    """The rows of one bin of scores that its tree was not fitted on, and their leaves."""

    y_true: FloatArray
    y_score: FloatArray
    leaves: IntArray
    feature: str | None


def grouping_loss(sample: Sample, *, level: float, rng: np.random.Generator) -> dict[str, Any]:
    """Do the features tell apart the risks of cases that share a score?

    In each bin of scores a tree is fitted to half the cases, and the other half is dropped into
    its leaves. The bound is the variance of the leaves' event rates, less its sampling bias and
    less the variance that the score itself explains within the bin. It is on the scale of the
    Brier score and can be negative. The bias formula needs independent rows, so each subject
    gives one.
    """
    cases = sample.one_row_a_subject(rng)
    reason = _too_little(cases)
    if reason:
        return {"reason": reason}
    most_rows = int(np.clip(MOST_CELLS // len(cases.columns), 4 * FEWEST_SUBJECTS, MOST_ROWS))
    cases = cases.subsample(most_rows, rng)
    terms, names = design(cases.columns, spread=False)
    if not names:
        return {"reason": "No feature varies in this set."}
    codes = quantile_groups(cases.model.values, min(MOST_BINS, len(cases) // ROWS_A_BIN))
    members = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    grown = [_grow(cases, terms, names, rows, rng) for rows in members if len(rows) >= 8]
    sizes = np.array([len(part.y_true) for part in grown])
    plugin, bias, induced, variance = np.array([_terms(part) for part in grown]).T
    shares = sizes / sizes.sum()
    return {
        "exploratory": True,
        "estimate": float(shares @ (plugin - bias - induced)),
        "noise": float(normal_quantile(level) * np.sqrt(shares**2 @ variance)),
        "plugin": float(shares @ plugin),
        "bias": float(shares @ bias),
        "induced": float(shares @ induced),
        "n": len(cases),
        "subsampled": len(cases) < len(sample),
        "bins": [_diagram(part, level) for part in grown if len(part.y_true) >= FEWEST_VALUES],
    }


def between_leaves(events: FloatArray, counts: IntArray) -> tuple[float, float]:
    """The variance of the leaves' event rates, and its bias. Each leaf needs two rows or more.

    >>> plugin, bias = between_leaves(np.array([50.0, 10.0]), np.array([50, 50]))
    >>> round(plugin, 6), round(bias, 6)
    (0.16, -0.000792)
    """
    n = counts.sum()
    rates, overall = events / counts, events.sum() / n
    plugin = counts / n @ (rates - overall) ** 2
    bias = counts / n @ (rates * (1 - rates) / (counts - 1)) - overall * (1 - overall) / (n - 1)
    return float(plugin), float(bias)


def induced_variance(y_true: FloatArray, y_score: FloatArray) -> tuple[float, int]:
    """The variance of the calibration curve inside a bin, and the degrees of freedom it used.

    The curve is a regression on the score and a quadratic in its rank, fitted to the bin alone.
    A smoother that reached across bins would flatten the outer ones, and so invent loss.
    """
    ranks = centred_ranks(y_score)
    basis = np.column_stack([np.ones(len(ranks)), y_score - y_score.mean(), ranks, ranks**2])
    coefficients, _, rank, _ = np.linalg.lstsq(basis, y_true, rcond=1e-8)
    fitted = basis @ coefficients
    noise = np.sum((y_true - fitted) ** 2) / max(len(y_true) - rank, 1)
    return float(fitted.var() - (rank - 1) * noise / len(y_true)), int(rank - 1)


def _too_little(cases: Sample) -> str | None:
    if not cases.columns:
        return "The grouping loss needs features, and there are none."
    rarer = int(min(cases.outcome.sum(), len(cases) - cases.outcome.sum()))
    if len(cases) < FEWEST_SUBJECTS or rarer < FEWEST_IN_CLASS:
        return (
            f"The set is too small to say anything: it needs {FEWEST_SUBJECTS} subjects with "
            f"{FEWEST_IN_CLASS} in each class, and has {len(cases):,} with {rarer:,} in the rarer."
        )
    return None


def _grow(
    cases: Sample, terms: FloatArray, names: list[str], rows: IntArray, rng: np.random.Generator
) -> _Bin:
    from sklearn.tree import DecisionTreeRegressor

    fitted, held = np.array_split(rng.permutation(rows), 2)
    outcome = cases.outcome
    tree = DecisionTreeRegressor(
        max_depth=TREE_DEPTH,
        min_samples_leaf=max(FEWEST_IN_LEAF, len(fitted) // 50),
        random_state=int(rng.integers(2**31)),
    ).fit(terms[fitted], outcome[fitted])
    leaves = tree.apply(terms[held])
    shared = np.bincount(leaves)[leaves] > 1
    first_split = tree.tree_.feature[0]
    return _Bin(
        y_true=outcome[held[shared]],
        y_score=cases.model.values[held[shared]],
        leaves=np.unique(leaves[shared], return_inverse=True)[1],
        feature=names[first_split] if first_split >= 0 else None,
    )


def _terms(part: _Bin) -> tuple[float, float, float, float]:
    """A bin's plug-in, bias and induced terms, and the variance of its bound under no loss."""
    counts = np.bincount(part.leaves)
    plugin, bias = between_leaves(totals_by(part.leaves, part.y_true), counts)
    induced, curve_degrees = induced_variance(part.y_true, part.y_score)
    # Each term is the variance of a label, over n, times a chi-square.
    variance = 2 * (len(counts) - 1 + curve_degrees) * (part.y_true.var() / counts.sum()) ** 2
    return plugin, bias, induced, float(variance)


def _diagram(part: _Bin, level: float) -> dict[str, Any]:
    groups = []
    leaf_events = totals_by(part.leaves, part.y_true)
    for events, count in zip(leaf_events, np.bincount(part.leaves), strict=True):
        if count >= FEWEST_VALUES:
            rate = wilson_at_size(float(events / count), count, level=level)
            groups.append(
                {
                    "n": int(count),
                    "rate": rate["estimate"],
                    "low": rate["low"],
                    "high": rate["high"],
                }
            )
    return {
        "score": float(part.y_score.mean()),
        "rate": float(part.y_true.mean()),
        "n": len(part.y_true),
        "feature": part.feature,
        "groups": sorted(groups, key=lambda group: group["rate"]),
    }
