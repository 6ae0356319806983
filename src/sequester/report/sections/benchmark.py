"""Training procedures compared on development data."""

import json
from collections.abc import Iterator
from functools import partial

from sequester.errors import counted
from sequester.files import Json
from sequester.report.blocks import (
    Block,
    Bullets,
    Cell,
    Figure,
    Forest,
    Heading,
    Mark,
    Panel,
    Paragraph,
    ReportTable,
)
from sequester.report.figures import procedures as draw
from sequester.report.forests import mark
from sequester.report.numbers import Scale, decimal, measure, p_value
from sequester.report.sections import sites
from sequester.report.sections.notes import caveats, warnings_of
from sequester.report.view import View

MOST_PAIRS_DRAWN = 6
_ONE_DOT = "Each dot is a run. Above the diagonal, the first procedure did {}."
_SOURCES = {"split": "Split", "seed": "Model seed", "search": "Search", "all": "All together"}


def blocks(view: View) -> Iterator[Block]:
    """Show each part that the benchmark ran."""
    results = view.summary["benchmark"]
    if results["state"] == "off":
        return
    yield Paragraph(
        f"Each procedure was trained and scored in {counted(results['runs'], 'run')} on the "
        f"{counted(results['n'], 'development case')}, with a new split and new seeds each time. "
        "No held-out case took part, and the conclusions hold for this one data set."
    )
    if warnings := warnings_of(results):
        yield Bullets(warnings)
    yield _scores(results)
    for key, show in (
        ("comparisons", _comparisons),
        ("variance", _variance),
        ("search", _search),
        ("sites", sites.blocks),
        ("learning_curve", _learning),
        ("sweep", _sweep),
    ):
        if results.get(key):
            yield from show(results)


def _mean_and_spread(label: Cell, mean: float | None, sd: float | None, scale: Scale) -> Mark:
    if mean is None or sd is None:
        return Mark(label, Cell(scale.value(mean)), mean)
    return Mark(label, Cell(scale.value(mean), f"SD {scale.bare(sd)}"), mean, mean - sd, mean + sd)


def _scores(results: Json) -> Forest:
    scale, models = Scale(results["metric"]), results["models"]
    rows = [
        _mean_and_spread(Cell(name), each["mean"], each["sd"], scale)
        for name, each in models.items()
    ]
    better = "Higher" if results["higher_is_better"] else "Lower"
    notes = [
        f"{better} is better. The lines are no confidence intervals.",
        *caveats(models.items()),
    ]
    caption = f"{results['label']}: mean and one standard deviation over the runs"
    return Forest(caption, rows, percent=scale.is_percent, notes=notes)


def _comparisons(results: Json) -> Iterator[Block]:
    pairs, level = results["comparisons"], f"{100 * results['level']:g}%"
    names = [f"{pair['model']} against {pair['against']}" for pair in pairs]
    yield Heading("Which procedure wins")
    yield Paragraph(pairs[0]["summary"])
    marks = [
        _outperforming(name, pair["outperforming"]) for name, pair in zip(names, pairs, strict=True)
    ]
    meaningful = pairs[0]["outperforming"]["meaningful"]
    note = (
        "A procedure is better when the lower limit is above 0.5 and the upper limit reaches "
        f"{meaningful:g}. A tie counts half."
    )
    caption = f"Probability of outperforming, with {level} intervals"
    yield Forest(caption, marks, reference=0.5, span=(0, 1), notes=[note])
    yield _tests(results, names, level)
    panels = [
        Panel(name, partial(draw.paired_runs, results["models"], pair))
        for name, pair in zip(names[:MOST_PAIRS_DRAWN], pairs, strict=False)
    ]
    note = _ONE_DOT.format("better" if results["higher_is_better"] else "worse")
    yield Figure(f"{results['label']} in each paired run", panels, notes=[note])


def _outperforming(name: str, chance: Json) -> Mark:
    record = ", ".join(f"{chance.get(key) or 0:,} {key}" for key in ("wins", "ties", "losses"))
    return mark(Cell(name, record, tag=chance.get("verdict") or ""), chance, Scale("probability"))


def _tests(results: Json, names: list[str], level: str) -> ReportTable:
    scale, pairs = Scale(results["metric"], difference=True), results["comparisons"]
    head = ["", f"Difference ({level} interval)", "Corrected t", "With Holm's adjustment"]
    head += ["5x2cv t", "5x2cv F"] if "five_by_two" in pairs[0] else []
    rows, entries = [], []
    for name, pair in zip(names, pairs, strict=True):
        test, halves = pair["corrected_t"], pair.get("five_by_two")
        row: list[Cell | str] = [name, scale.cell(test | {"estimate": test.get("difference")})]
        row += [Cell(p_value(test.get("p")), f"t = {decimal(test.get('t'), 2)}")]
        row += [p_value(test.get("p_holm"))]
        row += [] if halves is None else [p_value(halves.get("p")), p_value(halves.get("f_p"))]
        rows.append(row)
        entries += [(name, part) for part in (pair["outperforming"], test, halves or {})]
    return ReportTable(
        "Tests that allow for overlapping training sets", head, rows, caveats(entries)
    )


def _variance(results: Json) -> Iterator[Block]:
    scale = Scale(results["metric"], difference=True)
    rows: list[Mark | str] = []
    for name, sources in results["variance"].items():
        rows.append(name)
        rows += [
            mark(Cell(_SOURCES.get(source, source)), each | {"estimate": each.get("sd")}, scale)
            for source, each in sources.items()
        ]
    yield Heading("Where the variation comes from")
    caption = f"Standard deviation of {results['label']} when one source varies"
    note = "The sources need not add up to the whole."
    yield Forest(caption, rows, span=[0], percent=scale.is_percent, notes=[note])


def _search(results: Json) -> Iterator[Block]:
    panels = [
        Panel(name, partial(draw.search, curve, results["label"]))
        for name, curve in results["search"].items()
        if "budget" in curve
    ]
    note = (
        "Dashed: the best inner score, which is optimistic. Solid: how the trial so chosen scores "
        "on cases that the search did not see."
    )
    yield Heading("What a longer search buys")
    notes = [note, *caveats(results["search"].items())]
    yield Figure("Expected score against search budget", panels, notes=notes)


def _learning(results: Json) -> Iterator[Block]:
    curves = results["learning_curve"]
    panels = [
        Panel(name, partial(draw.learning, curve, results["label"]))
        for name, curve in curves.items()
        if curve.get("sizes")
    ]
    notes = [
        "The band shows how draws vary, and is no confidence interval. The line is a power law, "
        "dashed where it extrapolates. A level line is the target.",
        *caveats(curves.items()),
    ]
    yield Heading("What more data would buy")
    yield Figure("Learning curves", panels, notes=notes)
    scale, rows = Scale(results["metric"]), []
    for name, curve in curves.items():
        fit = [Scale("parameter").cell(curve.get("fit", {}).get(key)) for key in "abc"]
        rows.append([name, *fit, _size_needed(curve.get("target"), scale)])
    notes = caveats(
        (name, each.get(key, {})) for name, each in curves.items() for key in ("fit", "target")
    )
    yield ReportTable(
        "Fits of error = a / size^b + c", ["", *"abc", "Subjects needed"], rows, notes
    )


def _size_needed(target: Json | None, scale: Scale) -> Cell:
    if target is None:
        return Cell("", "no target")
    size, low, high = (
        "never" if target.get(key) is None else measure(target[key])
        for key in ("size", "low", "high")
    )
    if target.get("size") is None:
        return Cell("", f"none found for {scale.bound(target['score'])}")
    tag = "extrapolated" if target.get("extrapolated") else ""
    return Cell(f"{size} for {scale.bound(target['score'])}", f"({low} to {high})", tag=tag)


def _sweep(results: Json) -> Iterator[Block]:
    sweep, scale = results["sweep"], Scale(results["metric"])
    rows = []
    for place, value in enumerate(sweep["values"]):
        tag = ", ".join(key for key in ("best", "chosen") if sweep.get(key) == place)
        label = Cell(json.dumps(value, ensure_ascii=False), tag=tag)
        rows.append(_mean_and_spread(label, sweep["mean"][place], sweep["sd"][place], scale))
    edge = None
    if sweep.get("best") is not None:
        direction = -1 if results["higher_is_better"] else 1
        edge = sweep["mean"][sweep["best"]] + direction * sweep["margin"]
    margin = Scale(results["metric"], difference=True).bound(sweep["margin"])
    note = (
        f"The strongest value within {margin} of the best is chosen; the dashed line is that "
        "margin. Lines are one standard deviation."
    )
    yield Heading(f"Sweep of {sweep['param']} in {sweep['model']}")
    notes = [note, *caveats([("Sweep", sweep)])]
    caption = f"{results['label']} by value, weakest first"
    yield Forest(caption, rows, reference=edge, percent=scale.is_percent, notes=notes)
