"""The `split` stage."""

from sequester.errors import InputError, RefusedError, counted, suggestion
from sequester.files import json_text, remove_others, write_atomically
from sequester.plan.plan import Plan
from sequester.study.labels.freezing import record_new, refuse_changes
from sequester.study.labels.lineage import frozen_among, unrecorded_development
from sequester.study.labels.overlap import refuse_leakage
from sequester.study.labels.partition import Partition, partition
from sequester.study.sets.manifest import (
    Manifest,
    discard_manifest,
    split_keys_digest,
    write_manifest,
)
from sequester.study.sets.outcomes import missing_prediction_codes
from sequester.study.sets.sources import outcome_columns, plain_csv
from sequester.study.sets.store import write_parquet
from sequester.study.study import Study
from sequester.tables import column_key
from sequester.terminal import warn

DEVELOPMENT_TABLE = "development.csv"
"""The development rows with their outcomes, for a user's own training stage."""


def run_split(study: Study) -> None:
    """Check or make the freezes, then write the features and the labels apart."""
    discard_manifest(study)
    with study.ledger.locked():
        history = study.history()
        sets = partition(study, history)
        _refuse_unknown_columns(sets, study.plan)
        refuse_changes(sets.changes, study.plan)
        if sets.development is not None and len(sets.development.rows) == 0:
            raise InputError("No development row is left beside the test set; add some.")
        notes = refuse_leakage(study, sets)
        record_new(study, history, sets)
        study.refresh_state()
    if sets.withheld:
        way_on = ' To hold them out, run `sequester freeze test --redraw --reason "..."`.'
        notes.append(
            f"{counted(sets.withheld, 'row')} added since the freeze belong with the test set by "
            f"subject, site or date, and are used nowhere.{'' if sets.in_vault else way_on}"
        )
    for note in notes:
        warn(note)
    write_sets(study, sets, notes=notes, with_held_out_labels=not sets.in_vault)
    print("Cases:", ", ".join(f"{name} {size['n']:,}" for name, size in sets.sizes.items()))


def _refuse_unknown_columns(sets: Partition, plan: Plan) -> None:
    tables = [cases.table for cases in sets.tables.values()]
    headers = {key: header for table in tables for key, header in table.headers.items()}
    headers = {key: key for freeze in sets.in_vault.values() for key in freeze.columns} | headers
    of_models = {column for name in plan.models for column in missing_prediction_codes(plan, name)}
    for key, elsewhere in (("missing", of_models), ("categorical", set())):
        for column in getattr(plan.data, key):
            if column_key(column) not in headers and column not in elsewhere:
                advice = suggestion(column, headers.values())
                raise InputError(f"data.{key} names {column!r}, which no table has. {advice}")


def write_sets(
    study: Study, sets: Partition, *, notes: list[str], with_held_out_labels: bool
) -> None:
    """Write the stage's files, and last the manifest that marks them as complete."""
    outcome = outcome_columns(study.plan)
    roles = {"development": "development"} | study.plan.held_out
    for name, cases in sets.tables.items():
        cells = cases.table.cells
        features = sorted(set(cells.columns) - set(outcome))
        write_parquet(study.features / f"{name}.parquet", cells[features])
        if with_held_out_labels or name == "development":
            labels = cells[[column_key(study.plan.data.id), *outcome]]
            write_parquet(study.labels / roles[name] / f"{name}.parquet", labels)
    if sets.development is not None:
        content = plain_csv(sets.development.table, study.plan)
        write_atomically(study.labels / "development" / DEVELOPMENT_TABLE, content)
    remove_others(study.features, keep=[f"{name}.parquet" for name in sets.tables])
    for role in ("development", "test", "external"):
        # The list keeps the folder from being empty, which DVC would warn of on every run.
        names = [name for name in sets.tables if roles[name] == role and name not in sets.in_vault]
        write_atomically(study.labels / role / "sets.json", json_text(names))
        kept = ["sets.json", *(f"{name}.parquet" for name in names)]
        kept += [DEVELOPMENT_TABLE] if "development" in names else []
        remove_others(study.labels / role, keep=kept)
    described = {
        name: {**size, "headers": _headers(sets, name), "columns": sets.columns[name]}
        for name, size in sets.sizes.items()
    }
    manifest = Manifest(
        split_keys_digest(study.plan), sets.classes, described, sets.withheld, notes
    )
    write_manifest(study, manifest)


def _headers(sets: Partition, name: str) -> dict[str, str]:
    """Return the headers as typed, and the keys of those that only a vault has."""
    withheld = {key: key for key in sets.in_vault[name].columns} if name in sets.in_vault else {}
    typed = sets.tables[name].table.headers if name in sets.tables else {}
    return dict(sorted((withheld | typed).items()))


def rebuild_sets(study: Study) -> None:
    """Write the features and the development labels alone, and record nothing."""
    sets = partition(study, study.history())
    refuse_changes(sets.changes, study.plan)
    _refuse_frozen_cases(study, sets)
    write_sets(study, sets, notes=[], with_held_out_labels=False)


def _refuse_frozen_cases(study: Study, sets: Partition) -> None:
    """Validating on frozen cases would be a look, unless the ledger shows them as development."""
    history = study.history()
    unrecorded = unrecorded_development(history, sets)
    if unrecorded is None:
        return
    if freeze := frozen_among(unrecorded, history.freezes.values(), study.plan, history):
        raise RefusedError(
            f"The development data holds cases of the frozen set {freeze.set}, and `diff` "
            "records nothing. Run `dvc repro` there first."
        )
