"""The model against its comparator, by subgroup, and over the cohorts."""

from collections.abc import Iterator, Mapping
from typing import Any

from sequester.errors import counted
from sequester.limits import FEWEST_IN_LEVEL
from sequester.report.analysis_notes import comparators_threshold, main_threshold
from sequester.report.blocks import Block, Cell, Forest, Mark, Paragraph, ReportTable, Row
from sequester.report.forests import difference_forest, forest_of, mark, set_marks
from sequester.report.numbers import Scale, p_value, percent
from sequester.report.sections.cases import outcomes
from sequester.report.sections.notes import caveats, gathered, metric_caveats, warnings_of
from sequester.report.view import SetView, View


def comparator(view: View) -> Iterator[Block]:
    """Show the paired differences, the comparator's own results and the tests."""
    sets = [each for each in view.open if "difference" in each.results]
    if not sets:
        return
    model, against = view.evaluation["model"], view.evaluation["against"]
    yield Paragraph(
        f"Each difference is {model} minus {against}, on the cases that both scored. "
        "Only a difference that is named in a goal confirms anything."
    )
    for name in dict.fromkeys(name for each in sets for name in view.compared_metrics(each)):
        marks = [set_marks(view, each, name, difference=True)[0] for each in sets]
        yield difference_forest(view, name, [*marks])
    yield _paired_table(view, sets)
    if tested := [each for each in sets if each.results.get("tests")]:
        yield _tests(view, tested)


def _paired_table(view: View, sets: list[SetView]) -> ReportTable:
    names = [name for name in view.headline if any(name in s.results["difference"] for s in sets)]
    rows: list[Row] = []
    for each in sets:
        theirs, differences = each.results["against"], each.results["difference"]
        rows += [
            [each.label(f"n = {theirs.get('n', each.results['n']):,}")],
            [
                view.evaluation["against"],
                *(Scale(name).cell(theirs["metrics"].get(name)) for name in names),
            ],
            ["Difference", *(Scale(name, True).cell(differences.get(name)) for name in names)],
        ]
    notes = metric_caveats(
        (each.name, view.label(name), each.metric(name, difference=True))
        for each in sets
        for name in names
    )
    notes += metric_caveats(
        (f"{view.evaluation['against']} in {each.name}", view.label(name), metric)
        for each in sets
        for name in names
        if (metric := each.results["against"]["metrics"].get(name)) and metric["estimate"] is None
    )
    notes = [*main_threshold(view), *comparators_threshold(view), *notes]
    caption = f"The comparator and the differences, with {view.level} intervals"
    return ReportTable(caption, ["", *map(view.label, names)], rows, notes)


def _tests(view: View, sets: list[SetView]) -> ReportTable:
    headings = {name: heading for name, (_, heading) in view.task.paired_test_names.items()}
    names = [name for name in headings if any(name in each.results["tests"] for each in sets)]
    rows = [
        [each.label(), *(_test(each.results["tests"].get(name)) for name in names)] for each in sets
    ]
    notes = caveats(
        (f"{headings.get(name, name)} in {each.name}", test)
        for each in sets
        for name, test in each.results["tests"].items()
    )
    if "mcnemar" in names:
        notes.append(
            "The counts are cases that only the model, and only the comparator, got right."
        )
    head = ["", *(headings[name] for name in names)]
    return ReportTable(
        "Paired tests, two-sided and not adjusted for multiplicity",
        head,
        rows,
        notes,
        layout="line",
    )


def _test(test: Mapping[str, Any] | None) -> Cell:
    if test is None:
        return Cell("", "not given")
    if "only_model" not in test:
        return Cell(p_value(test["p"]))
    return Cell(p_value(test["p"]), f"({test['only_model']:,} and {test['only_against']:,})")


def subgroups(view: View) -> Iterator[Block]:
    """Show each planned column's levels in each set."""
    columns = dict.fromkeys(
        name for each in view.open for name in each.results.get("subgroups", ())
    )
    if columns:
        is_asked = any("subgroup" in each.get("where", ()) for each in view.all_criteria)
        unless = " that no goal names" if is_asked else ""
        yield Paragraph(
            f"Subgroup results{unless} are descriptive, and not adjusted for multiplicity. "
            "Overlapping intervals do not show that two groups fare alike."
        )
    for column in columns:
        yield _subgroup_table(view, column)


def _subgroup_table(view: View, column: str) -> ReportTable:
    by_set = [(each, each.levels(column)) for each in view.observed]
    present = {
        name for _, levels in by_set for level in levels.values() for name in level["metrics"]
    }
    names = [
        name for name in view.with_goal_metrics(view.layout.subgroup_metrics) if name in present
    ]
    counted_as = view.layout.outcome_headings[1:] if view.layout.outcome_headings else ()
    rows: list[Row] = []
    entries: list[tuple[str, str, Mapping[str, Any]]] = []
    for each, levels in by_set:
        rows += [[each.label()]] if levels else []
        for level in view.level_order(column, levels):
            results = levels[level]
            cells = [Scale(name).cell(results["metrics"].get(name)) for name in names]
            counts = [outcomes(results) for _ in counted_as]
            rows.append([Cell(level, f"n = {results['n']:,}"), *counts, *cells])
            entries += [
                (f"{level} in {each.name}", view.label(name), results["metrics"].get(name, {}))
                for name in names
            ]
    head = [column, *counted_as, *map(view.label, names)]
    notes = [
        f"{each.name}: {counted(small, 'level')} left out, with under {FEWEST_IN_LEVEL} cases."
        for each, levels in by_set
        if (small := len(each.results.get("subgroups", {}).get(column, ())) - len(levels))
    ]
    if any("sampling" in each.results for each in view.observed):
        notes.append("Metrics are weighted. Counts, and their shares, are of the sample as it is.")
    caption = f"Results by {column}, with {view.level} intervals"
    return ReportTable(
        caption, head, rows, [*main_threshold(view), *notes, *metric_caveats(entries)]
    )


def pooling(view: View) -> Iterator[Block]:
    """Show the pooled results, and how far the cohorts disagree."""
    pooled = view.sets.get("external")
    if pooled is None or not pooled.is_open or len(pooled.results["cohorts"]) < 2:
        return
    yield Paragraph(
        "Cohorts are pooled by random-effects meta-analysis, never by merging their cases. The "
        "pooled interval is for the mean over such sites; the prediction interval is for one more."
    )
    for name in dict.fromkeys([*view.deciding_metrics(pooled), view.lead, "oe_ratio"]):
        if pooled.metric(name).get("estimate") is not None and "weights" in pooled.metric(name):
            yield _pooled_forest(view, pooled, name)
    names = [name for name in view.headline if pooled.metric(name)]
    rows = [_pooled_row(view, name, pooled.metric(name)) for name in names]
    notes = warnings_of(pooled.results)
    notes += caveats((view.label(name), pooled.metric(name)) for name in names)
    notes += gathered(
        (f"{view.label(name)} leaves out {cohort}", reason)
        for name in names
        for cohort, reason in pooled.metric(name).get("left_out", {}).items()
    )
    head = ["", "Cohorts", "Pooled", "Prediction interval", "I²", "τ²", "Cochran's Q"]
    caption = f"The {len(pooled.results['cohorts'])} cohorts pooled, with {view.level} intervals"
    yield ReportTable(f"{caption} ({pooled.tag})" if pooled.tag else caption, head, rows, notes)


def _pooled_forest(view: View, pooled: SetView, name: str) -> Forest:
    metric, scale = pooled.metric(name), Scale(name)
    rows: list[Mark | str] = []
    for cohort in (each for each in view.looked if each.is_cohort):
        weight = metric["weights"].get(cohort.name)
        label = cohort.label("left out" if weight is None else f"weight {percent(weight)}")
        rows.append(mark(label, cohort.metric(name), scale))
    rows += set_marks(view, pooled, name)
    if limits := metric["prediction"]:
        text = Cell("", scale.limits(limits))
        rows.append(
            Mark(Cell("A new site", "prediction"), text, None, limits["low"], limits["high"])
        )
    return forest_of(view, name, rows, f"{view.label(name)} over the cohorts")


def _pooled_row(view: View, name: str, metric: Mapping[str, Any]) -> Row:
    scale = Scale(name)
    row: list[Cell | str] = [view.label(name), str(len(metric.get("cohorts", ())))]
    row += [scale.cell(metric), scale.limits(metric.get("prediction") or {}).strip("()")]
    if metric.get("i2") is None:
        return [*row, "", "", ""]
    variance = Cell(f"{metric['tau2']:.3g}", f"{metric['scale']} scale")
    return [*row, f"{100 * metric['i2']:.0f}%", variance, p_value(metric["q_p"])]
