"""Putting every pair of a study's sets through the checks for leakage."""

import itertools
from dataclasses import replace

from sequester.errors import RefusedError
from sequester.plan.plan import Plan
from sequester.study.labels.partition import Partition
from sequester.study.labels.raw import CaseTable
from sequester.study.models.in_data import in_data_keys
from sequester.study.sets.case_files import CaseFiles
from sequester.study.sets.leakage.checks import check_leakage, shared_pictures
from sequester.study.sets.leakage.compared import ComparedTable
from sequester.study.sets.outcomes import reader_of
from sequester.study.sets.sources import (
    DIGEST_PREFIX,
    file_columns,
    identity_columns,
    outcome_columns,
    path_in,
)
from sequester.study.study import Study
from sequester.tables import Table, column_key


def refuse_leakage(study: Study, sets: Partition) -> list[str]:
    """Check every pair of sets for shared cases, and return what only calls for a warning."""
    plan, warnings = study.plan, []
    predicted = set(in_data_keys(plan, []))
    files = [name for name in plan.data.files if column_key(name) not in predicted]
    tables = {
        name: ComparedTable.of(_with_digests(cases, plan)) for name, cases in sets.tables.items()
    }
    for (first, ours), (second, theirs) in itertools.combinations(tables.items(), 2):
        is_test = (first, second) == ("development", "test")
        warnings += check_leakage(
            ours,
            theirs,
            names=(first, second),
            id=plan.data.id,
            subject=plan.data.subject,
            outcome=plan.outcome.columns,
            file_columns=files,
            relation=("test_file" if plan.split.test_file else "split") if is_test else "cohort",
            shared_ids=plan.data.shared_ids,
            allow_copies=plan.data.identical_rows == "warn",
        )
    return warnings + _resaved_images(study, sets, files)


def _resaved_images(study: Study, sets: Partition, columns: list[str]) -> list[str]:
    """A study that 0.1.0 began has passed without this check, and is only warned."""
    files, shown = CaseFiles(study.file_cache), {}
    for name, cases in sets.tables.items() if columns and len(sets.tables) > 1 else ():
        assert cases.folder is not None
        paths = cases.table.cells[list(map(column_key, filter(cases.table.has, columns)))]
        pictures = {
            path: path and files.pictures(path_in(cases.folder, path))
            for path in set(paths.to_numpy().flat)
        }
        shown[name] = replace(cases.table, cells=paths.map(pictures.__getitem__))
    found = list(shared_pictures(shown))
    if found and study.plan.data.identical_rows != "warn" and not study.history().is_from_0_1:
        raise RefusedError(
            f"Leakage: {found[0]} Remove the copies; if they are one person's images, name that "
            "person in data.subject."
        )
    return found


def _with_digests(cases: CaseTable, plan: Plan) -> Table:
    cells, reader = cases.table.cells, reader_of(plan)
    digests = [name for name in cells.columns if name.startswith(DIGEST_PREFIX)]
    in_place = {name.removeprefix(DIGEST_PREFIX): cells[name] for name in digests}
    if reader.names_files:
        in_place |= {key: cases.rows.cells[key] for key in outcome_columns(plan) if key in cells}
    left_out = {*reader.own_columns} - {*identity_columns(plan), *file_columns(plan)}
    cells = cells.drop(columns=[*digests, *left_out], errors="ignore").assign(**in_place)
    return Table(cases.table.source, cells, cases.table.headers)
