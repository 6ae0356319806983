"""Finding, from the plan and the predictions alone, a mistake that would waste a look."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sequester.analysis.data import Data, factorize, validate_inputs
from sequester.analysis.imputation import count_of
from sequester.analysis.inputs import Prediction, Settings, are_probabilities
from sequester.analysis.metric import Metric
from sequester.analysis.sampled import ALONE_IN_STRATUM
from sequester.analysis.warnings import prediction_warnings
from sequester.errors import InputError, RefusedError, counted, listing, suggestion
from sequester.intervals.bootstrap import normal_quantile
from sequester.intervals.proportions import wilson
from sequester.limits import FEWEST_IN_LEVEL
from sequester.plan.criteria import metric_of
from sequester.plan.evaluation import Criterion
from sequester.plan.plan import Plan
from sequester.plan.variants import Variant, models_of, variant_of
from sequester.ragged import are_equal, is_ragged
from sequester.schema.places import spelled_as
from sequester.study.gate.current_state import CurrentState
from sequester.study.models.combining import units
from sequester.study.models.scored import Scored
from sequester.terminal import warn
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.registration import Outputs

_SUPPLIES = {
    "horizon": "outcome.horizon",
    "within": "outcome.within",
    "tolerance": "outcome.tolerance",
    "threshold": "evaluation.threshold",
    "prevalence": "evaluation.target_prevalence",
    "probabilities": "predictions that lie from 0 to 1",
    "risks": "probabilities other than 0 and 1",
    "risk threshold": "a threshold that is a probability below 1",
}
"""What meets those needs of a metric that are alike in every cohort."""


@dataclass(frozen=True)
class _Judged:
    """What a criterion would be judged on. The outcomes are made up, and nothing rests on them."""

    name: str
    models: list[str]
    data: Data
    cases: list[Any]
    are_alike: bool
    """Whether there are two models, with the same predictions."""


def check_ready(current: CurrentState, freeze: Freeze, thresholds: dict[str, float]) -> None:
    """Check a set's goals against the study as it is."""
    assert current.predictions is not None
    variants, stored = current.every_variant(freeze, thresholds), current.predictions.stored
    check_readiness(current.study.plan, freeze.set, variants, stored.manifest.classes)


def check_readiness(
    plan: Plan, name: str, variants: Mapping[Variant, Scored], classes: list[str] | None = None
) -> None:
    """Refuse a goal that cannot be judged, and warn of one that would mean little."""
    doubts = [
        doubt
        for variant, scored in variants.items()
        for doubt in _check_variant(plan, name, variant, scored, classes)
    ]
    for doubt in dict.fromkeys(doubts):
        warn(doubt)


def _check_variant(
    plan: Plan, name: str, variant: Variant, scored: Scored, classes: list[str] | None
) -> Iterator[str]:
    count_of(scored.model, scored.against)
    models, data = models_of(plan, variant), _with_blank_outcomes(plan, scored)
    for model, prediction in zip(models, data.models, strict=True):
        # A version that was registered before the set came has no predictions, and can get none.
        if model == plan.evaluation.model or plan.models[model].registration is None:
            _check_predictions(name, model, prediction.prediction)
    sets = {name} if name == "test" else {name, "external"}
    place = name if variant.against is None else f"{name}, against {variant.against}"
    yield from (f"in {place}: {message}" for _, message in prediction_warnings(data))
    for position, criterion in plan.evaluation.criteria:
        if criterion.set not in sets or variant_of(plan, criterion) != variant:
            continue
        metric, goal = metric_of(plan, criterion), f"{position} is about {criterion.metric}"
        if criterion.of_class is not None and spelled_as(classes or (), criterion.of_class) is None:
            advice = suggestion(criterion.of_class, classes or ())
            raise InputError(f"Goal {position} names the class {criterion.of_class!r}. {advice}")
        part, own = scored, data
        if criterion.of_class is not None and not plan.task.is_ragged:
            settings = Settings(label_thresholds=plan.evaluation.label_thresholds)
            tables = plan.task.separate_classes(data, settings)
            if not tables:
                yield from (f"goal {goal}, {each}" for each in _doubts_of_bounds(criterion, metric))
                continue
            own = tables[str(spelled_as(tables, criterion.of_class))]
        if criterion.subgroup is not None:
            part = _in_subgroup(plan, name, position, criterion.subgroup, scored)
            own = _with_blank_outcomes(plan, part)
        judged = _judged(
            plan, name, models, own if criterion.difference else own.first_model(), part
        )
        for obstacle in _obstacles(plan, criterion, metric, judged):
            raise InputError(f"Goal {goal}, {obstacle} Fix that or the goal, then register.")
        found = [*_doubts_of_bounds(criterion, metric), *_doubts(plan, criterion, metric, judged)]
        yield from (f"goal {goal}, {doubt}" for doubt in found)


def _in_subgroup(
    plan: Plan, name: str, position: int, subgroup: dict[str, str], scored: Scored
) -> Scored:
    """Return the rows of a goal's subgroup, which must be large enough to be reported."""
    ((column, wanted),) = subgroup.items()
    key = str(spelled_as(scored.subgroups, column))
    blank = plan.task.blank_truth(scored.model.values, plan.outcome.model_dump())
    cases = units(blank, scored, plan.evaluation.combine).scored
    codes, levels = factorize(cases.subgroups[key], len(cases.model), column)
    level = spelled_as(levels, wanted)
    if level is None or (codes[cases.model.scored] == levels.index(level)).sum() < FEWEST_IN_LEVEL:
        raise InputError(
            f"Goal {position} is about {column} {wanted!r}, of which {name} has fewer than "
            f"{FEWEST_IN_LEVEL} cases. Its levels are {listing(map(repr, levels), most=12)}."
        )
    codes, levels = factorize(scored.subgroups[key], len(scored.model), column)
    return scored.take(np.flatnonzero(codes == levels.index(level))) if level in levels else scored


def check_withheld(current: CurrentState, freeze: Freeze, outputs: Outputs) -> None:
    """Check what can be without a set's features. The vault does the rest, before the look."""
    if lacking := [key for key in current.used_columns(freeze) if key not in freeze.columns]:
        raise InputError(
            f"The plan uses {listing(lacking)}, which the vault's table of {freeze.set} lacks. "
            f"It has: {listing(freeze.columns, most=30)}."
        )
    if None in (outputs.fitted or {}).values():
        raise RefusedError("data/models lacks the fitted model; run `dvc pull` or `dvc repro`.")


def _with_blank_outcomes(plan: Plan, scored: Scored) -> Data:
    """Put the predictions through the checks and the combining that the look will apply."""
    blank = plan.task.blank_truth(scored.model.values, plan.outcome.model_dump())
    cases = units(blank, scored, plan.evaluation.combine)
    return validate_inputs(
        cases.truth, cases.scored.model, cases.scored.against, cases.scored.subject
    )


def _judged(plan: Plan, name: str, models: list[str], data: Data, scored: Scored) -> _Judged:
    usable = data.take(data.usable)
    cases = usable.cases(Settings(target_prevalence=plan.evaluation.target_prevalence))
    values = [model.prediction.values for model in usable.models]
    if plan.task.is_ragged and scored.against is not None:  # Measured against nothing, all agree.
        values = [each.values[data.usable] for each in (scored.model, scored.against)]
    are_alike = len(values) > 1 and are_equal(*values)
    return _Judged(name, models[: len(cases)], usable, cases, are_alike)


def _check_predictions(name: str, model: str, prediction: Prediction) -> None:
    if not prediction.scored.any():
        raise InputError(f"{model} has no prediction for any case of {name}. Supply them first.")
    threshold, values = prediction.threshold, prediction.values[prediction.scored]
    if threshold is None:
        return
    risks = np.vstack(list(values))[:, -1] if is_ragged(values) else np.atleast_2d(values.T)[-1]
    if are_probabilities(risks) and not 0 <= threshold <= 1:
        raise InputError(
            f"The threshold for {model} is {threshold:g}, but its scores lie from 0 to 1. "
            "Give it on their scale."
        )


def _obstacles(plan: Plan, criterion: Criterion, metric: Metric, judged: _Judged) -> Iterator[str]:
    """Say why the criterion would have no interval, or none that could clear its bound."""
    if metric.if_calibrated is not None:
        yield "which has no interval to judge it by. The Brier score has one."
    for need in filter(_SUPPLIES.__contains__, metric.needs):
        for model, cases in zip(judged.models, judged.cases, strict=True):
            if need in cases.unmet:
                yield f"which needs {_SUPPLIES[need]}{_for(model, judged)}."
    if criterion.difference and "risk threshold" in metric.needs:
        first, second = (model.prediction.threshold for model in judged.data.models)
        if first != second:
            yield (
                f"which cannot be compared at two thresholds ({first:g} and {second:g}), since "
                "they weigh errors differently."
            )
    low, high = metric.range(difference=criterion.difference)
    if criterion.above == high or criterion.below == low:
        yield f"which lies from {low:g} to {high:g}, so no limit can clear its bound."
    if judged.data.truth.sampling is not None and metric.influence is None:
        yield "which has no design-based interval to judge it by."
    if not _pools_without(plan, criterion):
        yield from _lacks_in_set(plan, criterion, metric, judged)


def _for(model: str, judged: _Judged) -> str:
    return f" for {model}" if len(judged.models) > 1 else ""


def _pools_without(plan: Plan, criterion: Criterion) -> bool:
    """Tell whether the goal would still have a value, were one cohort to give none."""
    return criterion.set == "external" and len(plan.data.cohorts) > 2


def _lacks_in_set(
    plan: Plan, criterion: Criterion, metric: Metric, judged: _Judged
) -> Iterator[str]:
    data, where = judged.data, f"which has no interval in {judged.name}"
    if not len(data):
        yield f"{where}: no case has a prediction from both models."
        return
    for need in filter(plan.task.prediction_needs.__contains__, metric.needs):
        for model, cases in zip(judged.models, judged.cases, strict=True):
            if need in cases.unmet:
                yield f"{where}{_for(model, judged)}. {cases.unmet[need]}"
    if len(data) == 1 or (data.subject is not None and np.ptp(data.subject) == 0):
        yield f"{where}, since it would rest on one subject."
    if (sampling := data.truth.sampling) is not None and sampling.lacks_variance:
        yield f"{where}. {ALONE_IN_STRATUM}"
    if criterion.difference:
        first, second = (model.prediction for model in data.models)
        same_rule = "threshold" not in metric.needs or first.threshold == second.threshold
        if same_rule and judged.are_alike:
            yield f"but both models give the same predictions in {judged.name}."


def _doubts_of_bounds(criterion: Criterion, metric: Metric) -> Iterator[str]:
    """Say why meeting the criterion would not show that the model is good."""
    above, below = criterion.above, criterion.below
    chance = None if criterion.difference or callable(metric.chance) else metric.chance
    if wrong_side := metric.wrong_side(above, below, criterion.difference):
        yield wrong_side
    elif metric.ideal is not None:
        if criterion.difference and None in (above, below):
            yield f"which is best at {metric.ideal:g}, so neither sign of a difference is better."
    elif chance is not None and above is not None and above < chance:
        yield f"which is {chance:g} by chance, so a useless model could meet it."


def _doubts(plan: Plan, criterion: Criterion, metric: Metric, judged: _Judged) -> Iterator[str]:
    """Say why the criterion may well come out undefined, or cannot be met in this set."""
    if _pools_without(plan, criterion):
        yield from _lacks_in_set(plan, criterion, metric, judged)
    if metric.fails_on_certainty and len(judged.data):
        for model, each in zip(judged.models, judged.data.models, strict=True):
            is_certain = np.isin(each.prediction.values, (0, 1)).reshape(len(judged.data), -1)
            if certain := int(is_certain.any(axis=1).sum()):
                yield (
                    f"and {model} gives a probability of exactly 0 or 1 to "
                    f"{counted(certain, 'case')} of {judged.name}. If one proves wrong, the goal "
                    "is not evaluable."
                )
    if metric.denominator and criterion.set == judged.name and not criterion.difference:
        n = len(judged.data)
        best = wilson(n, n, normal_quantile(plan.intervals.level))[0]
        if criterion.above is not None and best <= criterion.above:
            yield (
                f"but with {counted(n, 'case')} even a model that makes no error has a lower "
                f"limit of only about {best:.3f}."
            )
