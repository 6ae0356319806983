"""Each validation metric before and after, with an interval for the change and a plain word."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sequester.analysis.metric import Metric
from sequester.files import Json
from sequester.intervals.independent import independent_difference
from sequester.review.sides import Side
from sequester.schema.results import Assessment, Comparator
from sequester.study.evaluation.measures import assessed, settings_of
from sequester.study.models.combining import Units


def compare_sides(base: Side, head: Side) -> Json | None:
    """Compare under the head's interval settings. None if the sides have nothing to compare."""
    if base.plan.outcome.task != head.plan.outcome.task:
        return None
    settings = settings_of(head.plan)
    pair = _paired(base, head)
    after: Assessment
    before: Comparator | Assessment
    changes: Mapping[str, Mapping[str, Any]]
    if pair is not None:
        after = assessed(pair, settings, name="the change", in_full=True)
        before, changes = after["against"], after["difference"]
    else:
        found = [
            side.reported if side.cases is None else assessed(side.cases, settings, name=name)
            for name, side in (("the base", base), ("the head", head))
        ]
        if found[0] is None or found[1] is None:
            return None
        before, after = found[0], found[1]
        changes = {
            name: independent_difference(metric, before["metrics"][name])
            for name, metric in after["metrics"].items()
            if name in before["metrics"]
        }
    known = head.plan.task.metrics
    leading = {*head.plan.task.headline}
    leading |= {criterion.metric for _, criterion in head.plan.evaluation.criteria}
    metrics = {}
    for name in filter(changes.__contains__, known):
        was, now = before["metrics"][name]["estimate"], after["metrics"][name]["estimate"]
        metrics[name] = {
            "label": known[name].label,
            "before": was,
            "after": now,
            "change": {key: changes[name][key] for key in ("estimate", "low", "high", "method")},
            "word": classify_change(known[name], was, now, changes[name]),
            "leading": name in leading,
        }
    return {
        "paired": pair is not None,
        "level": settings.level,
        "n": {"before": before["n"], "after": after["n"]},
        "metrics": metrics,
    }


def _paired(base: Side, head: Side) -> Units | None:
    """Set the base's predictions beside the head's, if both have the same cases and outcomes."""
    if base.cases is None or head.cases is None or sorted(base.ids) != sorted(head.ids):
        return None
    place = {case: position for position, case in enumerate(base.ids)}
    rows = np.array([place[case] for case in head.ids])
    earlier, scored = base.cases.scored.model.take(rows), head.cases.scored
    is_same = base.cases.truth.take(rows).equals(head.cases.truth)
    if not (is_same and np.array_equal(earlier.scored, scored.model.scored)):
        return None
    return replace(head.cases, scored=replace(scored, against=earlier, subgroups={}))


def classify_change(
    metric: Metric, before: float | None, after: float | None, change: Mapping[str, Any]
) -> str:
    """Say `better` or `worse` only where the change's interval leaves out 0.

    A metric with an ideal value, such as the calibration slope, is better when it is nearer.
    """
    low, high = change["low"], change["high"]
    if before is None or after is None:
        return "undefined"
    if abs(after - before) <= 1e-9:
        return "unchanged"
    if low is None and high is None:
        return "no interval"
    if not ((low is not None and low > 0) or (high is not None and high < 0)):
        return "within noise"
    if metric.ideal is not None and metric.higher_is_better is None:
        is_better = abs(after - metric.ideal) < abs(before - metric.ideal)
    else:
        is_better = (after > before) == metric.higher_is_better
    return "better" if is_better else "worse"
