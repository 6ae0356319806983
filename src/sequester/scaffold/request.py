"""What the flags of `sequester init` ask for, and the mistakes that show without any table."""

import datetime
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from sequester.errors import InputError, flag_for
from sequester.files import Json
from sequester.outcomes import READERS
from sequester.outcomes.flags import OutcomeFlags, flag_of
from sequester.outcomes.reader import Opener, OutcomeReader
from sequester.plan.data import RESERVED_NAMES
from sequester.tables import ReadOptions, column_key
from sequester.tasks import DEFAULT_TASK, get_task

DEFAULT_TEST_SHARE = 0.3


@dataclass(frozen=True, kw_only=True)
class Request(OutcomeFlags):
    """The flags as typed. Each field is named after its flag."""

    data: Path | None = None
    external: list[str] = field(default_factory=list)
    test: str | None = None
    test_site: list[str] = field(default_factory=list)
    test_from: str | None = None
    id: str | None = None
    subject: str | None = None
    features: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    subgroup: list[str] = field(default_factory=list)
    predictions: Path | None = None
    withhold: str | None = None
    link: bool = False
    read: ReadOptions = field(default_factory=ReadOptions)

    @property
    def reader(self) -> OutcomeReader[Any]:
        """The reader of the task, as far as the flags settle it."""
        return READERS[self.stated_task or DEFAULT_TASK]

    @property
    def opener(self) -> Opener:
        """How the flags say to read a file."""
        as_typed = [*self.identity_columns[1:], *self.files]
        return Opener(options=self.read, hint="--{}", id=self.id, as_typed=as_typed)

    def completed(self) -> Self:
        """Fill in the task's usual id, and freeze predicted masks that a set's own table names."""
        is_own = self.reader.names_files and not self.has_predictions_apart
        files = [*self.files, *filter(None, [self.predicted] * is_own)]
        return replace(self, id=self.id or self.reader.default_id, files=list(dict.fromkeys(files)))

    def given(self, *names: str) -> list[str]:
        """Return the flags that were given, among those named or else among all."""
        blank = Request()
        return [
            "a reading flag" if name == "read" else flag_for(name)
            for name in names or vars(self)
            if getattr(self, name) != getattr(blank, name)
        ]

    @property
    def is_supplied(self) -> bool:
        """Whether the predictions were made elsewhere."""
        return bool(self.given("predictions", "score", "probability", "probabilities", "predicted"))

    @property
    def has_predictions_apart(self) -> bool:
        """Whether the predictions are in a file that is no set's table."""
        own = self.predictions
        return own is not None and not any(
            own == path or (own.exists() and path.exists() and own.samefile(path))
            for path in self.tables().values()
        )

    @property
    def identity_columns(self) -> list[str]:
        """The columns that name a case."""
        return [name for name in (self.id, self.subject) if name is not None]

    def is_categorical(self, column: str) -> bool:
        """Tell whether `--categorical` names a column."""
        return column_key(column) in map(column_key, self.categorical)

    def tables(self) -> dict[str, Path]:
        """Return each set's table: the development data, a test file and the cohorts."""
        tables = {} if self.data is None else {"development": self.data}
        if self.test is not None and _as_share(self.test) is None:
            tables["test"] = Path(self.test)
        for flag in self.external:
            name, file = _pair(flag, "--external", "NAME=FILE, as in north=north.csv")
            if name.casefold() in (*RESERVED_NAMES, *map(str.casefold, tables)):
                raise InputError(
                    f"--external {flag}: {name!r} is the name of another set; choose another."
                )
            tables[name] = Path(file).expanduser()
        if not tables and self.predictions is not None:
            return {"test": self.predictions}
        return tables

    def test_rule(self) -> float | Json:
        """Return `split.test` for a study that has no test file."""
        if self.test_site:
            form = "COLUMN=VALUE, as in hospital=B"
            columns, values = zip(
                *(_pair(flag, "--test-site", form) for flag in self.test_site), strict=True
            )
            if len(set(map(column_key, columns))) > 1:
                raise InputError("--test-site names several columns; use one for all its values.")
            return {"column": columns[0], "values": list(values)}
        if self.test_from is not None:
            column, start = _pair(self.test_from, "--test-from", "COLUMN=DATE")
            try:
                return {"column": column, "from": datetime.date.fromisoformat(start).isoformat()}
            except ValueError:
                raise InputError(f"--test-from has {start!r}; write it as 2024-01-31.") from None
        share = None if self.test is None else _as_share(self.test)
        if share is not None:
            return share
        return 0 if self.data is None else DEFAULT_TEST_SHARE

    def check(self) -> None:
        """Refuse flags that are missing, that clash, or that would have no effect."""
        self._check_sets()
        if self.id is None:
            raise InputError(
                "--id is missing; name the column that gives each row a pseudonymous id of its "
                "own. If the table has none, add a column of row numbers."
            )
        self._check_outcome()
        self._check_model()
        if self.link and not (self.files or self.reader.names_files):
            raise InputError("--link has no effect without --files; omit it.")
        if self.withhold == "all" and self.has_predictions_apart:
            raise InputError(
                "--withhold all keeps every held-out row from the study, which --predictions would "
                "be copied to. Put the predictions in a column of the table, or withhold labels."
            )

    def _check_sets(self) -> None:
        if not self.tables():
            raise InputError(
                "Name a table: --data FILE to develop a model on, or --predictions FILE if it "
                "holds labels and predictions made elsewhere. --example makes the heart study."
            )
        rules = self.given("test", "test_site", "test_from")
        if len(rules) > 1:
            raise InputError(f"{' and '.join(rules)} each choose the test set; give one.")
        if self.test_rule() != 0 and self.data is None:
            raise InputError(f"{rules[0]} takes the test set from --data; give that table.")

    def _check_outcome(self) -> None:
        """Where the flags leave the task open, the labels will tell two classes from several."""
        task = get_task(self.stated_task or DEFAULT_TASK)
        if not task.in_studies:
            raise InputError(f"A {task.name} task has no outcome to freeze. Use `sequester score`.")
        for key in task.outcome_keys:
            if key not in self.options:
                raise InputError(
                    f"{flag_of(key)} is missing; name the outcome with --label COLUMN or, for "
                    "survival, with both --time COLUMN and --event COLUMN; for several labels, "
                    "with --labels PREFIX."
                )
        for flag in self.foreign_flags(task):
            kind = self.stated_task or "classification"
            raise InputError(f"{flag} has no effect on a {kind} task; omit it.")
        self._check_outcome_is_apart()

    def _check_outcome_is_apart(self) -> None:
        features = [name for flag in self.features for name in flag.split(",")]
        named = [*self.outcome_columns, *self.identity_columns, *self.files, *self.subgroup]
        named += features
        if not self.has_predictions_apart:
            named += filter(None, [self.score, self.probability])
            named += [self.predicted] if self.predicted and self.predicted not in self.files else []
        keys = [column_key(name) for name in named]
        for name in self.outcome_columns:
            if keys.count(column_key(name)) > 1:
                raise InputError(f"{name!r} holds the outcome, and another flag names it too.")

    def _check_model(self) -> None:
        if self.indeterminate and not (self.is_supplied and self.indeterminate_as):
            raise InputError(
                "--indeterminate needs supplied predictions, and the planned rule: "
                "--indeterminate-as exclude, positive, negative or wrong."
            )
        if not self.is_supplied:
            if self.data is None:
                raise InputError(
                    "--data is missing; name the table to train on, or name predictions made "
                    "elsewhere with --score COLUMN or --probabilities PREFIX."
                )
            return
        if self.features:
            raise InputError("--features has no effect on supplied predictions; omit it.")
        if self.reader.task.own_column is not None:
            if not self.has_predictions_apart:
                raise InputError("--predictions has the detections; name the truth with --test.")
        elif not self.given("score", "probabilities", "predicted"):
            raise InputError(
                "Say where the predictions are: --score COLUMN or, for a multiclass task, "
                "--probabilities PREFIX; for classes or masks, --predicted COLUMN."
                + (f" With one column, add --score {self.probability}." if self.probability else "")
            )
        if self.probability is not None and self.horizon is None:
            raise InputError("--probability is the risk of an event by a time; give --horizon.")


def _pair(text: str, flag: str, form: str) -> tuple[str, str]:
    left, _, right = text.partition("=")
    if not (left and right):
        raise InputError(f"{flag} is {text!r}; write it as {form}.")
    return left, right


def _as_share(text: str) -> float | None:
    """Read `--test` as a share, or return None if it names a file."""
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    if not 0 <= share < 1:
        raise InputError(f"--test is {text}; give a share such as 0.3, 0 for none, or a file.")
    return share or 0
