"""The figures of each task."""

from collections.abc import Iterator, Sequence
from functools import partial

from sequester.report.blocks import Block, Figure, Panel, ReportTable, Row, batches
from sequester.report.figures import curves as draw
from sequester.report.numbers import measure
from sequester.report.view import SetView, View

MOST_LINES = 5
TIMES_AT_RISK = 5

_GUIDES = {
    "calibration": "Calibration: points above the diagonal are risks that are too low. Circles are "
    "groups of cases; the line is a smooth fit, where one can be made. Limits are {level}.",
    "distribution": "Scores: the less the two halves overlap, the better. A dashed line is the "
    "threshold.",
    "decision": "Decision curve: the model is worth using where its line lies above both treating "
    "all (dashed) and treating none (zero).",
    "kaplan_meier": "Kaplan-Meier estimates at round times, while five or more are at risk, with "
    "{level} limits. Group 1 has the lowest predicted risk. An upright line is the horizon.",
}
_MULTICLASS_GUIDES = {
    "calibration": "Calibration: points below the diagonal are overconfidence. Circles are groups "
    "of cases; the line is a smooth fit, where one can be made. Limits are {level}.",
    "distribution": "Confidence: a good model is less sure when it is wrong.",
}


def blocks(view: View) -> Iterator[Block]:
    """Draw discrimination with the sets together, and the rest set by set."""
    for sets in batches([each for each in view.observed if "roc" in each.curves], MOST_LINES):
        yield _by_class(sets) if view.task == "multiclass" else _discrimination(view, sets)
    explained: set[str] = set()
    for each in view.observed:
        if panels := dict(_panels(view, each)):
            guides = [_guide(view, kind) for kind in panels if kind not in explained]
            explained |= set(panels)
            notes = [*guides, *_lacking(view, each)]
            yield Figure(f"The model in {each.title}", list(panels.values()), notes=notes)
        if "kaplan_meier" in each.curves:
            yield _at_risk(each)


def _guide(view: View, kind: str) -> str:
    guides = _MULTICLASS_GUIDES if view.task == "multiclass" else _GUIDES
    return guides[kind].format(level=view.level)


def _lacking(view: View, each: SetView) -> list[str]:
    if "calibration" in each.curves:
        return []
    reason = each.metric("brier").get("reason") or "It needs probabilities."
    if view.task == "survival" and view.plan["outcome"]["horizon"] is None:
        reason = "It needs outcome.horizon."
    return [f"There is no calibration plot. {reason}"]


def _discrimination(view: View, sets: Sequence[SetView]) -> Figure:
    dots = [
        (each.style, specificity, sensitivity)
        for each in sets
        if (specificity := each.metric("specificity").get("estimate")) is not None
        and (sensitivity := each.metric("sensitivity").get("estimate")) is not None
    ]
    lines = [(each.style, each.curves["roc"]) for each in sets]
    title = "ROC curve at the horizon" if view.task == "survival" else "ROC curve"
    panels = [Panel(title, partial(draw.roc, lines, dots))]
    name = "precision_recall"
    if lines := [(each.style, each.curves[name]) for each in sets if name in each.curves]:
        panels.append(Panel("Precision and recall", partial(draw.precision_recall, lines)))
    notes = ["Dots mark the threshold. Precision depends on each set's prevalence."] if dots else []
    return Figure("Discrimination", panels, [each.label() for each in sets], notes)


def _by_class(sets: Sequence[SetView]) -> Figure:
    classes = dict.fromkeys(point["class"] for each in sets for point in each.curves["roc"])
    panels = []
    for name in classes:
        lines = [
            (each.style, [point for point in each.curves["roc"] if point["class"] == name])
            for each in sets
        ]
        panels.append(Panel(f"Class {name}", partial(draw.roc, lines, [])))
    notes = []
    if len(classes) < max(len(each.results["counts"]["classes"]) for each in sets):
        notes.append("The smallest classes have no curve.")
    legend = [each.label() for each in sets]
    return Figure("ROC curve of each class against the rest", panels, legend, notes)


def _panels(view: View, each: SetView) -> Iterator[tuple[str, Panel]]:
    curves, colour = each.curves, each.style.colour
    if points := curves.get("kaplan_meier"):
        chart = partial(draw.kaplan_meier, colour, points, view.plan["outcome"]["horizon"])
        yield "kaplan_meier", Panel("Survival by risk group", chart)
    if curves.get("calibration"):
        labels = {
            "binary": ("Predicted risk", "Observed frequency"),
            "multiclass": ("Probability of the chosen class", "Share that is right"),
            "survival": ("Predicted risk by the horizon", "Observed risk"),
        }[view.task]
        yield "calibration", Panel("Calibration", partial(draw.calibration, colour, curves, labels))
    if bins := curves.get("distribution"):
        score = "Predicted risk" if "calibration" in curves else "Score"
        title, names = "Scores by outcome", (score, "With the outcome", "Without it")
        if view.task == "multiclass":
            title, names = "Confidence", ("Probability of the chosen class", "Right", "Wrong")
        threshold = each.results.get("threshold")
        yield (
            "distribution",
            Panel(title, partial(draw.distribution, colour, bins, names, threshold)),
        )
    if points := curves.get("decision"):
        yield "decision", Panel("Decision curve", partial(draw.decision, colour, points))


def _at_risk(each: SetView) -> ReportTable:
    points = each.curves["kaplan_meier"]
    grid = sorted({point["time"] for point in points})
    times = grid[:: -(-len(grid) // TIMES_AT_RISK)]
    at_risk = {(point["group"], point["time"]): point["at_risk"] for point in points}
    rows: list[Row] = [
        [f"Group {group:.0f}", *(f"{at_risk.get((group, time), 0):,.0f}" for time in times)]
        for group in sorted({point["group"] for point in points})
    ]
    head = ["Time", *map(measure, times)]
    return ReportTable(f"Numbers at risk in {each.title}", head, rows, layout="matrix")
