"""Sampling weights, indeterminate results and imputation: what each of them cannot go with."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sequester.plan.base import PlanError
from sequester.plan.evaluation import ThresholdRule

if TYPE_CHECKING:
    from sequester.plan.plan import Plan


def check_combinations(plan: "Plan") -> None:
    """Refuse a key that one of the three would leave without its usual meaning."""
    evaluation = plan.evaluation
    weight = "data.weight" if plan.data.weight else None
    imputation, codes = (_first_model_with(plan, key) for key in ("imputation", "indeterminate"))
    for option, key in (("weight", weight), ("imputation", imputation), ("indeterminate", codes)):
        if key is not None and option not in plan.task.options:
            raise PlanError(f"does not apply to the {plan.task.name} task; remove it.", key=key)
    _check_rule(plan, codes)
    combined = {"evaluation.combine": evaluation.combine}
    refitted = {
        "a fitted evaluation.threshold": isinstance(evaluation.threshold, ThresholdRule),
        "evaluation.target_population": evaluation.target_population,
        "evaluation.confounder": evaluation.confounder,
    }
    _refuse(imputation, combined | refitted | {weight: weight, codes: codes})
    _refuse(codes, combined | (refitted if evaluation.indeterminate != "exclude" else {}))
    _refuse(
        weight,
        combined
        | refitted
        | {
            "intervals.method": plan.intervals.method != "auto",
            "intervals.resample": plan.intervals.resample != "auto",
            "benchmark.models": plan.benchmark.models,
            "split.test.isolate": plan.split.rule and plan.split.rule.isolate,
            "data.withhold: labels, since weights can tell the outcomes": plan.data.withhold
            == "labels",
        },
    )


def _first_model_with(plan: "Plan", key: str) -> str | None:
    names = [name for name in plan.evaluation.models if getattr(plan.models[name], key)]
    return f"models.{names[0]}.{key}" if names else None


def _check_rule(plan: "Plan", codes: str | None) -> None:
    rule, key = plan.evaluation.indeterminate, "evaluation.indeterminate"
    if codes is not None and rule is None:
        message = f"is missing; say how {codes} counts: exclude, positive, negative or wrong."
        raise PlanError(message, key=key)
    is_registered = any(plan.models[name].registration for name in plan.evaluation.models)
    if codes is None and rule is not None and not is_registered:
        message = f"needs models.{plan.evaluation.model}.indeterminate, the code of such results."
        raise PlanError(message, key=key)


def _refuse(key: str | None, others: Mapping[Any, object]) -> None:
    for other, is_given in others.items():
        if key is not None and is_given:
            raise PlanError(f"cannot be combined with {other}. Change one of them.", key=key)
