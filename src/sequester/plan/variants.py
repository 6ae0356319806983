"""The evaluations that a plan's lists ask for beside the main one."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, cast

from sequester.plan.evaluation import Criterion
from sequester.schema.results import Where

if TYPE_CHECKING:
    from sequester.plan.plan import Plan


@dataclass(frozen=True)
class Variant:
    """A comparator, a threshold and a horizon. None stands for the first of its list."""

    against: str | None = None
    threshold: float | None = None
    horizon: float | None = None

    @property
    def where(self) -> Where:
        """The form in which results name it."""
        return cast(Where, {key: value for key, value in asdict(self).items() if value is not None})


MAIN = Variant()


def variant_of(plan: "Plan", criterion: Criterion) -> Variant:
    """Return the evaluation on which a criterion is judged."""
    evaluation = plan.evaluation
    return Variant(
        None if criterion.against == evaluation.against else criterion.against,
        None if criterion.threshold == evaluation.threshold else criterion.threshold,
        None if criterion.horizon == plan.outcome.horizon else criterion.horizon,
    )


def where_of(plan: "Plan", criterion: Criterion) -> Where:
    """Return all that sets a criterion's value apart from the main results."""
    where = variant_of(plan, criterion).where
    if criterion.subgroup is not None:
        where["subgroup"] = dict(criterion.subgroup)
    if criterion.of_class is not None:
        where["class"] = criterion.of_class
    return where


def further_variants(plan: "Plan") -> list[Variant]:
    """Return each further item with the first of the other lists, and what the goals combine."""
    listed = [
        *(Variant(against=each) for each in plan.evaluation.further_comparators),
        *(Variant(threshold=each) for each in plan.evaluation.further_thresholds),
        *(Variant(horizon=each) for each in plan.outcome.further_horizons),
        *(variant_of(plan, criterion) for _, criterion in plan.evaluation.criteria),
    ]
    return [each for each in dict.fromkeys(listed) if each != MAIN]


def models_of(plan: "Plan", variant: Variant) -> list[str]:
    """Return the model and, if there is one, the comparator."""
    pair = plan.evaluation.pair
    return pair if variant.against is None else [pair[0], variant.against]


def thresholds_of(plan: "Plan", variant: Variant, main: dict[str, float]) -> dict[str, float]:
    """Return each model's threshold. One that has its own keeps it at every further threshold."""
    if variant.threshold is None:
        return main
    evaluation = plan.evaluation
    following = [
        name
        for name in evaluation.models[1:]
        if name not in evaluation.own_thresholds and plan.models[name].registration is None
    ]
    return main | dict.fromkeys([evaluation.model, *following], variant.threshold)
