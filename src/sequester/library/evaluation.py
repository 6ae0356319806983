"""Evaluate predictions held in arrays. Nothing is read or recorded."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

from numpy.typing import ArrayLike

from sequester.analysis.inputs import Prediction, check_alignment
from sequester.analysis.sampled import with_sampling
from sequester.errors import InputError
from sequester.library import arguments
from sequester.library.arguments import Seed, numbers
from sequester.library.results import Comparison, Evaluation
from sequester.library.running import (
    Groupings,
    comparators,
    grouping_columns,
    imputation_rows,
    listed,
    of_comparator,
    over_lists,
    run,
    settings_from,
)
from sequester.schema.indeterminate import IndeterminateRule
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
    threshold: float | Sequence[float] | None = None,
    against: ArrayLike | Mapping[str, ArrayLike] | None = None,
    against_threshold: float | Mapping[str, float] | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    weight: ArrayLike | None = None,
    stratum: ArrayLike | None = None,
    indeterminate: object = None,
    indeterminate_as: IndeterminateRule = "exclude",
    imputation: ArrayLike | None = None,
    id: ArrayLike | None = None,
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
        threshold: Needed for sensitivity and the other metrics of a decision. With several, the
            first gives the main results, and `result.at(threshold=...)` the others.
        against: A comparator's scores for the same cases; see `compare`. Several go by name, as
            in `{"old": scores}`, and `result.at(against="old")` has those after the first.
        against_threshold: The comparator's threshold, if it is not `threshold`; or some by name.
        subject: Who each row belongs to. Whole subjects are resampled if any repeats.
        subgroups: A value per row for each named grouping, such as `{"sex": sex}`.
        weight: How many cases each row stands for. Intervals are then design-based.
        stratum: The stratum within which each row was sampled.
        indeterminate: The value, or a list of them, that marks a score as no answer.
        indeterminate_as: How those count: exclude, positive, negative or wrong.
        imputation: Each row's imputation, where there is a row for each case and imputation.
        id: Each row's case, to check that every imputation holds every case once.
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
    rivals = comparators(against)
    beside = (subject, weight, stratum, imputation, id, *grouping_columns(subgroups))
    check_alignment(y_true, y_score, *(values for _, values in rivals.values()), *beside)
    if imputation is not None and not (weight is None and indeterminate is None):
        raise InputError("imputation cannot be combined with weight or indeterminate.")
    labels = Binary(arguments.binary_labels(y_true, positive, if_more=_OTHER_TASKS))
    weights = None if weight is None else numbers(weight, "weight")
    truth = with_sampling(labels, weights, stratum, subject)
    imputations = imputation_rows(imputation, id, len(truth))
    settings = settings_from(
        metrics,
        interval,
        n_resamples,
        level,
        rng,
        resample=resample,
        target_prevalence=target_prevalence,
    )
    predictions = partial(arguments.binary_prediction, codes=indeterminate, rule=indeterminate_as)

    def measure(against: tuple[Any, Any], threshold: float | None) -> Evaluation:
        (name, scores), comparator = against, None
        if scores is not None:
            its = of_comparator(against_threshold, name)
            comparator = predictions(scores, "against", threshold if its is None else its)
        model = predictions(y_score, "y_score", threshold)
        return run(truth, model, comparator, subject, subgroups, settings, imputations=imputations)

    return over_lists(measure, against=rivals, threshold=listed(threshold, "threshold"))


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
    settings = settings_from(metrics, interval, n_resamples, level, rng, resample=resample)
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
    settings = settings_from(metrics, interval, n_resamples, level, rng, resample=resample)
    labels = arguments.class_labels(y_true, classes)
    truth = Ordinal(labels.y_true, labels.classes)
    return run(truth, model, comparator, subject, subgroups, settings)


def evaluate_regression(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    within: float | None = None,
    against: ArrayLike | Mapping[str, ArrayLike] | None = None,
    subject: ArrayLike | None = None,
    subgroups: Groupings | None = None,
    imputation: ArrayLike | None = None,
    id: ArrayLike | None = None,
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
    rivals = comparators(against)
    beside = (subject, imputation, id, *grouping_columns(subgroups))
    check_alignment(y_true, y_pred, *(values for _, values in rivals.values()), *beside)
    truth = Regression(numbers(y_true, "y_true"), within)
    model, imputations = (
        Prediction(numbers(y_pred, "y_pred")),
        imputation_rows(imputation, id, len(truth)),
    )
    settings = settings_from(metrics, interval, n_resamples, level, rng)

    def measure(against: tuple[Any, Any]) -> Evaluation:
        comparator = None if against[1] is None else Prediction(numbers(against[1], "against"))
        return run(truth, model, comparator, subject, subgroups, settings, imputations=imputations)

    return over_lists(measure, against=rivals)
