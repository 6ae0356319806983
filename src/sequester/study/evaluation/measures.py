"""What each stage computes for one set. The same code serves validation and held-out sets."""

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from sequester.analysis.inputs import Settings
from sequester.errors import counted
from sequester.files import Json
from sequester.plan.plan import Plan
from sequester.progress import progress_bar
from sequester.schema.results import Assessment, EarlierUse, StageResults
from sequester.study.evaluation.goals import judge_set
from sequester.study.models.combining import Units
from sequester.tables import canonical, column_key
from sequester.trail.records.rows import Mask


def settings_of(plan: Plan) -> Settings:
    """Return the plan's choices as the statistics take them."""
    return Settings(
        **plan.intervals.model_dump(), target_prevalence=plan.evaluation.target_prevalence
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


def estimates(cases: Units, plan: Plan, *, name: str, hide_cases: bool = False) -> StageResults:
    """Return point estimates and curves, for the `evaluate` stage.

    `hide_cases` is for readers who know each case's prediction, and must not learn its outcome.
    """
    from sequester.analysis.curves import curves, pooled_in_groups

    results = assessed(cases, replace(settings_of(plan), method="none"), name=name)
    model = pooled_in_groups(cases.truth, cases.scored.model) if hide_cases else cases.scored.model
    drawn = curves(cases.truth, model, level=plan.intervals.level, subject=cases.scored.subject)
    return results | {"curves": drawn}


def full_results(cases: Units, plan: Plan, *, name: str, development: Units | None) -> StageResults:
    """Return all that the `bootstrap_ci` stage says of a set."""
    results = assessed(cases, settings_of(plan), name=name, in_full=True)
    if plan.task.default_threshold is not None and cases.scored.model.threshold is None:
        message = "Some scores lie outside 0 to 1; set evaluation.threshold to judge decisions."
        add_warning(results, "no_threshold", message)
    for column in cases.scored.merged_groups:
        message = f"In {column}, a whole number with and without a final .0 is one group."
        add_warning(results, "groups_merged", message)
    if cases.mixed_outcomes:
        fate = plan.task.mixed_outcomes
        message = (
            f"The rows of {counted(cases.mixed_outcomes, 'subject')} differ in outcome and {fate}."
        )
        add_warning(results, "mixed_outcomes", message)
    return results | {
        "goals": judge_set(plan, name, results),
        "diagnosis": _diagnosis(cases, plan, development),
    }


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
    from sequester.analysis.generalisation.diagnosis import Development, diagnose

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
