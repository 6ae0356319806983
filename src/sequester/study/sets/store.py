"""The split stage's files: features for every set, and labels in a folder for each role.

Both hold cells as typed, in the order of their ids. Missing codes and types apply on reading.
"""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sequester.errors import InputError
from sequester.files import Json, json_text, write_atomically
from sequester.study.folder import Study
from sequester.study.plan.flat import flat_keys, under
from sequester.study.plan.whole import Plan
from sequester.trail.digests import digest_of

_MANIFEST = "sets.json"


@dataclass(frozen=True)
class Manifest:
    """What the split stage made."""

    plan: str
    """A digest of the plan's keys that the stage used."""
    classes: list[str] | None
    sets: dict[str, Json]
    """By set: `n`, `subjects`, the `headers` as typed, and the digests of its `columns`."""
    withheld: int
    notes: list[str]

    def columns(self, name: str) -> dict[str, str]:
        """Return a set's column digests."""
        return dict(self.sets[name]["columns"])


def split_recipe(plan: Plan) -> str:
    """Digest the plan's keys that decide the split stage's files."""
    return digest_of(under(flat_keys(plan), "data", "outcome", "split.test", "split.seed"))


def write_manifest(study: Study, manifest: Manifest) -> None:
    """Mark the stage's files as complete."""
    write_atomically(study.features / _MANIFEST, json_text(vars(manifest)))


def discard_manifest(study: Study) -> None:
    """Mark the stage's files as out of date, for DVC and for the later stages."""
    (study.features / _MANIFEST).unlink(missing_ok=True)


def current_manifest(study: Study) -> Manifest | None:
    """Return the manifest, unless the stage has not run under the present plan."""
    try:
        manifest = Manifest(**json.loads((study.features / _MANIFEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return manifest if manifest.plan == split_recipe(study.plan) else None


def write_parquet(path: Path, frame: pd.DataFrame) -> None:
    """Write columns alone, so that equal content gives equal bytes."""
    table = pa.table({name: pa.array(frame[name]) for name in frame.columns}).combine_chunks()
    buffer = io.BytesIO()
    pq.write_table(table, buffer, compression="zstd")
    write_atomically(path, buffer.getvalue())


def read_parquet(path: Path) -> pd.DataFrame:
    """Read a file that a stage wrote."""
    text = pd.StringDtype("pyarrow")
    try:
        table = pq.ParquetFile(path).read()
    except (FileNotFoundError, pa.ArrowInvalid):
        raise InputError(
            f"{path.parent.name}/{path.name} is missing or damaged; run `dvc repro`."
        ) from None
    frame: pd.DataFrame = table.to_pandas(
        types_mapper={pa.string(): text, pa.large_string(): text}.get
    )
    return frame
