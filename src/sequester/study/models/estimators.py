"""Fitting a scikit-learn-compatible estimator, with preprocessing inside each training split."""

import hashlib
import inspect
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from sequester.analysis.inputs import Survival, Truth
from sequester.errors import InputError, SequesterError, suggestion
from sequester.files import write_atomically
from sequester.study.models.importing import find_factory
from sequester.study.models.output import Output, Runnable, Values
from sequester.study.models.samples import ModelInput

_MOST_LEVELS = 200


class Estimator(Runnable):
    """An estimator that the plan names by import path."""

    def fit(
        self, sample: ModelInput, *, seed: int, params: Mapping[str, Any] | None = None
    ) -> "FittedEstimator":
        """Fit on the labelled rows. Any `random_state` that is not set gets the seed."""
        sample = sample.labelled()
        assert sample.truth is not None
        if sample.features.columns.empty:
            raise InputError(f"models.{self.name} has no feature to learn from; list some.")
        with self.explaining("fit"):
            estimator = self._build({**self.model.params, **(params or {})})
            _seed(estimator, seed)
            if self.model.preprocess:
                estimator = _with_preprocessing(estimator, sample.features)
            estimator.fit(sample.features, _target(sample.truth))
        return FittedEstimator(self, estimator)

    def _build(self, params: Mapping[str, Any]) -> Any:
        """Make the estimator. A key such as `select__k` reaches into a factory's pipeline."""
        assert self.model.estimator is not None
        setting = f"models.{self.name}.estimator"
        factory = find_factory(
            self.model.estimator, root=self.root, code=self.code, setting=setting
        )
        direct = {key: value for key, value in params.items() if "__" not in key}
        accepted = inspect.signature(factory).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in accepted.values()):
            for key in sorted(direct.keys() - accepted.keys()):
                raise InputError(
                    f"models.{self.name}.params.{key} is no parameter of {self.model.estimator}. "
                    f"{suggestion(key, accepted) if accepted else 'It takes none.'}"
                )
        estimator = factory(**direct)
        if not hasattr(estimator, "fit"):
            raise InputError(f"{setting} gives an object with no `fit`; return an estimator.")
        if nested := {key: value for key, value in params.items() if key not in direct}:
            estimator.set_params(**nested)
        return estimator

    @contextmanager
    def explaining(self, action: str) -> Iterator[None]:
        """Turn whatever the estimator raises into one message, with the user's line if any."""
        try:
            yield
        except SequesterError:
            raise
        except Exception as error:
            places = [
                f" at {Path(frame.filename).relative_to(self.root)}, line {frame.lineno}"
                for frame in traceback.extract_tb(error.__traceback__)
                if Path(frame.filename).is_relative_to(self.root / "models")
            ]
            raise InputError(
                f"The model {self.name} failed to {action}{''.join(places[-1:])}: "
                f"{type(error).__name__}: {str(error).strip()}\n"
                f"Check models.{self.name} in params.yaml."
            ) from error


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted estimator, with the learner that made it."""

    learner: Estimator
    estimator: Any

    def predict(self, sample: ModelInput) -> Output:
        """Return probabilities where the estimator has them, and otherwise its scores."""
        by_task = {
            "binary": self._scores,
            "multiclass": self._probabilities,
            "survival": self._risks,
        }
        with self.learner.explaining(f"predict {sample.set}"):
            values = by_task[self.learner.plan.outcome.task](sample.features)
            values = np.asarray(values, dtype=np.float64)
            if len(values) != len(sample) or np.isinf(values).any():
                raise ValueError("it must return one finite prediction a row")
        return Output(values)

    def save(self, folder: Path) -> str:
        """Write `model.pickle`, and return its digest."""
        with self.learner.explaining("be pickled"):
            content = cloudpickle.dumps(self.estimator)
        write_atomically(folder / "model.pickle", content)
        return hashlib.sha256(content).hexdigest()

    def _scores(self, features: pd.DataFrame) -> Any:
        if hasattr(self.estimator, "predict_proba"):
            return self._probabilities(features)[:, 1]
        method = getattr(self.estimator, "decision_function", self.estimator.predict)
        return np.ravel(method(features))

    def _probabilities(self, features: pd.DataFrame) -> Values:
        """Place the columns by class, since a training split may lack one."""
        given = np.asarray(self.estimator.predict_proba(features))
        classes = getattr(self.estimator, "classes_", range(given.shape[1]))
        values = np.zeros((len(given), len(self.learner.classes or (0, 1))))
        values[:, np.asarray(classes, dtype=int)] = given
        return values

    def _risks(self, features: pd.DataFrame) -> Values:
        estimator, horizon = self.estimator, self.learner.plan.outcome.horizon
        if self.learner.model.preprocess:
            estimator, features = estimator[-1], estimator[:-1].transform(features)
        # scikit-survival marks the few estimators that predict a time, where higher is safer.
        sign = 1 if getattr(estimator, "_predict_risk_score", True) else -1
        risk = sign * np.asarray(estimator.predict(features), dtype=np.float64)
        if horizon is None or not hasattr(estimator, "predict_survival_function"):
            return risk
        curves = estimator.predict_survival_function(features)
        return np.column_stack([risk, [1 - _survival_at(curve, horizon) for curve in curves]])


def _survival_at(curve: Any, horizon: float) -> float:
    if horizon > curve.x[-1]:
        raise ValueError(
            f"outcome.horizon is {horizon:g}, past the last follow-up time in training "
            f"({curve.x[-1]:g}); lower it"
        )
    return 1.0 if horizon < curve.x[0] else float(curve(horizon))


def _target(truth: Truth) -> Any:
    """Return class codes from 0, or scikit-survival's array of events and times."""
    if not isinstance(truth, Survival):
        return truth.y_true.astype(np.int64)
    target = np.empty(len(truth), dtype=[("event", bool), ("time", np.float64)])
    target["event"], target["time"] = truth.event == 1, truth.time
    return target


def _seed(estimator: Any, seed: int) -> None:
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    unset = [key for key in params if key.endswith("random_state") and params[key] is None]
    if unset:
        estimator.set_params(**dict.fromkeys(unset, seed))


def _with_preprocessing(estimator: Any, features: pd.DataFrame) -> Any:
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import Pipeline, make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    # A Cox model has no intercept and no penalty, so it needs a reference level left out.
    is_survival = type(estimator).__module__.startswith("sksurv.")
    categories = make_pipeline(
        SimpleImputer(strategy="most_frequent", keep_empty_features=True),
        OneHotEncoder(
            drop="first" if is_survival else None,
            handle_unknown="infrequent_if_exist",
            max_categories=_MOST_LEVELS,
            sparse_output=False,
        ),
    )
    is_number = (features.dtypes == np.float64).to_numpy()
    prepare = ColumnTransformer(
        [("numbers", numbers, is_number), ("categories", categories, ~is_number)]
    )
    return Pipeline([("prepare", prepare), ("model", estimator)])
