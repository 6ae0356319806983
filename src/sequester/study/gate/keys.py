"""The keys of the plan that a registration pins."""

from sequester.files import Json
from sequester.study.plan.evaluation import DEFAULT_THRESHOLD, ThresholdRule
from sequester.study.plan.flat import flat_keys, under
from sequester.study.plan.whole import Plan
from sequester.tables import column_key


def pinned_keys(plan: Plan, name: str) -> Json:
    """Return the plan's keys that bear on one set.

    So a new title, another cohort, a model that is not evaluated, or another set's goal seals
    nothing. The keys that decide the set's membership are pinned by its freeze.
    """
    evaluation, keys = plan.evaluation, flat_keys(plan)
    sections = ["outcome", "evaluation", "intervals", *_missing_code_keys(plan)]
    sections += [f"models.{model}" for model in evaluation.models]
    if any(plan.models[model].is_trained for model in evaluation.models):
        sections.append("split.seed")
    if isinstance(evaluation.threshold, ThresholdRule):
        sections.append("split.validation")
    elsewhere = [
        f"models.{model}.predictions.{other}"
        for model in evaluation.models
        for other in ("development", *plan.held_out)
        if other != name
    ]
    unpinned = under(keys, "evaluation.goals", "evaluation.max_looks", *elsewhere)
    pinned = {key: value for key, value in under(keys, *sections).items() if key not in unpinned}
    if plan.outcome.task == "binary" and evaluation.threshold is None:
        pinned["evaluation.threshold"] = DEFAULT_THRESHOLD
    return pinned | _goal_keys(plan, name)


def _missing_code_keys(plan: Plan) -> list[str]:
    features = [plan.models[model].features for model in plan.evaluation.models]
    if None in features:
        return ["data.missing"]
    named = [*plan.outcome.columns, *plan.evaluation.columns]
    used = {column_key(column) for columns in (named, *features) for column in columns or ()}
    return [f"data.missing.{column}" for column in plan.data.missing if column_key(column) in used]


def _goal_keys(plan: Plan, name: str) -> Json:
    """Pin the goals that a set takes part in, whole and with their places in the order."""
    names = {name} if name == "test" else {name, "external"}
    criteria = plan.evaluation.criteria
    positions = {position for position, criterion in criteria if criterion.set in names}
    pinned: Json = {}
    for position, criterion in criteria:
        if position in positions:
            described = criterion.model_dump(exclude_defaults=True)
            pinned.setdefault(f"evaluation.goals.{position}", []).append(described)
            if criterion.set == "external":
                pinned["data.external"] = sorted(plan.data.external)
    return pinned
