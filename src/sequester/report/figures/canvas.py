"""Turning a chart into an image that is the same on every run."""

import base64
import io
import re
import warnings
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from sequester.report.blocks import Panel
from sequester.report.palette import GREY, INK

# A fixed frame, because fitting one to the labels would draw each chart twice.
_INCHES = (3.3, 2.85)
_FRAME = (0.185, 0.165, 0.77, 0.805)
_DIGITS_THAT_FIT, _DIGIT_WIDTH = 4, 0.026
_SETTINGS = {
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1.0,
    "font.size": 9.5,
    "lines.linewidth": 1.6,
    "svg.fonttype": "none",
    "svg.hashsalt": "sequester",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_TAG = re.compile(r"<[^>]+>")


def image_of(panel: Panel) -> str:
    """Return a chart as base64 SVG. The user's own matplotlib settings play no part."""
    drawing = io.StringIO()
    settings: dict[Any, Any] = dict(matplotlib.rcParamsDefault.items())
    settings.update(_SETTINGS)
    del settings["backend"]
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        # Text stays text, so it is the reader's fonts that must have the glyph.
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        figure = Figure(figsize=_INCHES)
        axes = figure.add_axes(_FRAME)
        axes.locator_params(nbins=4)
        axes.xaxis.set_label_coords(0.5, -0.125)
        panel.draw(axes)
        _make_room_for_ticks(axes)
        FigureCanvasSVG(figure).print_svg(drawing, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
    text = drawing.getvalue()
    compact = _TAG.sub(lambda tag: _compact(tag[0]), text[text.index("<svg") :])
    return base64.b64encode(re.sub(r">\s+<", "><", compact).encode()).decode()


def _make_room_for_ticks(axes: Axes) -> None:
    """Move the frame's left edge in for long numbers, and keep the axis's title where it is."""
    labels = axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))
    extra = _DIGIT_WIDTH * max(0, max(map(len, labels), default=0) - _DIGITS_THAT_FIT)
    left, bottom, width, height = _FRAME
    axes.set_position((left + extra, bottom, width - extra, height))
    axes.yaxis.set_label_coords((-0.175 * width - extra) / (width - extra), 0.5)


def _compact(tag: str) -> str:
    """Drop what no eye can see, and ask for fonts that readers have."""
    tag = re.sub(r'^<g id="[^"]*"', "<g", tag)
    tag = re.sub(r"(\.\d\d)\d+", r"\1", tag)
    tag = re.sub(r"'DejaVu Sans'[^;\"]*", "Arial, Helvetica, sans-serif", tag)
    return re.sub(r"\s+", " ", tag)
