"""The plan's `study` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from sequester.plan.base import PlanError, Section, Text
from sequester.tables import column_key


def _not_blank(text: str) -> str:
    if not text.strip():
        raise PlanError("is empty; fill it in, or remove it.")
    return text.strip()


def _label_alone(given: Any) -> Any:
    return {"label": given} if isinstance(given, str) else given


Words = Annotated[Text, AfterValidator(_not_blank)]


class VariablePlan(Section):
    """How the report names a column."""

    label: Words | None = None
    unit: Words | None = None

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not self.given("label", "unit"):
            raise PlanError("needs a label or a unit.")
        return self


class StudyPlan(Section):
    """What the report says about the study. No registration pins it."""

    title: Text = "Untitled study"
    question: Text | None = None
    """The question that the study answers. By default it is worded from the plan."""
    setting: Words | None = None
    """Where and when the cases were collected."""
    eligibility: Words | None = None
    """Who was included, and who was excluded."""
    reference_standard: Words | None = None
    """How the true outcome was established."""
    sample_size: Words | None = None
    """How the study's size was decided."""
    registry: Words | None = None
    """The public registry and the study's number in it, or that it has none."""
    time_unit: Words | None = None
    """The unit of `outcome.time`, in the plural, such as days."""
    variables: dict[Text, Annotated[VariablePlan, BeforeValidator(_label_alone)]] = {}
    """Each column's label and unit. Text alone is a label."""
    checklist: Literal["tripod+ai", "stard"] | None = None
    """The reporting guideline whose items the report lists by number."""

    @model_validator(mode="after")
    def _check_variables(self) -> Self:
        first: dict[str, str] = {}
        for name in self.variables:
            if (other := first.setdefault(column_key(name), name)) != name:
                message = f"names the same column as {other}; remove one."
                raise PlanError(message, key=f"variables.{name}")
        return self

    def check_against(self, *, has_times: bool) -> None:
        """Refuse a unit for times that the outcome does not have."""
        if self.time_unit is not None and not has_times:
            raise PlanError("has no effect without outcome.time; remove it.", key="study.time_unit")
