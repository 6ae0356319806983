"""Reading what the split stage wrote: every set's features, and the development labels."""

from functools import cached_property

import pandas as pd

from sequester.analysis.inputs import Truth
from sequester.errors import InputError
from sequester.study.folder import Study
from sequester.study.sets.outcomes import read_truth
from sequester.study.sets.store import Manifest, current_manifest, read_parquet
from sequester.tables import Table, column_key
from sequester.trail.digests import digest_of, file_digest


class StoredSets:
    """The sets as stored. Held-out labels are not here: they go through the vault."""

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
        return read_truth(self.as_table("development", cells), self.plan, self.manifest.classes)

    @cached_property
    def digest(self) -> str:
        """Identify the files that training reads, by their bytes."""
        folders = (self.study.features, self.study.labels / "development")
        paths = [path for folder in folders for path in sorted(folder.glob("[!.]*"))]
        return digest_of([[path.name, file_digest(path)] for path in paths])

    def as_table(self, name: str, cells: pd.DataFrame) -> Table:
        """Dress stored cells as a table whose messages name the raw file and the case's id."""
        data = self.plan.data
        files = {"test": self.plan.split.test_file, **data.external}
        cells.index = pd.Index("with id " + cells[column_key(data.id)]).rename(None)
        typed = self.manifest.sets[name]["headers"]
        headers = {key: typed[key] for key in typed if key in cells}
        return Table(str(files.get(name) or data.development), cells, headers)
