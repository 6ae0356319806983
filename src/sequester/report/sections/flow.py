"""What the flow diagram says of each set."""

from collections.abc import Callable, Iterator

from sequester.errors import counted
from sequester.files import Json
from sequester.report.blocks import Cell, Diagram, batches, text_of
from sequester.report.figures.flow import LANES_IN_A_ROW, Box, Lane, LaneRow, flow_drawing
from sequester.report.view import SetView, View
from sequester.schema.results import Group

_ROWS_ON_A_PAGE = 3
_NOTE = "It starts from the tables supplied, and so shows nobody who was excluded before that."

Outcomes = Callable[[Group], Cell]


def diagrams(view: View, outcomes: Outcomes) -> Iterator[Diagram]:
    """Draw every set, in as many figures as pages need. `outcomes` counts a result's events."""
    sizes = view.summary["flow"]["sets"]
    names = [
        name for name in ("development", *(each.name for each in view.held_out)) if name in sizes
    ]
    lanes = [_lane(view, name, outcomes) for name in names]
    own = len({"development", "test"}.intersection(names))
    first = len(lanes) if len(lanes) <= LANES_IN_A_ROW else own
    rows = [LaneRow(lanes[:first], _source(view))] if first else []
    rows += [LaneRow(each) for each in batches(lanes[first:], LANES_IN_A_ROW)]
    for place, part in enumerate(batches(rows, _ROWS_ON_A_PAGE)):
        caption = "Flow diagram, continued" if place else "Flow diagram"
        yield Diagram(caption, flow_drawing(caption, part), [] if place else [_NOTE])


def _source(view: View) -> Box:
    sizes, rule = view.summary["flow"]["sets"], view.plan["split"]["test"]
    if not {"development", "test"} <= sizes.keys() or (isinstance(rule, dict) and rule["file"]):
        return ()
    total = {key: sizes["development"][key] + sizes["test"][key] for key in ("n", "subjects")}
    return ["Divided into development and test", size_in_words(total)]


def size_in_words(size: Json) -> str:
    if size["subjects"] == size["n"]:
        return counted(size["n"], "case")
    return f"{counted(size['n'], 'row')} from {counted(size['subjects'], 'subject')}"


def _lane(view: View, name: str, outcomes: Outcomes) -> Lane:
    size = view.summary["flow"]["sets"][name]
    start = [name, size_in_words(size)]
    each = view.sets.get("validation" if name == "development" else name)
    if each is None:
        return Lane(start)
    if not each.is_open:
        return Lane(start, end=["Sealed", "No result under this plan"])
    is_combined = bool(view.evaluation["combine"])
    noun = "case" if size["subjects"] == size["n"] else "subject" if is_combined else "row"
    supplied, n = size["subjects" if is_combined else "n"], each.results["n"]
    heading = "Evaluated in validation" if name == "development" else "Evaluated"
    end = [text_of(Cell(heading, tag=each.tag)), counted(n, noun)]
    if view.layout.outcome_headings and (count := text_of(outcomes(each.results))):
        end.append(f"{view.layout.outcome_headings[0]}: {count}")
    fate = "Not in validation" if name == "development" else "Left out"
    left_out = [f"{fate}: {counted(supplied - n, noun)}", *_reasons(each, supplied)]
    return Lane(start, left_out if supplied > n else (), end, _decisions(view, each))


def _reasons(each: SetView, supplied: int) -> list[str]:
    counts = each.results["counts"]
    reasons = {"with no label": counts["unlabelled"], "with no prediction": counts["unscored"]}
    reasons["with an indeterminate result"] = counts.get("indeterminate", 0)
    if each.name == "validation":
        reasons["never held back"] = supplied - counts["rows"]
    reasons["for other reasons"] = supplied - each.results["n"] - sum(reasons.values())
    return [f"{count:,} {reason}" for reason, count in reasons.items() if count > 0]


def _decisions(view: View, each: SetView) -> list[Box]:
    """A study of diagnostic accuracy follows its cases on to the test's result."""
    cells = each.results.get("confusion", {})
    if view.plan["study"].get("checklist") != "stard" or "tp" not in cells:
        return []
    if cells["tp"] + cells["fp"] + cells["fn"] + cells["tn"] != each.results["n"]:
        return []
    cells, unanswered = cells.copy(), each.results.get("indeterminate")
    third = []
    if unanswered and unanswered["rule"] != "exclude":
        ill, well = unanswered["events"], unanswered["non_events"]
        cells["tp" if unanswered["rule"] == "positive" else "fn"] -= ill
        cells["tn" if unanswered["rule"] == "negative" else "fp"] -= well
        third = [("No answer", ill, well)]
    sides = [("Flagged", cells["tp"], cells["fp"]), ("Cleared", cells["fn"], cells["tn"]), *third]
    return [
        [f"{name}: {ill + well:,}", f"{ill:,} with the outcome", f"{well:,} without it"]
        for name, ill, well in sides
    ]
