"""The archive's cover page: the verdict, who signed, and a link to each part."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sequester.audit.archive.contents import PDF
from sequester.audit.archive.earlier import EarlierReport, looks_without_report, superseded_looks
from sequester.audit.archive.exhibits import CAPTIONS, Exhibit
from sequester.audit.archive.model_files import environment_name, pinned_files
from sequester.audit.snapshot import Snapshot
from sequester.errors import counted, listing
from sequester.report.blocks import Cell, ReportTable, Row
from sequester.report.document import Document
from sequester.report.numbers import joined, moment
from sequester.report.rendering import render_page
from sequester.trail.ledger.entry import short
from sequester.trail.records.history import History
from sequester.trail.records.log import events

COVER = "index.html"

_PARTS = {
    "reports/report.html": "The report",
    PDF: "The report on A4 pages",
    "params.yaml": "The present plan. The folder plans/ has it as it stood at each registration.",
    "ledger.csv": "Who froze, registered and evaluated what, and when",
    "custody.txt": "Who held the data, and who made each look",
    "software.json": "The software that registered and evaluated the held-out sets",
    CAPTIONS: "The caption and notes of each figure and table",
    "README.txt": "How to check this archive",
}


@dataclass(frozen=True)
class Link:
    """A file of the archive, and what it is."""

    name: str
    text: str


def cover_page(
    study: Snapshot,
    names: Collection[str],
    *,
    document: Document | None,
    exhibits: list[Exhibit],
    earlier: list[EarlierReport],
) -> bytes:
    """Write the page for an archive of these files. Without a `document` it gives no verdict."""
    cases = sorted(name for name in names if name.startswith("cases/"))
    groups = {
        "Report and record": [Link(name, text) for name, text in _PARTS.items() if name in names],
        "Model and environment": list(_code(study, names)),
        "Earlier reports": list(_earlier(study, earlier)),
        "Cases": [Link(name, "Held-out outcomes and predictions, case by case") for name in cases],
        "Figures": [Link(each.name, each.title) for each in exhibits if each.name.endswith(".svg")],
        "Tables": [Link(each.name, each.title) for each in exhibits if each.name.endswith(".csv")],
    }
    return render_page(
        "cover.html",
        title=study.plan.study.title,
        report=document,
        signatures=_attestations(study.history(), "signature"),
        timestamps=_attestations(study.history(), "timestamp"),
        groups={heading: links for heading, links in groups.items() if links},
        left_out=list(left_out(study, names, earlier)),
    ).encode()


def _attestations(history: History, kind: str) -> ReportTable | None:
    """List the signatures or the timestamps, each with the events that it does not cover."""
    news = {event.id for event in events(history) if not event.is_routine}
    rows: list[Row] = []
    for entry in (entry for entry in history.entries if entry.kind == kind):
        later = len(news - history.ancestors(entry))
        covers = Cell("every registration, look and result")
        if later:
            covers = Cell("earlier events only", tag=f"not {counted(later, 'later event')}")
        what = str(entry.body.get("meaning" if kind == "signature" else "summary", ""))
        rows.append([what, entry.actor, moment(entry.time), short(entry.id), covers])
    first = ["Meaning", "Signed by"] if kind == "signature" else ["Timestamp", "Asked for by"]
    head = [*first, "Time by their clock (UTC)", "Entry", "Covers"]
    return ReportTable("", head, rows, layout="words") if rows else None


def _code(study: Snapshot, names: Collection[str]) -> Iterator[Link]:
    for name, digest in pinned_files(study).items():
        if name in names:
            yield Link(name, f"As registered, with the SHA-256 {digest[:16]}…")
    if (environment := environment_name(study)) and environment in names:
        yield Link(environment, "The packages that the study asks for. No registration pins it.")


def _earlier(study: Snapshot, reports: list[EarlierReport]) -> Iterator[Link]:
    superseded = superseded_looks(study)
    shown = {each.folder: [look for look in superseded if look in each.looks] for each in reports}
    for folder in sorted(shown, key=lambda folder: [*map(superseded.index, shown[folder])]):
        looks = joined(
            f"{look.registration.model} in {look.registration.set} "
            f"(registration {short(look.registration.id)})"
            for look in shown[folder]
        )
        yield Link(
            f"{folder}/reports/report.html",
            f"Superseded: {looks}. Its verdict and standing are those of its time.",
        )


def left_out(
    study: Snapshot, names: Collection[str], earlier: list[EarlierReport]
) -> Iterator[str]:
    """Say what a reader might expect, and this archive lacks."""
    if absent := [name for name in pinned_files(study) if name not in names]:
        yield f"Registered files of the models: {listing(absent, most=10)}."
    if environment_name(study) not in names:
        yield "A list of the packages that the study asks for."
    if lacking := looks_without_report(study, earlier):
        yield (
            f"The report of the superseded look at {listing(lacking)}: no commit had one that "
            "could go in. The ledger has its results."
        )
    if CAPTIONS not in names:
        yield "Files of the figures and tables, because another version worded the report."
    if PDF not in names:
        yield "A PDF of the report."
