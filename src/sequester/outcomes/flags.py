"""The flags of `init` and `score` that say where outcomes and predictions are."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from sequester.analysis.task import AnyTask
from sequester.errors import InputError, flag_for, suggestion
from sequester.outcomes import implied_task
from sequester.outcomes.multilabel import labels_in
from sequester.outcomes.reader import OutcomeColumns, PredictionColumns
from sequester.schema.indeterminate import IndeterminateRule
from sequester.tables import Table, column_key
from sequester.tasks import get_task

_OF_ANY_TASK = ("task", "missing", "stratum", "indeterminate_as")
"""The last two only go with another flag, which is the one that a task takes or refuses."""


@dataclass(frozen=True, kw_only=True)
class OutcomeFlags:
    """Each field is named after its flag."""

    task: str | None = None
    label: str | None = None
    labels: str | None = None
    time: str | None = None
    event: str | None = None
    positive: str | None = None
    competing: list[str] | None = None
    horizon: float | None = None
    censor_at_horizon: bool | None = None
    within: float | None = None
    iou: float | None = None
    max_detections: int | None = None
    tolerance: float | None = None
    classes: list[str] | None = None
    predicted: str | None = None
    score: str | None = None
    probability: str | None = None
    probabilities: str | None = None
    threshold: float | None = None
    weight: str | None = None
    stratum: str | None = None
    indeterminate: list[str] | None = None
    indeterminate_as: IndeterminateRule | None = None
    missing: Sequence[str] = ()

    @property
    def options(self) -> dict[str, Any]:
        """The flags that were given and that depend on the task, by their keys in the plan."""
        names = [each.name for each in fields(OutcomeFlags) if each.name not in _OF_ANY_TASK]
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return {"column" if name == "label" else name: value for name, value in given.items()}

    @property
    def stated_task(self) -> str | None:
        """The task, if the flags settle it."""
        return self.task or implied_task(self.options)

    @property
    def outcome_columns(self) -> list[str]:
        """The columns that hold the outcome."""
        if self.labels is not None:
            return get_task("multilabel").outcome_columns(self.options)
        own = self.stated_task and get_task(self.stated_task).own_column
        return [name for name in (self.label, self.time, self.event, own) if name is not None]

    @property
    def outcome(self) -> OutcomeColumns:
        """The outcome, as a reader takes it."""
        return OutcomeColumns(
            names=self.outcome_columns,
            options=self.options,
            setting=flag_of,
            missing=self.missing_codes,
        )

    def with_labels_of(self, table: Table) -> Self:
        """Take as classes the columns that begin with `--labels`, unless `--classes` lists them."""
        if self.labels is None or self.classes:
            return self
        return replace(self, classes=labels_in(table, self.labels, but_not=self.probabilities))

    def prediction_columns(self, *, others: Collection[str]) -> PredictionColumns:
        """Return the model's columns, as a reader takes them."""
        return PredictionColumns(
            score=self.score,
            probability=self.probability,
            probabilities=self.probabilities,
            predicted=self.predicted,
            indeterminate=self.indeterminate or (),
            others=others,
            setting=flag_of,
            missing=self.missing_codes,
        )

    def missing_codes(self, column: str) -> list[str]:
        """Return the codes that `--missing` gives for a column."""
        pairs = [flag.rpartition("=")[::2] for flag in self.missing]
        return [code for name, code in pairs if not name or column_key(name) == column_key(column)]

    def foreign_flags(self, task: AnyTask) -> list[str]:
        """Return the flags that were given, and that mean nothing for a task."""
        return [
            flag_of(key) for key in self.options if key not in {*task.outcome_keys, *task.options}
        ]

    def check_values(self, headers: Mapping[str, str]) -> None:
        """Refuse a number that is out of range, and a code for a column that no table has."""
        for key, value in self.options.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise InputError(f"{flag_of(key)} is {value}; give a finite number.")
        for key in ("score", "probabilities", "threshold") if self.predicted else ():
            if key in self.options:
                raise InputError(f"{flag_of(key)} does not go with --predicted. Give one of them.")
        for key, companion in (("stratum", "weight"), ("indeterminate_as", "indeterminate")):
            if getattr(self, key) and not getattr(self, companion):
                raise InputError(f"{flag_of(key)} needs {flag_of(companion)}. Give both.")
        if self.horizon is not None and self.horizon <= 0:
            raise InputError(f"--horizon is {self.horizon:g}; give a time above 0.")
        if self.censor_at_horizon and self.horizon is None:
            raise InputError("--censor-at-horizon needs --horizon here. Give both.")
        if self.within is not None and self.within <= 0:
            raise InputError(f"--within is {self.within:g}; give an error above 0.")
        if self.tolerance is not None and self.tolerance < 0:
            raise InputError(f"--tolerance is {self.tolerance:g}; give a distance from 0 up.")
        for column in filter(None, (flag.rpartition("=")[0] for flag in self.missing)):
            if column_key(column) not in headers:
                advice = suggestion(column, headers.values())
                raise InputError(f"--missing names {column!r}, which no table has. {advice}")


def flag_of(key: str) -> str:
    """Return the flag that stands for a key of the plan."""
    return flag_for("label" if key == "column" else key)
