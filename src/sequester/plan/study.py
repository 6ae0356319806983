"""The plan's `study` section."""

from sequester.plan.base import Section, Text


class StudyPlan(Section):
    """What the report says about the study. No registration pins it."""

    title: Text = "Untitled study"
    question: Text | None = None
    """The question that the study answers. By default it is worded from the plan."""
