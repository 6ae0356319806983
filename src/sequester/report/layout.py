"""What differs between the reports of two tasks. `report.layouts` has one for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sequester.files import Json
from sequester.report.blocks import Block
from sequester.report.findings.catalogue import Finding

if TYPE_CHECKING:
    from sequester.report.view import SetView, View

Rule = Callable[["View", "SetView"], Iterator[Finding]]
StudyRule = Callable[["View"], Iterator[Finding]]
Part = Callable[["View"], Iterator[Block]]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A task's words, tables, figures and findings."""

    outcome: Callable[[Json], str]
    """Names what is predicted, given the plan's `outcome`."""
    rules: Sequence[Rule]
    """The findings about one set, beyond those that hold for any task."""
    study_rules: Sequence[StudyRule] = ()
    figures: Part
    cases: Sequence[Part] = ()
    """What follows the cohort table."""
    details: Sequence[Part] = ()
    """What follows the headline results."""
    error_parts: Sequence[Part] = ()
    """What follows the shift from the development data."""
    outcome_headings: tuple[str, str] | None = None
    """Of the column that counts outcomes, in the flow of cases and in a table of subgroups."""
    subgroup_metrics: Sequence[str]
    gap_metrics: Sequence[str] = ()
    """Those beyond the leading one in which a gap between subgroups is a finding."""
    shift_titles: Mapping[str, str] = field(default_factory=dict)
    """For each of the task's summaries that the table of shift shows."""
    period: Callable[[Json, str], str] = lambda outcome, metric: ""
    """The time that a metric covers, as it follows the name, given the plan's `outcome`."""
    strata: str = "outcome"
    """What a random split keeps in proportion."""
    methods: Callable[["View"], Iterator[str]] = lambda view: iter(())
    """The task's own sentences of the methods."""
    threshold_use: str = "Scores of at least {} counted as positive"
    recommended_figures: Mapping[str, str] = field(default_factory=dict)
    """The curves that the checklist's sources ask of this task, each with its name."""
    has_decision_table: bool = False
