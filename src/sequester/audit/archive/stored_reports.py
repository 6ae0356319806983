"""Opening a plan and its reports that are held in memory, as a study that can be checked."""

from collections.abc import Mapping
from pathlib import Path

from sequester.audit.archive.contents import PLAN
from sequester.audit.running import Audit
from sequester.audit.snapshot import Snapshot
from sequester.trail.records.history import History


def laid_out(
    audit: Audit, files: Mapping[str, bytes], history: History | None, folder: Path
) -> Snapshot | None:
    """Write the files into an empty folder, and make that the study under audit."""
    (folder / PLAN).write_bytes(files.get(PLAN, b""))
    entries = [] if history is None else history.entries
    study = audit.read_study(folder, history, checked_out={entry.id for entry in entries})
    if study is None:
        return None
    # Only names that the checked plan gives are written, never names that the archive chose.
    for name in study.report_names:
        if (content := files.get(f"reports/{name}")) is not None:
            (study.reports / name).parent.mkdir(parents=True, exist_ok=True)
            (study.reports / name).write_bytes(content)
    return study
