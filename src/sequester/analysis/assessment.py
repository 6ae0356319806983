"""Assess a fixed prediction rule: the one path of the pipeline, `score` and the library."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.data import Data, factorize, validate_inputs
from sequester.analysis.estimates import Advance, Estimates
from sequester.analysis.imputation import count_of, pool_imputations
from sequester.analysis.inputs import Prediction, Settings, Truth
from sequester.analysis.sampled import estimates_of
from sequester.analysis.warnings import warnings_for
from sequester.errors import InputError
from sequester.limits import MAX_SUBGROUP_LEVELS
from sequester.metrics.arrays import IntArray
from sequester.metrics.weighted import Cases
from sequester.progress import Progress
from sequester.schema.results import Assessment, CaseCounts, ClassResults, Comparator

_USUAL = Settings()


def assess(
    truth: Truth,
    model: Prediction,
    *,
    against: Prediction | None = None,
    subject: ArrayLike | None = None,
    subgroups: Mapping[str, ArrayLike] | None = None,
    settings: Settings = _USUAL,
    progress: Progress | None = None,
) -> Assessment:
    """Return counts, metrics with intervals, comparisons, subgroups and warnings, ready for JSON.

    The model is measured on every labelled row that it scored, and compared on those that both
    models scored. An undefined value is None, with a reason. Row order is irrelevant.

    >>> from sequester.tasks.binary.truth import Binary
    >>> truth = Binary(np.array([0.0, 0.0, 1.0, 1.0]))
    >>> result = assess(truth, Prediction(np.array([0.1, 0.6, 0.4, 0.9]), threshold=0.5))
    >>> result["metrics"]["auc"]["estimate"], result["confusion"]
    (0.75, {'tp': 1, 'fp': 1, 'fn': 1, 'tn': 1})
    """
    if count := count_of(model, against):
        parts = [
            assess(
                truth,
                model.in_imputation(number),
                against=None if against is None else against.in_imputation(number),
                subject=subject,
                subgroups=subgroups,
                settings=replace(settings, is_imputed=True),
                progress=_part_of(progress, number, count),
            )
            for number in range(count)
        ]
        return pool_imputations(parts, task=truth.task, level=settings.level)
    data = validate_inputs(truth, model, against, subject, progress=progress)
    truth = data.truth
    groupings = {name: _levels(name, rows, len(data)) for name, rows in (subgroups or {}).items()}
    meter = _Meter(len(data) * (1 + len(groupings)), progress)

    conventions: dict[str, str] = {}
    measure = partial(_measure_all, settings=settings, conventions=conventions)
    result, cases, cluster = measure(data, meter.next_table(len(data)), whole=True)
    result = {**result, **truth.task.details(truth, cases, cluster, settings)}
    if groupings:
        result["subgroups"] = {
            column: {
                name: measure(data.take(rows), meter.next_table(len(rows)))[0]
                for name, rows in levels.items()
            }
            for column, levels in groupings.items()
        }
    for name, table in truth.task.separate_classes(data, settings).items():
        result.setdefault("classes", {})[name] = _of_class(table, settings)
    if model.indeterminate is not None:
        result["indeterminate"] = truth.task.indeterminate_results(data, settings)
    if against is not None and against.indeterminate is not None:
        theirs = replace(data, models=data.models[1:])
        result["against"]["indeterminate"] = truth.task.indeterminate_results(theirs, settings)
    if result["n"] < len(data):
        result["worst_case"] = truth.task.worst_case(truth, data.first_model(), settings)
    result["warnings"] = warnings_for(data, cases, result, settings, conventions)
    meter.next_table(0)(1.0)
    return result


def assess_stacked(
    truth: Truth,
    model: Prediction,
    imputations: IntArray,
    *,
    against: Prediction | None = None,
    subject: ArrayLike | None = None,
    subgroups: Mapping[str, ArrayLike] | None = None,
    settings: Settings = _USUAL,
    progress: Progress | None = None,
) -> Assessment:
    """Assess a table with a row for each case and imputation, in which outcomes too may differ.

    `imputations` has a column of row numbers for each.
    """
    validate_inputs(truth, model, against, subject)
    groupings = {name: np.asarray(each, dtype=object) for name, each in (subgroups or {}).items()}
    for name, values in groupings.items():
        factorize(values, len(truth), f"The subgroup {name!r}")
    parts = [
        assess(
            truth.take(rows),
            model.take(rows),
            against=None if against is None else against.take(rows),
            subject=None if subject is None else np.asarray(subject, dtype=object)[rows],
            subgroups={name: values[rows] for name, values in groupings.items()},
            settings=replace(settings, is_imputed=True),
            progress=_part_of(progress, number, imputations.shape[1]),
        )
        for number, rows in enumerate(imputations.T)
    ]
    return pool_imputations(parts, task=truth.task, level=settings.level)


def _part_of(progress: Progress | None, number: int, count: int) -> Progress | None:
    return progress and (lambda done, total: progress(number * total + done, count * total))


class _Meter:
    """Turns progress within each table into rows done over all of them."""

    def __init__(self, total: int, progress: Progress | None) -> None:
        self._total, self._progress, self._started = total, progress, 0

    def next_table(self, rows: int) -> Advance:
        before = self._started
        self._started += rows

        def advance(share: float) -> None:
            if self._progress:
                self._progress(before + round(share * rows), self._total)

        return advance


def _levels(column: str, values: ArrayLike, n_rows: int) -> dict[str, IntArray]:
    codes, names = factorize(values, n_rows, f"The subgroup {column!r}")
    if len(names) > MAX_SUBGROUP_LEVELS:
        raise InputError(
            f"The subgroup {column!r} has {len(names):,} values; the limit is "
            f"{MAX_SUBGROUP_LEVELS}. Group them into bands first."
        )
    return {name: np.flatnonzero(codes == code) for code, name in enumerate(names)}


def _of_class(table: Data, settings: Settings) -> ClassResults:
    task = table.truth.task
    wanted = settings.metrics and tuple(name for name in settings.metrics if name in task.metrics)
    settings = replace(settings, metrics=wanted)
    own, cases, cluster = _measure(table, lambda share: None, settings=settings, conventions={})
    return cast(ClassResults, own | task.details(table.truth, cases, cluster, settings))


def _measure_all(
    data: Data,
    advance: Advance,
    *,
    settings: Settings,
    conventions: dict[str, str],
    whole: bool = False,
) -> tuple[Assessment, Cases, IntArray | None]:
    """Measure one table. An indeterminate result states no risk, so risks are judged without it."""
    measure = partial(_measure, conventions=conventions, whole=whole)
    result, cases, cluster = measure(data, advance, settings=settings)
    predictions = [model.prediction for model in data.models]
    if any((each.is_indeterminate & each.scored).any() for each in predictions):
        metrics = data.truth.task.metrics
        of_risks = tuple(name for name in result["metrics"] if "risks" in metrics[name].needs)
        stated = measure(data.determinate(), advance, settings=replace(settings, metrics=of_risks))[
            0
        ]
        result["metrics"] |= stated["metrics"]
        if "difference" in result:
            result["difference"] |= stated["difference"]
        if "against" in result:
            result["against"]["metrics"] |= stated["against"]["metrics"]
    return result, cases, cluster


def _measure(
    data: Data,
    advance: Advance,
    *,
    settings: Settings,
    conventions: dict[str, str],
    whole: bool = False,
) -> tuple[Assessment, Cases, IntArray | None]:
    """Measure one table. Both models share one set of resamples, if they scored the same rows.

    `conventions` gains those that apply here and to no earlier table.
    """
    alone = data.first_model()
    same_rows = bool((data.usable == alone.usable).all())
    ordered = (data if same_rows else alone).in_order()
    own = paired = estimates_of(ordered, settings)
    result: Assessment = {
        "n": len(ordered),
        "counts": _counts(alone, ordered, own.cases[0]),
        "metrics": own.of_model(0),
    }
    _note_conventions(conventions, ordered, own, "" if whole else "In a subgroup: ")
    if len(data.models) > 1:
        if not same_rows:
            shared = data.in_order()
            paired = estimates_of(shared, settings)
            _note_conventions(conventions, shared, paired, "Among the cases compared: ")
        result["difference"] = paired.differences()
        if whole:
            result["against"] = _comparator(data, paired)
        if whole and data.truth.sampling is None:
            result["tests"] = data.truth.task.paired_tests(
                paired.cases[0], paired.cases[1], paired.cluster
            )
    if whole and (sampling := ordered.truth.sampling) is not None:
        result["sampling"] = data.truth.task.sampling_design(own.cases[0], sampling)
    if whole and (classes := data.truth.task.by_class(own.cases[0])):
        result["classes"] = {
            name: {**own.of_class(metrics), "n": size, "counts": counts}
            for name, (size, counts, metrics) in classes.items()
        }
    own.finish(advance)
    if paired is not own:
        paired.finish()
    return result, own.cases[0], own.cluster


def _note_conventions(found: dict[str, str], data: Data, estimates: Estimates, where: str) -> None:
    for code, message in data.truth.task.conventions(data.truth, estimates.cases[0]):
        found.setdefault(code, where + message)


def _comparator(data: Data, paired: Estimates) -> Comparator:
    n, threshold = len(paired.cases[1]), data.models[1].prediction.threshold
    if threshold is None:
        return {"n": n, "metrics": paired.of_model(1)}
    return {"n": n, "threshold": threshold, "metrics": paired.of_model(1)}


def _counts(data: Data, ordered: Data, cases: Cases) -> CaseCounts:
    labelled = int(data.truth.labelled.sum())
    counts: CaseCounts = {
        "rows": len(data),
        "unlabelled": len(data) - labelled,
        "unscored": labelled - len(ordered),
    }
    if (model := data.models[0].prediction).indeterminate is not None:
        left_out = data.truth.labelled & model.is_indeterminate & ~model.scored
        counts["indeterminate"] = int(left_out.sum())
        counts["unscored"] -= counts["indeterminate"]
    if ordered.subject is not None:
        counts["subjects"] = len(np.unique(ordered.subject))
    return {**counts, **data.truth.task.counts(data.truth, cases)}
