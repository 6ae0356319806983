"""Sets of cases whose true risks are known, for the tests of generalisation."""

import numpy as np
import pandas as pd
from scipy.special import expit

from sequester.analysis.generalisation.diagnosis import Development
from sequester.analysis.inputs import Prediction
from sequester.analysis.sample import sample_of
from sequester.tasks.binary.truth import Binary
from sequester.tasks.multiclass.truth import Multiclass
from sequester.tasks.survival.truth import Survival


def binary_sample(y_true, y_score, *, threshold=None, subject=None, confounder=None, **features):
    truth = Binary(np.asarray(y_true, dtype=float))
    model = Prediction(np.asarray(y_score, dtype=float), threshold)
    return sample_of(truth, model, pd.DataFrame(features), subject, confounder)


def draw_labels(risks, rng):
    return (rng.random(len(risks)) < risks).astype(float)


def simulated_set(task, n, rng, *, mean_age=0.0):
    """Cases whose risk rises with age, and a model that knows how."""
    age = rng.normal(mean_age, size=n)
    ward = rng.choice(np.array(["north", "south", np.nan], dtype=object), size=n)
    features = pd.DataFrame({"age": age, "ward": ward, "blank": np.full(n, np.nan)})
    if task == "binary":
        risks = expit(1.5 * age)
        return Development(Binary(draw_labels(risks, rng)), Prediction(risks, 0.5), features)
    if task == "multiclass":
        odds = np.exp(np.outer(age, [-1, 0, 1]))
        labels = np.argmax(np.log(odds) + rng.gumbel(size=(n, 3)), axis=1)
        model = Prediction(odds / odds.sum(axis=1, keepdims=True))
        return Development(Multiclass(labels, ("a", "b", "c")), model, features)
    death, end = rng.exponential(np.exp(-age)), rng.exponential(3, size=n)
    truth = Survival(np.minimum(death, end), (death <= end).astype(float), 1.0)
    model = Prediction(np.column_stack([age, 1 - np.exp(-np.exp(age))]), 0.3)
    return Development(truth, model, features)
