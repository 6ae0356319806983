"""Who is in the study: the flow of cases, and the cohort table."""

from collections.abc import Iterator, Sequence

from sequester.errors import counted
from sequester.files import Json
from sequester.report.blocks import MOST_SETS, Block, Cell, ReportTable, Row, batches, text_of
from sequester.report.numbers import measure, percent
from sequester.report.overview import outcome
from sequester.report.sections.flow import diagrams
from sequester.report.sections.notes import gathered
from sequester.report.variables import variable_cell
from sequester.report.view import SetView, View
from sequester.schema.results import Group

MOST_FEATURES = 40


def blocks(view: View) -> Iterator[Block]:
    """Account for every case, and describe each open set."""
    yield from diagrams(view, outcomes)
    yield _flow(view)
    described = [each for each in view.observed if each.results["description"]["features"]]
    for sets in batches(described, MOST_SETS):
        yield _cohort_table(view, sets)


def _flow(view: View) -> ReportTable:
    flow = view.summary["flow"]
    rows: list[Row] = []
    if development := flow["sets"].get("development"):
        rows.append([Cell("development"), *_size(development), "", "", "", ""])
    for each in view.sets.values():
        if each.name == "external":
            continue
        if not each.is_open:
            size = _size(flow["sets"].get(each.name, {}))
            rows.append([each.label(), *size, "", "", Cell("", "sealed"), ""])
            continue
        counts = each.results["counts"]
        own = {"n": counts["rows"], "subjects": counts.get("subjects", counts["rows"])}
        lacking = [f"{counts[key]:,}" for key in ("unlabelled", "unscored")]
        size = _size(flow["sets"].get(each.name, own))
        rows.append(
            [each.label(), *size, *lacking, f"{each.results['n']:,}", outcomes(each.results)]
        )
    head = ["Set", "Rows", "Subjects", "No label", "No prediction", "Evaluated"]
    head += view.layout.outcome_headings[:1] if view.layout.outcome_headings else ()
    rows = [row[: len(head)] for row in rows]
    return ReportTable("Flow of cases", head, rows, list(_flow_notes(view)), layout="line")


def _size(size: Json) -> list[str]:
    return [f"{size[key]:,}" if key in size else "" for key in ("n", "subjects")]


def outcomes(results: Group) -> Cell:
    """Count a result's events, or its classes."""
    counts = results["counts"]
    if "classes" in counts:
        return Cell(f"{sum(map(bool, counts['classes'].values())):,}")
    if "events" not in counts:
        return Cell("")
    if "events_by_horizon" in counts:
        return Cell(f"{counts['events']:,}", f"({counts['events_by_horizon']:,} by the horizon)")
    share = f"({percent(counts['events'] / results['n'])})" if results["n"] else ""
    return Cell(f"{counts['events']:,}", share)


def _flow_notes(view: View) -> Iterator[str]:
    for each in view.held_out:
        if not each.is_open and any(look["set"] == each.name for look in view.summary["looks"]):
            yield f"{each.name} is sealed. {each.reason}"
    for each in view.observed:
        if count := each.results["counts"].get("indeterminate"):
            yield f"In {each.name}, {counted(count, 'indeterminate result')} also went unevaluated."
    if "validation" in view.sets:
        yield "Validation counts each development case at most once."
    if by := view.evaluation.get("combine_by"):
        yield f"Rows were combined by subject and {by}, so later columns count those units."
    elif rule := view.evaluation["combine"]:
        yield f"A subject's rows were combined by their {rule}, so later columns count subjects."
    if withheld := view.summary["flow"]["withheld"]:
        yield f"Withheld from every set: {counted(withheld, 'row')} added since the freeze."


def _cohort_table(view: View, sets: Sequence[SetView]) -> ReportTable:
    by_set = [
        {row["name"]: row for row in each.results["description"]["features"]} for each in sets
    ]
    names = _in_order_of_interest(view)
    rows = list(_outcome_row(view, sets))
    for name in names[:MOST_FEATURES]:
        rows += _feature_rows(view, name, [features.get(name, {}) for features in by_set])
    notes = ["Median (quartiles), or count (share of the values that are present)."]
    if view.evaluation["combine"]:
        unit = view.evaluation.get("combine_by") or "subject"
        notes.append(f"Each {unit} is described by its first row.")
    if len(names) > MOST_FEATURES:
        notes.append(
            f"{MOST_FEATURES} of {len(names):,} columns are shown; results.json describes all."
        )
    notes += gathered(
        (name, features.get(name, {}).get("reason"))
        for name in names[:MOST_FEATURES]
        for features in by_set
    )
    head: Row = [
        "Feature",
        *(each.label(f"n = {each.results['description']['n']:,}") for each in sets),
    ]
    return ReportTable("The cases in each set", head, rows, notes, layout="line")


def _outcome_row(view: View, sets: Sequence[SetView]) -> Iterator[Row]:
    found = [(each.results.get("outcome_mean"), each.results.get("outcome_sd")) for each in sets]
    if any(mean is not None for mean, _ in found):
        cells = [
            Cell("", "withheld")
            if mean is None or sd is None
            else Cell(measure(mean), f"({measure(sd)})")
            for mean, sd in found
        ]
        name = text_of(variable_cell(view.plan["study"], outcome(view)))
        yield [Cell(name, "mean (SD) in the cases evaluated"), *cells]


def _in_order_of_interest(view: View) -> list[str]:
    """If some must be left out, keep the columns that the plan names."""
    names = dict.fromkeys(
        row["name"] for each in view.observed for row in each.results["description"]["features"]
    )
    if len(names) <= MOST_FEATURES:
        return list(names)
    features = view.plan["models"][view.evaluation["model"]]["features"] or []
    planned = [*view.evaluation["subgroups"], view.evaluation["confounder"], *features]
    return list(dict.fromkeys([*(name for name in planned if name in names), *names]))


def _feature_rows(view: View, name: str, described: list[Json]) -> Iterator[Row]:
    yield [variable_cell(view.plan["study"], name), *map(_summary, described)]
    levels = [{each["level"]: each for each in row.get("levels", ())} for row in described]
    for level in dict.fromkeys(level for found in levels for level in found):
        cells = [
            _count(found[level]) if level in found else Cell("", "rare or none") for found in levels
        ]
        yield [Cell("", view.as_typed(name, level)), *cells]
    for key, label in (("other", "rare levels"), ("missing", "missing")):
        if any(row.get(key) for row in described):
            yield [Cell("", label), *(f"{row[key]:,}" if key in row else "" for row in described)]


def _summary(row: Json) -> Cell:
    if "median" in row:
        return Cell(measure(row["median"]), f"({measure(row['q1'])} to {measure(row['q3'])})")
    if "count" in row:
        return _count(row)
    return Cell("", "" if "levels" in row else "withheld" if row else "absent")


def _count(row: Json) -> Cell:
    return Cell(f"{row['count']:,}", f"({percent(row['share'])})")
