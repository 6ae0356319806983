"""What other code may ask about the raw tables. An answer is a digest, a count, or yes or no."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sequester.errors import counted
from sequester.schema.results import Flow
from sequester.study.labels.freezing import refuse_changes
from sequester.study.labels.lineage import unrecorded_development, used_in
from sequester.study.labels.partition import partition
from sequester.study.models.named_paths import overlap
from sequester.study.sets.manifest import Manifest
from sequester.study.sets.sources import identity_columns, outcome_columns, path_columns
from sequester.study.study import Study
from sequester.tables import canonical
from sequester.trail.digests import file_digest
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.spellings import plain_ids

_MOST_CLASSES = 20


@dataclass(frozen=True)
class RawDigests:
    """The raw tables as they are now, divided into sets, with none of their cells."""

    columns: dict[str, dict[str, str]]
    """By set, the digest of each column."""
    flow: Flow
    freezes: dict[str, Freeze | None]
    """The freeze that each held-out set matches, or comes nearest to."""
    changes: dict[str, list[str]]
    """How each held-out set differs from that freeze."""
    unrecorded: int
    """The development rows that the ledger does not know."""

    def is_stored_as(self, manifest: Manifest) -> bool:
        """Tell whether the split stage's files still hold what the raw tables do."""
        return self.columns == {name: manifest.columns(name) for name in manifest.sets}


def raw_digests(study: Study, history: History, *, count_unrecorded: bool = False) -> RawDigests:
    """Describe the raw tables. `AbsentFileError` says that some are not here."""
    sets = partition(study, history)
    unrecorded = unrecorded_development(history, sets) if count_unrecorded else None
    return RawDigests(
        columns=sets.columns,
        flow={"sets": sets.sizes, "withheld": sets.withheld},
        freezes={name: each.freeze for name, each in sets.held_out.items()},
        changes=sets.changes,
        unrecorded=0 if unrecorded is None else len(unrecorded),
    )


def refuse_changed_files(study: Study, history: History, name: str) -> None:
    """Read the cases' files afresh, where the split stage may have remembered them."""
    if study.file_cache is None or not path_columns(study.plan):
        return
    fresh = copy.copy(study)
    fresh.file_cache = None
    if changes := partition(fresh, history).changes.get(name):
        study.file_cache.unlink(missing_ok=True)
        refuse_changes({name: changes}, study.plan)


def holds_held_out_outcomes(study: Study, path: Path) -> bool:
    """Tell whether a file or folder has the held-out labels, their table, or a copy of that."""
    plan = study.plan
    test = [plan.split.test_file or plan.data.development] if "test" in plan.held_out else []
    names = [] if plan.data.withhold else [*filter(None, test), *plan.data.external.values()]
    tables = [study.raw / name for name in names]
    if any(
        overlap(path, each) for each in (*tables, study.labels / "test", study.labels / "external")
    ):
        return bool(tables)
    return any(
        file.stat().st_size == table.stat().st_size and file_digest(file) == file_digest(table)
        for file in filter(Path.is_file, (path, *path.rglob("*")))
        for table in filter(Path.is_file, tables)
    )


def case_matches(
    study: Study, history: History, *, ids: Sequence["pd.Series[str]"], outcome: "pd.Series[str]"
) -> dict[str, int]:
    """Count, by set, the rows of another table that have one of its cases' id and outcome.

    `ids` are the columns that could hold ids. Ids alone are often shared by chance.
    """
    theirs, columns = canonical(outcome), [plain_ids(column) for column in ids]
    matches: dict[str, int] = {}
    sets = partition(study, history)
    for name, cases in sets.tables.items():
        if name in sets.in_vault:
            continue
        cells = cases.rows.cells
        for ours, column in itertools.product(identity_columns(study.plan), columns):
            labels = cells[outcome_columns(study.plan)[-1]].set_axis(plain_ids(cells[ours]))
            labels = labels[~labels.index.duplicated()]
            is_shared = column.isin(labels.index)
            shared = labels.loc[column[is_shared]].to_numpy()
            if _is_same_outcome(shared, theirs[is_shared].to_numpy(), of=len(theirs)):
                matches.setdefault(name, len(shared))
    return matches


def _is_same_outcome(ours: np.ndarray, theirs: np.ndarray, *, of: int) -> bool:
    """Tell whether two codings of the outcome agree far more than unrelated cases would."""
    if len(ours) == 0:
        return False
    pairs = pd.DataFrame({"theirs": _coarse(theirs), "ours": _coarse(ours)})
    errors = len(ours) - pairs.value_counts().groupby(level="theirs").max().sum()
    errors_by_guessing = len(ours) - pairs["ours"].value_counts().max()
    if errors_by_guessing >= 5:
        return bool(errors <= errors_by_guessing / 4)
    return bool(errors == 0 and (errors_by_guessing > 2 or len(ours) == of))


def _coarse(cells: np.ndarray) -> np.ndarray:
    """Cut a quantity into thirds, since values that never repeat agree with any coding."""
    numbers = pd.to_numeric(pd.Series(cells), errors="coerce")
    if numbers.nunique() <= min(_MOST_CLASSES, max(3, len(cells) // 2)):
        return cells
    return np.asarray(np.ceil(3 * numbers.rank(pct=True).fillna(0)))


def uses_by_neighbours(study: Study) -> list[str]:
    """Word what the repository's other studies have done with this one's held-out cases."""
    neighbours = study.ledger.neighbours(copies_only=False)
    held_out = partition(study, study.history()).held_out if neighbours else {}
    tables = {name: each.cases.rows for name, each in held_out.items() if each.cases is not None}
    warnings = []
    for folder, entries in neighbours.items():
        theirs = History(entries)
        for name, rows in tables.items():
            if count := used_in(theirs, rows, study.plan):
                warnings.append(
                    f"The study in {folder} has used {counted(count, 'case')} of {name}, and this "
                    "one will not count that. Go on in that study; or, after `dvc repro`, run "
                    f'`sequester disclose {name} --reason "..."`.'
                )
    return warnings
