"""The files that present an archive to its reader. They follow from its other files."""

from collections.abc import Collection

from sequester.audit.archive.cover import COVER, cover_page
from sequester.audit.archive.earlier import EarlierReport
from sequester.audit.archive.exhibits import CAPTIONS, FOLDERS, exhibit_files, exhibits
from sequester.audit.rendering import summary_shown
from sequester.audit.snapshot import Snapshot
from sequester.report.document import document_of


def presentation(
    study: Snapshot, names: Collection[str], earlier: list[EarlierReport]
) -> dict[str, bytes]:
    """Return the cover page, and the figures and tables if this version worded the report."""
    summary = summary_shown(study)
    document = None if summary is None else document_of(summary)
    page = study.content("report.html").decode(errors="replace")
    found = [] if document is None else exhibits(document, page)
    files = exhibit_files(found)
    names = {*(name for name in names if not is_presentation(name)), *files}
    cover = cover_page(study, names, document=document, exhibits=found, earlier=earlier)
    return files | {COVER: cover}


def is_presentation(name: str) -> bool:
    """Tell whether any version might have given such a file this name."""
    return name in (COVER, CAPTIONS) or name.startswith(FOLDERS)
