"""How and why performance changes on the way from the training rows to another site."""

from collections.abc import Iterator, Sequence

from sequester.files import Json
from sequester.report.blocks import (
    MOST_SETS,
    Block,
    Cell,
    Heading,
    Paragraph,
    ReportTable,
    Row,
    batches,
)
from sequester.report.forests import forest_of, mark
from sequester.report.numbers import Scale, decimal, joined, measure
from sequester.report.palette import DEVELOPMENT
from sequester.report.sections import adjustments
from sequester.report.sections.notes import caveats, gathered
from sequester.report.view import SetView, View

MOST_FEATURES = 15
LARGE_DIFFERENCE = 0.5


def blocks(view: View) -> Iterator[Block]:
    """Give the ladder, the shift, and the parts of the error."""
    yield from _ladder(view)
    yield from _shift(view)
    for part in view.layout.error_parts:
        yield from part(view)
    yield from adjustments.blocks(view)


def _ladder(view: View) -> Iterator[Block]:
    rungs = [view.rungs[name] for name in ("train", *view.sets) if name in view.rungs]
    if not any(rung["from"] for rung in rungs):
        return
    yield Heading("The optimism ladder")
    yield Paragraph(
        "Each step takes the model further from the cases that it learned from. Results usually "
        "worsen on the way down, and the step at which they do points to the cause."
    )
    scale = Scale(view.lead)
    marks = [
        mark(
            _rung_label(view, rung),
            rung["metrics"].get(view.lead, {}),
            scale,
            shape="solid" if rung["kind"] in ("test", "cohort") else "hollow",
        )
        for rung in rungs
    ]
    yield forest_of(view, view.lead, [*marks], f"{view.label(view.lead)} at each step")
    yield _drops(view, [rung for rung in rungs if rung["from"]])


def _rung_label(view: View, rung: Json) -> Cell:
    if rung["kind"] == "resubstitution":
        return Cell(rung["name"], "resubstitution", DEVELOPMENT, "no estimate of performance")
    return view.sets[rung["name"]].label(f"n = {rung['n']:,}")


def _drops(view: View, rungs: list[Json]) -> ReportTable:
    names = [name for name in view.headline if any(name in rung["drop"] for rung in rungs)]
    rows = [
        [
            view.sets[rung["name"]].label(f"from {rung['from']}"),
            *(_drop(name, rung["drop"].get(name)) for name in names),
        ]
        for rung in rungs
    ]
    notes = [
        "A drop is the earlier step minus this one. A word marks those whose interval excludes 0.",
        *caveats((rung["name"], rung["drop"].get(name, {})) for rung in rungs for name in names),
    ]
    caption = f"The drop at each step, with {view.level} intervals"
    if not view.metrics[view.lead].higher_is_better:
        caption = f"The earlier step minus each step, with {view.level} intervals"
        notes[0] = "Below 0, an error has grown. A word marks those whose interval excludes 0."
    return ReportTable(caption, ["", *map(view.label, names)], rows, notes)


def _drop(name: str, drop: Json | None) -> Cell:
    cell = Scale(name, difference=True).cell(drop)
    verdict = drop and drop["verdict"]
    return Cell(cell.text, cell.remark, tag="" if verdict in (None, "unclear") else str(verdict))


def _shift(view: View) -> Iterator[Block]:
    sets = [each for each in view.looked if each.diagnosis("shift")]
    if not sets:
        return
    yield Heading("Shift from the development data")
    yield _shift_table(view, sets)
    yield from _class_shares(view, [each for each in sets if "classes" in each.diagnosis("shift")])
    compared = [each for each in sets if each.diagnosis("shift").get("features")]
    for batch in batches(compared, MOST_SETS):
        yield _feature_table(batch)


def _shift_table(view: View, sets: list[SetView]) -> ReportTable:
    titles = view.layout.shift_titles
    keys = [key for key in titles if any(key in each.diagnosis("shift") for each in sets)]
    rows: list[Row] = []
    for each in sets:
        shift = each.diagnosis("shift")
        site = shift.get("site")
        cells = [cell for key in keys for cell in _change(key, shift.get(key))]
        telling = site["features"][:3] if site and (site.get("low") or 0) > 0.5 else []
        told = Cell("", joined(telling) if telling else "nothing clear")
        rows.append([each.label(), *cells, Scale("auc").cell(site), told])
    head = ["", *(text for key in keys for text in (titles[key], "Change")), "Site AUC", "Told by"]
    notes = [
        "Site AUC is how well a cross-validated classifier tells this set from the development "
        "data by the features: 0.5 means not at all.",
        *caveats((each.name, each.diagnosis("shift")) for each in sets),
        *caveats((each.name, each.diagnosis("shift").get("site", {})) for each in sets),
    ]
    if "score" in keys and "train" in view.rungs:
        notes.append("Development scores are those of the final model on its own training rows.")
    return ReportTable(f"Changes from development, with {view.level} intervals", head, rows, notes)


def _change(name: str, change: Json | None) -> list[Cell]:
    if change is None:
        return [Scale(name).cell(None)] * 2
    here, before = (Scale(name).value(change[key]["estimate"]) for key in ("here", "development"))
    return [Cell(here, f"from {before}"), Scale(name, difference=True).cell(change["change"])]


def _feature_table(sets: Sequence[SetView]) -> ReportTable:
    by_set = [{row["name"]: row for row in each.diagnosis("shift")["features"]} for each in sets]
    sizes: dict[str, float] = {}
    for features in by_set:
        for name, row in features.items():
            size = float("inf") if row.get("disjoint") else abs(row["smd"] or 0)
            sizes[name] = max(size, sizes.get(name, 0))
    names = sorted(sizes, key=lambda name: -sizes[name])[:MOST_FEATURES]
    rows: list[Row] = [
        [name, *(_difference(features.get(name)) for features in by_set)] for name in names
    ]
    notes = [
        "This set minus development, in standard deviations; a text feature has no sign. "
        f"Those of {LARGE_DIFFERENCE} or more are marked large."
    ]
    total = max(each.diagnosis("shift")["n_features"] for each in sets)
    if total > len(names):
        notes.append(f"The {len(names)} largest of {total:,} are shown; some are large by chance.")
    notes += gathered((name, own.get(name, {}).get("reason")) for name in names for own in by_set)
    head: Row = ["Feature", *(each.label() for each in sets)]
    return ReportTable("Standardised differences by feature", head, rows, notes)


def _difference(row: Json | None) -> Cell:
    if row is None:
        return Cell("", "not listed")
    here, before = row["here"], row["development"]
    remark = ""
    if "mean" in here and "mean" in before:
        remark = f"mean {measure(here['mean'])}, from {measure(before['mean'])}"
    if abs(here["missing"] - before["missing"]) >= 0.1:
        remark = f"{here['missing']:.0%} missing, from {before['missing']:.0%}"
    is_large = row.get("disjoint") or abs(row["smd"] or 0) >= LARGE_DIFFERENCE
    return Cell(decimal(row["smd"], 2), remark, tag="large" if is_large else "")


def _class_shares(view: View, sets: list[SetView]) -> Iterator[ReportTable]:
    scale = Scale("prevalence", difference=True)
    for batch in batches(sets, MOST_SETS):
        shares = [each.diagnosis("shift")["classes"] for each in batch]
        rows = [
            [
                name,
                Scale("prevalence").value(first["development"]["estimate"]),
                *(scale.cell(own[name]["change"]) for own in shares),
            ]
            for name, first in shares[0].items()
        ]
        head: Row = ["Class", "Development", *(each.label() for each in batch)]
        yield ReportTable(f"Change in each class's share, with {view.level} intervals", head, rows)
