"""A result as its tables and charts read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sequester.analysis.task import AnyTask
from sequester.schema.results import Curve
from sequester.tasks import find_metric


@dataclass(frozen=True)
class ResultView:
    """`results` has the shape of `score --json`, or of one of its parts. The rest may be absent."""

    results: Mapping[str, Any]
    task: AnyTask | None = None
    level: float | None = None
    curves: Mapping[str, Curve] = field(default_factory=dict)
    against_curves: Mapping[str, Curve] = field(default_factory=dict)

    @property
    def interval(self) -> str:
        """What the limits are called."""
        return "interval" if self.level is None else f"{100 * self.level:g}% interval"

    def label(self, metric: str, *, of_class: bool = False) -> str:
        """Name a metric for people, with the period that it covers."""
        own = self.task and (self.task.class_metrics if of_class else self.task.metrics).get(metric)
        known = own or find_metric(metric)
        period = self.results.get("periods", {}).get(metric, "")
        return f"{known.label if known else metric} {period}".strip()

    def leading(self, names: list[str]) -> list[str]:
        """Keep the task's headline metrics, unless none of them was computed."""
        headline = self.task.headline if self.task else ()
        return [name for name in headline if name in names] or names
