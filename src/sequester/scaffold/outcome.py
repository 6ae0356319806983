"""Working out the task, and checking the outcome in every table."""

from sequester.files import Json
from sequester.outcomes import READERS, task_of_labels
from sequester.plan.data import OutcomePlan
from sequester.scaffold.request import Request
from sequester.tables import Table


def outcome_section(request: Request, tables: list[Table]) -> tuple[Json, list[str] | None]:
    """Return the plan's `outcome`, and the classes of a task that has named ones."""
    task = request.stated_task or task_of_labels(tables[0], request.outcome)
    reader = READERS[task]
    defining = None if request.data is None else 1
    outcome, found = request.outcome, {}
    if reader.task.is_ragged:  # A class may be too rare for the development data to have it.
        found = reader.plan_keys(tables, reader.find_classes(tables, outcome))
        outcome = outcome.with_classes(request.classes or found["classes"])
    truths, classes = reader.read_all(tables, outcome, defining=defining)
    reader.check_first_table(tables[0], truths[0], request.outcome, trains=not request.is_supplied)
    keys = {key: value for key, value in request.options.items() if key in OutcomePlan.model_fields}
    return {"task": task} | found | keys, classes
