"""Verifying an archive, with no repository."""

import json
import tempfile
from functools import partial
from pathlib import Path

from sequester import __version__
from sequester.audit.archive.cases import disclosed_files
from sequester.audit.archive.contents import (
    ABOUT,
    FORMAT,
    PDF,
    PLAN,
    registered_plans,
    worded_files,
)
from sequester.audit.archive.cover import COVER
from sequester.audit.archive.earlier import EarlierReport, archived_reports, verify_earlier_reports
from sequester.audit.archive.exhibits import CAPTIONS
from sequester.audit.archive.model_files import environment_name, pinned_files, verify_model_files
from sequester.audit.archive.presentation import is_presentation, presentation
from sequester.audit.archive.stored_reports import laid_out
from sequester.audit.archive.zipping import (
    GET_ANOTHER,
    MANIFEST,
    read_zip,
    sha256,
    unzipped,
    verify_manifest,
)
from sequester.audit.benchmark import verify_benchmark
from sequester.audit.custody import verify_custody
from sequester.audit.held_out import verify_held_out
from sequester.audit.registrations import verify_registered_plans
from sequester.audit.rendering import verify_report
from sequester.audit.running import Audit
from sequester.audit.snapshot import Snapshot
from sequester.audit.trust import TRUST_FILES, Trust
from sequester.audit.validation import verify_validation
from sequester.errors import RefusedError, listing
from sequester.schema.archive import ArchiveFile
from sequester.schema.results import Versioned
from sequester.schema.validation import validated
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import heads, short
from sequester.trail.ledger.folders import entry_path, split_entry_path
from sequester.trail.ledger.integrity import verify_entries, verify_parents

Files = dict[str, bytes]

_NO_PREDICTIONS = "The ledger does not hold them, so only the study itself can prove them."


def verify_archive(path: Path, trust: Trust) -> Audit:
    """Make every check that needs neither data nor git."""
    audit, content = Audit(), read_zip(path)
    with audit.failing_as("archive"):
        files = unzipped(content)
        audit.checks.append(verify_manifest(files))
        about = _about(files)
        with tempfile.TemporaryDirectory() as scratch:
            _verify_contents(audit, files, about, trust, Path(scratch))
    origin = (
        "An archive cannot show that it is the one that was sent, nor that no later entry exists. "
        f"Compare its SHA-256 with the sender's: {sha256(content)}"
    )
    audit.checks.append(Check("origin", unchecked=[origin]))
    return audit


def _about(files: Files) -> ArchiveFile:
    if missing := [name for name in (ABOUT, PLAN) if name not in files]:
        raise RefusedError(f"The archive lacks {listing(missing)}. {GET_ANOTHER}")
    try:
        about = json.loads(files[ABOUT])
        if (version := validated(about, Versioned)["format"]) not in range(1, FORMAT + 1):
            raise RefusedError(f"The archive has format {version}. Install a newer Sequester.")
        return validated(about, ArchiveFile)
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"The archive's {ABOUT} is damaged ({error}). {GET_ANOTHER}") from None


def _verify_contents(
    audit: Audit, files: Files, about: ArchiveFile, trust: Trust, folder: Path
) -> None:
    places = {name: split_entry_path(name) for name in files}
    entries = {place[1]: files[name] for name, place in places.items() if place and not place[0]}
    audit.checks += [verify_entries(entries), verify_parents(entries)]
    history = audit.read_history(entries)
    shipped = {name: files[name] for name in TRUST_FILES if name in files}
    audit.checks += trust.checks(audit.entries, shipped, is_archive=True)
    if history is not None:
        with audit.failing_as("custody"):
            audit.checks += verify_custody(history, trust.vault_keys, has_vault=False)
    study = laid_out(audit, files, history, folder)
    if study is None:
        return
    with audit.failing_as("contents"):
        earlier = archived_reports(study, files, about.get("earlier", {}))
        audit.checks.append(_verify_layout(study, files, about, earlier))
        audit.checks += verify_earlier_reports(study, earlier)
    audit.run("code", lambda: verify_model_files(study, files))
    audit.run("registrations", lambda: verify_registered_plans(study))
    audit.run_on("results", verify_held_out)
    audit.run(
        "validation", lambda: verify_validation(study, recompute=False, advice=_NO_PREDICTIONS)
    )
    audit.run("benchmark", lambda: verify_benchmark(study, recompute=False))
    pinned = about["pinned"].get("sequester")
    if pinned is None and not study.history().looks:
        pinned = about["software"]["sequester"]
    audit.run_on("report", partial(verify_report, pinned=pinned, with_figures=False))
    audit.tell_corrections()


def _verify_layout(
    study: Snapshot, files: Files, about: ArchiveFile, earlier: list[EarlierReport]
) -> Check:
    """Check that the archive holds all that an export would, and nothing else."""
    history, maker = study.history(), about["software"]["sequester"]
    worded, derived = worded_files(history), registered_plans(history)
    problems, unchecked, optional = [], [], set()
    if about["format"] > 1:
        shipped = {name: files[name] for name in files if is_presentation(name)}
        made = presentation(study, files.keys(), earlier) if maker == __version__ else shipped
        if CAPTIONS in shipped and CAPTIONS not in made:
            made = shipped
            problems.append(
                "reports/report.html does not follow from the results and the plan, so the cover "
                f"page, figures and tables cannot be checked against it. {GET_ANOTHER}"
            )
        worded |= {COVER: b""} | made
        optional = {PDF, environment_name(study), *pinned_files(study)}
        optional |= {name for report in earlier for name in report.files}
    if PDF in files:
        unchecked.append(
            f"{PDF} was not compared with the report, since fonts change its bytes. Where they "
            "differ, rely on reports/report.html."
        )
    if maker == __version__:
        derived |= worded
    else:
        unchecked.append(
            f"{listing(worded)} were not compared: Sequester {maker} made them, and this is "
            f"{__version__}. Rely on ledger/entries, or verify with that version."
        )
    required = {*derived, *worded, *(f"reports/{name}" for name in study.report_names)}
    allowed = {MANIFEST, ABOUT, PLAN, *TRUST_FILES, *required, *optional}
    allowed |= {entry_path("", entry.id) for entry in history.entries}
    disclosed = disclosed_files(history)
    faults = {
        "The archive lacks": sorted(required - files.keys()),
        "These are not what the ledger and the report give:": [
            name for name, content in derived.items() if files.get(name, content) != content
        ],
        "Neither the plan nor the ledger accounts for": [
            name
            for name in sorted(files.keys() - allowed)
            if (name, sha256(files[name])) not in disclosed
        ],
        "The ledger does not end as it did at the export, in the entries": [
            short(entry_id)
            for entry_id in sorted(set(about["heads"]) ^ set(heads(history.entries)))
        ],
    }
    problems += [
        f"{fault} {listing(names)}. {GET_ANOTHER}" for fault, names in faults.items() if names
    ]
    return Check("contents", problems, [], unchecked)
