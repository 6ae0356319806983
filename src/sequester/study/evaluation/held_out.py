"""Results on held-out sets, each made inside a recorded look, and their pooling."""

from collections.abc import Mapping
from functools import partial

from sequester.analysis.generalisation.description import describe
from sequester.plan.plan import Plan
from sequester.plan.variants import MAIN, further_variants
from sequester.schema.entries import PooledBody
from sequester.schema.places import part_of
from sequester.schema.results import (
    OpenSet,
    SetResults,
    StageResults,
    Standing,
    as_open,
    open_sets,
)
from sequester.schema.validation import validated
from sequester.study.evaluation.goals import judge_set
from sequester.study.evaluation.measures import by_earlier_use, estimates, full_results
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.look import Opened, look_at
from sequester.study.gate.recorded import AWAITS_POOLING, recorded_result
from sequester.study.gate.sealed import pooling_waits
from sequester.study.gate.signed import signed_result
from sequester.study.models.combining import units
from sequester.study.models.horizons import truth_at
from sequester.study.study import Study
from sequester.trail.ledger.read_only import is_read_only
from sequester.trail.records.history import History
from sequester.trail.records.registration import COHORT_LIST
from sequester.trail.records.replay import agreement
from sequester.trail.records.standing import weakest


def held_out_sets(study: Study, *, role: str, stage: str) -> dict[str, SetResults]:
    """Return a stage's results for each set of a role, or why the set is sealed."""
    current = CurrentState(study)
    results_of = signed_result if study.plan.data.withhold else evaluated
    sets = {name: results_of(current, name, stage=stage) for name in study.plan.sets_of(role)}
    if sets and role == "external" and stage == "bootstrap_ci":
        sets["external"] = _pooled(study, sets)
    return sets


def evaluated(current: CurrentState, name: str, *, stage: str) -> SetResults:
    """Evaluate a set whose labels are at hand, if a registration opens it."""
    if is_read_only():
        return recorded_result(current, name, stage=stage)
    return look_at(current, name, stage=stage, compute=partial(computed, current, name, stage))


def replayed(current: CurrentState, name: str, *, stage: str) -> SetResults:
    """Evaluate a set again under its registration. This is never a first look."""
    compute = partial(computed, current, name, stage)
    return look_at(current, name, stage=stage, compute=compute, replay_only=True)


def computed(current: CurrentState, name: str, stage: str, opened: Opened) -> StageResults:
    """Return what a stage says of a set whose outcomes are given."""
    plan = current.study.plan
    variants = {
        variant: units(truth_at(opened.truth, variant.horizon), scored, plan.evaluation.combine)
        for variant, scored in opened.scored.items()
    }
    cases = variants[MAIN]
    if stage == "evaluate":
        return estimates(
            variants,
            plan,
            name=name,
            hide_cases=plan.data.withhold is not None,
            with_comparators=not opened.is_released,
        )
    development = None
    if current.development.models:
        development = current.development.resubstitution(list(cases.scored.features.columns))
    results = full_results(variants, plan, name=name, development=development)
    return results | {
        "description": describe(cases.scored.features, cases.scored.spellings),
        "reuse": by_earlier_use(cases, plan, opened.earlier_use, name=name),
    }


def _pooled(study: Study, sets: dict[str, SetResults]) -> SetResults:
    """Pool the cohorts only when all are open, so that nobody can pick among them."""
    cohorts = open_sets(sets)
    if sealed := [name for name in (*sets, *study.plan.data.awaited) if name not in cohorts]:
        return {"state": "sealed", "reason": pooling_waits(sealed)}

    results = pooled_results(study.plan, cohorts)
    sources = {name: each["record"] for name, each in cohorts.items()}
    with study.ledger.locked():
        history = study.history()
        same = [
            entry
            for entry in history.of_kind("pooled")
            if entry.body["cohorts"] == sources
            and agreement(entry.body["results"], results) != "diverged"
        ]
        if not same and is_read_only():
            return {"state": "sealed", "reason": AWAITS_POOLING}
        body: PooledBody = {"set": "external", "cohorts": sources, "results": results}
        record = same[0] if same else study.ledger.append("pooled", body)
    standing = pooled_standing(history, {name: each["standing"] for name, each in cohorts.items()})
    return as_open(
        {"state": "open", "standing": standing, "record": record.id}, record.body["results"]
    )


def pooled_results(plan: Plan, cohorts: Mapping[str, OpenSet]) -> StageResults:
    """Pool the cohorts' results. This needs no labels."""
    from sequester.analysis.generalisation.cohorts import pool_cohorts

    pooled = pool_cohorts(cohorts, task=plan.task, level=plan.intervals.level)
    for variant in further_variants(plan):
        parts = {name: part_of(each, variant.where) for name, each in cohorts.items()}
        own = pool_cohorts(parts, task=plan.task, level=plan.intervals.level)
        pooled.setdefault("variants", []).append(own | {"where": variant.where})
    results = validated(pooled, StageResults)
    return results | {"goals": judge_set(plan, "external", results)}


def pooled_standing(history: History, cohorts: dict[str, Standing]) -> Standing:
    """Return the cohorts' weakest standing, unless they were chosen after a look.

    That is so if one that was looked at is left out, or a goal on the pool named other cohorts.
    """
    spent = [look.registration for look in history.looks if look.is_spent]
    is_chosen = any(each.set not in ("test", *cohorts) for each in spent)
    if not history.as_released:
        lists = [each.pins.plan.get(COHORT_LIST) for each in spent]
        is_chosen |= any(listed not in (None, sorted(cohorts)) for listed in lists)
    return "post hoc" if is_chosen else weakest(cohorts.values())
