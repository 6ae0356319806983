"""Performance in a target population, and within the levels of a confounder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sequester.files import Json
from sequester.report.blocks import (
    MOST_SETS,
    Block,
    Bullets,
    Cell,
    Forest,
    Heading,
    Mark,
    Paragraph,
    ReportTable,
    Row,
    batches,
)
from sequester.report.forests import forest_of, mark
from sequester.report.numbers import Scale, decimal, measure, p_value, percent
from sequester.report.sections.notes import caveats
from sequester.report.sections.performance import metric_table
from sequester.report.view import SetView, View

Parts = list[tuple[SetView, Json]]


def blocks(view: View) -> Iterator[Block]:
    """Show whichever of the two the plan asks for."""
    for key, title, show in (
        ("reweighted", "In the target population", _reweighted),
        ("confounder", f"Within levels of {view.evaluation['confounder']}", _confounder),
    ):
        parts = [(each, each.diagnosis(key)) for each in view.observed if each.diagnosis(key)]
        if not parts:
            continue
        yield Heading(title)
        notes = caveats((each.name, part) for each, part in parts)
        if shown := [(each, part) for each, part in parts if "reason" not in part]:
            yield from show(view, shown, notes)
        else:
            yield Paragraph("It is withheld for every set.")
            yield Bullets(notes, quiet=True)


def _reweighted(view: View, parts: Parts, notes: list[str]) -> Iterator[Block]:
    yield Paragraph(
        "The cases are weighted until the stated features match the target. Weights cannot repair "
        "a change in how the features relate to the outcome."
    )
    rows = [
        (each.label(f"effective n = {part['effective_size']:,.0f} of {part['n']:,}"), part)
        for each, part in parts
    ]
    yield metric_table(view, "Reweighted results", rows, view.headline, notes)
    balance: list[Row] = []
    for each, part in parts:
        balance.append([each.label(f"largest weight {percent(part['largest_weight'])}")])
        balance += [
            [
                Cell(row["feature"], _moment(view, row)),
                *(measure(row[key]) for key in ("before", "after", "target")),
            ]
            for row in part["moments"]
        ]
    head = ["Feature", "As observed", "Weighted", "Target"]
    yield ReportTable("The features before and after weighting", head, balance, layout="line")


def _moment(view: View, row: Json) -> str:
    return f"{row['moment']} {view.as_typed(row['feature'], row.get('level', ''))}".strip()


def _confounder(view: View, parts: Parts, notes: list[str]) -> Iterator[Block]:
    yield Paragraph(
        "Among cases of one level, the confounder can do nothing for the model. A result that is "
        "lower there than overall was partly borrowed from it."
    )
    for batch in batches(parts, MOST_SETS):
        yield _levels_forest(view, batch)
    yield Bullets(notes, quiet=True)


def _levels_forest(view: View, parts: Sequence[tuple[SetView, Json]]) -> Forest:
    name = view.task.level_metrics[0]
    scale = Scale(name)
    rows: list[Mark | str] = []
    notes: list[str] = []
    for each, part in parts:
        rows += [each.title, mark(Cell("Overall", style=each.style), each.metric(name), scale)]
        for level in part["levels"]:
            typed = view.as_typed(view.evaluation["confounder"], level["level"])
            label = Cell(typed, _size_and_rate(level), each.style)
            rows.append(mark(label, level["metrics"][name], scale, shape="hollow"))
        within = Cell("Within levels", style=each.style)
        rows.append(mark(within, part["within"][name], scale, shape="diamond"))
        notes += _association(view, each, part)
    notes += caveats((each.name, part["within"][name]) for each, part in parts)
    title = f"{view.label(name)} overall and within levels"
    return replace(forest_of(view, name, rows, title), notes=notes)


def _size_and_rate(level: Json) -> str:
    rate = level.get("outcome", {}).get("estimate")
    return f"n = {level['n']:,}" + ("" if rate is None else f", outcome {percent(rate)}")


def _association(view: View, each: SetView, part: Json) -> Iterator[str]:
    association = part["association"]
    if "cramers_v" in association:
        basis = "" if view.layout.strata == "outcome" else f", going by {view.layout.strata},"
        test = "" if association["p"] is None else f", {p_value(association['p'])}"
        yield (
            f"{each.name}: its tie to the outcome{basis} has Cramér's V "
            f"{decimal(association['cramers_v'], 2)}{test}."
        )
    if part.get("left_out"):
        yield f"{each.name}: {part['left_out']:,} in levels too small to show."
