"""Where the error in the probabilities comes from."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from sequester.report.blocks import (
    Block,
    Bullets,
    Cell,
    Figure,
    Heading,
    Panel,
    Paragraph,
    ReportTable,
    Row,
)
from sequester.report.figures.curves import grouping
from sequester.report.numbers import decimal
from sequester.report.sections.notes import caveats
from sequester.report.view import SetView, View

_PARTS = ("brier", "miscalibration", "discrimination", "uncertainty")


def blocks(view: View) -> Iterator[Block]:
    """Split the Brier score, set the calibration error beside chance, and bound what is hidden."""
    single = [each for each in view.observed if "imputations" not in each.results]
    if sets := [each for each in single if each.metric("ece").get("estimate") is not None]:
        yield Heading("The error in the probabilities")
        yield _parts(view, sets)
    yield from _grouping_loss([each for each in view.observed if each.diagnosis("grouping_loss")])


def _parts(view: View, sets: list[SetView]) -> ReportTable:
    keys = _PARTS if any(each.diagnosis("brier") for each in sets) else ()
    rows = []
    for each in sets:
        parts, error = each.diagnosis("brier"), each.metric("ece")
        cells = [
            _beside_chance(parts.get(key), parts if key == "miscalibration" else {}) for key in keys
        ]
        rows.append([each.label(), *cells, _beside_chance(error["estimate"], error)])
    notes = [
        "Even perfect probabilities show some miscalibration in a finite set. Under each value is "
        "the mean that they would give, and the most that chance readily explains.",
        *caveats((each.name, each.diagnosis("brier")) for each in sets),
        *caveats((each.name, each.diagnosis("brier").get("if_calibrated", {})) for each in sets),
    ]
    caption = "Calibration error beside its value under perfect calibration"
    if keys:
        caption = "Brier score = miscalibration - discrimination + uncertainty"
    return ReportTable(caption, ["", *map(str.capitalize, keys), view.label("ece")], rows, notes)


def _beside_chance(value: float | None, entry: Mapping[str, Any]) -> Cell:
    chance = entry.get("if_calibrated", {})
    if chance.get("mean") is None:
        return Cell(decimal(value))
    return Cell(
        decimal(value), f"chance {decimal(chance['mean'])}, up to {decimal(chance['high'])}"
    )


def _grouping_loss(sets: list[SetView]) -> Iterator[Block]:
    if not sets:
        return
    yield Heading("Grouping loss (exploratory)")
    losses = [(each, each.diagnosis("grouping_loss")) for each in sets]
    withheld = caveats((each.name, loss) for each, loss in losses)
    losses = [(each, loss) for each, loss in losses if "estimate" in loss]
    meaning = "Grouping loss is the part of the error from cases that share a score but not a risk."
    if not losses:
        yield Paragraph(f"{meaning} It is withheld for every set.")
        yield Bullets(withheld, quiet=True)
        return
    yield Paragraph(f"{meaning} This is a lower bound, so a value near 0 rules nothing out.")
    rows: list[Row] = [
        [each.label(f"n = {loss['n']:,}"), decimal(loss["estimate"], 4), decimal(loss["noise"], 4)]
        for each, loss in losses
    ]
    head = ["", "Lower bound", "Chance explains up to"]
    yield ReportTable("Grouping loss, on the scale of the Brier score", head, rows, withheld)
    panels = [
        Panel(each.title, partial(grouping, each.style.colour, loss["bins"]))
        for each, loss in losses
    ]
    note = "Squares are bins of the score; circles are groups that the features find within a bin."
    yield Figure("Grouping diagram (exploratory)", panels, notes=[note])
