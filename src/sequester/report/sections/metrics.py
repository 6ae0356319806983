"""Every metric of every open set, with the method of its interval."""

from collections.abc import Iterator, Mapping
from typing import Any

from sequester.errors import counted
from sequester.report.blocks import Block, Cell, ReportTable, Row
from sequester.report.net_benefit import beside_net_benefit
from sequester.report.numbers import Scale, percent
from sequester.report.sections.notes import caveats, gathered, warnings_of
from sequester.report.view import SetView, View
from sequester.schema.results import SplitSpread


def blocks(view: View) -> Iterator[Block]:
    """Give each set a table."""
    for each in view.open:
        yield _table(view, each)
        if each.results.get("splits", {}).get("n_splits", 0) > 1:
            yield _spread(view, each.results["splits"])


def _table(view: View, each: SetView) -> ReportTable:
    metrics, differences = each.results["metrics"], each.results.get("difference")
    rows: list[Row] = []
    for name in (name for name in view.metrics if name in metrics):
        metric = metrics[name]
        row = [Cell(view.label(name)), Scale(name).cell(metric), _method(metric)]
        if differences is not None:
            difference = differences.get(name)
            row += [Scale(name, difference=True).cell(difference), _method(difference or {})]
        rows.append(row)
    head = ["Metric", f"Estimate ({view.level} interval)", "Method"]
    if differences is not None:
        head += [f"Minus {view.evaluation['against']}", "Method"]
    notes = gathered([(view.label("net_benefit"), beside_net_benefit(each))])
    if "ppv_at_prevalence" in metrics:
        notes.append(f"The target prevalence is {percent(view.evaluation['target_prevalence'])}.")
    notes += warnings_of(each.results)
    notes += caveats((view.label(name), metric) for name, metric in metrics.items())
    notes += caveats(
        (f"Difference in {view.noun(name)}", difference)
        for name, difference in (differences or {}).items()
        if difference.get("reason") != each.metric(name).get("reason")
    )
    caption = f"All metrics in {each.title}, n = {each.results['n']:,}"
    return ReportTable(caption, head, rows, notes, layout="line")


def _method(metric: Mapping[str, Any]) -> Cell:
    method = metric.get("method") or "none"
    if undefined := metric.get("undefined_resamples"):
        method += f"; undefined in {counted(undefined, 'resample')}"
    return Cell("", "" if method == "none" else method)


def _spread(view: View, splits: SplitSpread) -> ReportTable:
    rows = []
    for name in (name for name in view.headline if name in splits["metrics"]):
        spread, scale = splits["metrics"][name], Scale(name)
        values = [scale.value(spread[key]) for key in ("mean", "min", "max")]
        deviation = Scale(name, difference=True).value(spread["sd"])
        rows.append([view.label(name), *values, deviation, f"{spread['undefined_splits']:,}"])
    head = ["Metric", "Mean", "Lowest", "Highest", "SD", "Splits undefined"]
    note = "Splits share training rows, so their spread is no standard error."
    return ReportTable(f"Validation over its {splits['n_splits']:,} splits", head, rows, [note])
