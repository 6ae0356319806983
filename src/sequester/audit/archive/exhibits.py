"""Each figure and table of the report as a file of its own, under the number that it has there."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sequester.audit.archive.spreadsheets import csv_file
from sequester.report.blocks import Diagram, Figure, Forest, ReportTable, Row, text_of
from sequester.report.document import Document
from sequester.report.figures.standalone import figure_drawing, forest_drawing
from sequester.report.rendering import images_in, plain_text, render_drawing

CAPTIONS = "captions.txt"
FOLDERS = ("figures/", "tables/")

Shown = ReportTable | Forest | Figure | Diagram


@dataclass(frozen=True)
class Exhibit:
    """A figure or a table, with its file."""

    name: str
    title: str
    notes: list[str]
    content: bytes


def exhibits(document: Document, page: str) -> list[Exhibit]:
    """Make the files. The charts are taken from the stored page, so they are the very same."""
    images = iter(images_in(page))
    return [
        Exhibit(
            name,
            plain_text(f"{label}. {block.caption}"),
            [plain_text(note) for note in block.notes if note],
            _content(block, images),
        )
        for name, label, block in _numbered(document)
    ]


def exhibit_files(found: list[Exhibit]) -> dict[str, bytes]:
    """Return the files by name, and one more with all captions and notes."""
    paragraphs = ["\n".join([each.name, each.title, *each.notes]) + "\n" for each in found]
    captions = {CAPTIONS: "\n".join(paragraphs).encode()} if found else {}
    return {each.name: each.content for each in found} | captions


def _numbered(document: Document) -> Iterator[tuple[str, str, Shown]]:
    """Count as `report.css` does: the first screen's plot, and a bare table, have no number."""
    yield "figures/summary.svg", "Summary", document.forest
    counts: Counter[str] = Counter()
    for block in (block for section in document.sections for block in section.blocks):
        if isinstance(block, ReportTable) and block.caption:
            kind, suffix = "table", "csv"
        elif isinstance(block, Shown) and not isinstance(block, ReportTable):
            kind, suffix = "figure", "svg"
        else:
            continue
        counts[kind] += 1
        number = counts[kind]
        yield f"{kind}s/{kind}-{number:02}.{suffix}", f"{kind.capitalize()} {number}", block


def _content(block: Shown, images: Iterator[str]) -> bytes:
    if isinstance(block, ReportTable):
        width = len(block.head)
        return csv_file(_cells(block.head, width), (_cells(row, width) for row in block.rows))
    if isinstance(block, Diagram):
        return render_drawing(block.drawing).encode()
    if isinstance(block, Forest):
        return render_drawing(forest_drawing(block)).encode()
    return render_drawing(figure_drawing(block, list(islice(images, len(block.panels))))).encode()


def _cells(row: Row, width: int) -> list[str]:
    return [plain_text(text_of(cell)) for cell in row] + [""] * (width - len(row))
