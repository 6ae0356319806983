"""The `split` stage."""

import numpy as np

from sequester.errors import InputError, counted
from sequester.files import Json, json_text, remove_others, write_atomically
from sequester.study.labels.freezing import record_new, refuse_changes, refuse_leakage
from sequester.study.labels.partition import Partition, partition
from sequester.study.sets.sources import CaseTable, outcome_columns
from sequester.study.sets.store import (
    Manifest,
    discard_manifest,
    split_keys_digest,
    write_manifest,
    write_parquet,
)
from sequester.study.study import Study, warn
from sequester.tables import column_key


def run_split(study: Study) -> None:
    """Check or make the freezes, then write the features and the labels apart."""
    discard_manifest(study)
    with study.ledger.locked():
        history = study.history()
        sets = partition(study, history)
        refuse_changes(sets)
        if sets.development is not None and len(sets.development.rows) == 0:
            raise InputError("No development row is left beside the test set; add some.")
        notes = refuse_leakage(sets, study.plan)
        record_new(study, history, sets)
        study.refresh_state()
    if sets.withheld:
        notes.append(
            f"{counted(sets.withheld, 'row')} added since the freeze belong with the test set by "
            "subject, site or date, and are used nowhere. To hold them out, run "
            '`sequester freeze test --redraw --reason "..."`.'
        )
    for note in notes:
        warn(note)
    write_sets(study, sets, notes=notes)
    print("Cases:", ", ".join(f"{name} {len(each.rows):,}" for name, each in sets.tables.items()))


def write_sets(study: Study, sets: Partition, *, notes: list[str]) -> None:
    """Write the stage's files, and last the manifest that marks them as complete."""
    outcome = outcome_columns(study.plan)
    roles = {"development": "development"} | study.plan.held_out
    for name, cases in sets.tables.items():
        cells = cases.table.cells
        features = sorted(set(cells.columns) - set(outcome))
        write_parquet(study.features / f"{name}.parquet", cells[features])
        labels = cells[[column_key(study.plan.data.id), *outcome]]
        write_parquet(study.labels / roles[name] / f"{name}.parquet", labels)
    remove_others(study.features, keep=[f"{name}.parquet" for name in sets.tables])
    for role in ("development", "test", "external"):
        # The list keeps the folder from being empty, which DVC would warn of on every run.
        names = [name for name in sets.tables if roles[name] == role]
        write_atomically(study.labels / role / "sets.json", json_text(names))
        remove_others(study.labels / role, keep=["sets.json", *(f"{n}.parquet" for n in names)])
    described = {name: _described(cases) for name, cases in sets.tables.items()}
    manifest = Manifest(
        split_keys_digest(study.plan), sets.classes, described, sets.withheld, notes
    )
    write_manifest(study, manifest)


def _described(cases: CaseTable) -> Json:
    return {
        "n": len(cases.rows),
        "subjects": len(np.unique(cases.rows.subjects)),
        "headers": dict(sorted(cases.table.headers.items())),
        "columns": cases.rows.column_digests,
    }
