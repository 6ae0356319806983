"""A result as HTML: a page of its own, or a part of a notebook."""

from collections.abc import Iterator, Mapping

from sequester.report.blocks import Block, Figure
from sequester.report.one_result import tables
from sequester.report.one_result.charts import Chart, own_charts, paired_charts
from sequester.report.one_result.view import ResultView
from sequester.report.palette import nth_style
from sequester.report.rendering import chart_image, render_page
from sequester.report.sections.notes import warnings_of


def page(view: ResultView, paired: ResultView, title: str, source: str) -> str:
    """Return every table and chart. `paired` has the curves on the cases that both scored."""
    charts = own_charts(view, nth_style(0))
    charts.pop("confusion", None)  # It is a table here.
    blocks: list[Block] = [
        tables.metrics(view),
        *_figures("The model", charts),
        *tables.confusion(view),
        *tables.differences(view),
        *_figures("Both models, on the cases that both scored", paired_charts(paired)),
        *tables.parts(view),
        *tables.further(view),
    ]
    return render_page(
        "result.html",
        title=title,
        sentences=[tables.summary(view), source],
        warnings=warnings_of(view.results),
        parts=blocks,
        image=chart_image,
    )


def _figures(caption: str, charts: Mapping[str, Chart]) -> Iterator[Figure]:
    """Charts that share a legend share a figure."""
    for legend in dict.fromkeys(tuple(chart.legend) for chart in charts.values()):
        own = [chart for chart in charts.values() if tuple(chart.legend) == legend]
        notes = list(dict.fromkeys(chart.note for chart in own))
        yield Figure(caption, [chart.panel for chart in own], legend, notes)


def fragment(view: ResultView, *, only_differences: bool = False) -> str:
    """Return the tables, with no style that could reach the rest of a notebook."""
    found = list(tables.differences(view))
    if not only_differences:
        found = [tables.metrics(view), *found, *tables.parts(view), *tables.further(view)]
    return render_page(
        "notebook.html",
        summary="" if only_differences else tables.summary(view),
        warnings=warnings_of(view.results),
        tables=found,
    )
