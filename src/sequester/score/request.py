"""From the flags of `sequester score` and a table to the arrays that the statistics take."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sequester.analysis.data import ROW_SUM_TOLERANCE
from sequester.analysis.inputs import Binary, Multiclass, Prediction, Survival, Truth
from sequester.errors import InputError, flag_for, listing
from sequester.tables import (
    Table,
    binary_labels,
    class_labels,
    column_key,
    group_labels,
    identifiers,
    numbers,
    probability_columns,
)
from sequester.tables.columns import FloatArray, first_cell
from sequester.tables.labels import classes_as_labelled

_USAGE = {
    "binary": "--label and --score",
    "multiclass": "--label and --probabilities",
    "survival": "--time, --event and --score",
}
_OUT_OF_PLACE = {
    "binary": ("horizon", "probability", "against_probability"),
    "multiclass": (
        *("score", "positive", "threshold", "against_threshold"),
        *("horizon", "probability", "against_probability"),
    ),
    "survival": ("label", "probabilities"),
}


@dataclass(frozen=True, kw_only=True)
class Columns:
    """What the flags say about the table. Flags that do not fit together are refused."""

    label: str | None
    positive: str | None
    score: str | None
    probabilities: str | None
    time: str | None
    event: str | None
    probability: str | None
    against: str | None
    against_probability: str | None
    subject: str | None
    subgroups: tuple[str, ...]
    id: str | None
    threshold: float | None
    against_threshold: float | None
    horizon: float | None
    missing: tuple[str, ...]

    def __post_init__(self) -> None:
        self._check_task()
        self._check_companions()
        for name in ("threshold", "against_threshold", "horizon"):
            value = getattr(self, name)
            if value is not None and not math.isfinite(value):
                raise InputError(f"{flag_for(name)} is {value}; give a finite number.")
        if self.horizon is not None and self.horizon <= 0:
            raise InputError(f"--horizon is {self.horizon:g}; give a time above 0.")

    @property
    def task(self) -> str:
        if self.time is not None or self.event is not None:
            return "survival"
        return "binary" if self.probabilities is None else "multiclass"

    @property
    def outcome(self) -> list[str]:
        return [name for name in (self.label, self.time, self.event) if name]

    @property
    def as_typed(self) -> list[str]:
        """The columns that name things, where "1,5" or "01/02/2024" must not be rewritten."""
        return [name for name in (self.id, self.subject, *self.subgroups) if name]

    def _check_task(self) -> None:
        needed = {
            "binary": (self.label, self.score),
            "multiclass": (self.label,),
            "survival": (self.time, self.event, self.score or self.probability),
        }
        if not all(needed[self.task]):
            ways = "; ".join(f"{usage} ({task})" for task, usage in _USAGE.items())
            raise InputError(f"Name the outcome and the predictions with one of: {ways}.")
        for name in _OUT_OF_PLACE[self.task]:
            if getattr(self, name) is not None:
                raise InputError(
                    f"{flag_for(name)} does not go with {_USAGE[self.task]}, which make a "
                    f"{self.task} task. Leave it out."
                )

    def _check_companions(self) -> None:
        compares = self.against is not None or self.against_probability is not None
        needs = [("probability", "horizon"), ("against_probability", "probability")]
        if self.task == "survival":
            needs.append(("threshold", "probability"))
        if self.task == "survival" and compares:
            needs.append(("probability", "against_probability"))
        if not compares:
            needs.append(("against_threshold", "against"))
        for name, companion in needs:
            if getattr(self, name) is not None and getattr(self, companion) is None:
                raise InputError(f"{flag_for(name)} needs {flag_for(companion)} here. Give both.")


@dataclass(frozen=True)
class Cases:
    """The arguments of an assessment."""

    truth: Truth
    model: Prediction
    against: Prediction | None
    subject: NDArray[np.object_] | None
    subgroups: dict[str, NDArray[np.object_]]


def read_cases(table: Table, columns: Columns) -> Cases:
    """Read every column that the flags name."""
    reader = _Reader(table, columns)
    if columns.id is not None:
        identifiers(table, columns.id, setting="--id", unique=True)
    subject = None
    if columns.subject is not None:
        people = identifiers(table, columns.subject, setting="--subject", unique=False)
        subject = people.to_numpy(dtype=object)
    subgroups = {
        name: group_labels(table, name, setting="--subgroup", missing=reader.missing(name))
        for name in columns.subgroups
    }
    truth, model, against = reader.multiclass() if columns.task == "multiclass" else reader.scored()
    return Cases(truth, model, against, subject, subgroups)


class _Reader:
    def __init__(self, table: Table, columns: Columns) -> None:
        self.table, self.columns = table, columns
        self._codes: list[tuple[str | None, str]] = []
        for flag in columns.missing:
            column, _, code = flag.rpartition("=")
            if column:
                table.column(column, setting="--missing")
            self._codes.append((column_key(column) if column else None, code))

    def missing(self, name: str) -> list[str]:
        return [code for column, code in self._codes if column in (None, column_key(name))]

    def scored(self) -> tuple[Truth, Prediction, Prediction | None]:
        """Read a binary or a survival task."""
        columns = self.columns
        truth = self._survival() if columns.task == "survival" else Binary(self._labels("label"))
        model = Prediction(self._values("score", "probability"), columns.threshold)
        if columns.against is None and columns.against_probability is None:
            return truth, model, None
        other = self._values("against", "against_probability")
        own = columns.against_threshold
        return truth, model, Prediction(other, columns.threshold if own is None else own)

    def multiclass(self) -> tuple[Truth, Prediction, Prediction | None]:
        """Read a multiclass task. Its classes are those that have a column."""
        label, prefix = self.columns.label or "", self.columns.probabilities or ""
        against = self.columns.against
        ours = self._without_others(prefix, against)
        offered = probability_columns(ours, prefix, None, setting="--probabilities")[1]
        names = classes_as_labelled(self.table, label, offered, setting="--label")
        codes, _ = class_labels(
            self.table, label, setting="--label", missing=self.missing(label), classes=names
        )
        truth = Multiclass(codes, tuple(names))
        model = self._probabilities(ours, prefix, names, "--probabilities")
        if against is None:
            return truth, model, None
        theirs = self._without_others(against, prefix)
        return truth, model, self._probabilities(theirs, against, names, "--against")

    def _probabilities(self, table: Table, prefix: str, names: list[str], flag: str) -> Prediction:
        values = probability_columns(table, prefix, names, setting=flag)[0]
        sums = values.sum(axis=1)
        wrong = np.flatnonzero(np.abs(sums - 1).round(9) > ROW_SUM_TOLERANCE)
        if len(wrong):
            raise InputError(
                f"{table.source}, row {table.cells.index[wrong[0]]}: the probabilities of "
                f"{listing(names, most=20)} sum to {sums[wrong[0]]:.4g}, but must sum to 1, within "
                f"{ROW_SUM_TOLERANCE}. Check that {flag} picks one column for each class."
            )
        return Prediction(values)

    def _without_others(self, prefix: str, other: str | None) -> Table:
        """Hide columns that share the prefix but have another job, like p_id or p_old_a."""
        named = {column_key(name) for name in (*self.columns.outcome, *self.columns.as_typed)}
        longer = (column_key(other),) if other and len(other) > len(prefix) else ()
        keys = [key for key in self.table.cells if key not in named]
        kept = [key for key in keys if not str(key).startswith(longer)]
        return replace(self.table, cells=self.table.cells[kept])

    def _labels(self, role: str) -> FloatArray:
        name = getattr(self.columns, role)
        return binary_labels(
            self.table,
            name,
            positive=self.columns.positive,
            setting=flag_for(role),
            missing=self.missing(name),
        )

    def _survival(self) -> Survival:
        time = self._numbers("time", low=0)
        return Survival(time, self._labels("event"), self.columns.horizon)

    def _values(self, score: str, probability: str) -> FloatArray:
        if getattr(self.columns, probability) is None:
            return self._numbers(score)
        risk = self._numbers(probability, low=0, high=1)
        ranking = risk if getattr(self.columns, score) is None else self._numbers(score)
        return np.column_stack([ranking, risk])

    def _numbers(self, role: str, low: float = -math.inf, high: float = math.inf) -> FloatArray:
        name = getattr(self.columns, role)
        values = numbers(self.table, name, setting=flag_for(role), missing=self.missing(name))
        outside = (values < low) | (values > high)
        if outside.any():
            allowed = f"from {low} to {high}" if math.isfinite(high) else f"of {low} or more"
            raise InputError(
                f"{first_cell(self.table, name, outside)}, but {flag_for(role)} needs a number "
                f"{allowed}. Correct it, or list it under --missing if it is a code."
            )
        return values
