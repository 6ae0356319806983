"""Seeded labels and predictions for every task, with ties in scores and in times."""

import numpy as np

from sequester.analysis.inputs import Binary, Multiclass, Prediction, Survival

TASKS = ("binary", "multiclass", "survival")


def predictions(task, n=120, seed=0):
    """Return the truth, a model and a weaker comparator."""
    rng = np.random.default_rng(seed)
    if task == "multiclass":
        label = np.arange(n) % 3
        odds = [np.exp(skill * np.eye(3)[label] + rng.normal(size=(n, 3))) for skill in (1.2, 0.6)]
        models = (Prediction(each / each.sum(axis=1, keepdims=True)) for each in odds)
        return Multiclass(label, ("a", "b", "c")), *models
    signal = rng.normal(size=n)
    scores = signal.round(1), (signal + rng.normal(size=n)).round(1)
    if task == "binary":
        truth = Binary((rng.random(n) < 1 / (1 + np.exp(-1.5 * signal))).astype(float))
        return truth, *(Prediction(1 / (1 + np.exp(-each)), 0.45) for each in scores)
    time, end = np.ceil(rng.exponential(8 * np.exp(-signal))), np.ceil(rng.uniform(0, 25, n))
    truth = Survival(np.minimum(time, end), (time <= end).astype(float), horizon=6)
    risks = (np.column_stack([each, -np.expm1(-0.6 * np.exp(each / 2))]) for each in scores)
    return truth, *(Prediction(each, 0.4) for each in risks)


def leaves(value, path=()):
    """Return every value of a nested result by its path."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {
            place: leaf for key, each in items for place, leaf in leaves(each, (*path, key)).items()
        }
    return {path: value}
