"""A fitted linear model's coefficients, with the pipeline's scaling and coding undone.

An equation is stored as JSON, and accepted only if it gives the model's own predictions.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sequester.errors import InputError
from sequester.files import json_text, write_atomically
from sequester.metrics.arrays import FloatArray
from sequester.schema.coefficients import CategoryTerm, LinearEquation, Link, NumberTerm
from sequester.schema.validation import validated
from sequester.study.models.estimators import FittedEstimator
from sequester.study.models.learners import Predictor
from sequester.study.models.output import Values
from sequester.study.models.samples import ModelInputs
from sequester.study.models.search import Tuned
from sequester.study.models.store import StoredPredictions
from sequester.study.sets.store import StoredSets

FILE = "coefficients.json"

_LINKS: tuple[Link, ...] = ("logit", "identity", "log", "softmax")


def write_coefficients(
    stored: StoredSets, name: str, predictor: Predictor, features: pd.DataFrame, values: Values
) -> None:
    """Store the equation that gives `values` from the development `features`, or refuse."""
    fitted = predictor.predictor if isinstance(predictor, Tuned) else predictor
    assert isinstance(fitted, FittedEstimator)
    for equation in _candidates(fitted, features, values, stored.manifest.classes):
        if _gives(equation, features, values):
            write_atomically(stored.study.predictions / name / FILE, json_text(equation))
            return
    raise InputError(
        f"models.{name}.coefficients is true, but no linear equation in the features gives this "
        "model's predictions. It takes an estimator with `coef_`, such as LogisticRegression, "
        "outside any pipeline of your own, and features of under 200 levels. Remove the key."
    )


def stored_coefficients(predictions: StoredPredictions) -> dict[str, LinearEquation]:
    """Read the equations that the plan asks for, and hold each against its model's predictions."""
    stored, equations = predictions.stored, {}
    for name in stored.plan.evaluation.models:
        if not stored.plan.models[name].coefficients:
            continue
        sample = ModelInputs(stored, name).development
        assert sample is not None
        try:
            content = (stored.study.predictions / name / FILE).read_bytes()
            equations[name] = validated(json.loads(content), LinearEquation)
            values = predictions.values(name, "development")
            is_sound = _gives(equations[name], sample.features, values)
        except (FileNotFoundError, KeyError, ValueError):
            is_sound = False
        if not is_sound:
            raise InputError(
                f"The coefficients of {name} are missing, or do not give its predictions. Run "
                "`dvc repro -f train_predict`."
            )
    return equations


def _candidates(
    fitted: FittedEstimator, features: pd.DataFrame, values: Values, classes: list[str] | None
) -> Iterator[LinearEquation]:
    """Yield the model's linear predictor under each link that it might have."""
    prepare, model = (
        fitted.estimator if fitted.learner.model.preprocess else (None, fitted.estimator)
    )
    if getattr(model, "coef_", None) is None:
        return
    weights = np.atleast_2d(np.asarray(model.coef_, dtype=np.float64))
    intercepts = np.zeros(len(weights)) + getattr(model, "intercept_", 0.0)
    if classes and values.ndim == 2 and len(weights) == 1:  # the first class is the baseline
        weights, intercepts = np.vstack([0 * weights, weights]), np.append(0.0, intercepts)
    if (found := _terms(prepare, weights, features)) is None:
        return
    terms, shift = found
    base = LinearEquation(link="identity", intercepts=(intercepts + shift).tolist(), terms=terms)
    for link in _LINKS:
        yield (
            base | {"link": link, "classes": classes}
            if link == "softmax" and classes
            else base | {"link": link}
        )
    if values.ndim == 2 and values.shape[1] == 2:  # a score, and a risk by the horizon
        middle = int(np.argsort(values[:, 0])[len(values) // 2])
        survival = (1 - values[middle, 1]) ** np.exp(-values[middle, 0])
        yield base | {"link": "cox", "baseline_survival": float(survival)}


def _terms(
    prepare: Any, weights: FloatArray, features: pd.DataFrame
) -> tuple[list[NumberTerm | CategoryTerm], FloatArray] | None:
    """Return a term for each feature, and what undoing the preprocessing adds to the intercepts."""
    shift = np.zeros(len(weights))
    is_number = (features.dtypes == np.float64).to_numpy()
    if prepare is None:
        if not is_number.all() or weights.shape[1] != len(is_number):
            return None
        columns = zip(features.columns, weights.T, strict=True)
        return [
            NumberTerm(feature=name, slopes=own.tolist(), fill=None) for name, own in columns
        ], shift
    if weights.shape[1] != max(part.stop for part in prepare.output_indices_.values()):
        return None
    terms: dict[str, NumberTerm | CategoryTerm] = {}
    if is_number.any():
        imputer, scaler = prepare.named_transformers_["numbers"]
        slopes = weights[:, prepare.output_indices_["numbers"]] / scaler.scale_
        shift -= slopes @ scaler.mean_
        for name, own, fill in zip(
            features.columns[is_number], slopes.T, imputer.statistics_, strict=True
        ):
            terms[name] = NumberTerm(feature=name, slopes=own.tolist(), fill=float(fill))
    if not is_number.all():
        imputer, encoder = prepare.named_transformers_["categories"]
        if any(rare is not None for rare in encoder.infrequent_categories_):
            return None
        coded = iter(weights[:, prepare.output_indices_["categories"]].T)
        for name, levels, commonest in zip(
            features.columns[~is_number], encoder.categories_, imputer.statistics_, strict=True
        ):
            dropped = [np.zeros(len(weights))] if encoder.drop else []
            own = [*dropped, *(next(coded) for _ in levels[len(dropped) :])]
            by_level = dict(zip(map(str, levels), own, strict=True))
            terms[name] = _against_reference(name, by_level, str(commonest))
            shift += by_level[str(commonest)]
    return [terms[name] for name in features.columns], shift


def _against_reference(name: str, by_level: dict[str, FloatArray], reference: str) -> CategoryTerm:
    """Give each level's difference from the commonest, which is also what a missing value gets."""
    base = by_level[reference]
    levels = {level: (own - base).tolist() for level, own in by_level.items() if level != reference}
    return CategoryTerm(
        feature=name, reference=reference, levels=levels, unseen=(0 - base).tolist()
    )


def _gives(equation: LinearEquation, features: pd.DataFrame, values: Values) -> bool:
    with np.errstate(all="ignore"):
        predicted = _through_link(equation, _linear_predictors(equation, features))
    expected = values.reshape(len(values), -1)
    return predicted.shape == expected.shape and np.allclose(predicted, expected, 1e-6, 1e-8)


def _linear_predictors(equation: LinearEquation, features: pd.DataFrame) -> FloatArray:
    total = np.tile(np.array(equation["intercepts"], dtype=np.float64), (len(features), 1))
    for term in equation["terms"]:
        cells = features[term["feature"]]
        if "slopes" in term:
            filled = cells if term["fill"] is None else cells.fillna(term["fill"])
            total += np.outer(filled.to_numpy(dtype=np.float64), term["slopes"])
        else:
            known = term["levels"] | {term["reference"]: [0.0] * total.shape[1]}
            levels = cells.fillna(term["reference"])
            total += np.array([known.get(str(level), term["unseen"]) for level in levels])
    return total


def _through_link(equation: LinearEquation, linear: FloatArray) -> FloatArray:
    from scipy.special import expit, softmax

    match equation["link"]:
        case "logit":
            return np.asarray(expit(linear))
        case "log":
            return np.exp(linear)
        case "softmax":
            return np.asarray(softmax(linear, axis=1))
        case "cox":
            return np.hstack([linear, 1 - equation["baseline_survival"] ** np.exp(linear)])
    return linear
