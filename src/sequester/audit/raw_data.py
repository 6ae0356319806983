"""The raw data against the freezes, by content: sizes, times and DVC's md5 play no part."""

import numpy as np

from sequester.audit.differences import mismatches
from sequester.audit.snapshot import Snapshot
from sequester.errors import AbsentFileError, RefusedError, counted, listing
from sequester.study.labels.freezing import refuse_changes
from sequester.study.labels.lineage import unrecorded_development
from sequester.study.labels.partition import Partition, partition
from sequester.study.sets.store import current_manifest
from sequester.trail.checks import Check

_RUN_AGAIN = (
    "Undo the change, or run `dvc repro -f split` (DVC overlooks an edit of equal size and time) "
    "and then `dvc repro`."
)


def verify_data(study: Snapshot) -> Check:
    """Check held-out sets against their freezes, and all sets against what the pipeline used."""
    try:
        sets = partition(study, study.history())
    except AbsentFileError as error:
        return Check("data", unchecked=[f"The data was not compared with its freezes. {error}"])
    freezes = {name: each.freeze for name, each in sets.held_out.items()}
    study.matched_freezes = {freeze.entry.id for freeze in freezes.values() if freeze}
    try:
        refuse_changes(sets)
    except RefusedError as error:
        return Check("data", [" ".join(str(error).splitlines())])
    if unfrozen := [name for name, freeze in freezes.items() if freeze is None]:
        return Check("data", [f"The ledger has no freeze of {listing(unfrozen)}. Run `dvc repro`."])
    problems = (
        _unlike_stored_sets(study, sets) or _unrecorded(study, sets) or _other_flow(study, sets)
    )
    sizes = [f"{name} ({freeze.n:,})" for name, freeze in freezes.items() if freeze and freeze.n]
    notes = [f"These sets' cases are as frozen: {listing(sizes, most=20)}."] if sizes else []
    return Check("data", problems, notes)


def _unlike_stored_sets(study: Snapshot, sets: Partition) -> list[str]:
    manifest = current_manifest(study)
    if manifest is None:
        return []
    problems = []
    for name, cases in sets.tables.items():
        now, used = cases.rows.column_digests, manifest.columns(name)
        if changed := [column for column in now | used if now.get(column) != used.get(column)]:
            problems.append(
                f"The {name} data has changed since the pipeline read it, in {listing(changed)}. "
                f"{_RUN_AGAIN}"
            )
    return problems


def _unrecorded(study: Snapshot, sets: Partition) -> list[str]:
    cases = unrecorded_development(study.history(), sets)
    if cases is None:
        return []
    return [
        f"The development data has {counted(len(cases), 'new or changed row')} that the ledger "
        f"does not know. {_RUN_AGAIN}"
    ]


def _other_flow(study: Snapshot, sets: Partition) -> list[str]:
    sizes = {
        name: {"n": len(cases.rows), "subjects": len(np.unique(cases.rows.subjects))}
        for name, cases in sets.tables.items()
    }
    return mismatches(
        "reports/validation/results.json",
        {"flow": study.stored("validation/results.json").get("flow")},
        {"flow": {"sets": sizes, "withheld": sets.withheld}},
        source="the raw data",
        advice=_RUN_AGAIN,
    )
