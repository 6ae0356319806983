"""What an estimator needs set before it is fitted, however deeply its parts are nested."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np


def seed_parts(estimator: Any, seed: int) -> None:
    """Give the seed to every `random_state` that is not set: of steps, splitters and candidates."""
    changes: dict[str, Any] = {}
    for key, value in _params(estimator).items():
        is_grid = key.endswith(("param_grid", "param_distributions"))
        if key.endswith("random_state") and value is None:
            changes[key] = seed
        elif _is_unseeded_splitter(value):
            changes[key] = copy.copy(value)  # a factory may hand the same one to every fit
            changes[key].random_state = seed
        elif is_grid and any(map(_is_unseeded, _candidates(value))):
            changes[key] = copy.deepcopy(value)
            for candidate in _candidates(changes[key]):
                seed_parts(candidate, seed)
    if changes:
        estimator.set_params(**changes)


def ask_for_survival_curves(estimator: Any) -> None:
    """Coxnet offers survival curves, but fails to give them unless it is told before the fit."""
    keys = [key for key in _params(estimator) if key.endswith("fit_baseline_model")]
    if keys and hasattr(estimator, "predict_survival_function"):
        estimator.set_params(**dict.fromkeys(keys, True))


def is_survival_estimator(estimator: Any) -> bool:
    """Tell whether an estimator's class is one of scikit-survival's own."""
    return type(estimator).__module__.startswith("sksurv.")


def holds_unpenalised_cox(estimator: Any) -> bool:
    """Tell whether it is or holds a Cox model that a column for every level would make singular."""
    return any(
        "CoxPHSurvivalAnalysis" in [kind.__name__ for kind in type(part).__mro__]
        and not np.any(part.alpha)
        for part in (estimator, *_params(estimator).values())
    )


def _params(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def _is_unseeded_splitter(value: Any) -> bool:
    is_splitter = hasattr(value, "get_n_splits") and getattr(value, "shuffle", True)
    return bool(is_splitter) and getattr(value, "random_state", 0) is None


def _is_unseeded(estimator: Any) -> bool:
    params = _params(estimator).items()
    return any(key.endswith("random_state") and value is None for key, value in params)


def _candidates(grid: Any) -> Iterator[Any]:
    """Yield the estimators that a search tries in place of a step."""
    if isinstance(grid, dict | list | tuple):
        for each in grid.values() if isinstance(grid, dict) else grid:
            yield from _candidates(each)
    elif hasattr(grid, "get_params") and not isinstance(grid, type):
        yield grid
