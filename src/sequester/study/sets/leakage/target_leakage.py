"""Finding features that give the outcome away, such as a treatment that follows the diagnosis."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from sequester.errors import InputError
from sequester.metrics.arrays import IntArray
from sequester.tables import Table, column_key, feature

_NEARLY_ALL = 0.95
_FALSE_ALARMS = 1e-3
_MOST_ROWS = 20_000
_MOST_CELLS = 2_000_000


def leaking_features(
    table: Table,
    features: Sequence[str],
    y: np.ndarray,
    *,
    missing: Mapping[str, Sequence[object]],
    cut_into: str | None = None,
) -> list[str]:
    """Return a warning for each feature of the development data that tells nearly every class.

    `cut_into` names the classes, where they were made from a quantity.
    """
    warnings = []
    for name, how, accuracy in telling_features(table, features, y, missing=missing):
        score = f"balanced accuracy {accuracy:.2f}"
        if cut_into:
            score = f"it sorts {accuracy:.0%} of cases into the outcome's {cut_into}"
        warnings.append(
            f"The feature {table.header(name)!r} gives the outcome away by {how} ({score} "
            "in the development data). If it is not known at the time of prediction, "
            "remove it from the model's features."
        )
    return warnings


def telling_features(
    table: Table, features: Sequence[str], y: np.ndarray, *, missing: Mapping[str, Sequence[object]]
) -> Iterator[tuple[str, str, float]]:
    """Yield each feature that alone tells nearly every case's class, with how and how well.

    `y` holds class codes, with -1 for no label. A feature must reach a balanced accuracy of 0.95,
    and more than the luckiest of so many noise columns would.
    """
    labels = np.asarray(y)
    rows = _sample(labels)
    classes = np.unique(labels[rows], return_inverse=True)[1]
    if not features or classes.max(initial=0) == 0:
        return
    sample = table.take(rows)
    codes = {column_key(name): listed for name, listed in missing.items()}
    needed = math.log(len(features) / _FALSE_ALARMS)
    for name in features:
        values = _values(sample, name, codes.get(column_key(name), ()))
        for how, guesses in _guesses(values, classes).items():
            accuracy = _balanced_accuracy(guesses, classes)
            if accuracy >= _NEARLY_ALL and _evidence(guesses, classes) > needed:
                yield name, how, accuracy
                break


def _sample(labels: np.ndarray) -> IntArray:
    """Return the labelled rows, with large classes thinned evenly."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
    thinned = [rows[:: math.ceil(len(rows) * len(members) / _MOST_ROWS)] for rows in members]
    return np.concatenate([np.empty(0, dtype=np.intp), *thinned])


def _values(table: Table, name: str, missing: Sequence[object]) -> "pd.Series[Any]":
    try:
        return feature(table, name, setting="features", missing=missing)
    except InputError:  # a stray word is for the model's own reader to refuse
        return feature(table, name, setting="features", missing=missing, numeric=False)


def _guesses(values: "pd.Series[Any]", classes: IntArray) -> dict[str, IntArray]:
    """Predict each row's class from the feature in each of the ways that apply."""
    absent = values.isna().to_numpy()
    guesses = {}
    if absent.any():
        guesses["whether it is missing"] = _by_group(absent.astype(np.intp), classes)
    groups = values.factorize(use_na_sentinel=False)[0]
    if groups.max() < len(groups) / 2 and groups.max() * classes.max() < _MOST_CELLS:
        guesses["its value"] = _by_group(groups, classes)
    if values.dtype == np.float64 and not absent.all():
        bands = np.zeros(len(values), dtype=np.intp)
        bands[~absent] = 1 + _bands(values.to_numpy()[~absent], classes[~absent])
        guesses["its size"] = _by_group(bands, classes)
    return guesses


def _by_group(groups: IntArray, classes: IntArray) -> IntArray:
    """Guess the class most typical of the other rows in a row's group, or -1 if it is alone."""
    counts = np.zeros((groups.max() + 1, classes.max() + 1))
    np.add.at(counts, (groups, classes), 1)
    sizes = counts.sum(axis=0)
    shares = counts / sizes
    runner_up, best = np.argsort(shares, axis=1, kind="stable")[groups, -2:].T
    best_share = shares[groups, best] - (best == classes) / sizes[best]
    guesses = np.where(best_share >= shares[groups, runner_up], best, runner_up)
    return np.where(counts.sum(axis=1)[groups] > 1, guesses, -1)


def _bands(values: NDArray[np.float64], classes: IntArray) -> IntArray:
    """Order the classes by median, and cut where each two neighbours are best told apart."""
    members = [np.sort(values[classes == code]) for code in np.unique(classes)]
    members.sort(key=lambda ordered: ordered[len(ordered) // 2])
    cuts = []
    for lower, upper in pairwise(members):
        below = [np.searchsorted(part, lower, side="right") / len(part) for part in (lower, upper)]
        cuts.append(lower[np.argmax(below[0] - below[1])])
    return np.searchsorted(np.sort(cuts), values, side="left")


def _balanced_accuracy(guesses: IntArray, classes: IntArray) -> float:
    return float(np.mean(np.bincount(classes, weights=guesses == classes) / np.bincount(classes)))


def _evidence(guesses: IntArray, classes: IntArray) -> float:
    """Return the log likelihood ratio against guesses that are independent of the class."""
    observed = pd.crosstab(guesses, classes).to_numpy()
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    return float(special.rel_entr(observed, expected).sum())
