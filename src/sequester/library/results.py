"""What the library returns. An undefined value is NaN here, and None in `to_dict`."""

import copy
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

from sequester.errors import InputError, suggestion
from sequester.library.origin import Origin

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from sequester.report.one_result.view import ResultView

_UNKNOWN = Origin()


@dataclass(frozen=True)
class Estimate:
    """A metric with its confidence limits. `reason` says why any of the three is NaN."""

    estimate: float
    low: float
    high: float
    method: str
    se: float = math.nan
    numerator: int | None = None
    denominator: int | None = None
    undefined_resamples: int | None = None
    if_calibrated: Mapping[str, float] | None = None
    reason: str | None = None
    warning: str | None = None

    def __float__(self) -> float:
        return float(self.estimate)

    def __format__(self, specification: str) -> str:
        """A number's format writes the estimate. With only a width, the text has the limits too."""
        is_text = re.fullmatch(r"(.?[<>^])?\d*s?", specification)
        return format(str(self) if is_text else self.estimate, specification)

    def __round__(self, digits: int | None = None) -> float:
        return round(self.estimate, digits)

    def __str__(self) -> str:
        known = [abs(each) for each in (self.estimate, self.low, self.high) if not math.isnan(each)]
        digits = "#.3g" if 1e-12 < max(known, default=0) < 0.01 else ".3f"
        text = "undefined" if math.isnan(self.estimate) else f"{self.estimate:{digits}}"
        if self.method != "none":
            low, high = (
                "unbounded" if math.isnan(end) else f"{end:{digits}}"
                for end in (self.low, self.high)
            )
            text += f" ({low} to {high}, {self.method})"
        return " ".join(filter(None, (text, self.reason, self.warning)))


def _estimate(entry: Mapping[str, Any]) -> Estimate:
    known = {field.name: entry[field.name] for field in fields(Estimate) if field.name in entry}
    undefined = {name: math.nan for name in ("estimate", "low", "high") if entry[name] is None}
    return Estimate(**{**known, **undefined})


def _keywords(where: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value!r}" for key, value in where.items())


class _Estimates(Mapping[str, Estimate]):
    _section: str
    _is_paired = False
    _origin = _UNKNOWN  # For a result that an earlier release pickled.

    def __init__(self, result: Mapping[str, Any], origin: Origin = _UNKNOWN) -> None:
        self._result, self._origin = result, origin

    def __getitem__(self, name: str) -> Estimate:
        entries = self._result[self._section]
        if name not in entries:
            raise KeyError(
                f"{name!r} was not computed; some metrics need a threshold or a horizon. "
                + suggestion(str(name), entries)
            )
        return _estimate(entries[name])

    def __iter__(self) -> Iterator[str]:
        yield from self._result[self._section]

    def __len__(self) -> int:
        return len(self._result[self._section])

    def __repr__(self) -> str:
        return "\n".join([*self._lines(), *(f"Warning: {text}" for text in self.warnings.values())])

    def _lines(self) -> list[str]:
        width = max(map(len, self), default=0)
        periods = {name: f"[{text}] " for name, text in self._result.get("periods", {}).items()}
        return [f"{name:<{width}}  {periods.get(name, '')}{each}" for name, each in self.items()]

    @property
    def warnings(self) -> dict[str, str]:
        """Each warning's message, by its stable code."""
        return {each["code"]: each["message"] for each in self._result.get("warnings", [])}

    def to_dict(self) -> dict[str, Any]:
        """Return everything, in the shape that `sequester score --json` prints."""
        return copy.deepcopy(dict(self._result))

    def to_frame(self, by: Literal["classes", "subgroups"] | None = None) -> "pd.DataFrame":
        """Return a row for each metric; with `by`, for each metric in each class or subgroup."""
        from sequester.library.frames import frame_of

        if by not in (None, "classes", "subgroups"):
            raise InputError(f"by is {by!r}; set it to 'classes' or 'subgroups', or leave it out.")
        return frame_of(self._result, self._section, by)

    def to_html(self, title: str = "Evaluation", *, note: str = "") -> str:
        """Return a one-page report, which needs no other file. `note` follows the counts."""
        from sequester.report.one_result.page import page

        return page(self._view(self._origin), self._view(*self._origin.paired), title, note)

    @property
    def plots(self) -> list[str]:
        """The kinds that `plot` can draw of this result."""
        from sequester.report.one_result.plotting import kinds_of

        return kinds_of(self._plotted(), paired=self._is_paired)

    def plot(
        self,
        kind: str | None = None,
        *,
        ax: "Axes | None" = None,
        label: str | None = None,
        metric: str | None = None,
    ) -> "Axes":
        """Draw one of `plots`, by default the first, as the report does. Return its axes.

        Args:
            ax: Axes to draw on. A further result on the same axes takes the next colour.
            label: The result's name in the legend.
            metric: For "forest", the metric to show by class and subgroup.
        """
        from sequester.report.one_result.plotting import plot

        return plot(self._plotted(), kind, ax, label, metric, paired=self._is_paired)

    def _repr_html_(self) -> str:
        from sequester.report.one_result.page import fragment

        return fragment(self._view(), only_differences=self._is_paired)

    def _plotted(self) -> "ResultView":
        return self._view(*self._origin.paired) if self._is_paired else self._view(self._origin)

    def _view(self, *drawn: Origin) -> "ResultView":
        from sequester.report.one_result.view import ResultView

        task, level = self._origin.task, self._origin.level
        return ResultView(self._result, task, level, *(each.curves for each in drawn))


class Evaluation(_Estimates):
    """One model's estimates, by metric name."""

    _section = "metrics"
    _further: Sequence[tuple[dict[str, Any], "Evaluation"]] = ()

    def _lines(self) -> list[str]:
        lines = super()._lines()
        if self.comparison is not None:
            lines += ["The model minus the comparator:", *self.comparison._lines()]
        return lines + [f"Also: .at({_keywords(where)})" for where, _ in self._further]

    def at(self, **where: str | float) -> "Evaluation":
        """Return the results for a further item of a list, as in `at(threshold=0.1)`.

        The first item of each list gives the main results, which are this object's own.
        """
        for its, evaluation in self._further:
            if its == where:
                return evaluation
        known = "; ".join(_keywords(its) for its, _ in self._further) or "none"
        raise InputError(
            f"There are no further results at {_keywords(where)}. The first item of each list "
            f"gives this result itself, and the further ones are: {known}."
        )

    @property
    def n(self) -> int:
        """The number of cases with both a label and a prediction."""
        return int(self._result["n"])

    @property
    def counts(self) -> dict[str, Any]:
        """The rows given, those left out, and the size of each class."""
        return dict(self._result.get("counts", {}))

    @property
    def confusion(self) -> dict[str, Any] | None:
        """tp, fp, fn and tn; or the classes and a matrix with a row for each true one."""
        return copy.deepcopy(self._result.get("confusion"))

    @property
    def classes(self) -> dict[str, "Evaluation"]:
        """Each class against the rest, each class of object, or each structure of the masks."""
        origin = Origin(level=self._origin.level)
        found = self._result.get("classes", {})
        return {name: Evaluation(each, origin) for name, each in found.items()}

    @property
    def subgroups(self) -> dict[str, dict[str, "Evaluation"]]:
        """Results by grouping, and then by value."""
        return {
            column: {
                name: Evaluation(each, self._origin.within(column, name))
                for name, each in levels.items()
            }
            for column, levels in self._result.get("subgroups", {}).items()
        }

    @property
    def indeterminate(self) -> dict[str, "Evaluation"]:
        """If there are indeterminate results, the main metrics under each rule for them."""
        rules = self._result.get("indeterminate", {}).get("rules", {})
        return {
            rule: Evaluation(each, self._origin.without_cases()) for rule, each in rules.items()
        }

    @property
    def worst_case(self) -> "Evaluation | None":
        """If cases were left out, the results with each of them counted against the model."""
        worst = self._result.get("worst_case")
        return None if worst is None else Evaluation(worst, self._origin.without_cases())

    @property
    def comparison(self) -> "Comparison | None":
        """The paired differences, if a comparator was given."""
        return Comparison(self._result, self._origin) if "difference" in self._result else None


class Comparison(_Estimates):
    """The model minus the comparator, by metric name, on the cases that both scored."""

    _section = "difference"
    _is_paired = True

    @property
    def model(self) -> Evaluation:
        return Evaluation(self._result, self._origin)

    @property
    def against(self) -> Evaluation | None:
        """The comparator's own estimates; None within a subgroup."""
        against = self._result.get("against")
        return None if against is None else Evaluation(against, self._origin.paired[1])

    @property
    def tests(self) -> dict[str, dict[str, Any]]:
        """Two-sided paired tests by name, each with its "p"."""
        return {name: dict(test) for name, test in self._result.get("tests", {}).items()}


def with_further(
    main: Evaluation, further: Sequence[tuple[dict[str, Any], Evaluation]]
) -> Evaluation:
    """Join to a result those of further comparators, thresholds or horizons."""
    if not further:
        return main
    variants = [{**each._result, "where": where} for where, each in further]
    joined = Evaluation({**main._result, "variants": variants}, main._origin)
    joined._further = further
    return joined


def with_remark(evaluation: Evaluation, code: str, remark: str) -> Evaluation:
    """Add to the message of one warning."""
    result = evaluation.to_dict()
    for warning in result["warnings"]:
        warning["message"] += remark * (warning["code"] == code)
    return Evaluation(result, evaluation._origin)
