"""The ordinal task: a multiclass one whose classes have an order."""

from dataclasses import dataclass

from sequester.analysis.task import AnyTask
from sequester.errors import counted
from sequester.metrics.multiclass import MulticlassCases
from sequester.schema.results import Group
from sequester.tasks.multiclass.task import MulticlassTask
from sequester.tasks.multiclass.truth import Multiclass
from sequester.tasks.ordinal.metrics import METRICS

_FEW_CASES = 100


@dataclass(frozen=True)
class Ordinal(Multiclass):
    """`classes` is the whole scale, from the lowest grade."""

    @property
    def task(self) -> AnyTask:
        return TASK


class OrdinalTask(MulticlassTask):
    """The predicted grade is the likeliest one."""

    name = "ordinal"
    metrics = METRICS
    headline = ("kappa_quadratic", "accuracy", "within_one", "mae", "rps")
    level_metrics = ("kappa_quadratic", "accuracy")
    prediction_needs = frozenset({"risks"})
    required_keys = ("classes",)
    truth_type = Ordinal

    def scarcity(self, cases: MulticlassCases) -> str | None:
        """No metric rests on one grade, so a rare one does no harm."""
        return counted(len(cases), "case") if len(cases) < _FEW_CASES else None

    def precision(self, group: Group) -> float:
        return float(group["n"])


TASK = OrdinalTask()
