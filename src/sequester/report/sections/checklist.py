"""What regulators and journals ask of an evaluation, and where this report answers it."""

from collections.abc import Iterator, Mapping

from sequester.report.blocks import Block, Cell, Paragraph, ReportTable, Row
from sequester.report.view import View

_AUTHORS = "The authors must"


def blocks(view: View, places: Mapping[str, str]) -> Iterator[Block]:
    """Map each item to a section. `places` names the sections that this report has, by anchor."""
    yield Paragraph("This is an index for reviewers. It is no claim of compliance.")
    rows: list[Row] = []
    for item, sources, anchor, gap in _items(view):
        place = places.get(anchor)
        if place is None and not gap:
            gap = "This report has no such results yet."
        rows.append([Cell(item, sources), Cell(place or "", gap, tag="" if place else "not shown")])
    notes = [
        "CADe: FDA, Computer-Assisted Detection Devices (2022). AI25: FDA, AI-Enabled Device "
        "Software Functions (draft, 2025). Dx07: FDA, Statistical Guidance on Reporting Results "
        "from Studies Evaluating Diagnostic Tests (2007). Part 11: 21 CFR 11. EU: the AI Act. "
        "TRIPOD: TRIPOD+AI (BMJ 2024). PIECES: Kleppe et al. (Nat Rev Cancer 2021). "
        "VanC: Van Calster et al. (arXiv:2412.10288)."
    ]
    yield ReportTable(
        "Reporting checklist", ["Asked for", "Answered in"], rows, notes, layout="words"
    )


def _items(view: View) -> Iterator[tuple[str, str, str, str]]:
    """Each item, who asks for it, the section that answers it, and what is still lacking."""
    yield from _of_conduct(view)
    yield from _of_results(view)
    yield (
        "Sample size justified",
        "AI25, TRIPOD",
        "",
        f"{_AUTHORS} justify it.",
    )
    yield (
        "Setting, eligibility, reference standard, blinding and intended use",
        "AI25, Dx07, TRIPOD",
        "",
        f"{_AUTHORS} describe them.",
    )
    yield (
        "System validation, access control and written procedures",
        "Part 11",
        "",
        f"{_AUTHORS} provide them at their site.",
    )


def _unless(is_met: object, gap: str) -> str:
    return "" if is_met else gap


def _of_conduct(view: View) -> Iterator[tuple[str, str, str, str]]:
    is_planned = view.looked and all(each.results["standing"] != "post hoc" for each in view.looked)
    has_goals = any(goal["weight"] == "primary" for goal in view.summary["goals"])
    no_goals = "The plan sets no goal on held-out data."
    yield "A time-stamped trail in which no change hides an earlier entry", "Part 11", "trail", ""
    yield (
        "Signatures with name, time and meaning, bound to the record",
        "Part 11, EU",
        "trail",
        f"{_AUTHORS} sign.",
    )
    yield (
        "Metrics, thresholds and one primary analysis fixed beforehand",
        "EU, AI25, PIECES",
        "trail" if is_planned and has_goals else "",
        _unless(has_goals, no_goals)
        or _unless(is_planned or not view.looked, "Results are post hoc."),
    )
    yield "Deviations justified; failed and unreported runs kept", "AI25, CADe", "trail", ""
    yield "A fixed limit on the uses of each case, and a log of them", "CADe", "trail", ""
    is_mixed = any("new" in each.results.get("reuse", {}) for each in view.looked)
    yield (
        "Reused and never-used cases reported apart",
        "CADe",
        "performance" if view.looked else "",
        _unless(is_mixed or not view.looked, "No set mixes them."),
    )
    yield (
        "Developers see only summary results",
        "CADe",
        "",
        f"This report shows no held-out row. {_AUTHORS} control access to the raw data.",
    )
    yield (
        "Test data independent of training data, by patient and ideally by site",
        "AI25",
        "methods" if view.held_out else "",
        _unless(view.plan["data"]["external"], "There is no external cohort."),
    )
    yield (
        "Goals judged on a confidence limit, with multiplicity controlled",
        "AI25",
        "summary" if has_goals else "",
        _unless(has_goals, no_goals),
    )


def _of_results(view: View) -> Iterator[tuple[str, str, str, str]]:
    subject, evaluation = view.plan["data"]["subject"], view.evaluation
    yield (
        "Correlation within a patient accounted for",
        "AI25",
        "methods" if subject else "",
        _unless(subject, f"{_AUTHORS} confirm that no person gives two rows."),
    )
    yield (
        "A comparator on the same patients",
        "AI25",
        "comparator",
        _unless(evaluation["against"], "The plan names none."),
    )
    if view.layout.has_decision_table:
        item = "A table of decisions against truth; fractions beside percentages; score intervals"
        yield item, "Dx07", "performance", ""
    yield "Every subject accounted for; no output discarded", "Dx07, AI25, TRIPOD", "cases", ""
    yield (
        "Results by sex, age and other planned groups",
        "AI25, TRIPOD, EU",
        "subgroups",
        _unless(evaluation["subgroups"], "The plan names none."),
    )
    yield (
        "Results by site, and their heterogeneity",
        "AI25, TRIPOD, EU",
        "pooling",
        _unless(len(view.plan["data"]["external"]) > 1, "It needs two or more cohorts."),
    )
    is_compared = "validation" in view.sets and view.looked
    yield (
        "Development and evaluation cohorts compared",
        "TRIPOD, EU",
        "cases" if is_compared else "",
        _unless("validation" in view.sets, f"{_AUTHORS} describe the development data."),
    )
    yield view.layout.checklist(view)
