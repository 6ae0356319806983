"""The axis of a forest plot, which the page draws itself so that its labels are text."""

import math
from dataclasses import dataclass

from sequester.report.blocks import Forest, Mark

_MOST_STEPS = 5


@dataclass(frozen=True)
class Axis:
    """Round values that enclose all that is drawn."""

    ticks: list[float]
    percent: bool

    def place(self, value: float) -> str:
        """Return a value's distance from the left end, as a percentage."""
        return self.width(self.ticks[0], value)

    def width(self, low: float, high: float) -> str:
        """Return the share of the axis that lies between two values, as a percentage."""
        return f"{100 * (high - low) / (self.ticks[-1] - self.ticks[0]):z.1f}%"

    def text(self, tick: float) -> str:
        """Label a tick."""
        return f"{tick * (100 if self.percent else 1):z.6g}"


def axis_of(forest: Forest) -> Axis:
    """Choose the axis for a forest plot."""
    values: list[float | None] = [*forest.span, forest.reference]
    for row in forest.rows:
        if isinstance(row, Mark):
            values += [row.estimate, row.low, row.high, *row.goals]
    known = [value for value in values if value is not None] or [0.0, 1.0]
    return Axis(round_ticks(min(known), max(known)), forest.percent)


def round_ticks(low: float, high: float) -> list[float]:
    """Return at most six round values from below `low` to above `high`.

    >>> round_ticks(0.5, 0.93), round_ticks(-0.02, 0.31)
    ([0.5, 0.6, 0.7, 0.8, 0.9, 1.0], [-0.1, 0.0, 0.1, 0.2, 0.3, 0.4])
    """
    if math.isclose(low, high, abs_tol=1e-9):
        margin = max(abs(low), 1) / 10
        low, high = low - margin, high + margin
    unit = 10.0 ** math.floor(math.log10((high - low) / _MOST_STEPS))
    for step in (unit * multiple for multiple in (1, 2, 2.5, 5, 10, 20)):
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if last - first <= _MOST_STEPS:
            break
    return [float(f"{number * step:.12g}") for number in range(first, last + 1)]
