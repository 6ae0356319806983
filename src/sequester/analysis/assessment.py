"""Assess a fixed prediction rule: the one path of the pipeline, `score` and the library."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.data import Data, factorize, validate_inputs
from sequester.analysis.estimates import Advance, Estimates
from sequester.analysis.inputs import Prediction, Settings, Truth
from sequester.analysis.warnings import warnings_for
from sequester.errors import InputError
from sequester.limits import MAX_SUBGROUP_LEVELS
from sequester.metrics.arrays import IntArray
from sequester.metrics.weighted import Cases
from sequester.progress import Progress
from sequester.schema.results import Assessment, CaseCounts, Comparator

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
    data = validate_inputs(truth, model, against, subject, progress=progress)
    truth = data.truth
    groupings = {name: _levels(name, rows, len(data)) for name, rows in (subgroups or {}).items()}
    meter = _Meter(len(data) * (1 + len(groupings)), progress)

    conventions: dict[str, str] = {}
    measure = partial(_measure, settings=settings, conventions=conventions)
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
    if result["n"] < len(data):
        result["worst_case"] = truth.task.worst_case(truth, data.first_model(), settings)
    result["warnings"] = warnings_for(data, cases, result, settings, conventions)
    meter.next_table(0)(1.0)
    return result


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
    own = paired = _estimates(ordered, settings)
    result: Assessment = {
        "n": len(ordered),
        "counts": _counts(alone, ordered, own.cases[0]),
        "metrics": own.of_model(0),
    }
    _note_conventions(conventions, ordered, own, "" if whole else "In a subgroup: ")
    if len(data.models) > 1:
        if not same_rows:
            shared = data.in_order()
            paired = _estimates(shared, settings)
            _note_conventions(conventions, shared, paired, "Among the cases compared: ")
        result["difference"] = paired.differences()
        if whole:
            result["against"] = _comparator(data, paired)
            result["tests"] = data.truth.task.paired_tests(
                paired.cases[0], paired.cases[1], paired.cluster
            )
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


def _estimates(ordered: Data, settings: Settings) -> Estimates:
    return Estimates(ordered.truth.task, ordered.cases(settings), ordered.clusters(), settings)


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
    if ordered.subject is not None:
        counts["subjects"] = len(np.unique(ordered.subject))
    return {**counts, **data.truth.task.counts(data.truth, cases)}
