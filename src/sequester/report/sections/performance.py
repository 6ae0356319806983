"""The main results: headline metrics, and what the model called each case."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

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
from sequester.report.numbers import Scale, decimal
from sequester.report.sections.notes import metric_caveats
from sequester.report.view import SetView, View

MOST_IN_MATRIX = 12
MOST_CONFUSIONS = 15
_RATES = ("ppv", "npv", "sensitivity", "specificity", "accuracy")

Labelled = Sequence[tuple[Cell, Json]]


def blocks(view: View) -> Iterator[Block]:
    """Give the main results, then the decisions behind them."""
    yield from in_brief(view)
    if view.task == "binary":
        yield from _two_by_two(view)
    for each in (each for each in view.observed if each.results.get("classes")):
        yield Heading(f"Classes in {each.title}")
        yield _by_class(view, each)
        yield _confusions(each)


def in_brief(view: View) -> Iterator[ReportTable]:
    """Show each open set, with whatever must stand beside it."""
    if not view.open:
        return
    rows = []
    for each in view.open:
        rows.append((each.label(f"n = {each.results['n']:,}"), each.results))
        rows += [
            (Cell(each.name, f"{name}, n = {results['n']:,}", each.style), results)
            for name, results in view.originals(each)
        ]
    notes = []
    if "validation" in view.sets:
        notes.append(
            "Validation intervals are descriptive: they resample cases, hold the fitted models "
            "fixed, and know nothing of the choices that validation results guided."
        )
    yield metric_table(view, "Headline results", rows, view.headline, notes)
    yield from _reused_and_new(view)
    yield from _worst_case(view)


def metric_table(
    view: View, title: str, rows: Labelled, names: Sequence[str], notes: Sequence[str] = ()
) -> ReportTable:
    """Lay out labelled results as rows, and those of the metrics that any has as columns."""
    names = [name for name in names if any(name in results["metrics"] for _, results in rows)]
    entries = [
        (label.text, view.label(name), results["metrics"].get(name, {}))
        for label, results in rows
        for name in names
    ]
    return ReportTable(
        f"{title}, with {view.level} intervals",
        ["", *map(view.label, names)],
        [
            [label, *(Scale(name).cell(results["metrics"].get(name)) for name in names)]
            for label, results in rows
        ],
        [*notes, *metric_caveats(entries)],
    )


def _reused_and_new(view: View) -> Iterator[ReportTable]:
    rows = [
        (each.label(f"{part} cases, n = {results['n']:,}"), results)
        for each in view.looked
        for part in ("new", "reused")
        if (results := each.results.get("reuse", {}).get(part))
    ]
    if rows:
        note = "A reused case had been looked at, disclosed, or trained or validated on."
        yield metric_table(view, "New and reused cases apart", rows, view.headline, [note])


def _worst_case(view: View) -> Iterator[ReportTable]:
    rows = []
    for each in view.observed:
        if worst := each.results.get("worst_case"):
            own = each.results["metrics"]
            shown = {"metrics": {name: own[name] for name in worst["metrics"] if name in own}}
            rows.append((each.label(f"as evaluated, n = {each.results['n']:,}"), shown))
            rows.append((each.label(f"at worst, n = {worst['n']:,}"), worst))
    if rows:
        note = "At worst, every case that lacks a prediction or a label counts as wrong."
        yield metric_table(view, "The worst case", rows, list(view.metrics), [note])


def _two_by_two(view: View) -> Iterator[Block]:
    decided = [each for each in view.observed if "confusion" in each.results]
    if not decided:
        return
    yield Heading("Decisions at the threshold")
    thresholds = dict.fromkeys(f"{each.results['threshold']:.6g}" for each in decided)
    yield Paragraph(f"A case is flagged when its score is at least {' or '.join(thresholds)}.")
    for sets in batches(decided, MOST_SETS):
        rows: list[Row] = []
        for each in sets:
            cells = {key: f"{count:,}" for key, count in each.results["confusion"].items()}
            rate = {name: Scale(name).cell(each.metric(name) or None) for name in _RATES}
            rows += [
                [each.label()],
                ["Flagged", cells["tp"], cells["fp"], _named("PPV", rate["ppv"])],
                ["Cleared", cells["fn"], cells["tn"], _named("NPV", rate["npv"])],
                [
                    "",
                    _named("Sensitivity", rate["sensitivity"]),
                    _named("Specificity", rate["specificity"]),
                    _named("Accuracy", rate["accuracy"]),
                ],
            ]
        head = ["", "With the outcome", "Without it", "Share that is right"]
        yield ReportTable(
            f"Two-by-two tables, with {view.level} intervals", head, rows, layout="line"
        )


def _named(name: str, cell: Cell) -> Cell:
    return Cell(f"{name} {cell.text}", cell.remark)


def _by_class(view: View, each: SetView) -> ReportTable:
    found = each.results.get("classes", {})
    rows = [
        (Cell(name, f"n = {found[name]['n']:,}"), found[name])
        for name in each.results["confusion"]["classes"]
        if name in found
    ]
    names = ("sensitivity", "specificity", "ppv", "npv", "auc")
    table = metric_table(view, f"Each class against the rest in {each.title}", rows, names)
    # One class's AUC is no macro mean.
    return replace(
        table, head=["AUC" if text == view.label("auc") else text for text in table.head]
    )


def _confusions(each: SetView) -> ReportTable:
    classes, matrix = (each.results["confusion"][key] for key in ("classes", "matrix"))
    if len(classes) <= MOST_IN_MATRIX:
        is_short = max(map(len, classes)) * len(classes) <= 60
        keys = classes if is_short else [f"({number})" for number in range(1, len(classes) + 1)]
        rows = [
            [name if is_short else f"{key} {name}", *(f"{count:,}" for count in counts)]
            for key, name, counts in zip(keys, classes, matrix, strict=True)
        ]
        caption = f"True class (rows) against predicted class (columns) in {each.title}"
        return ReportTable(caption, ["", *keys], rows, layout="matrix")
    mistakes = [
        (count, true, predicted, sum(counts))
        for true, counts in zip(classes, matrix, strict=True)
        for predicted, count in zip(classes, counts, strict=True)
        if count and true != predicted
    ]
    mistakes.sort(key=lambda mistake: -mistake[0])
    rows = [
        [true, predicted, f"{count:,}/{size:,}, {decimal(100 * count / size, 1)}%"]
        for count, true, predicted, size in mistakes[:MOST_CONFUSIONS]
    ]
    head = ["True class", "Predicted class", "Cases"]
    notes = ["The whole confusion matrix is in results.json."]
    return ReportTable(f"The commonest mistakes in {each.title}", head, rows, notes, layout="words")
