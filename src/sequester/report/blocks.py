"""The parts that a report is made of. They hold plain text: only the templates know markup."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from sequester.report.drawing import Drawing
from sequester.report.palette import Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T")

MOST_SETS = 5
"""How many sets fit in one table or forest plot."""


@dataclass(frozen=True)
class Cell:
    """Text with a quieter remark. A set's cell also has its colour and its standing."""

    text: str
    remark: str = ""
    style: Style | None = None
    tag: str = ""


Row = Sequence[Cell | str]


def text_of(cell: Cell | str) -> str:
    """Write a cell on one line.

    >>> text_of(Cell("test", "n = 91", tag="post hoc"))
    'test (post hoc), n = 91'
    """
    if isinstance(cell, str):
        return cell
    text = f"{cell.text} ({cell.tag})".strip() if cell.tag else cell.text
    separator = " " if cell.remark.startswith("(") else ", "
    return separator.join(filter(None, (text, cell.remark)))


@dataclass(frozen=True)
class Heading:
    """A heading within a section."""

    text: str
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    """Running text. A `quotation` is meant to be copied."""

    text: str
    quotation: bool = False


@dataclass(frozen=True)
class Bullets:
    """A list of sentences, set like a table's notes if they are `quiet`."""

    lines: Sequence[str]
    quiet: bool = False


@dataclass(frozen=True)
class ReportTable:
    """Each row's first cell heads it, and a row of one cell heads the rows below."""

    caption: str
    head: Row
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    layout: str = "numbers"
    """`numbers` (remarks below), `line` (remarks beside), `words`, `matrix` or `form`.

    `words items` has a narrow first column, for an item's number.
    """


@dataclass(frozen=True)
class Mark:
    """One row of a forest plot. Without an estimate or limits, only its text is shown."""

    label: Cell
    value: Cell
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    shape: str = "solid"
    """`solid`, `hollow` for what is only descriptive, or `diamond` for what is pooled."""
    goals: Sequence[float] = ()


@dataclass(frozen=True)
class Forest:
    """Estimates and intervals on one axis. A row that is only text heads the rows below."""

    caption: str
    rows: Sequence[Mark | str]
    reference: float | None = None
    span: Sequence[float] = ()
    """Values that the axis must include."""
    percent: bool = False
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Panel:
    """One chart, drawn only if figures are wanted."""

    title: str
    draw: Callable[["Axes"], None]


@dataclass(frozen=True)
class Figure:
    """Charts side by side. Names stay outside them, where long ones can wrap."""

    caption: str
    panels: Sequence[Panel]
    legend: Sequence[Cell] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Diagram:
    """A drawing that the page holds as text, so that `verify` compares its numbers."""

    caption: str
    drawing: Drawing
    notes: Sequence[str] = ()


Block = Heading | Paragraph | Bullets | ReportTable | Forest | Figure | Diagram


@dataclass(frozen=True)
class ReportSection:
    """A numbered part of the report."""

    anchor: str
    number: int
    title: str
    blocks: Sequence[Block]


def batches(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """Divide items as evenly as possible into groups that fit a page or a chart.

    >>> batches("abcdefg", 5)
    ['abcd', 'efg']
    """
    if not items:
        return []
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]
