"""The whole report, before it is given any markup."""

from collections.abc import Iterator
from dataclasses import dataclass

from sequester.files import Json
from sequester.report import custody, overview
from sequester.report.blocks import Block, Bullets, Forest, ReportSection, ReportTable
from sequester.report.findings.catalogue import Severity
from sequester.report.findings.review import Topic, review
from sequester.report.goals import GoalText, goal_texts
from sequester.report.layouts import LAYOUTS
from sequester.report.sections import (
    analysed,
    benchmark,
    cases,
    checklist,
    coefficients,
    comparisons,
    design,
    further,
    generalisation,
    guidelines,
    methods,
    metrics,
    performance,
    trail,
)
from sequester.report.view import View

_SECTIONS = (
    ("design", "Design", design.blocks),
    ("cases", "Cases", lambda view: _cases(view)),
    ("performance", "Performance", performance.blocks),
    ("analysis", "Weights and missing results", analysed.blocks),
    ("curves", "Curves", lambda view: _curves(view)),
    ("thresholds", "Thresholds", further.thresholds),
    ("horizons", "Further horizons", further.horizons),
    ("comparator", "Comparator", further.comparators),
    ("combinations", "Further combinations", further.combined),
    ("subgroups", "Subgroups", comparisons.subgroups),
    ("pooling", "Pooling", comparisons.pooling),
    ("generalisation", "Generalisation", generalisation.blocks),
    ("coefficients", "Coefficients", coefficients.blocks),
    ("benchmark", "Training procedures", benchmark.blocks),
    ("metrics", "All metrics", metrics.blocks),
    ("trail", "Trail", trail.blocks),
    ("methods", "Methods", methods.blocks),
)
_FIRST_NUMBER = 2
"""The findings are section 1."""


@dataclass(frozen=True)
class Document:
    """What the templates are given."""

    title: str
    is_rehearsal: bool
    question: str
    verdict: overview.Verdict
    caution: str
    standing: str
    looks: str
    custody: str
    ways_on: list[str]
    goals: list[GoalText]
    forest: Forest
    topics: list[Topic]
    sections: list[ReportSection]
    results_in_brief: list[ReportTable]
    trail_in_brief: list[ReportTable]
    """The tables that the Markdown twin shows too."""


def document_of(summary: Json) -> Document:
    """Decide all that the report says."""
    view = View(summary, LAYOUTS)
    topics = review(view)
    serious = [topic for topic in topics if topic.severity == Severity.SERIOUS]
    return Document(
        title=view.plan["study"]["title"],
        is_rehearsal="made_up" in summary,
        question=overview.question(view),
        verdict=overview.verdict(view),
        caution=overview.call_for_caution([topic.in_a_phrase for topic in serious]),
        standing="" if "made_up" in summary else overview.standing(view),
        looks=overview.looks(view) if view.held_out or summary["looks"] else "",
        custody=custody.in_a_line(view),
        ways_on=overview.ways_on(view),
        goals=goal_texts(view),
        forest=overview.main_forest(view),
        topics=topics,
        sections=list(_sections(view)),
        results_in_brief=list(performance.in_brief(view)),
        trail_in_brief=list(trail.in_brief(view)),
    )


def _cases(view: View) -> Iterator[Block]:
    for part in (cases.blocks, *view.layout.cases):
        yield from part(view)


def _curves(view: View) -> Iterator[Block]:
    figures = list(view.layout.figures(view))
    if figures and (note := custody.coarse_curves(view)):
        yield Bullets([note], quiet=True)
    yield from figures


def _sections(view: View) -> Iterator[ReportSection]:
    places = {"summary": "The summary"}
    number = _FIRST_NUMBER
    for anchor, title, blocks in _SECTIONS:
        if found := list(blocks(view)):
            yield ReportSection(anchor, number, title, found)
            places[anchor] = f"Section {number}, {title}"
            number += 1
    lists = [*checklist.blocks(view, places), *guidelines.blocks(view, places)]
    yield ReportSection("checklist", number, "Checklist", lists)
