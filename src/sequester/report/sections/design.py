"""What only the authors know, as the plan's `study` section gives it."""

from collections.abc import Iterator

from sequester.report.blocks import Block, Cell, Paragraph, ReportTable, Row
from sequester.report.view import View
from sequester.tables import column_key

FIELDS = {
    "setting": "Setting",
    "eligibility": "Eligibility",
    "reference_standard": "Reference standard",
    "sample_size": "Sample size",
    "registry": "Registry",
    "time_unit": "Unit of time",
}


def blocks(view: View) -> Iterator[Block]:
    """Quote the authors, and say that nothing vouches for it."""
    study = view.plan["study"]
    rows = [[title, study[key]] for key, title in FIELDS.items() if study.get(key)]
    if rows or study.get("variables"):
        yield Paragraph(
            "These are the authors' words, from the present plan. Nothing checks them, and they "
            "can be changed after a look."
        )
    if rows:
        yield ReportTable("The study's design", ["Item", "As stated"], rows, layout="words")
    if study.get("variables"):
        yield _variables(view)


def _variables(view: View) -> ReportTable:
    known = _known_columns(view)
    variables = view.plan["study"]["variables"]
    unknown = [name for name in variables if column_key(name) not in known]
    rows: list[Row] = [
        [
            Cell(name, tag="not found" if name in unknown else ""),
            each["label"] or "",
            each["unit"] or "",
        ]
        for name, each in variables.items()
    ]
    note = (
        "Not found: neither the results shown nor the plan's outcome and models have that column."
    )
    head = ["Column", "Label", "Unit"]
    return ReportTable("Variables", head, rows, [note] if unknown else [], layout="words")


def _known_columns(view: View) -> set[str]:
    plan = view.plan
    names = [
        row["name"] for each in view.observed for row in each.results["description"]["features"]
    ]
    names += [name for model in plan["models"].values() for name in model["features"] or ()]
    names += view.task.outcome_columns(plan["outcome"])
    names += [name for each in view.observed for name in each.results.get("subgroups", ())]
    names += [plan["data"]["id"], plan["data"]["subject"]]
    return {column_key(name) for name in names if isinstance(name, str)}
