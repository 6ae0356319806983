"""What the reports of boxes and of masks share: a table by class, and findings of a drop."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sequester.report.blocks import Block, Cell, Heading
from sequester.report.findings import transfer
from sequester.report.findings.catalogue import Finding
from sequester.report.numbers import Scale
from sequester.report.sections.performance import metric_table
from sequester.report.view import SetView, View

MOST_CLASSES = 40


def class_tables(
    view: View, heading: str, names: Sequence[str], remark: str, notes: Sequence[str] = ()
) -> Iterator[Block]:
    """Give each set a table with a row per class. `remark` is filled with `n` and the counts."""
    sets = [each for each in view.observed if each.results.get("classes")]
    if sets:
        yield Heading(heading)
    for each in sets:
        classes = each.results["classes"]
        largest = sorted(classes, key=lambda name: -classes[name]["n"])[:MOST_CLASSES]
        rows = [
            (Cell(name, remark.format(n=found["n"], **found.get("counts", {}))), found)
            for name, found in classes.items()
            if name in largest
        ]
        more = [f"These are the {MOST_CLASSES} commonest; results.json has all {len(classes):,}."]
        more *= len(classes) > MOST_CLASSES
        yield metric_table(view, f"{heading} in {each.title}", rows, names, [*notes, *more])
        if "against" in each.results:
            table = metric_table(view, "", rows, names)
            shown = [name for name in names if view.label(name) in table.head]
            differences = [
                [label, *(Scale(n, True).cell(found.get("difference", {}).get(n)) for n in shown)]
                for label, found in rows
            ]
            caption = f"The same, minus {view.evaluation['against']}{table.caption}"
            if any(found.get("difference") for _, found in rows):
                yield replace(table, caption=caption, rows=differences, notes=())
        notes = ()


def drop(view: View, each: SetView) -> Iterator[Finding]:
    """The leading metric is clearly below that of the step before."""
    for finding in transfer.discrimination_drop(view, each):
        is_plain = finding.code == "discrimination_drop"
        yield replace(finding, code="performance_drop") if is_plain else finding
