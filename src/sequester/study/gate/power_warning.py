"""Warning, before a look is spent, that a goal is unlikely to be met, or to have a value."""

from collections.abc import Iterator, Mapping

import numpy as np

from sequester.errors import counted
from sequester.intervals.bootstrap import normal_quantile, student_quantile
from sequester.plan.criteria import metric_of
from sequester.plan.evaluation import Criterion
from sequester.plan.plan import Plan
from sequester.plan.variants import where_of
from sequester.schema.places import entry_in
from sequester.schema.results import OpenSet, SetResults
from sequester.study.models.store import StoredPredictions
from sequester.study.result_files import read_results
from sequester.study.study import Study
from sequester.terminal import warn
from sequester.trail.records.freeze import Freeze

_UNLIKELY = 0.5


def warn_of_low_power(study: Study, freezes: Mapping[str, Freeze]) -> None:
    """Judge from the plan, the development data and each set's size, and from nothing else."""
    path = study.reports / "validation" / "results.json"
    developed = read_results(path)["sets"] if path.is_file() else {}
    stored = developed.get("validation")
    validation = stored if stored is not None and stored["state"] == "open" else None
    sets = {*freezes, *(["external"] if freezes.keys() - {"test"} else [])}
    criteria = [pair for pair in study.plan.evaluation.criteria if pair[1].set in sets]
    unmet = _unmet_in_development(study) if criteria else {}
    for position, criterion in criteria:
        for doubt in _doubts(study.plan, criterion, unmet, validation):
            warn(f"goal {position} {doubt} {_not_spent(study.plan)}.")
    _warn_of_outliers(study, developed)
    # The chance is worked out for independent cases that are all observed.
    if validation is not None and not (study.plan.data.weight or "imputations" in validation):
        _warn_of_primary_goal(study, freezes, validation)


def _not_spent(plan: Plan) -> str:
    until = "the custodian makes it" if plan.data.withhold else "`dvc repro`"
    return f"The look is not spent until {until}"


def _warn_of_outliers(study: Study, developed: Mapping[str, SetResults]) -> None:
    """Warn of outlying outcomes or errors in development, which held-out data may share."""
    found = {
        warning["code"]: warning["message"]
        for name in ("validation", "train")
        if (results := developed.get(name)) is not None and results["state"] == "open"
        for warning in results.get("warnings", ())
    }
    if message := found.get("outcome_codes") or found.get("heavy_errors"):
        warn(f"in the development data: {message} {_not_spent(study.plan)}.")


def _unmet_in_development(study: Study) -> Mapping[str, str]:
    predictions = StoredPredictions.current(study)
    if predictions is None or not predictions.stored.has_development:
        return {}
    return study.plan.task.unmet_by_outcomes(predictions.stored.development_truth)


def _doubts(
    plan: Plan, criterion: Criterion, unmet: Mapping[str, str], validation: OpenSet | None
) -> Iterator[str]:
    if criterion.set == "external" and len(plan.data.cohorts) == 2:
        level = plan.intervals.level
        yield (
            "rests on pooling two cohorts, which gives a nearly useless interval: it reaches "
            f"{student_quantile(level, 1):.1f} standard errors each way, where one cohort's "
            f"reaches {normal_quantile(level):.1f}. Set a goal for each cohort, under `all`."
        )
    where = where_of(plan, criterion)
    reasons = [unmet[need] for need in metric_of(plan, criterion).needs if need in unmet]
    reasons = [] if "horizon" in where else reasons
    if validation is not None:
        entry = entry_in(validation, where, criterion.metric, difference=criterion.difference)
        if entry and entry["low"] is None and entry["high"] is None:
            reasons.append(entry.get("reason", ""))
    if reasons:
        yield (
            f"may not be evaluable, since the development data give {criterion.metric} no "
            f"interval. {reasons[0]}"
        )


def _warn_of_primary_goal(study: Study, freezes: Mapping[str, Freeze], validation: OpenSet) -> None:
    from sequester.analysis.planning.sizes import PLANNED_METRICS

    held_out = [pair for pair in study.plan.evaluation.criteria if pair[1].set != "validation"]
    for position, criterion in held_out:
        if (
            position != held_out[0][0]
            or criterion.set not in freezes
            or where_of(study.plan, criterion)
        ):
            continue
        cases = freezes[criterion.set].cases
        n = len(np.unique(cases.subjects)) if study.plan.evaluation.combine else len(cases)
        chance = _chance(study.plan, criterion, validation, n=n)
        if chance is not None and chance < _UNLIKELY:
            has_formula = criterion.metric in PLANNED_METRICS and not criterion.difference
            advice = "; `sequester sample-size` shows what would be enough" if has_formula else ""
            warn(
                f"the primary goal ({criterion.metric} in {criterion.set}) has a chance of about "
                f"{chance:.0%} of being met, given the validation results and "
                f"{counted(n, 'case')} like those. {_not_spent(study.plan)}{advice}."
            )


def _chance(plan: Plan, criterion: Criterion, validation: OpenSet, *, n: int) -> float | None:
    from sequester.analysis.planning.goals import chance_of_meeting

    chances = [
        chance_of_meeting(
            plan.task.metrics[criterion.metric],
            validation,
            n=n,
            limit=limit,
            above=is_above,
            level=plan.intervals.level,
            difference=criterion.difference,
        )
        for limit, is_above in ((criterion.above, True), (criterion.below, False))
        if limit is not None
    ]
    known = [chance for chance in chances if chance is not None]
    if len(known) < len(chances):
        return None
    return max(0.0, 1 - sum(1 - chance for chance in known))
