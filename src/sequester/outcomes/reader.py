"""What every task's reader does: tables to truth and predictions, and estimators to predictions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Self

import pandas as pd

from sequester.analysis.task import AnyTask, TruthT
from sequester.errors import InputError
from sequester.files import Json
from sequester.metrics.arrays import FloatArray, Rows
from sequester.tables import ReadOptions, Table, canonical, numbers, read_table
from sequester.tables.columns import first_cell, missing_setting


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How the user names things, and which codes stand for no value."""

    setting: Callable[[str], str]
    """Names an option for a message: `outcome.column` in a plan is `--label` as a flag."""
    missing: Callable[[str], Sequence[str]]
    """Gives a column's codes for missing."""
    folder: Path = Path()
    """Where the table's paths start."""
    id: str | None = None
    """The column that names a case in a message."""
    is_stored: bool = True
    """Whether files are read at once, to be stored, and not each when it is needed."""

    def numbers(
        self,
        table: Table,
        key: str,
        column: str,
        *,
        low: float = -math.inf,
        high: float = math.inf,
        slack: float = 0,
    ) -> FloatArray:
        """Read a column of numbers that must lie in a range, or within `slack` of it."""
        setting = self.setting(key)
        values = numbers(table, column, setting=setting, missing=self.missing(column))
        outside = (values < low - slack) | (values > high + slack)
        if outside.any():
            allowed = f"from {low} to {high}" if math.isfinite(high) else f"of {low} or more"
            raise InputError(
                f"{first_cell(table, column, outside)}, but {setting} needs a number {allowed}. "
                f"Correct it, or list it under {missing_setting(setting)} if it is a code."
            )
        return values


@dataclass(frozen=True, kw_only=True)
class OutcomeColumns(Reading):
    """Where a table holds the outcome, and how it is coded."""

    names: Sequence[str]
    """The columns, in the order of the task's `outcome_keys`."""
    options: Mapping[str, Any]
    """By key, such as `positive` or `horizon`. One that is not given is absent or None."""

    def with_classes(self, classes: Sequence[str] | None) -> Self:
        """Return the same columns, with the classes that were found."""
        return replace(self, options={**self.options, "classes": classes})


@dataclass(frozen=True, kw_only=True)
class PredictionColumns(Reading):
    """Where a table holds one model's predictions."""

    score: str | None = None
    probability: str | None = None
    further_probabilities: Sequence[str] = ()
    """Those of the other horizons."""
    probabilities: str | None = None
    predicted: str | None = None
    indeterminate: Sequence[str] = ()
    """The codes of a result that is neither positive nor negative."""
    others: Collection[str] = ()
    """Columns that have another job, even if their names begin with `probabilities`."""


@dataclass(frozen=True, kw_only=True)
class Opener:
    """How to read a user's file as a table."""

    options: ReadOptions = field(default_factory=ReadOptions)
    hint: str = "data.read.{}"
    id: str | None
    as_typed: Sequence[str] = ()
    """The columns beside the id that name things, such as the subject or a file."""

    def table(self, path: Path, *more_as_typed: str) -> Table:
        """Read the file's rows as they are."""
        as_typed = [*filter(None, [self.id]), *self.as_typed, *more_as_typed]
        return read_table(path, options=self.options, text_columns=as_typed, hint=self.hint)


@dataclass(frozen=True)
class StarterModel:
    """The model that `init` writes into a new plan."""

    name: str
    keys: Json
    placeholder: str | None = None
    """An estimator that needs no feature, for a study that has only files."""
    needs: tuple[str, str] | None = None
    """A module that may not be installed, and what to say if it is not."""
    script: str | None = None
    """The name of its `predict` script among the starters, if it is a command."""


NO_FILE = ("", "NA", "N/A", "NaN", "nan")
"""What programs write for a missing path."""

Remembered = Callable[[str, Path, Callable[[Path], str]], str]
"""Given a kind of fact, a file and how to find it out, returns it: from memory if it can."""


class OutcomeReader(ABC, Generic[TruthT]):
    """Reads one task's outcomes and predictions."""

    task: AnyTask
    implied_by: frozenset[str] = frozenset()
    """The options that make `init` and `score` take this task without `--task`."""
    prediction_key: str = "score"
    """The option that says where predictions are."""
    default_id: str | None = None
    """The id's column, where the task's files have a usual one."""
    own_columns: Collection[str] = ()
    """The columns that it gives a table to name a case by, and that are no features."""
    names_files: bool = False
    """Whether the outcome's and the predictions' cells are paths."""
    starter: StarterModel
    example_goal: str
    """A goal's metric and bound, for a comment in a new plan."""

    @abstractmethod
    def read(self, table: Table, outcome: OutcomeColumns) -> TruthT:
        """Read the outcome of every row."""

    @abstractmethod
    def training_columns(self, truth: TruthT) -> list[Rows]:
        """Return the outcome's columns as a `fit` command is given them."""

    def open_cases(self, path: Path, opener: Opener) -> Table:
        """Read a set's file as a table with one row per case."""
        return opener.table(path)

    def open_predictions(
        self, path: Path, opener: Opener, cases: Sequence[Table], outcome: OutcomeColumns
    ) -> Table:
        """Read a file of predictions for some sets, as a table with one row per case."""
        return opener.table(path)

    def plain_predictions(self, table: Table, keys: Sequence[str]) -> bytes:
        """Write a table's ids and predictions as CSV, and nothing else of it."""
        header = [table.header(key) or key for key in keys]
        return (
            table.cells[list(keys)].to_csv(index=False, header=header, lineterminator="\n").encode()
        )

    def with_contents(
        self, table: Table, outcome: OutcomeColumns, remembered: Remembered | None = None
    ) -> Table:
        """Put into each cell of the outcome what its file holds, where it names one."""
        return table

    def as_typed(self, cells: "pd.Series[str]") -> "pd.Series[str]":
        """Undo that."""
        return cells

    def as_frozen(self, cells: "pd.Series[str]") -> "pd.Series[str]":
        """Return the outcome's cells as their digests are taken."""
        return canonical(cells)

    def plan_keys(self, tables: Sequence[Table], classes: list[str] | None) -> Json:
        """Return the keys of `outcome` that `init` takes from the files."""
        return {}

    def refuse_misfit(self, table: Table, outcome: OutcomeColumns, values: FloatArray) -> None:
        """Refuse predictions that cannot be laid over the outcomes. This tells of no label."""
        return

    def exported(self, values: FloatArray, outcome: OutcomeColumns) -> dict[str, list[Any]]:
        """Return predictions as named columns of plain cells."""
        columns = values.reshape(len(values), -1).T.tolist()
        return {
            name: [None if math.isnan(each) else each for each in column]
            for name, column in zip(self.prediction_names(outcome), columns, strict=False)
        }

    def predict(
        self, estimator: Any, features: pd.DataFrame, outcome: OutcomeColumns
    ) -> FloatArray:
        """Return a fitted estimator's predictions, in the shape that the task takes."""
        raise InputError(
            f"A {self.task.name} task takes commands or predictions, and no estimator."
        )

    def check_estimator(self, estimator: Any, outcome: OutcomeColumns, setting: str) -> None:
        """Refuse, before it is fitted, an estimator that cannot predict this outcome."""
        return

    def suited(self, estimator: Any) -> Any:
        """Return what is fitted, given the estimator that the plan names."""
        return estimator

    def starter_for(self, options: Mapping[str, Any]) -> StarterModel:
        """Return the model for a new plan that has this `outcome`."""
        return self.starter

    def target(self, truth: TruthT) -> Any:
        """Return the `y` that an estimator is fitted on."""
        return self.training_columns(truth)[0]

    def find_classes(self, tables: Sequence[Table], outcome: OutcomeColumns) -> list[str] | None:
        """Return the classes that these tables define, if the task has named ones."""
        return None

    def classes_predicted(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> list[str] | None:
        """Return the classes that a table of outcomes and predictions has predictions for."""
        return None

    def check_tables(
        self, tables: Sequence[Table], truths: Sequence[TruthT], outcome: OutcomeColumns
    ) -> None:
        """Refuse outcomes that a study could not use, although each table reads."""
        return

    def check_first_table(
        self, table: Table, truth: TruthT, outcome: OutcomeColumns, *, trains: bool
    ) -> None:
        """Refuse, as a study is made, a main table that shows a slip in the flags."""
        return

    def read_predictions(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> FloatArray:
        """Read one model's predictions, with NaN where there is none."""
        assert columns.score is not None
        if columns.probability is not None:
            raise InputError(
                f"{columns.setting('probability')} is the risk of an event by a horizon, which a "
                f"{self.task.name} task lacks; name the column under `score`."
            )
        return columns.numbers(table, "score", columns.score)

    def prediction_columns(self, table: Table, columns: PredictionColumns) -> list[str]:
        """Name the columns of a table that hold predictions."""
        names = (
            columns.predicted or columns.score,
            columns.probability,
            *columns.further_probabilities,
        )
        return [name for name in names if name is not None]

    def prediction_names(self, outcome: OutcomeColumns) -> Sequence[str]:
        """Name each number of a prediction."""
        return ("score", "probability")

    def read_all(
        self, tables: Sequence[Table], outcome: OutcomeColumns, *, defining: int | None = None
    ) -> tuple[list[TruthT], list[str] | None]:
        """Read and check a study's tables, of which the first so many define the classes."""
        classes = self.find_classes(tables[:defining], outcome)
        truths = [self.read(table, outcome.with_classes(classes)) for table in tables]
        for table, truth in zip(tables, truths, strict=True):
            if not truth.labelled.any():
                settings = " and ".join(map(outcome.setting, self.task.outcome_keys)) or "the file"
                raise InputError(f"No row of {table.source} has an outcome; check {settings}.")
        self.check_tables(tables, truths, outcome)
        return truths, classes
