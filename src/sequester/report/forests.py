"""From stored metrics to the rows and the frame of a forest plot."""

from collections.abc import Mapping
from typing import Any

from sequester.report.blocks import Cell, Forest, Mark
from sequester.report.numbers import Scale
from sequester.report.view import SetView, View


def mark(label: Cell, metric: Mapping[str, Any], scale: Scale, *, shape: str = "solid") -> Mark:
    """Make a forest plot's row from a metric's entry."""
    estimate, low, high = (metric.get(key) for key in ("estimate", "low", "high"))
    return Mark(label, scale.cell(metric or None), estimate, low, high, shape)


def set_marks(view: View, each: SetView, metric: str, *, difference: bool = False) -> list[Mark]:
    """Return a set's row, and under it the originals of an amendment or a diverged replay."""
    scale = Scale(metric, difference)
    if not each.is_open:
        freeze = view.summary["freezes"].get(each.name)
        return [Mark(each.label(f"n = {freeze['n']:,}" if freeze else ""), Cell("", "sealed"))]
    n = each.n_compared if difference else None
    label = each.label(f"n = {each.results['n'] if n is None else n:,}")
    marks = [mark(label, each.metric(metric, difference=difference), scale, shape=each.shape)]
    for name, results in view.originals(each):
        compared = results.get("against", {}) if difference else {}
        label = Cell(each.name, f"{name}, n = {compared.get('n', results['n']):,}", each.style)
        entries = (results.get("difference") or {}) if difference else results["metrics"]
        marks.append(mark(label, entries.get(metric, {}), scale, shape="hollow"))
    return marks


def difference_forest(view: View, metric: str, rows: list[Mark | str]) -> Forest:
    """Frame differences from the comparator, and say which side is better if one is."""
    model, against = view.evaluation["model"], view.evaluation["against"]
    higher_is_better = view.metrics[metric].higher_is_better
    side = "right" if higher_is_better else "left"
    better = f"To the {side} of zero, {model} is better."
    return Forest(
        f"Difference in {view.noun(metric)} from {against}, with {view.level} intervals",
        rows,
        reference=0,
        percent=Scale(metric).is_percent,
        notes=["Neither side of zero is better in itself." if higher_is_better is None else better],
    )


def forest_of(view: View, metric: str, rows: list[Mark | str], title: str) -> Forest:
    """Give rows the axis and the reference line that suit a metric."""
    is_ranking = view.metrics[metric].chance == 0.5
    is_percent = Scale(metric).is_percent
    return Forest(
        f"{title}, with {view.level} intervals",
        rows,
        reference=0.5 if is_ranking else view.metrics[metric].ideal,
        span=[1.0] if is_ranking or is_percent else [],
        percent=is_percent,
    )
