"""The figures of the tasks that rank cases and give risks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from sequester.report.blocks import Block, Figure, Panel, batches
from sequester.report.figures import curves as draw
from sequester.report.view import SetView, View

MOST_LINES = 5
CALIBRATION_GUIDE = (
    "Calibration: points {reading}. Circles are groups of cases; the line is a smooth fit, where "
    "one can be made. Limits are {level}."
)
RISKS_TOO_LOW = "above the diagonal are risks that are too low"
_DECISION_GUIDE = (
    "Decision curve: the model is worth using where its line lies above both treating all "
    "(dashed) and treating none (zero)."
)
Guided = tuple[Panel, str]
"""A panel, and the sentence that tells how to read the first of its kind."""


def risk_figures(
    view: View,
    *,
    together: Callable[[View, Sequence[SetView]], Figure],
    panels: Callable[[View, SetView], Iterator[Guided]],
    after: Callable[[SetView], Iterator[Block]] | None = None,
    no_calibration: str | None = None,
) -> Iterator[Block]:
    """Draw discrimination with the sets together, and the rest set by set."""
    for sets in batches([each for each in view.observed if "roc" in each.curves], MOST_LINES):
        yield together(view, sets)
    explained: set[str] = set()
    for each in view.observed:
        if found := list(panels(view, each)):
            notes = [guide for _, guide in found if guide not in explained]
            explained.update(notes)
            if "calibration" not in each.curves:
                reason = each.metric("brier").get("reason") or "It needs probabilities."
                notes.append(f"There is no calibration plot. {no_calibration or reason}")
            yield Figure(f"The model in {each.title}", [panel for panel, _ in found], notes=notes)
        yield from after(each) if after else ()


def discrimination(view: View, sets: Sequence[SetView], *, title: str = "ROC curve") -> Figure:
    """Draw the sets' ROC curves, and their precision and recall where there is any."""
    dots = [
        (each.style, specificity, sensitivity)
        for each in sets
        if (specificity := each.metric("specificity").get("estimate")) is not None
        and (sensitivity := each.metric("sensitivity").get("estimate")) is not None
    ]
    lines = [(each.style, each.curves["roc"]) for each in sets]
    panels = [Panel(title, partial(draw.roc, lines, dots))]
    name = "precision_recall"
    if lines := [(each.style, each.curves[name]) for each in sets if name in each.curves]:
        panels.append(Panel("Precision and recall", partial(draw.precision_recall, lines)))
    precision = " Precision depends on each set's prevalence." if lines else ""
    notes = [f"Dots mark the threshold.{precision}"] if dots else []
    return Figure("Discrimination", panels, [each.label() for each in sets], notes)


def calibration_panel(
    view: View, each: SetView, labels: tuple[str, str], reading: str
) -> Iterator[Guided]:
    """Draw observed against predicted risk, if the set has the curve."""
    if each.curves.get("calibration"):
        chart = partial(draw.calibration, each.style.colour, each.curves, labels)
        yield (
            Panel("Calibration", chart),
            CALIBRATION_GUIDE.format(reading=reading, level=view.level),
        )


def distribution_panel(
    each: SetView, title: str, labels: tuple[str, str, str], guide: str
) -> Iterator[Guided]:
    """Draw the scores of two groups of cases, if the set has the histogram."""
    if bins := each.curves.get("distribution"):
        threshold = each.results.get("threshold")
        yield (
            Panel(title, partial(draw.distribution, each.style.colour, bins, labels, threshold)),
            guide,
        )


def decision_panel(each: SetView) -> Iterator[Guided]:
    """Draw net benefit, if the set has the curve."""
    if points := each.curves.get("decision"):
        yield (
            Panel("Decision curve", partial(draw.decision, each.style.colour, points)),
            _DECISION_GUIDE,
        )
