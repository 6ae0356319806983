"""Giving the document its markup. The same summary always gives the same bytes."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from sequester.files import Json, write_atomically
from sequester.report.axis import axis_of
from sequester.report.blocks import Cell, Panel
from sequester.report.closing import closing_lines
from sequester.report.document import Document, document_of
from sequester.report.drawing import Drawing

_IMAGE = re.compile(r'(?<=<img src="data:image/svg\+xml;base64,)[A-Za-z0-9+/=]+(?=")')
_COMMAND = re.compile(r"`((?:sequester|dvc) [^`]*)`")
# Control characters, what XML cannot hold, and the marks that reorder the text after them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")
_MARKDOWN = re.compile(r"[\\`*\[\]<>&|#~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)](?= )")


def write_report(summary: Json, folder: str | Path) -> None:
    """Write `report.html` and `report.md` into a folder, and print where the study stands."""
    document = document_of(summary)
    page, twin = _html(document, chart_image), _markdown(document)
    write_atomically(Path(folder) / "report.html", page)
    write_atomically(Path(folder) / "report.md", twin)
    sentences = (document.verdict.headline, document.verdict.detail, document.caution)
    for line in closing_lines(summary, verdict=" ".join(filter(None, sentences))):
        print(plain_text(line))
    print(f"The report is {Path(folder) / 'report.html'}")


def render_html(summary: Json, *, figures: bool = True) -> str:
    """Return the page. Without `figures` its images are empty, and matplotlib is not loaded."""
    return _html(document_of(summary), chart_image if figures else lambda panel: "")


def render_markdown(summary: Json) -> str:
    """Return the short twin of the page."""
    return _markdown(document_of(summary))


def strip_figures(page: str) -> str:
    """Empty a page's images and nothing else, which gives `render_html(figures=False)`."""
    return _IMAGE.sub("", page)


def images_in(page: str) -> list[str]:
    """Return a page's charts as base64 SVG, in order. One that was stripped is empty."""
    return re.findall(r'<img src="data:image/svg\+xml;base64,([A-Za-z0-9+/=]*)"', page)


def render_page(template: str, **values: object) -> str:
    """Fill another template than the report's, with the same escaping."""
    return _environment(is_html=True).get_template(template).render(**values)


def render_drawing(drawing: Drawing) -> str:
    """Return a drawing as SVG."""
    return render_page("drawing.svg", drawing=drawing)


def chart_image(panel: Panel) -> str:
    """Return a chart as base64 SVG."""
    from sequester.report.figures.canvas import image_of

    return image_of(panel)


def _html(document: Document, image: Callable[[Panel], str]) -> str:
    template = _environment(is_html=True).get_template("report.html")
    return template.render(report=document, image=image)


def _markdown(document: Document) -> str:
    return _environment(is_html=False).get_template("report.md").render(report=document)


@cache
def _environment(*, is_html: bool) -> jinja2.Environment:
    """Every value is escaped on its way out, so that no template can forget to."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sequester.report"),
        autoescape=is_html,
        finalize=plain_text if is_html else _markdown_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["prose"] = _html_prose if is_html else _markdown_prose
    environment.filters["cell"] = lambda value: value if isinstance(value, Cell) else Cell(value)
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["axis"] = axis_of
    environment.filters["pixels"] = lambda length: f"{round(length, 1):g}"
    return environment


def plain_text(value: object) -> str:
    """Replace the characters that could hide or reorder text."""
    return value if isinstance(value, Markup) else _UNSAFE.sub(" ", str(value))


def _markdown_text(value: object) -> str:
    r"""Escape what Markdown would act on.

    >>> print(_markdown_text("long_beach | <b>*x*</b> _y_"))
    long_beach \| \<b\>\*x\*\</b\> \_y\_
    """
    return value if isinstance(value, Markup) else _MARKDOWN.sub(r"\\\g<0>", plain_text(value))


def _html_prose(text: str) -> Markup:
    """Set the commands in a sentence as code."""
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(escape(plain_text(text)))))


def _markdown_prose(text: str) -> Markup:
    parts = _COMMAND.split(plain_text(text))
    return Markup(
        "".join(
            f"`{part}`" if place % 2 else _markdown_text(part) for place, part in enumerate(parts)
        )
    )
