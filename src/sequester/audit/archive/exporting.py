"""Writing an archive of a study that verifies."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from sequester.audit.archive.cases import disclose_cases
from sequester.audit.archive.contents import (
    ABOUT,
    FORMAT,
    PDF,
    PLAN,
    registered_plans,
    worded_files,
)
from sequester.audit.archive.cover import left_out
from sequester.audit.archive.earlier import EarlierReport, committed_reports
from sequester.audit.archive.model_files import environment_files, model_files
from sequester.audit.archive.presentation import presentation
from sequester.audit.archive.zipping import sha256, zipped
from sequester.audit.snapshot import Snapshot
from sequester.audit.trust import Trust, trust_files
from sequester.audit.verification import verify_study
from sequester.errors import InputError, RefusedError, SequesterError
from sequester.files import json_text, write_atomically
from sequester.limits import most_unpacked
from sequester.report.pdf import pdf_of
from sequester.study.software import pins, versions
from sequester.trail.ledger.entry import heads
from sequester.trail.ledger.folders import entry_path


@dataclass(frozen=True)
class Exported:
    """What was written."""

    sha256: str
    entries: int
    disclosed: list[str]
    unchecked: list[str]
    code: list[str]
    """The files of the models and their environment."""
    left_out: list[str]
    why_no_pdf: str


def export(
    root: Path,
    path: Path,
    *,
    with_cases: bool,
    overwrite: bool,
    with_pdf: bool = True,
    include: Collection[str] = (),
) -> Exported:
    """Verify the study, and write what was verified. `include` names more files of models/."""
    _check_destination(path, overwrite=overwrite)
    study, unchecked = _verified(root)
    code = model_files(study, asked_for=include) | environment_files(study)
    if include:
        _check_size(code)
    cases = {}
    if with_cases:
        cases = disclose_cases(study, archive_name=path.name)
        study, unchecked = _verified(root)
    earlier = committed_reports(study)
    files, why_no_pdf = _files(study, earlier) | code | cases, ""
    if with_pdf:
        try:
            files[PDF] = pdf_of(study.content("report.html").decode(errors="replace"))
        except SequesterError as error:
            why_no_pdf = str(error)
    files |= presentation(study, files.keys(), earlier)
    content = zipped(files)
    try:
        write_atomically(path, content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    return Exported(
        sha256(content),
        len(study.history().entries),
        list(cases),
        unchecked,
        list(code),
        list(left_out(study, files.keys(), earlier)),
        why_no_pdf,
    )


def _check_size(files: dict[str, bytes]) -> None:
    """Refuse now what `verify` would refuse to unpack. Half the limit is left for the rest."""
    size = sum(map(len, files.values()))
    if size > most_unpacked(len(zipped(files))) / 2:
        raise RefusedError(
            f"The files of --include hold {size:,} bytes, which is more than `sequester verify` "
            "would unpack. Send them another way: the ledger has their SHA-256."
        )


def _check_destination(path: Path, *, overwrite: bool) -> None:
    """Find a bad destination now, before a disclosure is recorded for nothing."""
    if path.suffix.lower() != ".zip" or path.is_dir():
        raise InputError(f"{path} cannot be the archive. Give a file's name that ends in .zip.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"{path.parent} is no folder that you can write to. Give another path.")
    if os.path.lexists(path) and not overwrite:
        raise RefusedError(f"{path} exists. Give another name, or --force to replace it.")


def _verified(root: Path) -> tuple[Snapshot, list[str]]:
    audit = verify_study(root, Trust.read())
    if not audit.passed or audit.study is None:
        heading = "Nothing was exported, because the study does not verify:"
        raise RefusedError("\n  ".join([heading, *audit.problems]))
    return audit.study, [text for check in audit.checks for text in check.unchecked]


def _files(study: Snapshot, earlier: list[EarlierReport]) -> dict[str, bytes]:
    history = study.history()
    about = {
        "format": FORMAT,
        "heads": heads(history.entries),
        "software": versions(),
        "pinned": pins(study),
        "earlier": {report.folder: report.heads for report in earlier},
    }
    return {
        ABOUT: json_text(about).encode(),
        PLAN: study.plan_text.encode(),
        **{f"reports/{name}": study.content(name) for name in study.report_names},
        **{entry_path("", entry.id): entry.content() for entry in history.entries},
        **trust_files(study.root),
        **registered_plans(history),
        **worded_files(history),
        **{name: content for report in earlier for name, content in report.files.items()},
    }
