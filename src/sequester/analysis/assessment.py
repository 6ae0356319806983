"""Assess a fixed prediction rule: the one path of the pipeline, `score` and the library."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sequester.analysis.data import AnyCases, Data, factorize, validate_inputs
from sequester.analysis.estimates import Advance, Estimates
from sequester.analysis.inputs import Multiclass, Prediction, Settings, Survival, Truth
from sequester.analysis.paired import paired_tests
from sequester.analysis.warnings import warnings_for
from sequester.analysis.worst_case import worst_case
from sequester.errors import InputError
from sequester.limits import MAX_SUBGROUP_LEVELS
from sequester.metrics.arrays import IntArray
from sequester.metrics.binary import BinaryCases, Confusion
from sequester.metrics.multiclass import MulticlassCases
from sequester.metrics.survival import SurvivalCases
from sequester.progress import Progress

Result = dict[str, Any]

_CLASS_METRICS = ("auc", "sensitivity", "specificity", "ppv")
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
) -> Result:
    """Return counts, metrics with intervals, comparisons, subgroups and warnings, ready for JSON.

    The model is measured on every labelled row that it scored, and compared on those that both
    models scored. An undefined value is None, with a reason. Row order is irrelevant.

    >>> from sequester.analysis.inputs import Binary
    >>> truth = Binary(np.array([0.0, 0.0, 1.0, 1.0]))
    >>> result = assess(truth, Prediction(np.array([0.1, 0.6, 0.4, 0.9]), threshold=0.5))
    >>> result["metrics"]["auc"]["estimate"], result["confusion"]
    (0.75, {'tp': 1, 'fp': 1, 'fn': 1, 'tn': 1})
    """
    data = validate_inputs(truth, model, against, subject)
    groupings = {name: _levels(name, rows, len(data)) for name, rows in (subgroups or {}).items()}
    meter = _Meter(len(data) * (1 + len(groupings)), progress)

    result, cases, cluster = _measure(data, settings, meter.next_table(len(data)), whole=True)
    result |= _conditions(data, settings) | _confusion(truth, cases)
    if isinstance(truth, Multiclass) and isinstance(cases, MulticlassCases):
        result["classes"] = _by_class(truth, cases, cluster, settings)
    if groupings:
        result["subgroups"] = {
            column: {
                name: _measure(data.take(rows), settings, meter.next_table(len(rows)))[0]
                for name, rows in levels.items()
            }
            for column, levels in groupings.items()
        }
    if result["n"] < len(data):
        result["worst_case"] = worst_case(data.first_model(), settings)
    result["warnings"] = warnings_for(data, cases, result, settings)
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
    data: Data, settings: Settings, advance: Advance, *, whole: bool = False
) -> tuple[Result, AnyCases, IntArray | None]:
    """Measure one table. Both models share one set of resamples, if they scored the same rows."""
    alone = data.first_model()
    same_rows = bool((data.usable == alone.usable).all())
    ordered = (data if same_rows else alone).in_order()
    own = paired = _estimates(ordered, settings)
    result: Result = {
        "n": len(ordered),
        "counts": dict(_counts(alone, ordered, own.cases[0])),
        "metrics": own.of_model(0),
    }
    if len(data.models) > 1:
        paired = own if same_rows else _estimates(data.in_order(), settings)
        result["difference"] = paired.differences()
        if whole:
            result["against"] = _comparator(data, paired)
            result["tests"] = paired_tests(paired.cases[0], paired.cases[1], paired.cluster)
    own.finish(advance)
    if paired is not own:
        paired.finish()
    return result, own.cases[0], own.cluster


def _estimates(ordered: Data, settings: Settings) -> Estimates:
    return Estimates(ordered.cases(settings.target_prevalence), ordered.clusters(), settings)


def _comparator(data: Data, paired: Estimates) -> Result:
    threshold = data.models[1].prediction.threshold
    stated = {} if threshold is None else {"threshold": threshold}
    return {"n": len(paired.cases[1]), **stated, "metrics": paired.of_model(1)}


def _counts(data: Data, ordered: Data, cases: AnyCases) -> Iterator[tuple[str, Any]]:
    labelled = int(data.truth.labelled.sum())
    yield "rows", len(data)
    yield "unlabelled", len(data) - labelled
    yield "unscored", labelled - len(ordered)
    if ordered.subject is not None:
        yield "subjects", len(np.unique(ordered.subject))
    if isinstance(cases, MulticlassCases):
        assert isinstance(data.truth, Multiclass)
        sizes = np.bincount(cases.label, minlength=cases.n_classes).tolist()
        yield "classes", dict(zip(data.truth.classes, sizes, strict=True))
        return
    events = int((cases.positive if isinstance(cases, BinaryCases) else cases.event).sum())
    yield "events", events
    yield "non_events", len(cases) - events
    if isinstance(cases, SurvivalCases) and cases.horizon is not None:
        yield "events_by_horizon", int(cases.by_horizon.sum())


def _conditions(data: Data, settings: Settings) -> Result:
    truth = data.truth
    conditions = {
        "threshold": None if isinstance(truth, Multiclass) else data.models[0].prediction.threshold,
        "horizon": truth.horizon if isinstance(truth, Survival) else None,
        "target_prevalence": settings.target_prevalence if truth.task == "binary" else None,
    }
    return {name: float(value) for name, value in conditions.items() if value is not None}


def _confusion(truth: Truth, cases: AnyCases) -> Result:
    if isinstance(cases, BinaryCases) and cases.flagged is not None:
        counts = np.bincount(cases.cell, minlength=4).tolist()
        cells = dict(zip(Confusion._fields, counts, strict=True))
        return {"confusion": {name: cells[name] for name in ("tp", "fp", "fn", "tn")}}
    if isinstance(cases, MulticlassCases) and isinstance(truth, Multiclass):
        matrix = np.zeros((cases.n_classes, cases.n_classes), dtype=np.intp)
        np.add.at(matrix, (cases.label, cases.predicted), 1)
        return {"confusion": {"classes": list(truth.classes), "matrix": matrix.tolist()}}
    return {}


def _by_class(
    truth: Multiclass, cases: MulticlassCases, cluster: IntArray | None, settings: Settings
) -> Result:
    """Measure each class against the rest."""
    results = {}
    for label, name in enumerate(truth.classes):
        binary = cases.against_rest(label)
        estimates = Estimates(
            [binary], cluster, replace(settings, metrics=_CLASS_METRICS), strata=cases.label
        )
        results[name] = {"n": int(binary.positive.sum()), "metrics": estimates.of_model(0)}
        estimates.finish()
    return results
