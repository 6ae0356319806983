"""Laying out a flow diagram: a lane of boxes for each set, with exclusions to the side."""

from collections.abc import Sequence
from dataclasses import dataclass

from sequester.report.drawing import LINE_HEIGHT, Drawing, Stroke, wrapped
from sequester.report.palette import GREY, INK

LANES_IN_A_ROW = 3
_LANE, _GAP, _PADDING, _ARROW = 226, 16, 6, 22
_STEM, _INDENT = 18, 40

Box = Sequence[str]
"""A heading, and the lines under it. An empty one is not drawn."""


@dataclass(frozen=True)
class Lane:
    """One set, from what was supplied to what was evaluated."""

    start: Box
    left_out: Box = ()
    end: Box = ()
    parts: Sequence[Box] = ()
    """What the cases at the end divide into."""


@dataclass(frozen=True)
class LaneRow:
    """Lanes side by side. The first two were divided from the `source`, if there is one."""

    lanes: Sequence[Lane]
    source: Box = ()


def flow_drawing(title: str, rows: Sequence[LaneRow]) -> Drawing:
    """Draw the rows one under another."""
    across = max(len(row.lanes) for row in rows)
    if across == 1 and any(row.lanes[0].parts for row in rows):
        across = 2
    drawing = Drawing(title, across * (_LANE + _GAP))
    for row in rows:
        drawing.height = _add_row(drawing, row, drawing.height + _GAP / 2) + _GAP
    return drawing


def _add_row(drawing: Drawing, row: LaneRow, top: float) -> float:
    """Keep each step level across the lanes, and return where the row ends."""
    lanes = [(_GAP / 2 + place * (_LANE + _GAP), lane) for place, lane in enumerate(row.lanes)]
    if row.source:
        top = _add_box(drawing, row.source, lanes[0][0], top, 2 * _LANE + _GAP) + _ARROW
        for left, _ in lanes[:2]:
            _add_arrow(drawing, left + _STEM, top - _ARROW, top)
    starts = [_add_box(drawing, lane.start, left, top, _LANE) for left, lane in lanes]
    side = max(starts) + _ARROW / 2
    top = _ARROW / 2 + max(
        _add_exclusions(drawing, lane.left_out, left, side) for left, lane in lanes
    )
    bottoms = list(starts)
    for (left, lane), start in zip(lanes, starts, strict=True):
        if lane.end:
            _add_arrow(drawing, left + _STEM, start, top)
            width = drawing.width - _GAP if lane.parts and len(lanes) == 1 else _LANE
            end = _add_box(drawing, lane.end, left, top, width)
            bottoms.append(_add_parts(drawing, lane.parts, left, end, width))
    return max(bottoms)


def _add_exclusions(drawing: Drawing, box: Box, left: float, top: float) -> float:
    if not box:
        return top
    bottom = _add_box(drawing, box, left + _INDENT, top, _LANE - _INDENT, dashes=(3, 2))
    middle = (top + bottom) / 2
    drawing.parts.append(Stroke([(left + _STEM, middle), (left + _INDENT, middle)]))
    return bottom


def _add_parts(
    drawing: Drawing, parts: Sequence[Box], left: float, top: float, room: float
) -> float:
    bottom = top
    for place, part in enumerate(parts):
        width = (room + _PADDING) / len(parts) - _PADDING
        x = left + place * (width + _PADDING)
        _add_arrow(drawing, x + _STEM, top, top + _ARROW)
        bottom = max(bottom, _add_box(drawing, part, x, top + _ARROW, width))
    return bottom


def _add_box(
    drawing: Drawing, box: Box, left: float, top: float, width: float, dashes: Sequence[float] = ()
) -> float:
    room, y = width - 2 * _PADDING, top + _PADDING
    for place, text in enumerate(box):
        y = drawing.write(left + _PADDING, y, wrapped(text, room), bold=place == 0)
    right, bottom = left + width, max(y, top + LINE_HEIGHT) + _PADDING
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    drawing.parts.append(Stroke(corners, GREY, dashes=dashes, fill="none"))
    return bottom


def _add_arrow(drawing: Drawing, x: float, top: float, bottom: float) -> None:
    drawing.parts.append(Stroke([(x, top), (x, bottom - 2)]))
    head = [(x - 3, bottom - 7), (x + 3, bottom - 7), (x, bottom - 1)]
    drawing.parts.append(Stroke(head, fill=INK))
