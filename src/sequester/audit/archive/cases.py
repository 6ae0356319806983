"""Case-level values. They show held-out labels, so each file is recorded as a disclosure."""

from functools import partial

from sequester.analysis.inputs import Prediction
from sequester.audit.archive.spreadsheets import csv_file
from sequester.audit.snapshot import Snapshot
from sequester.errors import RefusedError
from sequester.plan.plan import Plan
from sequester.report import write_report
from sequester.study.evaluation.summary import run_summary
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.look import release
from sequester.study.models.stored_forms import prediction_of
from sequester.study.sets.outcomes import outcome_in, reader_of
from sequester.study.sets.sources import identity_columns, outcome_columns
from sequester.study.study import Study
from sequester.tables import Table, column_key
from sequester.trail.records.history import History


def disclose_cases(audited: Snapshot, *, archive_name: str) -> dict[str, bytes]:
    """Return a table for each set that the report shows, and put the disclosures in the report."""
    if audited.plan.data.withhold:
        raise RefusedError("--cases needs the held-out labels, which are in a vault. Leave it out.")
    if not audited.shown_open():
        raise RefusedError("No held-out set is open, so --cases has none to add. Leave it out.")
    if audited.current is None:
        raise RefusedError("--cases needs the predictions. Run `dvc pull` or `dvc repro` first.")
    study = Study(audited.root)
    current, reason = CurrentState(study), f"Case-level values were exported to {archive_name}"
    files = {
        _name(name): release(current, name, render=partial(_table, current, name), reason=reason)
        for name in audited.shown_open()
    }
    write_report(run_summary(study), study.reports)
    return files


def disclosed_files(history: History) -> set[tuple[str, str]]:
    """Return the name and SHA-256 of each table of cases that the ledger records."""
    bodies = [entry.body for entry in history.of_kind("disclosure")]
    return {(_name(body["set"]), body["file"]) for body in bodies if "file" in body}


def _name(name: str) -> str:
    return f"cases/{name}.csv"


def _table(current: CurrentState, name: str, labels: Table) -> bytes:
    assert current.predictions is not None
    plan, stored = current.study.plan, current.predictions.stored
    features = stored.features(name)
    named = [*identity_columns(plan), *map(column_key, plan.data.sampling_columns)]
    columns: list[tuple[str, list[object]]] = [
        (table.headers[key], table.cells[key].tolist())
        for table, keys in ((features, named), (labels, outcome_columns(plan)))
        for key in keys
    ]
    for model in plan.evaluation.models:
        for horizon in (None, *plan.outcome.further_horizons):
            prediction = prediction_of(plan, current.predictions.values(model, name), horizon)
            parts = _cells(plan, prediction, stored.manifest.classes)
            suffix = "" if horizon is None else f"_at_{horizon:.12g}"
            columns += [(f"{model}_{part}{suffix}", cells) for part, cells in parts.items()]
    header, cells_by_column = zip(*columns, strict=True)
    return csv_file(header, zip(*cells_by_column, strict=True))


def _cells(
    plan: Plan, prediction: Prediction, classes: list[str] | None
) -> dict[str, list[object]]:
    if prediction.imputed is not None:
        return {
            f"{part}_imputation_{number + 1}": cells
            for number in range(prediction.imputed.shape[1])
            for part, cells in _cells(plan, prediction.in_imputation(number), classes).items()
        }
    cells = reader_of(plan).exported(prediction.values, outcome_in(plan, classes))
    if prediction.indeterminate is not None:
        cells["indeterminate"] = prediction.is_indeterminate.astype(int).tolist()
    return cells
