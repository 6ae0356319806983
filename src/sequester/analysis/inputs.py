"""What an assessment is given: the truth, a model's predictions and the settings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from sequester.errors import InputError, suggestion
from sequester.intervals.design import Sampling
from sequester.intervals.methods import INTERVAL_METHODS
from sequester.limits import MAX_RESAMPLES
from sequester.metrics.arrays import BoolArray, FloatArray, Rows
from sequester.ragged import are_equal, present
from sequester.schema.indeterminate import INDETERMINATE_RULES, IndeterminateRule

if TYPE_CHECKING:
    from sequester.analysis.task import AnyTask


class Truth(ABC):
    """The outcome of each case. Each task has a frozen dataclass of its own."""

    @property
    @abstractmethod
    def task(self) -> "AnyTask":
        """The task that knows how to judge predictions of this outcome."""

    @property
    @abstractmethod
    def labelled(self) -> BoolArray:
        """Which cases have an outcome."""

    @property
    @abstractmethod
    def sort_keys(self) -> tuple[Rows, ...]:
        """Arrays that order the cases by outcome, the weightiest first."""

    @abstractmethod
    def take(self, rows: Rows) -> Self:
        """Return the chosen cases."""

    @property
    def sampling(self) -> Sampling | None:
        """The design by which the cases were drawn, if they stand for different numbers."""
        return None

    def __len__(self) -> int:
        return len(self.sort_keys[0])

    def equals(self, other: "Truth") -> bool:
        """Tell whether another truth holds the same outcomes, under the same settings."""
        return type(self) is type(other) and all(
            are_equal(ours, theirs) if isinstance(ours, np.ndarray) else ours == theirs
            for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
        )


@dataclass(frozen=True)
class Indeterminate:
    """The cases for which a model ran but gave no answer, and how they count."""

    cases: BoolArray
    rule: IndeterminateRule

    def __post_init__(self) -> None:
        if self.rule not in INDETERMINATE_RULES:
            hint = suggestion(str(self.rule), INDETERMINATE_RULES)
            raise InputError(f"Indeterminate results cannot count as {self.rule!r}. {hint}")


@dataclass(frozen=True)
class Prediction:
    """A model's output for each case. NaN marks a case that it did not score.

    There is one value per case, a row of them, or ragged boxes or masks. Where the task makes
    decisions, a value at or above `threshold` counts as positive.
    """

    values: FloatArray
    threshold: float | None = None
    indeterminate: Indeterminate | None = None
    """The values of those cases are NaN until the task applies the rule."""
    imputed: FloatArray | None = None
    """The values in every imputation, along the second axis. `values` are then the first one's."""

    @classmethod
    def of_every_imputation(cls, imputed: FloatArray, threshold: float | None = None) -> Self:
        return cls(imputed[:, 0], threshold, imputed=imputed)

    @classmethod
    def with_marks(
        cls, marked: FloatArray, threshold: float | None, rule: IndeterminateRule
    ) -> Self:
        """Take a column of scores, and one that is 1 where the result is indeterminate."""
        return cls(marked[:, 0], threshold, Indeterminate(marked[:, 1] == 1, rule))

    def in_imputation(self, number: int) -> Self:
        if self.imputed is None:
            return self
        return replace(self, values=self.imputed[:, number], imputed=None)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def scored(self) -> BoolArray:
        return present(self.values)

    def take(self, rows: Rows) -> Self:
        unanswered = self.indeterminate
        if unanswered is not None:
            unanswered = replace(unanswered, cases=unanswered.cases[rows])
        imputed = None if self.imputed is None else self.imputed[rows]
        return replace(self, values=self.values[rows], indeterminate=unanswered, imputed=imputed)

    @property
    def is_indeterminate(self) -> BoolArray:
        if self.indeterminate is None:
            return np.zeros(len(self), dtype=bool)
        return self.indeterminate.cases

    def determinate(self) -> Self:
        """Return the same predictions, with the indeterminate ones left out."""
        if self.indeterminate is None:
            return self
        values = np.where(self.indeterminate.cases, np.nan, self.values)
        return replace(
            self, values=values, indeterminate=replace(self.indeterminate, rule="exclude")
        )


@dataclass(frozen=True)
class Settings:
    """Which metrics to report, and how to make their intervals.

    The method "none" gives estimates only. `resample="class"` keeps the size of each class
    fixed, as a case-control design does. `metrics=None` means every metric that applies.
    `classes_as_risks` scores predictions of only 0 and 1 as probabilities, which serves to rank
    candidate fits but not to describe a model. `is_imputed` says that Rubin's rules will follow.
    """

    method: str = "auto"
    n_resamples: int = 2000
    level: float = 0.95
    seed: int = 0
    resample: Literal["auto", "class"] = "auto"
    metrics: tuple[str, ...] | None = None
    target_prevalence: float | None = None
    classes_as_risks: bool = False
    is_imputed: bool = False
    label_thresholds: Mapping[str, float] | None = None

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


def check_alignment(*columns: object) -> None:
    """Refuse pandas objects that hold the same index in different orders."""
    indexes = [getattr(column, "index", None) for column in columns]
    indexed: list[Any] = [index for index in indexes if hasattr(index, "equals")]
    for index in indexed[1:]:
        first = indexed[0]
        if len(index) == len(first) and not index.equals(first) and index.isin(first).all():
            raise InputError(
                "The inputs have the same pandas index in different orders, and rows are paired "
                "by position. Align them first, or pass .to_numpy() if the positions are right."
            )
