"""Fitting a scikit-learn-compatible estimator, with preprocessing inside each training split."""

import hashlib
import inspect
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from sequester.errors import InputError, SequesterError, suggestion
from sequester.files import write_atomically
from sequester.outcomes.survival_estimators import hides_that_it_predicts_time
from sequester.study.models.horizons import side_by_side
from sequester.study.models.importing import find_factory
from sequester.study.models.output import AsReleased, Output, Runnable, Values
from sequester.study.models.samples import ModelInput
from sequester.study.models.settings import (
    ask_for_survival_curves,
    holds_unpenalised_cox,
    is_survival_estimator,
    seed_parts,
)
from sequester.study.sets.outcomes import outcome_in, outcomes_by_horizon, reader_of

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
        fit = partial(self._fit, sample, seed=seed, params={**self.model.params, **(params or {})})
        estimator = fit()
        has_categories = self.model.preprocess and (sample.features.dtypes != np.float64).any()
        model = estimator[-1] if self.model.preprocess else estimator
        if has_categories and holds_unpenalised_cox(model) and not is_survival_estimator(model):
            return FittedEstimator(self, estimator, partial(fit, as_released=True))
        return FittedEstimator(self, estimator)

    def _fit(
        self, sample: ModelInput, *, seed: int, params: Mapping[str, Any], as_released: bool = False
    ) -> Any:
        with self.explaining("fit"):
            estimator = self._build(params)
            setting = f"models.{self.name}.estimator"
            reader_of(self.plan).check_estimator(estimator, outcome_in(self.plan), setting)
            seed_parts(estimator, seed)
            estimator = reader_of(self.plan).suited(estimator)
            if self.plan.outcome.horizon is not None:
                ask_for_survival_curves(estimator)
            if self.model.preprocess:
                # A Cox model has no intercept, so without a penalty it needs a reference level.
                has_reference = is_survival_estimator(estimator) or (
                    holds_unpenalised_cox(estimator) and not as_released
                )
                estimator = _with_preprocessing(estimator, sample.features, has_reference)
            estimator.fit(sample.features, reader_of(self.plan).target(sample.truth))
        return estimator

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
    fit_as_released: Callable[[], Any] | None = None
    """Fits it with no reference level, where release 0.1.0 did."""

    def predict(self, sample: ModelInput) -> Output:
        """Return the predictions that the task takes from such an estimator."""
        values = self._values(self.estimator, sample)
        return Output(values, as_released=self._as_released(sample, values))

    def _as_released(self, sample: ModelInput, values: Values) -> AsReleased | None:
        """Return the wrong predictions that 0.1.0 made for a held-out set, if it made any."""
        if sample.truth is not None or self.learner.plan.outcome.further_horizons:
            return None
        model = self.estimator[-1] if self.learner.model.preprocess else self.estimator
        if hides_that_it_predicts_time(model):
            return AsReleased("time_taken_for_risk", values * (-1 if values.ndim == 1 else [-1, 1]))
        if self._released_fit is not None:
            with suppress(InputError):
                return AsReleased("no_reference_level", self._values(self._released_fit, sample))
        return None

    @cached_property
    def _released_fit(self) -> Any:
        """None where it is the same fit, or where a singular matrix stopped that release too."""
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            return self.fit_as_released and self.fit_as_released()
        return None

    def _values(self, estimator: Any, sample: ModelInput) -> Values:
        learner, features = self.learner, sample.features
        with learner.explaining(f"predict {sample.set}"):
            if learner.model.preprocess:
                estimator, features = estimator[-1], estimator[:-1].transform(features)
            predicted = [
                np.asarray(
                    reader_of(learner.plan).predict(estimator, features, outcome), np.float64
                )
                for outcome in outcomes_by_horizon(learner.plan, learner.classes)
            ]
            values = side_by_side(predicted)
            if len(values) != len(sample) or np.isinf(values).any():
                raise ValueError("it must return one finite prediction per row")
        return values

    def save(self, folder: Path) -> str:
        """Write `model.pickle`, and return its digest."""
        with self.learner.explaining("be pickled"):
            content = cloudpickle.dumps(self.estimator)
        write_atomically(folder / "model.pickle", content)
        return hashlib.sha256(content).hexdigest()


def _with_preprocessing(estimator: Any, features: pd.DataFrame, has_reference: bool) -> Any:
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import Pipeline, make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    categories = make_pipeline(
        SimpleImputer(strategy="most_frequent", keep_empty_features=True),
        OneHotEncoder(
            drop="first" if has_reference else None,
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
