"""What an assessment is given: the truth, a model's predictions and the settings."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar, Literal, Self

import numpy as np

from sequester.errors import InputError, suggestion
from sequester.intervals.methods import INTERVAL_METHODS
from sequester.limits import MAX_RESAMPLES
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, Rows


@dataclass(frozen=True)
class Binary:
    """Two classes: 1 is positive, 0 is negative and NaN is a case with no label."""

    y_true: FloatArray
    task: ClassVar[str] = "binary"

    def __len__(self) -> int:
        return len(self.y_true)

    @property
    def labelled(self) -> BoolArray:
        return ~np.isnan(self.y_true)

    def take(self, rows: Rows) -> Self:
        return replace(self, y_true=self.y_true[rows])


@dataclass(frozen=True)
class Multiclass:
    """Several classes: each label is a position in `classes`, or -1 for a case with no label."""

    y_true: IntArray
    classes: tuple[str, ...]
    task: ClassVar[str] = "multiclass"

    def __len__(self) -> int:
        return len(self.y_true)

    @property
    def labelled(self) -> BoolArray:
        return self.y_true >= 0

    def take(self, rows: Rows) -> Self:
        return replace(self, y_true=self.y_true[rows])


@dataclass(frozen=True)
class Survival:
    """Right-censored times: `event` is 1 for an event and 0 for censoring. NaN is no label."""

    time: FloatArray
    event: FloatArray
    horizon: float | None = None
    task: ClassVar[str] = "survival"

    def __len__(self) -> int:
        return len(self.time)

    @property
    def labelled(self) -> BoolArray:
        return ~(np.isnan(self.time) | np.isnan(self.event))

    def take(self, rows: Rows) -> Self:
        return replace(self, time=self.time[rows], event=self.event[rows])


Truth = Binary | Multiclass | Survival


@dataclass(frozen=True)
class Prediction:
    """A model's output for each case. NaN marks a case that it did not score.

    Binary: a score, shape (n,). Multiclass: probabilities in the order of the classes, (n, k).
    Survival: a risk score, (n,); or that and the probability of an event by the horizon, (n, 2).
    A score, or a survival probability, at or above `threshold` counts as positive.
    """

    values: FloatArray
    threshold: float | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def scored(self) -> BoolArray:
        missing = np.isnan(self.values)
        return np.asarray(~missing if missing.ndim == 1 else ~missing.any(axis=1))

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True)
class Settings:
    """Which metrics to report, and how to make their intervals.

    The method "none" gives estimates only. `resample="class"` keeps the size of each class
    fixed, as a case-control design does. `metrics=None` means every metric that applies.
    """

    method: str = "auto"
    n_resamples: int = 2000
    level: float = 0.95
    seed: int = 0
    resample: Literal["auto", "class"] = "auto"
    metrics: tuple[str, ...] | None = None
    target_prevalence: float | None = None

    def __post_init__(self) -> None:
        if self.method not in INTERVAL_METHODS:
            hint = suggestion(str(self.method), INTERVAL_METHODS)
            raise InputError(f"There is no interval method {self.method!r}. {hint}")
        if not _is_whole(self.n_resamples) or not 1 <= self.n_resamples <= MAX_RESAMPLES:
            raise InputError(
                f"The number of resamples is {self.n_resamples!r}; set it to a whole number "
                f"from 1 to {MAX_RESAMPLES:,}. 2000 is usual."
            )
        if not is_between(self.level, 0, 1):
            raise InputError(
                f"The confidence level is {self.level}; set it between 0 and 1, such as 0.95."
            )
        if not _is_whole(self.seed) or self.seed < 0:
            raise InputError(f"The seed is {self.seed!r}; set it to a whole number from 0 up.")
        if self.resample not in ("auto", "class"):
            raise InputError(f"resample is {self.resample!r}; set it to 'auto' or 'class'.")
        if self.target_prevalence is not None and not is_between(self.target_prevalence, 0, 1):
            raise InputError(
                f"The target prevalence is {self.target_prevalence}; set it between 0 and 1."
            )


def are_probabilities(values: FloatArray) -> bool:
    """Tell whether every prediction that is not missing lies from 0 to 1."""
    return not ((values < 0) | (values > 1)).any()


def is_between(value: object, low: float, high: float) -> bool:
    """Return whether a value is one number, strictly inside a range."""
    return isinstance(value, Real) and low < float(value) < high


def _is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)
