"""Check the inputs once, and put their rows in an order that does not depend on the file's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.inputs import Prediction, Settings, Truth, is_between
from sequester.analysis.metric import SETTINGS, Metric
from sequester.analysis.scales import are_classes, without_rounding_error
from sequester.errors import InputError, counted, suggestion
from sequester.limits import MAX_ROWS
from sequester.metrics.arrays import BoolArray, FloatArray, IntArray, Rows
from sequester.metrics.weighted import Cases, Weighted
from sequester.progress import Progress
from sequester.ragged import sort_keys

if TYPE_CHECKING:
    from sequester.analysis.task import AnyTask

MISSING_GROUP = "(missing)"
_USUAL = Settings()


@dataclass(frozen=True)
class Model:
    """Checked predictions. Whether they are probabilities is decided on the whole table."""

    prediction: Prediction
    probabilities: bool
    only_classes: bool = False
    """Whether the probabilities are all 0 or 1, and so state no risk."""
    is_clipped: bool = False
    """Whether rounding error had carried a probability past 0 or 1."""

    @property
    def risks(self) -> FloatArray:
        """The only column of predictions, or else the last."""
        return np.asarray(np.atleast_2d(self.prediction.values.T)[-1])


@dataclass(frozen=True)
class Data:
    """The truth, one or two models and each row's subject."""

    truth: Truth
    models: tuple[Model, ...]
    subject: IntArray | None

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: Rows) -> Self:
        models = tuple(replace(each, prediction=each.prediction.take(rows)) for each in self.models)
        subject = None if self.subject is None else self.subject[rows]
        return type(self)(self.truth.take(rows), models, subject)

    def first_model(self) -> Self:
        return replace(self, models=self.models[:1])

    def determinate(self) -> Self:
        """Return the same table, with every indeterminate result left out."""
        models = (replace(each, prediction=each.prediction.determinate()) for each in self.models)
        return replace(self, models=tuple(models))

    @property
    def usable(self) -> BoolArray:
        """The rows with a label and a prediction from every model."""
        scored = [model.prediction.scored for model in self.models]
        return np.asarray(np.logical_and.reduce([self.truth.labelled, *scored]))

    def in_order(self) -> Self:
        """Return the usable rows, sorted by label and then by prediction.

        Rounded predictions come first, so that noise in the last digits does not reorder rows
        that differ in another column, and with them the resamples.
        """
        data = self if self.usable.all() else self.take(self.usable)
        keys = list(data.truth.sort_keys)
        columns = [column for model in data.models for column in sort_keys(model.prediction.values)]
        if len(columns) > 1:
            with np.errstate(over="ignore"):
                keys += [column.astype(np.float32) for column in columns]
        keys += columns if data.subject is None else [*columns, data.subject]
        return data.take(np.lexsort(keys[::-1]))

    def clusters(self) -> IntArray | None:
        """Number the subjects from 0, if any of them gives more than one row."""
        if self.subject is None:
            return None
        subjects, cluster = np.unique(self.subject, return_inverse=True)
        return cluster if len(subjects) < len(cluster) else None

    def cases(self, settings: Settings = _USUAL) -> list[Any]:
        """Return each model's cases, as the task prepares them. Every row must be usable."""
        task, cluster = self.truth.task, self.clusters()
        models = self.models
        if settings.classes_as_risks:
            models = tuple(replace(model, only_classes=False) for model in models)
        return [task.prepare(self.truth, model, settings, cluster) for model in models]

    def named_models(self) -> list[tuple[str, Model]]:
        """Return each model with the word that messages use for it."""
        return list(zip(("model", "comparator"), self.models, strict=False))


def validate_inputs(
    truth: Truth,
    model: Prediction,
    against: Prediction | None = None,
    subject: ArrayLike | None = None,
    *,
    progress: Progress | None = None,
) -> Data:
    """Return the inputs as one table, or say what is wrong with them."""
    if len(truth) > MAX_ROWS:
        raise InputError(f"There are {len(truth):,} rows; the limit is {MAX_ROWS:,}.")
    truth.task.validate(truth)
    models = [_validated_model(truth, model, "model")]
    if against is not None:
        models.append(_validated_model(truth, against, "comparator"))
    codes = None
    if subject is not None:
        codes, names = factorize(subject, len(truth), "subject")
        if MISSING_GROUP in names:
            unknown = counted(int((codes == names.index(MISSING_GROUP)).sum()), "row")
            raise InputError(f"The subject is missing for {unknown}; give every row a subject.")
    return truth.task.measured(Data(truth, tuple(models), codes), progress)


def factorize(values: ArrayLike, n_rows: int, what: str) -> tuple[IntArray, list[str]]:
    """Return each row's place among the sorted names, and those names as text."""
    column = np.asarray(values, dtype=object)
    if column.shape != (n_rows,):
        raise InputError(
            f"{what} has shape {column.shape}, but there are {counted(n_rows, 'label')}; "
            "give one value per row."
        )
    seen: dict[object, int] = {}
    first_seen = np.array([seen.setdefault(value, len(seen)) for value in column], dtype=np.intp)
    texts = [MISSING_GROUP if is_missing(value) else str(value) for value in seen]
    names = sorted(set(texts))
    places = {name: place for place, name in enumerate(names)}
    return np.array([places[text] for text in texts], dtype=np.intp)[first_seen], names


def is_missing(value: object) -> bool:
    """Return whether a value is None, NaN or one of pandas' missing values."""
    unequal = value != value
    return value is None or not isinstance(unequal, bool | np.bool_) or bool(unequal)


def chosen_metrics(task: "AnyTask", cases: Cases, names: Sequence[str] | None) -> list[Metric]:
    """Return the metrics named, or all those whose settings were given."""
    known = task.metrics
    if names is None:
        absent = SETTINGS.intersection(cases.unmet)
        return [metric for metric in known.values() if absent.isdisjoint(metric.needs)]
    for name in names:
        if name not in known:
            raise InputError(f"There is no {task.name} metric {name!r}. {suggestion(name, known)}")
    return [known[name] for name in dict.fromkeys(names)]


def weighted_metrics(
    truth: Truth,
    model: Prediction,
    weights: ArrayLike,
    *,
    metrics: Sequence[str] | None = None,
    target_prevalence: float | None = None,
) -> dict[str, FloatArray]:
    """Return each metric under each column of weights, which have a row for every case.

    A weight of 2 counts as a repeated row. An undefined value is NaN.

    >>> from sequester.tasks.binary.truth import Binary
    >>> truth, model = Binary(np.array([0.0, 1.0, 0.0])), Prediction(np.array([0.1, 0.5, 0.9]))
    >>> weighted_metrics(truth, model, [3, 1, 1], metrics=["auc"])["auc"].tolist()
    [0.75]
    """
    data = validate_inputs(truth, model)
    block = np.asarray(weights, dtype=np.float64)
    block = block[:, None] if block.ndim == 1 else block
    if block.ndim != 2 or len(block) != len(data) or not (np.isfinite(block) & (block >= 0)).all():
        raise InputError(f"Weights must be numbers from 0 up, for {counted(len(data), 'row')}.")
    (cases,) = data.take(data.usable).cases(Settings(target_prevalence=target_prevalence))
    sample = Weighted(cases, np.ascontiguousarray(block[data.usable]))
    return {
        metric.name: np.full(block.shape[1], np.nan)
        if metric.obstacle(cases)
        else metric.function(sample)
        for metric in chosen_metrics(truth.task, cases, metrics)
    }


def refuse_any(wrong: BoolArray, values: Rows, rule: str) -> None:
    """Refuse values that break a rule, and show the first."""
    if wrong.any():
        breaking = counted(int(wrong.sum()), "value")
        raise InputError(f"{rule}; found {breaking} otherwise, such as {values[wrong][0]:.10g}.")


def _validated_model(truth: Truth, prediction: Prediction, who: str) -> Model:
    values = np.asarray(prediction.values, dtype=object if truth.task.is_ragged else np.float64)
    shapes = truth.task.prediction_shapes(truth)
    if values.shape not in shapes:
        raise InputError(
            f"The {who}'s predictions have shape {values.shape}, but the labels call for "
            f"{' or '.join(map(str, shapes))}."
        )
    if not truth.task.is_ragged:
        refuse_any(np.isinf(values), values, f"The {who}'s predictions must be finite")
    threshold = prediction.threshold
    if threshold is not None:
        if not is_between(threshold, -np.inf, np.inf):
            raise InputError(f"The {who}'s threshold is {threshold!r}; set it to a finite number.")
        # A float32 0.4 means 0.4, and not the 0.400000006 that it widens to.
        threshold = float(str(threshold) if isinstance(threshold, np.floating) else threshold)
    is_clipped, columns = False, truth.task.probability_columns(truth, values)
    if columns is not None:
        clipped = without_rounding_error(values[..., columns])
        is_clipped = not np.array_equal(clipped, values[..., columns], equal_nan=True)
        if is_clipped:
            values = values.copy()
            values[..., columns] = clipped
    probabilities = truth.task.validate_predictions(truth, values, who)
    only_classes = probabilities and are_classes(values[..., columns])
    return Model(
        Prediction(values, threshold, prediction.indeterminate),
        probabilities,
        only_classes,
        is_clipped,
    )
