"""Measuring every case's masks once, through joblib."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sequester.analysis.data import Data
from sequester.errors import InputError, listing
from sequester.images.masks import LabelMask, loaded
from sequester.limits import MAX_CLASSES
from sequester.metrics.arrays import FloatArray
from sequester.metrics.surfaces import IN_TRUTH, WIDTH, measure_structures
from sequester.progress import Progress
from sequester.tasks.segmentation.truth import Segmentation


@dataclass(frozen=True)
class _Pair:
    """What is kept of a true mask and a predicted one."""

    measures: dict[int, FloatArray]
    unit: str
    names: tuple[str, str]


def measured(data: Data, progress: Progress | None) -> Data:
    """Replace the masks by the structures of each case, and the predictions by their measures."""
    truth = data.truth
    assert isinstance(truth, Segmentation)
    rows = np.flatnonzero(truth.labelled)
    models = [model.prediction for model in data.models]
    keys = [
        [
            (truth.masks[row], model.values[row] if scored else None)
            for row, scored in zip(rows, model.scored[rows], strict=True)
        ]
        for model in models
    ]
    _measure_new(truth, list(zip(*keys, strict=True)), progress)
    pairs: list[list[_Pair]] = [[truth.known[key] for key in each] for each in keys]
    labels = _structures(truth, pairs)
    dense = [_as_rows(each, labels, rows, len(truth)) for each in pairs]
    has, width = dense[0][:, :, IN_TRUTH].copy(), len(labels) * WIDTH
    for values, model in zip(dense, models, strict=True):
        values[~model.scored] = np.nan
    return replace(
        data,
        truth=replace(truth, masks=has, classes=tuple(map(str, labels)), unit=_unit(pairs[0])),
        models=tuple(
            replace(
                model,
                prediction=replace(model.prediction, values=values.reshape(len(truth), width)),
            )
            for model, values in zip(data.models, dense, strict=True)
        ),
    )


def _measure_new(truth: Segmentation, cases: list[Any], progress: Progress | None) -> None:
    """Only the masks in hand are in memory. Threads serve, since the heavy steps free the GIL."""
    import joblib

    new = [case for case in dict.fromkeys(cases) if any(key not in truth.known for key in case)]
    jobs = joblib.parallel.get_active_backend()[1] or min(joblib.cpu_count(), max(len(new), 1))
    pool = joblib.Parallel(n_jobs=jobs, prefer="threads", return_as="generator")
    calls = (joblib.delayed(partial(_measure_case, case, truth.tolerance))() for case in new)
    for done, (pairs, case) in enumerate(zip(pool(calls), new, strict=True), start=1):
        truth.known.update(zip(case, pairs, strict=True))
        if progress:
            progress(done, len(new))


def _measure_case(case: Sequence[tuple[Any, Any]], tolerance: float | None) -> list[_Pair]:
    truth, pairs = loaded(case[0][0]), []
    for _, source in case:
        blank = replace(truth, voxels=np.zeros_like(truth.voxels)) if source is None else None
        predicted = blank or loaded(source)
        _refuse_misfit(truth, predicted)
        measures = measure_structures(truth.voxels, predicted.voxels, truth.grid.spacing, tolerance)
        pairs.append(_Pair(measures, truth.grid.unit, (truth.name, predicted.name)))
    return pairs


def _refuse_misfit(truth: LabelMask, predicted: LabelMask) -> None:
    # Before a look, a blank on the model's grid stands in for the truth.
    if not truth.name and (misfit := truth.grid.misfit(predicted.grid, "the model")):
        raise InputError(
            f"The comparator's {predicted.name} does not fit the model's mask: {misfit}. Put both "
            "on the image's grid."
        )
    if misfit := truth.grid.misfit(predicted.grid):
        raise InputError(
            f"{predicted.name} does not fit {truth.name}: {misfit}. Resample the prediction onto "
            "the true mask's grid."
        )


def _structures(truth: Segmentation, pairs: list[list[_Pair]]) -> list[int]:
    in_truth = {key for pair in pairs[0] for key, row in pair.measures.items() if row[IN_TRUTH]}
    labels = sorted(in_truth) if truth.classes is None else list(map(int, truth.classes))
    if not 0 < len(labels) <= MAX_CLASSES:
        raise InputError(
            f"The true masks hold {len(labels):,} labels, and 1 to {MAX_CLASSES:,} are needed. A "
            "voxel's value is its kind of structure; if every mask is empty, name the classes."
        )
    for pair in (pair for each in pairs for pair in each):
        for label in pair.measures.keys() - set(labels):
            name = pair.names[0 if pair.measures[label][IN_TRUTH] else 1]
            raise unknown_label(name, label, labels)
    return labels


def unknown_label(name: str, label: int, labels: Iterable[object]) -> InputError:
    """Return the error for a mask with a label that is no structure."""
    return InputError(
        f"{name} holds the label {label}, but the structures are {listing(labels, most=10)}. Code "
        "all masks alike; or, if it is a structure, list all of them as the classes."
    )


def _as_rows(pairs: list[_Pair], labels: list[int], rows: np.ndarray, size: int) -> FloatArray:
    values = np.full((size, len(labels), WIDTH), np.nan)
    values[rows] = 0
    column = {label: place for place, label in enumerate(labels)}
    for row, pair in zip(rows, pairs, strict=True):
        for label, measures in pair.measures.items():
            values[row, column[label]] = measures
    return values


def _unit(pairs: list[_Pair]) -> str | None:
    examples = {pair.unit: pair.names[0] for pair in pairs}
    if len(examples) > 1:
        raise mixed_units(examples)
    return next(iter(examples), None)


def mixed_units(examples: dict[str, str]) -> InputError:
    """Return the error for masks of which only some have a spacing."""
    return InputError(
        f"{examples['mm']} is in millimetres and {examples['pixels']} in pixels, so their "
        "distances cannot be averaged. Save all masks in one format."
    )
