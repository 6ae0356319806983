"""Scores that are both in `data/raw` and in the copy that release 0.1.0 put in models/."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from sequester.errors import InputError, counted
from sequester.study.models.in_data import prediction_keys
from sequester.study.models.samples import ModelInput
from sequester.study.models.supplied import PredictionTable
from sequester.study.sets.sources import opener_for
from sequester.study.sets.store import StoredSets

COPY_SUFFIX = "_scores.csv"


def refuse_stale_copies(stored: StoredSets, name: str) -> None:
    """Stop if a table that is named as `init`'s copy no longer has its original's predictions."""
    for file, source, difference in _differences(stored, name):
        if file in (Path(source).stem + COPY_SUFFIX, source + COPY_SUFFIX):
            raise InputError(
                f"{difference} The first began as a copy of the second, so one is out of date. To "
                f"evaluate those in data/raw, replace models.{name}.predictions by `in_data: true` "
                "in params.yaml. Or make the two agree."
            )


def notes_on_copies(stored: StoredSets, name: str) -> list[str]:
    """Warn of what may be the copy of a table that the plan has since replaced."""
    return [
        f"{difference} The first is evaluated. For the second, replace "
        f"models.{name}.predictions by `in_data: true`."
        for _, _, difference in _differences(stored, name)
    ]


def _differences(stored: StoredSets, name: str) -> Iterator[tuple[str, str, str]]:
    """Yield a table in models/, a table in data/raw with other values in its columns, and words."""
    study, plan, classes = stored.study, stored.plan, stored.manifest.classes
    for file in plan.models[name].tables:
        path = study.user_models / file
        if plan.models[name].imputation or not (file.endswith(COPY_SUFFIX) and path.is_file()):
            continue
        if not (sets := _sets_with_own_predictions(stored, name, file)):
            continue
        table = opener_for(path, plan.data, name=file, key=f"models.{name}.predictions").table(path)
        copy = PredictionTable(table, name, plan, classes)
        counts: dict[str, int] = {}
        for set_name in sets:
            raw = stored.features(set_name)
            ids = stored.ids(set_name).to_numpy(dtype=object)
            cases = ModelInput(set_name, ids, ids, pd.DataFrame(), None)
            try:
                original = PredictionTable(raw, name, plan, classes).join(cases)
            except InputError as error:
                yield file, raw.source, f"models/{file} and data/raw differ. {error}"
                continue
            agree = np.isclose(copy.join(cases), original, rtol=1e-9, atol=0, equal_nan=True)
            differing = int((~agree.reshape(len(ids), -1).all(axis=1)).sum())
            counts[raw.source] = counts.get(raw.source, 0) + differing
        for source, count in counts.items():
            if count:
                tables = f"models/{file} and data/raw/{source}"
                yield file, source, f"{tables} differ in {counted(count, 'prediction')}."


def _sets_with_own_predictions(stored: StoredSets, name: str, file: str) -> list[str]:
    """Return the sets that a file serves, and whose own tables have the same columns."""
    files, sets = stored.plan.models[name].predictions, []
    for set_name in stored.manifest.sets:
        if not isinstance(files, dict) or files.get(set_name) == file:
            table = stored.features(set_name)
            keys = prediction_keys(stored.plan, name, table)
            sets += [set_name] if keys and all(map(table.has, keys)) else []
    return sets
