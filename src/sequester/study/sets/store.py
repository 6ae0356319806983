"""The split stage's files: features for every set, and labels in a folder for each role.

Both hold cells as typed, in the order of their ids. Missing codes and types apply on reading.
"""

import copy
import io
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sequester.analysis.inputs import Truth
from sequester.errors import InputError
from sequester.files import write_atomically
from sequester.study.sets.manifest import Manifest, current_manifest
from sequester.study.sets.outcomes import outcome_in, reader_of
from sequester.study.study import Study
from sequester.tables import Table, column_key
from sequester.trail.digests import digest_of, file_digest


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


class StoredSets:
    """The sets as stored. Held-out labels are not here: `study.labels` keeps them."""

    def __init__(self, study: Study) -> None:
        manifest = current_manifest(study)
        if manifest is None:
            raise InputError("The sets are missing or out of date; run `dvc repro`.")
        self.study = study
        self.plan = study.plan
        self.manifest: Manifest = manifest
        self._features: dict[str, Table] = {}

    @property
    def has_development(self) -> bool:
        """Whether the study has development data."""
        return "development" in self.manifest.sets

    def features(self, name: str) -> Table:
        """Return a set's columns, all but the outcome."""
        if name not in self._features:
            cells = read_parquet(self.study.features / f"{name}.parquet")
            self._features[name] = self.as_table(name, cells)
        return self._features[name]

    def only(self, name: str, columns: Collection[str]) -> "StoredSets":
        """Return the sets with one of them cut down to these columns, unless it lacks some."""
        table, view = self.features(name), copy.copy(self)
        # A column that is missing is a mistake in the plan, whose message suggests another.
        if all(key in self.manifest.columns(name) for key in columns):
            kept = [key for key in table.cells.columns if key in columns]
            view._features = self._features | {name: replace(table, cells=table.cells[kept])}
        return view

    def ids(self, name: str) -> "pd.Series[str]":
        """Return a set's ids, in the order that every stored file has."""
        return self.features(name).cells[column_key(self.plan.data.id)]

    def subjects(self, name: str) -> "pd.Series[str]":
        """Return the subject of each row, which is its id unless the plan names a column."""
        return self.features(name).cells[column_key(self.plan.data.subject or self.plan.data.id)]

    @cached_property
    def development_truth(self) -> Truth:
        """The only labels that need no record."""
        cells = read_parquet(self.study.labels / "development" / "development.parquet")
        outcome = outcome_in(self.plan, self.manifest.classes)
        truth: Truth = reader_of(self.plan).read(self.as_table("development", cells), outcome)
        return truth

    @cached_property
    def digest(self) -> str:
        """Identify the files that training reads, by their bytes."""
        folders = (self.study.features, self.study.labels / "development")
        paths = [
            path
            for folder in folders
            for path in sorted(folder.glob("[!.]*"))
            if path.suffix in (".json", ".parquet")
        ]
        return digest_of([[path.name, file_digest(path)] for path in paths])

    def as_table(self, name: str, cells: pd.DataFrame) -> Table:
        """Wrap stored cells in a `Table` whose messages name the raw file and the case's id."""
        data = self.plan.data
        files = {"test": self.plan.split.test_file, **data.external}
        cells.index = pd.Index("with id " + cells[column_key(data.id)]).rename(None)
        typed = self.manifest.sets[name]["headers"]
        headers = {key: typed[key] for key in typed if key in cells}
        return Table(str(files.get(name) or data.development), cells, headers)
