"""Results on development data. They need no record, so they can be made as often as wanted."""

import statistics
from dataclasses import replace

from sequester.analysis.generalisation.description import describe
from sequester.intervals.means import no_interval
from sequester.plan.evaluation import ThresholdRule
from sequester.plan.plan import Plan
from sequester.plan.variants import MAIN, further_variants
from sequester.schema.results import MetricSpread, OpenSet, SplitSpread, as_open
from sequester.study.evaluation.measures import (
    add_warning,
    assessed,
    estimates,
    full_results,
    headline_settings,
    settings_of,
)
from sequester.study.models.development import DevelopmentData
from sequester.study.models.store import StoredPredictions


def validation_sets(predictions: StoredPredictions, *, stage: str) -> dict[str, OpenSet]:
    """Return a stage's results for `validation` and, for a model that saw those rows, `train`."""
    plan, development = predictions.stored.plan, DevelopmentData(predictions)
    if not development.validated:
        has_train = development.models and stage != "evaluate"
        return {"train": _resubstitution(development, plan)} if has_train else {}
    cases = {each: development.of(each).validation() for each in (MAIN, *further_variants(plan))}
    if stage == "evaluate":
        return {"validation": as_open({"state": "open"}, estimates(cases, plan, name="validation"))}

    results = full_results(cases, plan, name="validation", development=None)
    # Under a holdout only some rows validate, but the cohort table is of all that train.
    trained_on = development.resubstitution().scored
    results["description"] = describe(trained_on.features, trained_on.spellings)
    if isinstance(plan.evaluation.threshold, ThresholdRule):
        message = "The threshold was fitted on these cases, so metrics that use it are optimistic."
        add_warning(results, "threshold_fitted_here", message)
    sets: dict[str, OpenSet] = {"validation": as_open({"state": "open"}, results)}
    if plan.models[plan.evaluation.model].is_trained:
        sets["validation"]["splits"] = spread_over_splits(development, plan)
        sets["train"] = _resubstitution(development, plan)
    return sets


def _resubstitution(development: DevelopmentData, plan: Plan) -> OpenSet:
    trained_on = assessed(development.resubstitution(), headline_settings(plan), name="train")
    note = "Resubstitution: the model on its own training rows. No estimate of performance."
    return as_open({"state": "open", "note": note}, trained_on)


def spread_over_splits(development: DevelopmentData, plan: Plan) -> SplitSpread:
    """Summarise each metric over the splits in which it is defined."""
    settings = replace(settings_of(plan), method="none")
    by_split = [assessed(cases, settings, name="a split") for cases in development.splits()]
    spread: dict[str, MetricSpread] = {}
    for name in by_split[0]["metrics"]:
        found = [
            results["metrics"].get(name, no_interval(None))["estimate"] for results in by_split
        ]
        values = [value for value in found if value is not None]
        spread[name] = {
            "mean": statistics.fmean(values) if values else None,
            "sd": statistics.stdev(values) if len(values) > 1 else None,
            "min": min(values, default=None),
            "max": max(values, default=None),
            "undefined_splits": len(found) - len(values),
        }
    return {"method": plan.split.validation.method, "n_splits": len(by_split), "metrics": spread}
