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

from sequester.errors import InputError, SequesterError, suggestion
from sequester.files import write_atomically
from sequester.study.models.importing import find_factory
from sequester.study.models.output import Output, Runnable
from sequester.study.models.samples import ModelInput
from sequester.study.sets.outcomes import outcome_in, reader_of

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
            estimator.fit(sample.features, reader_of(self.plan).target(sample.truth))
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
        """Return the predictions that the task takes from such an estimator."""
        learner, estimator, features = self.learner, self.estimator, sample.features
        outcome = outcome_in(learner.plan, learner.classes)
        with learner.explaining(f"predict {sample.set}"):
            if learner.model.preprocess:
                estimator, features = estimator[-1], estimator[:-1].transform(features)
            predicted = reader_of(learner.plan).predict(estimator, features, outcome)
            values = np.asarray(predicted, dtype=np.float64)
            if len(values) != len(sample) or np.isinf(values).any():
                raise ValueError("it must return one finite prediction per row")
        return Output(values)

    def save(self, folder: Path) -> str:
        """Write `model.pickle`, and return its digest."""
        with self.learner.explaining("be pickled"):
            content = cloudpickle.dumps(self.estimator)
        write_atomically(folder / "model.pickle", content)
        return hashlib.sha256(content).hexdigest()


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
