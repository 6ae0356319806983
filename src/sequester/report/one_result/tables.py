"""A result's tables and sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

from sequester.errors import counted
from sequester.report.blocks import Cell, Forest, Mark, ReportTable, Row
from sequester.report.forests import mark
from sequester.report.numbers import Scale, p_value
from sequester.report.one_result.counts import as_matrix, cases_in_words
from sequester.report.one_result.view import ResultView
from sequester.report.sections.notes import caveats, metric_caveats
from sequester.report.variants import in_words
from sequester.schema.indeterminate import INDETERMINATE_RULES
from sequester.schema.results import Assessment

MOST_COLUMNS, MOST_IN_MATRIX = 5, 12

Parts = list[tuple[Cell, Mapping[str, Any]]]


def summary(view: ResultView) -> str:
    """Say what was counted, and under which settings."""
    if "rows" in view.results.get("counts", ()):
        return cases_in_words(cast(Assessment, view.results))
    return f"n = {view.results['n']:,}." if "n" in view.results else ""


def metrics(view: ResultView) -> ReportTable:
    """List every metric with its interval and that interval's method."""
    entries = view.results["metrics"]
    rows: list[Row] = [
        [view.label(name), Scale(name).cell(entry), _method(entry)]
        for name, entry in entries.items()
    ]
    notes = caveats((view.label(name), entry) for name, entry in entries.items())
    head = ["Metric", f"Estimate ({view.interval})", "Method"]
    return ReportTable("Metrics", head, rows, notes, layout="line")


def _method(entry: Mapping[str, Any]) -> Cell:
    words = [] if entry["method"] == "none" else [entry["method"]]
    if undefined := entry.get("undefined_resamples"):
        words.append(f"undefined in {counted(undefined, 'resample')}")
    if chance := entry.get("if_calibrated"):
        words.append(f"{chance['mean']:.3f} if calibrated")
    return Cell("", "; ".join(words))


def differences(view: ResultView) -> Iterator[ReportTable]:
    """Set the comparator's estimates beside the paired differences, and give the tests."""
    if not (entries := view.results.get("difference")):
        return
    against = view.results.get("against", {})
    rows: list[Row] = [
        [
            view.label(name),
            *([Scale(name).cell(against["metrics"].get(name))] if against else []),
            Scale(name, difference=True).cell(entry),
            _method(entry),
        ]
        for name, entry in entries.items()
    ]
    head = ["Metric", *["Comparator"] * bool(against), f"Difference ({view.interval})", "Method"]
    notes = [*_tests(view), *caveats((view.label(name), each) for name, each in entries.items())]
    if "threshold" in against:
        notes.insert(0, f"The comparator's threshold is {against['threshold']:g}.")
    cases = f"the {counted(against['n'], 'case')}" if "n" in against else "the cases"
    caption = f"The model minus the comparator, on {cases} that both scored"
    yield ReportTable(caption, head, rows, notes, layout="line")


def _tests(view: ResultView) -> Iterator[str]:
    names = view.task.paired_test_names if view.task else {}
    for key, test in view.results.get("tests", {}).items():
        found = test.get("reason", "") if test["p"] is None else f"{p_value(test['p'])}."
        yield f"{names[key][0] if key in names else key} test: {found}"


def confusion(view: ResultView) -> Iterator[ReportTable]:
    """Give the confusion matrix, if it fits."""
    if "confusion" not in view.results:
        return
    classes, matrix = as_matrix(view.results["confusion"])
    if len(classes) <= MOST_IN_MATRIX:
        rows = [
            [name, *(f"{count:,}" for count in counts)]
            for name, counts in zip(classes, matrix, strict=True)
        ]
        caption = "True class (rows) against predicted class (columns)"
        yield ReportTable(caption, ["", *classes], rows, layout="matrix")


def parts(view: ResultView) -> Iterator[ReportTable]:
    """Give the classes, the subgroups and the worst case a table each."""
    results = view.results
    if classes := results.get("classes"):
        yield _side_by_side(view, "Each class", _labelled(classes), of_class=True)
    for column, levels in results.get("subgroups", {}).items():
        yield _side_by_side(view, f"By {column}", _labelled(levels))
    if unanswered := results.get("indeterminate"):
        rules = {INDETERMINATE_RULES[rule]: each for rule, each in unanswered["rules"].items()}
        yield _side_by_side(view, "Indeterminate results under each rule", _labelled(rules))
    if (worst := results.get("worst_case")) and worst["metrics"]:
        caption = "With each case that was left out counted against the model"
        yield _side_by_side(view, caption, _labelled({"At worst": worst}))


def _labelled(found: Mapping[str, Mapping[str, Any]], prefix: str = "") -> Parts:
    return [(Cell(prefix + name, f"n = {each['n']:,}"), each) for name, each in found.items()]


def _side_by_side(
    view: ResultView, title: str, rows: Parts, *, of_class: bool = False
) -> ReportTable:
    names = list(dict.fromkeys(name for _, each in rows for name in each["metrics"]))
    names = (names if len(names) <= MOST_COLUMNS + 1 else view.leading(names))[: MOST_COLUMNS + 1]
    labels = {name: view.label(name, of_class=of_class) for name in names}
    notes = metric_caveats(
        (label.text, labels[name], each["metrics"].get(name, {}))
        for label, each in rows
        for name in names
    )
    return ReportTable(
        f"{title}, with {view.interval}s",
        ["", *labels.values()],
        [
            [label, *(Scale(name).cell(each["metrics"].get(name)) for name in names)]
            for label, each in rows
        ],
        notes,
    )


def forest(view: ResultView, metric: str, *, difference: bool = False) -> Forest:
    """Set one metric, or its difference, in all cases above that of each class and subgroup."""
    results, key = view.results, "difference" if difference else "metrics"
    rows: Parts = [(Cell("All"), results), *_labelled(results.get("classes", {}), "class ")]
    for column, levels in results.get("subgroups", {}).items():
        rows += _labelled(levels, f"{column}: ")
    scale = Scale(metric, difference)
    marks: list[Mark | str] = [
        mark(label, each[key][metric], scale) for label, each in rows if metric in each.get(key, ())
    ]
    caption = view.label(metric) + ", model minus comparator" * difference
    return Forest(caption, marks, reference=0 if difference else None, percent=scale.is_percent)


def further(view: ResultView) -> Iterator[ReportTable]:
    """Give each further comparator, threshold and horizon its tables."""
    for results in view.results.get("variants", ()):
        own, where = replace(view, results=results), results["where"]
        tables = [*differences(own)] if "against" in where else [metrics(own), *differences(own)]
        yield from (replace(each, caption=f"{in_words(where)}: {each.caption}") for each in tables)
