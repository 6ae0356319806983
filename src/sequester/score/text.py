"""An assessment as text for a terminal."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from sequester.analysis.task import AnyTask
from sequester.errors import counted
from sequester.report.one_result.counts import as_matrix, cases_in_words
from sequester.report.variants import in_words
from sequester.schema.results import (
    Assessment,
    ConfusionTable,
    Measured,
    MetricEntries,
    MetricEntry,
    StageResults,
    VariantResults,
)
from sequester.score.request import ScoreRequest
from sequester.terminal import print_table, printable

_PER_PART = 3


def print_assessment(result: Assessment, *, request: ScoreRequest, level: float) -> None:
    """Print the counts, the metrics, each further part that the result has, and the warnings."""
    task = request.reader.task.under(request.options)
    printer = _Printer(task, level, result.get("periods", {}))
    print(cases_in_words(result))
    if request.columns_in_words:
        print(printable(request.columns_in_words))
    printer.metrics("", result["metrics"])
    if "confusion" in result:
        _print_confusion(result["confusion"])
    if "classes" in result:
        names = _metric_names(result["classes"])
        shown = [name for name in task.class_headline if name in names]
        printer.parts("Class", result["classes"], shown or names)
    if "against" in result:
        printer.comparison(result, task)
    for column, groups in result.get("subgroups", {}).items():
        present = _metric_names(groups)
        names = [name for name in task.headline if name in present] or present
        printer.parts(column, groups, names[:_PER_PART])
    if unanswered := result.get("indeterminate"):
        printer.metrics("Indeterminate results", {"share of all results": unanswered["rate"]})
        rules = {str(rule): each for rule, each in unanswered["rules"].items()}
        printer.parts(
            "Rule", rules, [name for name in task.headline if name in _metric_names(rules)]
        )
    if "worst_case" in result:
        worst = result["worst_case"]
        printer.metrics(f"Worst case over all {counted(worst['n'], 'case')}", worst["metrics"])
    messages = [warning["message"] for warning in result.get("warnings", ())]
    for further in cast(StageResults, result).get("variants", ()):
        title = in_words(dict(further["where"]))
        printer.further(title, further, task)
        new = (each["message"] for each in further["warnings"] if each["message"] not in messages)
        messages += [f"{title}: {message}" for message in new]
    printer.notes(messages)


def _print_confusion(confusion: ConfusionTable) -> None:
    classes, matrix = as_matrix(confusion)
    print()
    print_table(
        ["True \\ predicted", *map(printable, classes)],
        ([name, *row] for name, row in zip(classes, matrix, strict=True)),
    )


def _metric_names(parts: Mapping[str, Measured]) -> list[str]:
    return list(dict.fromkeys(name for part in parts.values() for name in part.get("metrics", ())))


def _number(value: float | None, absent: str = "undefined", *, has_unit: bool = False) -> str:
    """Give three decimals; and a quantity, whose unit may be large, four significant digits."""
    if value is None:
        return absent
    if has_unit and 0 < abs(value) < 1:
        return f"{value:#.4g}"
    return f"{value:.2g}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"


def _p_value(p: float | None) -> str:
    """A p-value too small to represent is stored as 0."""
    return f"p = {p:.3g}" if p else "p < 1e-300"


def _limits(entry: MetricEntry, *, has_unit: bool) -> str:
    low, high = entry.get("low"), entry.get("high")
    if low is None and high is None:
        return ""
    return " to ".join(_number(limit, "no limit", has_unit=has_unit) for limit in (low, high))


def _fraction(entry: MetricEntry) -> str:
    if entry.get("denominator") is None:
        return ""
    return f"{entry['numerator']:.0f}/{entry['denominator']:.0f}"


class _Printer:
    """Prints tables, and gathers what they cannot hold as numbered notes."""

    def __init__(self, task: AnyTask, level: float, periods: Mapping[str, str]) -> None:
        self._periods = periods
        self._with_unit = {name for name, each in task.metrics.items() if each.format == "measure"}
        self._header = [f"{level * 100:g}% interval", "Period", "Count", "Method", "Note"]
        self._notes: dict[str, int] = {}

    def metrics(self, title: str, entries: MetricEntries) -> None:
        print(f"\n{title}" if title else "")
        self._table(
            ["Metric", "Estimate", *self._header],
            ([name, *self._cells(name, entry)] for name, entry in entries.items()),
        )

    def parts(self, title: str, parts: Mapping[str, Mapping[str, Any]], names: list[str]) -> None:
        print()
        self._table(
            [printable(title), "n", "Metric", "Estimate", *self._header],
            (
                [value, f"{part['n']:,}", name + suffix, *self._cells(name, part[key][name])]
                for value, part in parts.items()
                for key, suffix in (("metrics", ""), ("difference", " difference"))
                for name in names
                if name in part.get(key, ())
            ),
        )

    def comparison(self, result: Assessment, task: AnyTask) -> None:
        print("\nThe model minus the second model, on the cases that both scored")
        others = result["against"]["metrics"]
        self._table(
            ["Metric", "Second", "Difference", *self._header],
            (
                [
                    name,
                    _number(
                        others[name]["estimate"] if name in others else None,
                        has_unit=name in self._with_unit,
                    ),
                    *self._cells(name, entry),
                ]
                for name, entry in result.get("difference", {}).items()
            ),
        )
        for name, test in result.get("tests", {}).items():
            outcome = test.get("reason", "") if test.get("p") is None else _p_value(test["p"])
            print(f"{task.paired_test_names[name][0]} test: {outcome}")

    def further(self, title: str, result: VariantResults, task: AnyTask) -> None:
        """Show what a further comparator, threshold or horizon changes."""
        self._periods, where = result.get("periods", {}), result["where"]
        print(f"\n{printable(title)}")
        if "against" not in where:
            names = [
                name
                for name in result["metrics"]
                if "horizon" in where or "threshold" in task.metrics[name].needs
            ]
            self.metrics("", {name: result["metrics"][name] for name in names})
        if "against" in result:
            self.comparison(result, task)

    def notes(self, warnings: list[str]) -> None:
        lines = [f"[{number}] {text}" for text, number in self._notes.items()]
        lines += [f"Warning: {message}" for message in warnings]
        if lines:
            print("", *map(printable, lines), sep="\n")

    def _cells(self, name: str, entry: MetricEntry) -> list[str]:
        texts = filter(None, (entry.get("reason"), entry.get("warning")))
        marks = [f"[{self._notes.setdefault(text, len(self._notes) + 1)}]" for text in texts]
        if entry.get("undefined_resamples"):
            marks.append(f"undefined in {counted(entry['undefined_resamples'], 'resample')}")
        if entry.get("if_calibrated"):
            marks.append(f"{_number(entry['if_calibrated']['mean'])} expected if calibrated")
        has_unit = name in self._with_unit
        limits = _limits(entry, has_unit=has_unit)
        method = entry.get("method") or "" if limits else ""
        estimate = _number(entry.get("estimate"), has_unit=has_unit)
        return [
            estimate,
            limits,
            self._periods.get(name, ""),
            _fraction(entry),
            method,
            " ".join(marks),
        ]

    def _table(self, header: list[str], rows: Iterable[list[str]]) -> None:
        """Print a table without the columns that are empty."""
        lines = list(rows)
        used = [column for column in range(len(header)) if any(line[column] for line in lines)]
        if used:
            print_table(
                [header[column] for column in used],
                ([line[column] for column in used] for line in lines),
            )
