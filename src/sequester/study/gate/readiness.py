"""Finding, from the plan and the predictions alone, a mistake that would waste a look."""

import numpy as np

from sequester.analysis.inputs import Prediction, are_probabilities
from sequester.errors import InputError
from sequester.plan.plan import Plan
from sequester.study.models.scored import Scored
from sequester.terminal import warn


def check_readiness(plan: Plan, name: str, scored: Scored) -> None:
    """Refuse a goal that cannot be judged, and a threshold that is off the scores' scale."""
    models = dict(zip(plan.evaluation.models, (scored.model, scored.against), strict=False))
    for model, prediction in models.items():
        if prediction is not None and plan.task.default_threshold is not None:
            _check_threshold(name, model, prediction)
    sets = {name} if name == "test" else {name, "external"}
    for position, criterion in plan.evaluation.criteria:
        judged = [scored.model, scored.against] if criterion.difference else [scored.model]
        needs = plan.task.metrics[criterion.metric].needs
        for prediction in filter(None, judged) if criterion.set in sets else ():
            if lack := _lack(plan, needs, prediction):
                raise InputError(
                    f"Goal {position} is about {criterion.metric}, which needs {lack}. "
                    "Fix that or the goal, then register."
                )


def _lack(plan: Plan, needs: tuple[str, ...], prediction: Prediction) -> str | None:
    risks = prediction.values if prediction.values.ndim == 1 else prediction.values[:, -1]
    lacks = {
        "threshold": (prediction.threshold is None, "evaluation.threshold"),
        **{key: (True, f"outcome.{key}") for key in plan.outcome.lacking(needs)},
        "prevalence": (plan.evaluation.target_prevalence is None, "evaluation.target_prevalence"),
        "probabilities": (not are_probabilities(risks), "predictions that lie from 0 to 1"),
    }
    return next((lacks[need][1] for need in needs if need in lacks and lacks[need][0]), None)


def _check_threshold(name: str, model: str, prediction: Prediction) -> None:
    threshold, scores = prediction.threshold, prediction.values[prediction.scored]
    if threshold is None:
        return
    if are_probabilities(scores) and not 0 <= threshold <= 1:
        raise InputError(
            f"The threshold for {model} is {threshold:g}, but its scores lie from 0 to 1. "
            "Give it on their scale."
        )
    flagged = int(np.sum(scores >= threshold))
    if flagged in (0, len(scores)):
        which = "every" if flagged else "no"
        warn(f"at the threshold {threshold:g}, {model} calls {which} case of {name} positive.")
