"""The files in `data/predictions`: one per model and set, with ids and never with labels."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sequester.errors import InputError
from sequester.files import Json, json_text, write_atomically
from sequester.ragged import from_bytes, is_ragged, ragged, to_bytes
from sequester.study.models.input_digests import input_digest
from sequester.study.models.output import AsReleased, Output, Values
from sequester.study.sets.splits import Positions
from sequester.study.sets.store import StoredSets, read_parquet, write_parquet
from sequester.study.study import Study

INPUT_DIGESTS = "recipes.json"
DIGESTS = "digests.json"
AS_RELEASED = ".as-released"
THRESHOLD = "threshold.json"
_RAGGED = "boxes_or_mask"


@dataclass(frozen=True)
class OutOfSample:
    """A trained model's predictions for the validation rows of every split, one after another."""

    split: NDArray[np.int64]
    rows: Positions
    values: Values


def write_predictions(path: Path, ids: NDArray[Any], values: Values, **more: NDArray[Any]) -> None:
    """Write `id` and `score`, or `value_0` and so on where a prediction has several numbers.

    Boxes and masks are one column of bytes. Imputations are `imputed_0_0` and so on.
    """
    columns: dict[str, Any] = {"score": values}
    if is_ragged(values):
        columns = {_RAGGED: ragged(to_bytes(values))}
    elif values.ndim == 2:
        columns = {f"value_{number}": column for number, column in enumerate(values.T)}
    elif values.ndim == 3:
        columns = {f"imputed_{m}_{k}": values[:, m, k] for m, k in np.ndindex(values.shape[1:])}
    write_parquet(path, pd.DataFrame({"id": ids, **more, **columns}))


def parse_predictions(content: bytes) -> tuple[NDArray[Any], Values]:
    """Return the ids and the predictions of a file that came from elsewhere."""
    try:
        frame = pq.read_table(pa.BufferReader(content)).to_pandas()
        return frame["id"].astype(str).to_numpy(dtype=object), _values(frame)
    except (pa.ArrowException, KeyError, TypeError, ValueError):
        raise InputError("A file of predictions is damaged; run `dvc pull --force`.") from None


def write_output(folder: Path, name: str, ids: NDArray[Any], output: Output) -> None:
    """Write a model's predictions for a set, and beside them any wrong ones that 0.1.0 made."""
    write_predictions(folder / f"{name}.parquet", ids, output.values)
    if (wrong := output.as_released) is not None:
        code = np.full(len(ids), wrong.code, dtype=object)
        write_predictions(
            folder / f"{name}{AS_RELEASED}.parquet", ids, wrong.values, correction=code
        )


def write_input_digests(
    stored: StoredSets, inputs: dict[str, str], notes: dict[str, list[str]]
) -> None:
    """Mark the predictions as complete, and say what they were made from."""
    record = {"sets": stored.digest, "recipes": inputs, "notes": notes}
    write_atomically(stored.study.predictions / INPUT_DIGESTS, json_text(record))


def model_digests(study: Study) -> dict[str, str | None]:
    """Return the digest of each final model, where `data/models` has them."""
    path = study.fitted / DIGESTS
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


class StoredPredictions:
    """The predictions of the models under evaluation, known to follow from the present plan."""

    def __init__(self, stored: StoredSets, record: Json) -> None:
        self.stored = stored
        names = stored.plan.evaluation.models
        self.notes: list[str] = [note for name in names for note in record["notes"][name]]
        self._read: dict[tuple[str, str], Values] = {}

    @classmethod
    def current(cls, study: Study) -> "StoredPredictions | None":
        """Open the predictions, unless they are missing or were made from something else."""
        try:
            stored = StoredSets(study)
            record = json.loads((study.predictions / INPUT_DIGESTS).read_bytes())
        except (InputError, FileNotFoundError, ValueError):
            return None
        is_current = record["sets"] == stored.digest and all(
            record["recipes"].get(name) == input_digest(study, name)
            for name in study.plan.evaluation.models
        )
        return cls(stored, record) if is_current else None

    def has(self, model: str, name: str) -> bool:
        """Tell whether a model has predictions for a set."""
        return self._path(model, name).is_file()

    def values(self, model: str, name: str) -> Values:
        """Return the final model's predictions for a set, in the order of its ids."""
        if (model, name) not in self._read:
            frame = read_parquet(self._path(model, name))
            if not np.array_equal(frame["id"], self.stored.ids(name)):
                raise InputError(f"The predictions for {name} are out of date; run `dvc repro`.")
            self._read[model, name] = _values(frame)
        return self._read[model, name].copy()

    def registered_threshold(self, model: str) -> float | None:
        """Return the threshold of a model that is given by its registration."""
        threshold: float | None = json.loads(
            (self.stored.study.predictions / model / THRESHOLD).read_bytes()
        )
        return threshold

    def as_released(self, model: str, name: str) -> AsReleased | None:
        """Return the wrong predictions that 0.1.0 made for a set, if it did."""
        path = self._path(model, f"{name}{AS_RELEASED}")
        if not path.is_file():
            return None
        frame = read_parquet(path)
        return AsReleased(frame["correction"].iloc[0], _values(frame))

    def out_of_sample(self, model: str) -> OutOfSample:
        """Return a trained model's validation predictions."""
        frame = read_parquet(self._path(model, "validation"))
        rows = pd.Index(self.stored.ids("development")).get_indexer(pd.Index(frame["id"]))
        return OutOfSample(frame["split"].to_numpy(), rows, _values(frame))

    def _path(self, model: str, name: str) -> Path:
        return self.stored.study.predictions / model / f"{name}.parquet"


class ReleasedPredictions(StoredPredictions):
    """The same predictions as 0.1.0 made them, mistakes included."""

    def __init__(self, right: StoredPredictions) -> None:
        self.stored, self.notes, self._read = right.stored, right.notes, right._read

    def values(self, model: str, name: str) -> Values:
        wrong = self.as_released(model, name)
        return super().values(model, name) if wrong is None else wrong.values


def _values(frame: pd.DataFrame) -> Values:
    if _RAGGED in frame:
        return from_bytes(frame[_RAGGED].tolist())
    if "imputed_0_0" in frame:
        width = len(frame.filter(like="imputed_0_").columns)
        cells = frame.filter(like="imputed_").to_numpy(dtype=np.float64)
        return cells.reshape(len(frame), -1, width)
    columns = frame["score"] if "score" in frame else frame.filter(like="value_")
    return columns.to_numpy(dtype=np.float64)
