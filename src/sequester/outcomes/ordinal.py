"""Reading ordered grades."""

from collections.abc import Sequence

from sequester.errors import InputError
from sequester.outcomes.multiclass import MulticlassReader
from sequester.outcomes.reader import OutcomeColumns, PredictionColumns
from sequester.tables import Table
from sequester.tasks import get_task
from sequester.tasks.ordinal.task import Ordinal


class OrdinalReader(MulticlassReader):
    """The scale is always declared: text has no order, and a grade may have no case."""

    task = get_task("ordinal")
    implied_by = frozenset()
    example_goal = "metric: kappa_quadratic, above: 0.6"

    def read(self, table: Table, outcome: OutcomeColumns) -> Ordinal:
        truth = super().read(table, outcome.with_classes(self.find_classes([table], outcome)))
        return Ordinal(truth.y_true, truth.classes)

    def find_classes(self, tables: Sequence[Table], outcome: OutcomeColumns) -> list[str]:
        if not outcome.options.get("classes"):
            raise InputError(
                f"{outcome.setting('classes')} is missing; list every grade, from the lowest."
            )
        return list(outcome.options["classes"])

    def classes_predicted(
        self, table: Table, outcome: OutcomeColumns, columns: PredictionColumns
    ) -> list[str]:
        return self.find_classes([table], outcome)
