"""Reading a value for each case, which needs no outcome."""

from sequester.metrics.arrays import Rows
from sequester.outcomes.reader import OutcomeColumns, OutcomeReader
from sequester.tables import Table
from sequester.tasks import get_task
from sequester.tasks.per_case.task import NoOutcome


class PerCaseReader(OutcomeReader[NoOutcome]):
    """One column of numbers."""

    task = get_task("per_case")

    def read(self, table: Table, outcome: OutcomeColumns) -> NoOutcome:
        return NoOutcome(len(table.cells))

    def training_columns(self, truth: NoOutcome) -> list[Rows]:
        return []
