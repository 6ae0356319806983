"""The plan's `data`, `outcome` and `split` sections."""

import datetime
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from sequester.analysis.metric import SETTINGS
from sequester.limits import MAX_CLASSES, MAX_LISTED, MAX_OBJECT_CLASSES, MAX_SPLITS
from sequester.plan.base import (
    DERIVED,
    Count,
    Name,
    Number,
    PlanError,
    RawFile,
    Section,
    Seed,
    Share,
    Text,
    also_written_as,
    scalar_or_mapping,
    split_list,
)
from sequester.schema.entries import Withhold
from sequester.tasks import DEFAULT_TASK, TaskName, get_task

RESERVED_NAMES = ("train", "validation", "test", "external", "development")


_Time = Annotated[Number, Field(gt=0)]


class ReadPlan(Section):
    """How to read a table, where the file does not settle it."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header_row: Annotated[Count, Field(ge=1)] | None = None
    sheet: Text | None = None
    dates: Literal["day_first", "month_first"] | None = None


class DataPlan(Section):
    """The tables, and the columns that identify a case."""

    development: RawFile | None = None
    """The table to train and validate on. Optional when every model is supplied."""
    external: Annotated[dict[Name, RawFile], also_written_as(dict[Name, RawFile | None])] = {}
    """External cohorts, each a name and a table; or null, for one whose data is yet to come."""
    awaited: Annotated[list[Name], DERIVED] = []
    id: Text
    """The column that gives each row a pseudonymous id of its own."""
    subject: Text | None = None
    """The column that names the person, when one person gives several rows."""
    weight: Text | None = None
    """The column of sampling weights: how many cases each row stands for."""
    stratum: Text | None = None
    """The column of the strata within which the rows were sampled."""
    missing: dict[Text, list[Text]] = {}
    """By column, the codes that mean missing, beyond the usual ones."""
    categorical: list[Text] = []
    """Columns whose numbers are codes, not quantities."""
    files: list[Text] = []
    """Columns of paths under data/raw. The files' bytes are part of the case."""
    shared_ids: Literal["auto", "same", "unrelated"] = "auto"
    """Whether an id that occurs in two files is one person."""
    identical_rows: Literal["refuse", "warn"] = "refuse"
    """What to do when two sets share more identical rows than chance explains."""
    withhold: Withhold | None = None
    """What a vault keeps from the study: the held-out labels, or all held-out data."""
    read: ReadPlan = ReadPlan()
    """Reading settings for every table."""
    read_by_file: dict[str, ReadPlan] = {}
    """Reading settings for single tables, by file name."""

    @classmethod
    def _in_long_form(cls, given: dict[str, Any]) -> dict[str, Any]:
        if isinstance(cohorts := given.get("external"), dict):
            given["external"] = {name: file for name, file in cohorts.items() if file is not None}
            given["awaited"] = [name for name, file in cohorts.items() if file is None]
        return given

    @property
    def cohorts(self) -> list[str]:
        """Every cohort that the plan declares, with its data or without."""
        return [*self.external, *self.awaited]

    @property
    def sampling_columns(self) -> dict[str, str]:
        """The columns of the sampling design, each with the key that names it."""
        return {getattr(self, key): f"data.{key}" for key in self.given("weight", "stratum")}

    @model_validator(mode="after")
    def _check_cohort_names(self) -> Self:
        if self.weight is None:
            self.refuse_keys("stratum", because="without data.weight")
        taken = set(RESERVED_NAMES)
        for name in self.cohorts:
            if name.casefold() in taken:
                message = "is the name of another set; give the cohort a name of its own."
                raise PlanError(message, key=f"external.{name}")
            taken.add(name.casefold())
        return self


class OutcomePlan(Section):
    """What is predicted."""

    task: TaskName = DEFAULT_TASK
    column: Text | None = None
    """The outcome's column, for any task but survival and detection."""
    positive: Text | None = None
    """The label, or event code, that counts as positive. Optional for 0/1 and yes/no."""
    classes: Annotated[list[Text], Field(min_length=1, max_length=MAX_OBJECT_CLASSES)] | None = None
    """The classes, or the values in masks. By default, those in the development table."""
    labels: Text | None = None
    """For multilabel, the prefix of the columns that hold `classes`, as in y_<class>."""
    time: Text | None = None
    """The column of follow-up times, for a survival task."""
    event: Text | None = None
    """The column that tells an event from a censoring."""
    competing: Annotated[list[Text], Field(min_length=1)] | None = None
    """The codes in that column of events that rule the predicted one out."""
    horizon: Annotated[_Time | None, also_written_as(_Time | list[_Time] | None)] = None
    """The time at which risks are judged, in the unit of `time`; or a list, the main one first."""
    further_horizons: Annotated[list[_Time], DERIVED, Field(max_length=MAX_LISTED)] = []
    censor_at_horizon: bool = False
    """End all follow-up at the horizon, in training and in every metric."""
    within: Annotated[Number, Field(gt=0)] | None = None
    """For regression, the largest error that counts as right, in the unit of `column`."""
    categories: dict[Text, Text] | None = None
    """For detection, the class of each COCO number, for detections that give no names."""
    iou: Annotated[Number, Field(gt=0, le=1)] | None = None
    """For detection, the overlap that makes a hit in all but COCO's metrics. By default 0.5."""
    max_detections: Annotated[Count, Field(ge=1)] | None = None
    """How many detections of a class in an image count in COCO's metrics. By default 100."""
    tolerance: Annotated[Number, Field(ge=0)] | None = None
    """For segmentation, the distance within which borders agree, in millimetres or pixels."""

    @classmethod
    def _in_long_form(cls, given: dict[str, Any]) -> dict[str, Any]:
        split_list(given, "horizon", "further_horizons")
        return given

    @property
    def horizons(self) -> list[float]:
        """Every horizon, the main one first."""
        return [] if self.horizon is None else [self.horizon, *self.further_horizons]

    @model_validator(mode="after")
    def _check_keys_of_task(self) -> Self:
        task = get_task(self.task)
        if not task.in_studies:
            message = f"is {self.task}, which has no outcome to freeze. Use `sequester score`."
            raise PlanError(message, key="task")
        if self.classes and not task.is_ragged and not 2 <= len(self.classes) <= MAX_CLASSES:
            raise PlanError(f"must list from 2 to {MAX_CLASSES:,} classes.", key="classes")
        used = {"task", "further_horizons", *task.outcome_keys, *task.options}
        unused = [key for key in type(self).model_fields if key not in used]
        self.refuse_keys(*unused, because=f"when outcome.task is {self.task}")
        for key in task.outcome_keys:
            if getattr(self, key) is None:
                raise PlanError(f"is missing; the {self.task} task needs that column.", key=key)
        for key in task.required_keys:
            if getattr(self, key) is None:
                raise PlanError(f"is missing; the {self.task} task needs it.", key=key)
        if len(set(self.horizons)) <= len(self.further_horizons) > 0:
            raise PlanError("must list each time once.", key="horizon")
        if self.horizon is None:
            self.refuse_keys("censor_at_horizon", because="without outcome.horizon")
        return self

    @property
    def columns(self) -> list[str]:
        """The columns that hold the outcome."""
        return get_task(self.task).outcome_columns(dict(self))

    def lacking(self, needs: Iterable[str]) -> list[str]:
        """Return those of a metric's needs that are keys of this section, and are not set."""
        settings = SETTINGS.intersection(type(self).model_fields, needs)
        return sorted(settings.difference(self.given(*settings)))


class HoldOutRule(Section):
    """A test set that is not drawn at random: a file, sites, a period, or free of a confounder."""

    file: RawFile | None = None
    """A table that is the test set."""
    column: Text | None = None
    """The column that `values` or `from` applies to."""
    values: Annotated[list[Text], Field(min_length=1)] | None = None
    """Rows with one of these values are the test set."""
    start: Annotated[str | None, Field(alias="from")] = None
    """Rows on or after this date, quoted, are the test set."""
    whole_subjects: bool = False
    """Hold out all rows of a subject who has rows on both sides, rather than stop."""
    isolate: Text | None = None
    """A confounder's column. The test set is drawn so that it says nothing about the outcome."""
    size: Share | None = None
    """The share of subjects in a confound-isolating test set."""

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        given = self.given("file", "column", "values", "start", "isolate", "size")
        if given not in (["file"], ["column", "values"], ["column", "start"], ["isolate", "size"]):
            raise PlanError(
                "must be a share such as 0.3, or one of {file: ...}, {column: ..., values: [...]}, "
                '{column: ..., from: "2024-01-01"} and {isolate: ..., size: 0.3}.'
            )
        if self.column is None:
            self.refuse_keys("whole_subjects", because="without split.test.column")
        if self.start is not None:
            try:
                datetime.date.fromisoformat(self.start)
            except ValueError:
                message = f'is {self.start!r}; write the date as "2024-01-31".'
                raise PlanError(message, key="from") from None
        return self


class ValidationPlan(Section):
    """How development data is divided to estimate performance."""

    method: Literal["kfold", "holdout", "repeated", "bootstrap"] = "kfold"
    folds: Annotated[Count, Field(ge=2, le=MAX_SPLITS)] = 5
    """The number of folds, for `kfold`."""
    size: Share = 0.25
    """The share of subjects that validates, for `holdout` and `repeated`."""
    repeats: Annotated[Count, Field(ge=1, le=MAX_SPLITS)] | None = None
    """How often to redraw: by default 20 times for `repeated` and `bootstrap`, once for `kfold`."""

    @model_validator(mode="after")
    def _check_keys_of_method(self) -> Self:
        unused = {
            "kfold": ("size",),
            "holdout": ("folds", "repeats"),
            "repeated": ("folds",),
            "bootstrap": ("folds", "size"),
        }
        self.refuse_keys(*unused[self.method], because=f"when the method is {self.method}")
        if self.method == "kfold" and self.folds * self.rounds > MAX_SPLITS:
            raise PlanError(f"asks for more than {MAX_SPLITS:,} splits; lower folds or repeats.")
        return self

    @property
    def rounds(self) -> int:
        """How often the division is drawn."""
        return self.repeats or (20 if self.method in ("repeated", "bootstrap") else 1)


class SplitPlan(Section):
    """Which cases are held out, and how the rest validate."""

    seed: Seed = 0
    """Fixes the test split, the validation splits and the seeds of estimators."""
    test: Annotated[
        Annotated[Number, Field(ge=0, lt=1), Tag("<scalar>")]
        | Annotated[HoldOutRule, Tag("<mapping>")],
        Discriminator(scalar_or_mapping),
    ]
    """The share of subjects to hold out, 0 for none, or a rule."""
    validation: ValidationPlan = ValidationPlan()

    @property
    def rule(self) -> HoldOutRule | None:
        """The rule that picks the test set, unless it is a plain share."""
        return self.test if isinstance(self.test, HoldOutRule) else None

    @property
    def test_file(self) -> str | None:
        """The table that is the test set, if there is one."""
        return self.rule.file if self.rule else None
