"""What each stage computes for one set. The same code serves validation and held-out sets."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from sequester.analysis.inputs import Prediction, Settings
from sequester.errors import counted
from sequester.files import Json
from sequester.limits import FEWEST_IN_LEVEL
from sequester.plan.plan import Plan
from sequester.plan.variants import MAIN, Variant, models_of, variant_of
from sequester.progress import progress_bar
from sequester.schema.places import SHARED_CURVES, curve_name
from sequester.schema.results import Assessment, Curve, EarlierUse, StageResults, VariantResults
from sequester.study.evaluation.goals import judge_set
from sequester.study.models.combining import Units
from sequester.tables import canonical, column_key
from sequester.trail.records.rows import Mask


def settings_of(plan: Plan) -> Settings:
    """Return the plan's choices as the statistics take them."""
    return Settings(
        **plan.intervals.model_dump(),
        target_prevalence=plan.evaluation.target_prevalence,
        label_thresholds=plan.evaluation.label_thresholds,
    )


def assessed(cases: Units, settings: Settings, *, name: str, in_full: bool = False) -> StageResults:
    """Assess the model, and `in_full` also the comparator and the subgroups."""
    from sequester.analysis.assessment import assess

    scored = cases.scored
    with progress_bar(f"Assessing {name}") as progress:
        results = assess(
            cases.truth,
            scored.model,
            against=scored.against if in_full else None,
            subject=scored.subject,
            subgroups=scored.subgroups if in_full else None,
            settings=settings,
            progress=progress,
        )
    return cast(StageResults, results)


def estimates(
    variants: Mapping[Variant, Units],
    plan: Plan,
    *,
    name: str,
    hide_cases: bool = False,
    with_comparators: bool = True,
) -> StageResults:
    """Return point estimates and curves, for the `evaluate` stage.

    `hide_cases` is for readers who know each case's prediction, and must not learn its outcome.
    """
    from sequester.analysis.curves import curves, pooled_in_groups

    def drawn(cases: Units, model: Prediction) -> dict[str, Curve]:
        model = pooled_in_groups(cases.truth, model) if hide_cases else model
        return curves(cases.truth, model, level=plan.intervals.level, subject=cases.scored.subject)

    main = variants[MAIN]
    results = assessed(main, replace(settings_of(plan), method="none"), name=name)
    found = drawn(main, main.scored.model)
    for variant, cases in variants.items():
        if variant.where.keys() == {"horizon"}:
            own = drawn(cases, cases.scored.model)
            found |= {curve_name(key, horizon=variant.horizon): own[key] for key in own}
        # Where groups of two models' cases overlap, their counts could tell single outcomes.
        elif variant.where.keys() <= {"against"} and with_comparators and not hide_cases:
            own = {} if cases.scored.against is None else drawn(cases, cases.scored.against)
            against = models_of(plan, variant)[-1]
            found |= {
                curve_name(key, against=against): own[key] for key in own if key in SHARED_CURVES
            }
    return results | {"curves": found}


def full_results(
    variants: Mapping[Variant, Units], plan: Plan, *, name: str, development: Units | None
) -> StageResults:
    """Return all that the `bootstrap_ci` stage says of a set."""
    cases, *_ = variants.values()
    results = assessed(cases, settings_of(plan), name=name, in_full=True)
    for variant, own in list(variants.items())[1:]:
        further = _of_variant(own, plan, variant, name=name)
        results.setdefault("variants", []).append(
            cast(VariantResults, further | {"where": variant.where})
        )
    for part in (results, *results.get("variants", ())) if name != "validation" else ():
        _withhold_small_subgroups(part)
    if plan.task.default_threshold is not None and cases.scored.model.threshold is None:
        message = "Some scores lie outside 0 to 1; set evaluation.threshold to judge decisions."
        add_warning(results, "no_threshold", message)
    for column in cases.scored.merged_groups:
        message = f"In {column}, a whole number with and without a final .0 is one group."
        add_warning(results, "groups_merged", message)
    if cases.mixed_outcomes:
        mixed = counted(cases.mixed_outcomes, "subject" if cases.scored.unit is None else "unit")
        message = f"The rows of {mixed} differ in outcome and {plan.task.mixed_outcomes}."
        add_warning(results, "mixed_outcomes", message)
    return results | {
        "goals": judge_set(plan, name, results),
        "diagnosis": _diagnosis(cases, plan, development),
    }


def _of_variant(cases: Units, plan: Plan, variant: Variant, *, name: str) -> Json:
    """Subgroups are assessed again only where a goal asks for one."""
    goals = [each for _, each in plan.evaluation.criteria if variant_of(plan, each) == variant]
    if not any(each.subgroup for each in goals):
        cases = replace(cases, scored=replace(cases.scored, subgroups={}))
    return dict(assessed(cases, settings_of(plan), name=name, in_full=True))


def _withhold_small_subgroups(results: Assessment) -> None:
    """A result for so few cases would all but put their rows in the ledger, for good."""
    for column, levels in results.get("subgroups", {}).items():
        small = [name for name, level in levels.items() if level["n"] < FEWEST_IN_LEVEL]
        for name in small:
            del levels[name]
        if small:
            message = (
                f"{counted(len(small), 'subgroup')} of {column} with fewer than "
                f"{FEWEST_IN_LEVEL} cases went unreported, to keep single cases private."
            )
            add_warning(results, "small_subgroups_withheld", message)


def add_warning(results: Assessment, code: str, message: str) -> None:
    """Add to a set's warnings."""
    results.setdefault("warnings", []).append({"code": code, "message": message})


def headline_settings(plan: Plan) -> Settings:
    """Return settings for the few metrics that side tables show."""
    return replace(settings_of(plan), metrics=plan.task.headline)


def by_earlier_use(cases: Units, plan: Plan, uses: dict[str, Mask], *, name: str) -> EarlierUse:
    """Count the cases that were used before, and assess them apart from the new ones."""
    uses = {use: was_used[cases.first_rows] for use, was_used in uses.items()}
    is_reused = np.any(list(uses.values()), axis=0)
    reuse: EarlierUse = {
        "looked_at": int(uses["looked_at"].sum()),
        "disclosed": int(uses["disclosed"].sum()),
        "developed_on": int(uses["developed_on"].sum()),
    }

    def apart(chosen: Mask, part: str) -> Assessment:
        rows = np.flatnonzero(chosen)
        subset = Units(cases.truth.take(rows), cases.scored.take(rows), cases.first_rows[rows])
        return assessed(subset, settings_of(plan), name=f"{name}, {part} cases")

    if is_reused.any() and not is_reused.all():
        reuse |= {"reused": apart(is_reused, "reused"), "new": apart(~is_reused, "new")}
    return reuse


def _diagnosis(cases: Units, plan: Plan, development: Units | None) -> Json:
    """Diagnose a set's results, unless it has weights or imputations, which that would ignore."""
    from sequester.analysis.generalisation.diagnosis import Development, diagnose

    if cases.truth.sampling is not None or cases.scored.model.imputed is not None:
        return {}
    reference = None
    if development is not None:
        trained_on = development.scored
        reference = Development(
            development.truth, trained_on.model, trained_on.features, trained_on.subject
        )
    scored = cases.scored
    return diagnose(
        cases.truth,
        scored.model,
        features=scored.features,
        subject=scored.subject,
        development=reference,
        target_population=_target_population(plan, scored.features) or None,
        confounder=scored.confounder,
        settings=settings_of(plan),
    )


def _target_population(plan: Plan, features: pd.DataFrame) -> Json:
    """Spell the plan's columns and levels as the typed features have them."""
    spelling = {column_key(column): column for column in features.columns}
    targets = {}
    for column, moments in plan.evaluation.target_population.items():
        target = moments.model_dump(exclude_none=True)
        if moments.shares is not None:
            levels = canonical(pd.Series(list(moments.shares), dtype="string[pyarrow]"))
            target["shares"] = dict(zip(levels, moments.shares.values(), strict=True))
        targets[spelling.get(column_key(column), column)] = target
    return targets
