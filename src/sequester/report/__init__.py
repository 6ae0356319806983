"""The report: it presents stored results and estimates nothing."""

from sequester.report.rendering import render_html, render_markdown, strip_figures, write_report

__all__ = ["render_html", "render_markdown", "strip_figures", "write_report"]
