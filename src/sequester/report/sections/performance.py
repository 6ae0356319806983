"""The main results: headline metrics, and what must stand beside them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sequester.report.analysis_notes import analysis_notes, main_threshold
from sequester.report.blocks import (
    Block,
    Cell,
    ReportTable,
)
from sequester.report.net_benefit import beside_net_benefit
from sequester.report.numbers import Scale
from sequester.report.sections.notes import gathered, metric_caveats
from sequester.report.two_scores import REASON
from sequester.report.view import SetView, View

Labelled = Sequence[tuple[Cell, Mapping[str, Any]]]


def blocks(view: View) -> Iterator[Block]:
    """Give the main results, then the task's own tables."""
    yield from in_brief(view)
    for part in view.layout.details:
        yield from part(view)


def in_brief(view: View) -> Iterator[ReportTable]:
    """Show each open set, with whatever must stand beside it."""
    if not view.open:
        return
    rows: list[tuple[Cell, Mapping[str, Any]]] = []
    for each in view.open:
        rows.append((each.label_with_n, each.results))
        rows += [
            (Cell(each.name, f"{name}, n = {results['n']:,}", each.style), results)
            for name, results in view.originals(each)
        ]
    notes = [*main_threshold(view), *analysis_notes(view)]
    if "validation" in view.sets:
        notes.append(
            "Validation intervals are descriptive: they resample cases, hold the fitted models "
            "fixed, and know nothing of the choices that validation results guided."
        )
    if any(each.has_only_decisions for each in view.open) and "brier" not in view.headline:
        notes.append(f"{REASON} Calibration is not assessed.")
    if "net_benefit" in view.headline:
        notes += gathered((each.label().text, beside_net_benefit(each)) for each in view.observed)
    yield metric_table(view, "Headline results", rows, view.headline, notes)
    yield from _reused_and_new(view)
    yield from _worst_case(view)


def metric_table(
    view: View,
    title: str,
    rows: Labelled,
    names: Sequence[str],
    notes: Sequence[str] = (),
    *,
    difference: bool = False,
) -> ReportTable:
    """Lay out labelled results as rows, and those of the metrics that any has as columns."""
    key = "difference" if difference else "metrics"
    names = [name for name in names if any(name in results[key] for _, results in rows)]
    entries = [
        (label.text, view.label(name), results[key].get(name, {}))
        for label, results in rows
        for name in names
    ]
    return ReportTable(
        f"{title}, with {view.level} intervals",
        ["", *map(view.label, names)],
        [
            [label, *(Scale(name, difference).cell(results[key].get(name)) for name in names)]
            for label, results in rows
        ],
        [*notes, *metric_caveats(entries)],
    )


def _reused_and_new(view: View) -> Iterator[ReportTable]:
    rows = [
        (each.label(f"{part} cases, n = {results['n']:,}"), results)
        for each in view.looked
        if "new" in (reuse := each.results.get("reuse", {}))
        for part, results in (("new", reuse["new"]), ("reused", reuse["reused"]))
    ]
    if rows:
        note = "A reused case had been looked at, disclosed, or trained or validated on."
        yield metric_table(view, "New and reused cases apart", rows, view.headline, [note])


def _leaves_cases_out(each: SetView) -> bool:
    worst = each.results.get("worst_case")
    return worst is not None and worst["n"] < each.results["counts"]["rows"]


def _worst_case(view: View) -> Iterator[ReportTable]:
    rows: list[tuple[Cell, Mapping[str, Any]]] = []
    for each in view.observed:
        worst = each.results.get("worst_case")
        if worst and any(entry["estimate"] is not None for entry in worst["metrics"].values()):
            own = each.results["metrics"]
            shown = {"metrics": {name: own[name] for name in worst["metrics"] if name in own}}
            rows.append((each.label(f"as evaluated, n = {each.results['n']:,}"), shown))
            rows.append((each.label(f"at worst, n = {worst['n']:,}"), worst))
    if rows:
        note = "At worst, every case that lacks a prediction or a label counts against the model."
        if any(_leaves_cases_out(each) for each in view.observed):
            note = (
                "At worst, every case that lacks a prediction counts against the model. Those "
                "with no label are left out even here."
            )
        yield metric_table(view, "The worst case", rows, list(view.metrics), [note])
