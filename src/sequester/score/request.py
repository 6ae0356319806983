"""What the flags of `sequester score` ask for, and the mistakes that show without the table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sequester.errors import InputError, flag_for
from sequester.outcomes import READERS
from sequester.outcomes.flags import OutcomeFlags, flag_of
from sequester.outcomes.reader import OutcomeReader
from sequester.tasks import DEFAULT_TASK, TASK_NAMES


@dataclass(frozen=True, kw_only=True)
class ScoreRequest(OutcomeFlags):
    """The flags as typed. Those that do not fit together are refused."""

    truth: Path | None = None
    against: str | None = None
    against_probability: str | None = None
    against_threshold: float | None = None
    subject: str | None = None
    subgroups: Sequence[str] = ()
    id: str | None = None
    imputation: str | None = None
    label_thresholds: Mapping[str, float] | None = None
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The cut points of those subgroups that are quantities."""

    def __post_init__(self) -> None:
        self._check_task()
        self._check_companions()
        if self.against_threshold is not None and not math.isfinite(self.against_threshold):
            raise InputError(
                f"--against-threshold is {self.against_threshold}; give a finite number."
            )

    @property
    def options(self) -> dict[str, Any]:
        """With `--truth`, the outcomes and each model's predictions are files of their own."""
        return super().options | ({} if self.truth is None else {"truth": self.truth})

    @property
    def reader(self) -> OutcomeReader[Any]:
        """The reader of the task that the flags state or imply."""
        return READERS[self.stated_task or DEFAULT_TASK]

    @property
    def as_typed(self) -> list[str]:
        """The columns that name things, where "1,5" or "01/02/2024" must not be rewritten."""
        groups = [name for name in self.subgroups if name not in self.cuts]
        return [
            name for name in (self.id, self.subject, self.stratum, self.imputation, *groups) if name
        ]

    @property
    def compares(self) -> bool:
        """Whether there is a second model."""
        return self.against is not None or self.against_probability is not None

    @property
    def columns_in_words(self) -> str:
        """A sentence that names the columns which were read, or nothing if the flags name none."""
        names = ["label", "time", "event", "score", "predicted", "probabilities", "probability"]
        names += ["labels", "weight", "stratum", "imputation"]
        names += ["subject"] if self.truth else ["against", "against_probability", "subject"]
        given = {name.replace("_", " "): value for name in names if (value := getattr(self, name))}
        columns = ", ".join(f"{role} {column!r}" for role, column in given.items())
        return f"Columns: {columns}." if columns else ""

    def _check_task(self) -> None:
        reader, options = self.reader, self.options
        has_predictions = options.get(reader.prediction_key) or self.probability or self.predicted
        if not (has_predictions and all(map(options.get, reader.task.outcome_keys))):
            ways = "; ".join(f"{_usage(READERS[name])} ({name})" for name in TASK_NAMES)
            raise InputError(f"Name the outcome and the predictions with one of: {ways}.")
        foreign = self.foreign_flags(reader.task)
        for key in ("threshold", "probability"):
            if key not in reader.task.options and getattr(self, f"against_{key}") is not None:
                foreign.append(f"--against-{key}")
        if self.imputation and "imputation" not in reader.task.options:
            foreign.append("--imputation")
        if self.label_thresholds and "label_thresholds" not in reader.task.options:
            foreign.append("--label-threshold")
        for flag in foreign:
            raise InputError(
                f"{flag} does not go with {_usage(reader)}, which make a {reader.task.name} "
                "task. Leave it out."
            )

    def _check_companions(self) -> None:
        needs = [("probability", "horizon"), ("against_probability", "probability")]
        if "probability" in self.reader.task.options:
            needs.append(("threshold", "probability"))
        needs.append(
            ("probability", "against_probability")
            if self.compares
            else ("against_threshold", "against")
        )
        for other in ("weight", "indeterminate") if self.imputation else ():
            if getattr(self, other):
                raise InputError(f"--imputation cannot be combined with --{other}. Give one.")
        if self.label_thresholds and self.against_threshold is not None:
            raise InputError("--label-threshold serves both models; leave --against-threshold out.")
        for name, companion in needs:
            if getattr(self, name) is not None and getattr(self, companion) is None:
                raise InputError(f"{flag_for(name)} needs {flag_for(companion)} here. Give both.")


def metric_names(flags: Sequence[str] | None) -> tuple[str, ...] | None:
    """Return the metrics that `--metric` names, each flag holding one or several."""
    if not flags:
        return None
    names = [name.strip() for flag in flags for name in flag.split(",")]
    if not all(names):
        raise InputError("--metric is empty; give a metric's name, such as auc.")
    return tuple(dict.fromkeys(names))


def cut_points(flags: Sequence[str]) -> dict[str, list[float]]:
    """Return the columns that `--cuts` names, each with its rising values.

    >>> cut_points(["age=50,70"])
    {'age': [50.0, 70.0]}
    """
    found = {}
    for flag in flags:
        column, _, listed = flag.rpartition("=")
        try:
            cuts = [float(each) for each in listed.split(",")]
        except ValueError:
            cuts = [math.nan]
        if not column or not all(map(math.isfinite, cuts)) or cuts != sorted(set(cuts)):
            raise InputError(f"--cuts is {flag!r}; give a column and rising values: age=50,70.")
        found[column] = cuts
    return found


def label_thresholds(flags: Sequence[str] | None) -> dict[str, float] | None:
    """Return the labels that `--label-threshold` names, each with its number."""
    try:
        pairs = [flag.rpartition("=") for flag in flags or ()]
        return {label: float(number) for label, _, number in pairs} or None
    except ValueError:
        raise InputError("--label-threshold needs a label and a number, as in flu=0.2.") from None


def _usage(reader: OutcomeReader[Any]) -> str:
    *first, last = map(flag_of, (*reader.task.outcome_keys, reader.prediction_key))
    stated = (
        []
        if reader.implied_by & {*reader.task.outcome_keys, reader.prediction_key}
        else [f"--task {reader.task.name}"]
    )
    before = ", ".join([*stated, *first])
    return f"{before} and {last}" if before else last
