"""How numbers are written, which is the same everywhere in the report."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sequester.report.blocks import Cell
from sequester.tasks import find_metric

_OTHER_FORMATS = {"prevalence": "percent", "mean": "measure"}
UNDEFINED = "undefined"


def decimal(value: float | None, digits: int = 3) -> str:
    """Write a fixed number of decimals.

    >>> decimal(0.8), decimal(-0.0001), decimal(3e9), decimal(None)
    ('0.800', '0.000', '3e+09', 'undefined')
    """
    if value is None:
        return UNDEFINED
    return f"{value:.3g}" if abs(value) >= 1e6 else f"{value:z,.{digits}f}"


def measure(value: float) -> str:
    """Write a quantity of unknown scale, such as a feature's mean.

    >>> measure(54.4321), measure(0.012345), measure(1826.25)
    ('54.4', '0.0123', '1,826')
    """
    return decimal(value, 0) if abs(value) >= 999.5 else f"{value:z.3g}"


def percent(share: float) -> str:
    """Write a share.

    >>> percent(44 / 51)
    '86.3%'
    """
    return f"{decimal(100 * share, 1)}%"


def p_value(p: float | None) -> str:
    """Write a p-value with its relation.

    >>> p_value(0.0004), p_value(0.0312)
    ('p < 0.001', 'p = 0.031')
    """
    if p is None:
        return f"p {UNDEFINED}"
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def moment(time: str) -> str:
    """Write a ledger's time to the second.

    >>> moment("2024-03-01T09:30:05.123456Z")
    '2024-03-01 09:30:05'
    """
    return time[:19].replace("T", " ")


def joined(words: Iterable[str]) -> str:
    """Join words as a sentence does.

    >>> joined("abc"), joined("a")
    ('a, b and c', 'a')
    """
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def _decimals(value: float, significant: int) -> int:
    magnitude = math.floor(math.log10(abs(value))) if abs(value) > 1e-9 else 0
    return max(0, significant - 1 - magnitude)


@dataclass(frozen=True)
class Scale:
    """The way to write one metric, or a difference in it."""

    metric: str
    difference: bool = False
    more_digits: int = 0
    decimals: int | None = None
    """For a quantity in the outcome's unit; by default, those of three significant digits."""

    @property
    def is_percent(self) -> bool:
        """Whether values are shown multiplied by 100."""
        return self._format == "percent"

    def bare(self, value: float) -> str:
        """Write a value without its unit."""
        if self.is_percent:
            return decimal(100 * value, 1 + self.more_digits)
        if self._format == "measure":
            decimals = _decimals(value, 3) if self.decimals is None else self.decimals
            return decimal(value, decimals + self.more_digits)
        return decimal(value, (2 if self._format == "ratio" else 3) + self.more_digits)

    def value(self, value: float | None) -> str:
        """Write a value with its unit."""
        return UNDEFINED if value is None else self.bare(value) + self._unit

    def bound(self, value: float) -> str:
        """Write a number from the plan as it was typed."""
        return f"{value * (100 if self.is_percent else 1):z.10g}{self._unit}"

    def limits(self, metric: Mapping[str, Any]) -> str:
        """Write an interval in brackets, or nothing if there is none."""
        limits = [metric.get("low"), metric.get("high")]
        if limits == [None, None]:
            return ""
        low, high = (
            "no limit" if limit is None else self._suited_to(metric).bare(limit) for limit in limits
        )
        return f"({low} to {high})"

    def cell(self, metric: Mapping[str, Any] | None) -> Cell:
        """Write an estimate, with its interval as the remark."""
        if metric is None:
            return Cell("", "not given")
        estimate = self._suited_to(metric).value(metric.get("estimate"))
        if metric.get("denominator") and not self.difference:
            estimate = f"{metric['numerator']:,.0f}/{metric['denominator']:,.0f}, {estimate}"
        return Cell(estimate, self.limits(metric))

    def text(self, metric: Mapping[str, Any] | None) -> str:
        """Write an estimate and its interval on one line.

        >>> found = {"estimate": 44 / 51, "low": 0.743, "high": 0.932}
        >>> Scale("sensitivity").text(found | {"numerator": 44, "denominator": 51})
        '44/51, 86.3% (74.3 to 93.2)'
        """
        cell = self.cell(metric)
        return f"{cell.text} {cell.remark}".strip()

    def _suited_to(self, metric: Mapping[str, Any]) -> "Scale":
        """Give an estimate and its limits the same decimals, enough to show the width."""
        low, high = metric.get("low"), metric.get("high")
        if low is None or high is None:
            return self
        return replace(self, decimals=max(_decimals(max(-low, high), 3), _decimals(high - low, 2)))

    @property
    def _format(self) -> str:
        known = find_metric(self.metric)
        return _OTHER_FORMATS.get(self.metric, "decimal") if known is None else known.format

    @property
    def _unit(self) -> str:
        if not self.is_percent:
            return ""
        return " points" if self.difference else "%"
