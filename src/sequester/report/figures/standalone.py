"""A figure or a forest plot as one picture that stands without the page, with names and legend."""

import base64
import re
from collections.abc import Sequence

from sequester.report.axis import Axis, axis_of
from sequester.report.blocks import Cell, Figure, Forest, Mark, text_of
from sequester.report.drawing import LINE_HEIGHT, Dot, Drawing, Inset, Stroke, wrapped
from sequester.report.palette import GREY, INK

_MARGIN = 12
_CHART_WIDTH, _CHART_HEIGHT, _TITLE_INDENT = 317, 274, 58
_CHARTS_IN_A_ROW = 3
_FOREST_WIDTH, _AXIS_START, _AXIS_END, _VALUES_WIDTH = 780, 280, 540, 210

_ATTRIBUTES = (
    "clip-path|d|height|id|style|transform|type|version|viewBox|width|x|xmlns|xmlns:xlink|y"
)
_TAG = (
    r"</?(?:clipPath|defs|g|path|rect|svg|text|tspan|use)"
    rf'(?: (?:(?:{_ATTRIBUTES})="[^"<>\\]*"|xlink:href="#\w+"))* ?/?>'
)
_STYLE = '<style type="text/css">*{stroke-linejoin: round; stroke-linecap: butt}</style>'
_ONLY_SHAPES = re.compile(rf"(?>(?:{_TAG}|{re.escape(_STYLE)}|[^<]++)*)")


def figure_drawing(figure: Figure, images: Sequence[str]) -> Drawing:
    """Lay out a figure's charts, given as base64 SVG, under its caption and legend."""
    across = 2 if len(images) == 4 else min(max(len(images), 1), _CHARTS_IN_A_ROW)
    drawing = _captioned(figure.caption, across * _CHART_WIDTH + 2 * _MARGIN)
    for entry in figure.legend:
        _add_legend_entry(drawing, entry)
    charts = list(zip(figure.panels, images, strict=True))
    for start in range(0, len(charts), across):
        row = charts[start : start + across]
        titles = [wrapped(panel.title, _CHART_WIDTH - _TITLE_INDENT) for panel, _ in row]
        top = drawing.height + LINE_HEIGHT * max(map(len, titles)) + 6
        for place, ((_, image), title) in enumerate(zip(row, titles, strict=True)):
            left = _MARGIN + place * _CHART_WIDTH
            drawing.write(left + _TITLE_INDENT, top - LINE_HEIGHT * len(title), title)
            drawing.parts.append(
                Inset(left, top, _CHART_WIDTH, _CHART_HEIGHT, image, _markup(image))
            )
        drawing.height = top + _CHART_HEIGHT
    drawing.height += _MARGIN
    return drawing


def _markup(image: str) -> str:
    """Return a chart's own SVG, which an editor can change, if it is only shapes and text.

    The chart comes from a stored page. Anything else stays an image, in which no script runs.
    """
    try:
        text = base64.b64decode(image).decode()
    except ValueError:
        return ""
    return text if _ONLY_SHAPES.fullmatch(text) and not re.search(r"url\((?!#)", text) else ""


def _captioned(caption: str, width: float) -> Drawing:
    drawing = Drawing(caption, width)
    drawing.height = drawing.write(_MARGIN, _MARGIN, wrapped(caption, width - 40), bold=True) + 6
    return drawing


def _add_legend_entry(drawing: Drawing, entry: Cell) -> None:
    if entry.style is not None:
        middle, dashes = drawing.height + 8, [2 * length for length in entry.style.dashes]
        line = [(_MARGIN, middle), (_MARGIN + 34, middle)]
        drawing.parts.append(Stroke(line, entry.style.colour, 2, dashes))
    lines = wrapped(text_of(entry), drawing.width - 70)
    drawing.height = drawing.write(_MARGIN + 42, drawing.height, lines)


def forest_drawing(forest: Forest) -> Drawing:
    """Draw names, intervals and values side by side, above one axis."""
    drawing, axis = _captioned(forest.caption, _FOREST_WIDTH), axis_of(forest)
    top = drawing.height
    for row in forest.rows:
        if isinstance(row, str):
            lines = wrapped(row, _AXIS_START - 2 * _MARGIN)
            drawing.height = drawing.write(_MARGIN, drawing.height + 4, lines, bold=True) + 4
        else:
            _add_row(drawing, row, axis)
    bottom = drawing.height
    if forest.reference is not None:
        x = _place(axis, forest.reference)
        drawing.parts.insert(0, Stroke([(x, top), (x, bottom)], GREY, dashes=(3, 3)))
    drawing.parts.append(Stroke([(_AXIS_START, bottom), (_AXIS_END, bottom)], GREY))
    for tick in axis.ticks:
        x = _place(axis, tick)
        drawing.parts.append(Stroke([(x, bottom), (x, bottom + 4)], GREY))
        drawing.height = drawing.write(x, bottom + 5, [axis.text(tick)], "middle") + _MARGIN
    return drawing


def _add_row(drawing: Drawing, row: Mark, axis: Axis) -> None:
    top, colour = drawing.height + 4, row.label.style.colour if row.label.style else INK
    ends = (
        drawing.write(_MARGIN, top, wrapped(text_of(row.label), _AXIS_START - 2 * _MARGIN)),
        drawing.write(
            drawing.width - _MARGIN, top, wrapped(text_of(row.value), _VALUES_WIDTH), "end"
        ),
    )
    drawing.height, y = max(*ends, top + LINE_HEIGHT) + 4, top + 8
    if row.low is not None or row.high is not None:
        low = _AXIS_START if row.low is None else _place(axis, row.low)
        high = _AXIS_END if row.high is None else _place(axis, row.high)
        drawing.parts.append(Stroke([(low, y), (high, y)], colour, 2))
    if row.estimate is not None:
        x = _place(axis, row.estimate)
        if row.shape == "diamond":
            corners = [(x - 6, y), (x, y - 6), (x + 6, y), (x, y + 6)]
            drawing.parts.append(Stroke(corners, colour, fill=colour))
        else:
            drawing.parts.append(Dot(x, y, colour, "#fff" if row.shape == "hollow" else colour))
    for goal in row.goals:
        x = _place(axis, goal)
        drawing.parts.append(Stroke([(x, y - 8), (x, y + 8)], width=2))


def _place(axis: Axis, value: float) -> float:
    share = (value - axis.ticks[0]) / (axis.ticks[-1] - axis.ticks[0])
    return _AXIS_START + share * (_AXIS_END - _AXIS_START)
