"""Evaluate predictions held in arrays. Nothing is read or recorded."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from sequester.analysis.inputs import Prediction, Settings, check_alignment
from sequester.errors import InputError
from sequester.library import arguments
from sequester.library.arguments import Seed, numbers
from sequester.library.results import Comparison, Evaluation
from sequester.library.running import Groupings, grouping_columns, metric_names, run
from sequester.tasks.binary.truth import Binary
from sequester.tasks.ordinal.task import Ordinal
from sequester.tasks.regression.truth import Regression

Resample = Literal["auto", "class"]

_OTHER_TASKS = (
    "For a quantity use evaluate_regression, and for several classes evaluate_multiclass. "
    "Both take `against`."
)


def evaluate(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    positive: object = None,
    threshold: float | None = None,
    against: ArrayLike | None = None,
    against_threshold: float | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    target_prevalence: float | None = None,
    metrics: Sequence[str] | None = None,
    interval: str = "auto",
    resample: Resample = "auto",
    n_resamples: int = 2000,
    level: float = 0.95,
    rng: Seed = 0,
) -> Evaluation:
    """How well does a score separate two classes, and how sure is that?

    A higher score means more likely positive, and `score >= threshold` predicts positive. Tied
    scores earn half. Labels other than 0/1 or True/False need `positive`. A case whose label or
    score is NaN or None is counted, left out, and included in `worst_case`. A metric that the
    cases do not define is NaN with a `reason`. Formulas are in docs/statistics.md.

    Args:
        threshold: Needed for sensitivity and the other metrics of a decision.
        against: A comparator's scores for the same cases; see `compare`.
        against_threshold: The comparator's threshold, if it is not `threshold`.
        subject: Who each row belongs to. Whole subjects are resampled if any repeats.
        subgroups: A value per row for each named grouping, such as `{"sex": sex}`.
        target_prevalence: Adds `ppv_at_prevalence` and `npv_at_prevalence`.
        metrics: The names wanted; by default, all that apply.
        interval: auto, percentile, normal, bca, wilson, clopper_pearson, wald, bayesian, delong
            or none. A metric that the method does not suit gets auto, and names what was used.
        resample: "class" holds class sizes fixed, for a case-control design.
        rng: A seed or a NumPy generator; None draws a new seed.

    >>> result = evaluate([0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.6, 0.5, 0.8, 0.9], metrics=["auc"])
    >>> round(result["auc"].estimate, 3), result["auc"].high <= 1
    (0.889, True)
    """
    check_alignment(y_true, y_score, against, subject, *grouping_columns(subgroups))
    truth = Binary(arguments.binary_labels(y_true, positive, if_more=_OTHER_TASKS))
    model, comparator = Prediction(numbers(y_score, "y_score"), threshold), None
    if against is not None:
        own = threshold if against_threshold is None else against_threshold
        comparator = Prediction(numbers(against, "against"), own)
    seed = arguments.seed_from(rng)
    settings = Settings(
        interval, n_resamples, level, seed, resample, metric_names(metrics), target_prevalence
    )
    return run(truth, model, comparator, subject, subgroups, settings)


def compare(
    y_true: ArrayLike, y_score: ArrayLike, against: ArrayLike, **options: Any
) -> Comparison:
    """Is one score better than another on the same cases?

    Returns `y_score` minus `against` for every metric, with paired intervals, and DeLong's,
    Bandos's and McNemar's tests. It takes the options of `evaluate`. For other tasks, pass
    `against` to their own function, such as `evaluate_survival`, and read `.comparison`.

    >>> y = [0, 0, 0, 0, 1, 1, 1, 1]
    >>> result = compare(y, range(8), [2, 7, 4, 6, 1, 8, 3, 5], metrics=["auc"])
    >>> result["auc"].estimate, result.tests["bandos"]["p"] * 256
    (0.5625, 10.0)
    """
    comparison = evaluate(y_true, y_score, against=against, **options).comparison
    if comparison is None:
        raise InputError("against is None; give the comparator's scores.")
    return comparison


def evaluate_multiclass(
    y_true: ArrayLike,
    y_proba: ArrayLike | Mapping[Any, ArrayLike],
    *,
    classes: Sequence[object] | None = None,
    against: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    metrics: Sequence[str] | None = None,
    interval: str = "auto",
    resample: Resample = "auto",
    n_resamples: int = 2000,
    level: float = 0.95,
    rng: Seed = 0,
) -> Evaluation:
    """How good are probabilities for several classes, and how sure is that?

    The columns of a data frame or a mapping are matched to the labels by name. Those of an array
    stand for `classes` in order, or for 0, 1, 2 and so on. Each row must sum to 1 within 0.02.
    The likeliest class is the predicted one, and the first if several tie. Means over classes
    leave out a class that no case has. With `classes`, `y_proba` may hold predicted classes
    instead. The other options are those of `evaluate`.

    >>> probabilities = {"cat": [0.7, 0.4, 0.2], "dog": [0.3, 0.6, 0.8]}
    >>> result = evaluate_multiclass(["cat", "cat", "dog"], probabilities, interval="none")
    >>> result["balanced_accuracy"].estimate, result.classes["cat"]["sensitivity"].estimate
    (0.75, 0.5)
    """
    check_alignment(y_true, y_proba, against, subject, *grouping_columns(subgroups))
    values, names = arguments.class_predictions(y_proba, classes, "y_proba")
    comparator = None
    if against is not None:
        comparator = Prediction(arguments.class_predictions(against, names, "against")[0])
    seed = arguments.seed_from(rng)
    settings = Settings(interval, n_resamples, level, seed, resample, metric_names(metrics))
    truth = arguments.class_labels(y_true, names)
    return run(truth, Prediction(values), comparator, subject, subgroups, settings)


def evaluate_ordinal(
    y_true: ArrayLike,
    y_pred: ArrayLike | Mapping[Any, ArrayLike],
    *,
    classes: Sequence[object],
    against: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    metrics: Sequence[str] | None = None,
    interval: str = "auto",
    resample: Resample = "auto",
    n_resamples: int = 2000,
    level: float = 0.95,
    rng: Seed = 0,
) -> Evaluation:
    """How well do predicted grades agree with the true ones, and how sure is that?

    `classes` is the whole scale, from the lowest grade. `y_pred` holds grades, or probabilities
    as `evaluate_multiclass` takes them. The other options are those of `evaluate`.

    >>> result = evaluate_ordinal([1, 2, 4, 4], [2, 1, 4, 2], classes=[1, 2, 3, 4])
    >>> round(result["kappa_quadratic"].estimate, 6)
    0.52
    """
    check_alignment(y_true, y_pred, against, subject, *grouping_columns(subgroups))
    model, comparator = Prediction(arguments.class_predictions(y_pred, classes, "y_pred")[0]), None
    if against is not None:
        comparator = Prediction(arguments.class_predictions(against, classes, "against")[0])
    seed = arguments.seed_from(rng)
    settings = Settings(interval, n_resamples, level, seed, resample, metric_names(metrics))
    labels = arguments.class_labels(y_true, classes)
    truth = Ordinal(labels.y_true, labels.classes)
    return run(truth, model, comparator, subject, subgroups, settings)


def evaluate_regression(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    within: float | None = None,
    against: ArrayLike | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    metrics: Sequence[str] | None = None,
    interval: str = "auto",
    n_resamples: int = 2000,
    level: float = 0.95,
    rng: Seed = 0,
) -> Evaluation:
    """How near are predicted values to the true ones, and how sure is that?

    The error is `y_pred - y_true`. `within` adds the share of errors that are no larger than it.
    Intervals come from the studentized bootstrap; `interval="parametric"` assumes normal errors
    instead. The other options are those of `evaluate`.

    >>> result = evaluate_regression([1, 2, 3, 4], [2, 3, 4, 5], interval="none")
    >>> result["bias"].estimate, round(result["r2"].estimate, 6)
    (1.0, 0.2)
    """
    check_alignment(y_true, y_pred, against, subject, *grouping_columns(subgroups))
    truth, model = (
        Regression(numbers(y_true, "y_true"), within),
        Prediction(numbers(y_pred, "y_pred")),
    )
    comparator = None if against is None else Prediction(numbers(against, "against"))
    settings = Settings(
        interval, n_resamples, level, arguments.seed_from(rng), metrics=metric_names(metrics)
    )
    return run(truth, model, comparator, subject, subgroups, settings)
