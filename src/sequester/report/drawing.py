"""A picture as lines, boxes and text, which `templates/drawing.svg` writes. Lengths are pixels."""

import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from sequester.report.palette import INK

FONT_SIZE, LINE_HEIGHT = 12, 15
LETTER_WIDTH = 6.6
"""Enough for ordinary text in Arial, since no font is at hand to measure."""


@dataclass(frozen=True)
class Lettering:
    """One line of text. `y` is its baseline."""

    x: float
    y: float
    text: str
    anchor: str = "start"
    bold: bool = False


@dataclass(frozen=True)
class Stroke:
    """A line through some points, or with a `fill` the shape that they enclose."""

    points: Sequence[tuple[float, float]]
    colour: str = INK
    width: float = 1
    dashes: Sequence[float] = ()
    fill: str = ""


@dataclass(frozen=True)
class Dot:
    """A point estimate."""

    x: float
    y: float
    colour: str
    fill: str


@dataclass(frozen=True)
class Inset:
    """A chart, as base64 SVG. `markup` is the same chart, if it is safe to write out in place."""

    x: float
    y: float
    width: float
    height: float
    image: str
    markup: str


@dataclass
class Drawing:
    """The parts of a picture, in the order in which they are painted."""

    title: str
    width: float
    height: float = 0
    parts: list[Lettering | Stroke | Dot | Inset] = field(default_factory=list)

    def write(
        self, x: float, top: float, lines: Sequence[str], anchor: str = "start", bold: bool = False
    ) -> float:
        """Add lines of text from `top` down, and return where they end."""
        for number, line in enumerate(lines):
            baseline = top + FONT_SIZE + number * LINE_HEIGHT
            self.parts.append(Lettering(x, baseline, line, anchor, bold))
        return top + len(lines) * LINE_HEIGHT


def wrapped(text: str, width: float) -> list[str]:
    """Break text into lines that fit a width.

    >>> wrapped("12 with no label", 70)
    ['12 with no', 'label']
    """
    has_wide_letters = any(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return textwrap.wrap(text, int(width / (FONT_SIZE if has_wide_letters else LETTER_WIDTH)))
