"""Seeded labels and predictions for every task, with ties in scores and in times."""

import numpy as np

from sequester.tasks import get_task


def predictions(task, n=120, seed=0):
    """Return the truth, a model and a weaker comparator."""
    return get_task(task).simulate(n, np.random.default_rng(seed))


def leaves(value, path=()):
    """Return every value of a nested result by its path."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {
            place: leaf for key, each in items for place, leaf in leaves(each, (*path, key)).items()
        }
    return {path: value}
