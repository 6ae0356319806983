"""The raw data against the freezes, by content: sizes, times and DVC's md5 play no part."""

from sequester.audit.differences import mismatches
from sequester.audit.snapshot import Snapshot
from sequester.errors import AbsentFileError, RefusedError, counted, listing
from sequester.schema.results import Flow
from sequester.study.labels.freezing import refuse_changes
from sequester.study.labels.questions import RawDigests, raw_digests
from sequester.study.sets.manifest import current_manifest
from sequester.trail.checks import Check

_RUN_AGAIN = (
    "Undo the change, or run `dvc repro -f split` (DVC overlooks an edit of equal size and time) "
    "and then `dvc repro`."
)


def verify_data(study: Snapshot) -> Check:
    """Check held-out sets against their freezes, and all sets against what the pipeline used."""
    try:
        sets = raw_digests(study, study.history(), count_unrecorded=True)
    except AbsentFileError as error:
        return Check("data", unchecked=[f"The data was not compared with its freezes. {error}"])
    freezes = sets.freezes
    study.matched_freezes = {freeze.entry.id for freeze in freezes.values() if freeze}
    try:
        refuse_changes(sets.changes, study.plan)
    except RefusedError as error:
        return Check("data", [" ".join(str(error).splitlines())])
    if unfrozen := [name for name, freeze in freezes.items() if freeze is None]:
        return Check("data", [f"The ledger has no freeze of {listing(unfrozen)}. Run `dvc repro`."])
    problems = (
        _unlike_stored_sets(study, sets)
        or _unrecorded(sets.unrecorded)
        or _other_flow(study, sets.flow)
    )
    sizes = [f"{name} ({freeze.n:,})" for name, freeze in freezes.items() if freeze and freeze.n]
    what = (
        "The study's part of these sets is" if study.plan.data.withhold else "These sets' cases are"
    )
    notes = [f"{what} as frozen: {listing(sizes, most=20)}."] if sizes else []
    return Check("data", problems, notes)


def _unlike_stored_sets(study: Snapshot, sets: RawDigests) -> list[str]:
    manifest = current_manifest(study)
    if manifest is None:
        return []
    problems = []
    for name, now in sets.columns.items():
        used = manifest.columns(name) if name in manifest.sets else {}
        if changed := [column for column in now | used if now.get(column) != used.get(column)]:
            problems.append(
                f"The {name} data has changed since the pipeline read it, in {listing(changed)}. "
                f"{_RUN_AGAIN}"
            )
    return problems


def _unrecorded(count: int) -> list[str]:
    if not count:
        return []
    return [
        f"The development data has {counted(count, 'new or changed row')} that the ledger "
        f"does not know. {_RUN_AGAIN}"
    ]


def _other_flow(study: Snapshot, flow: Flow) -> list[str]:
    return mismatches(
        "reports/validation/results.json",
        {"flow": study.stored("validation/results.json").get("flow")},
        {"flow": flow},
        source="the raw data",
        advice=_RUN_AGAIN,
    )
