"""Numbers from development data. The ledger holds none, so they are checked by other means."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sequester.audit.differences import is_reproduced, is_same_where_shared, mismatches
from sequester.audit.snapshot import Snapshot, parsed
from sequester.files import Json
from sequester.schema.results import OpenSet, SetResults, StudyFacts, open_sets
from sequester.study.evaluation.goals import judge_set
from sequester.study.evaluation.measures import assessed, headline_settings, settings_of
from sequester.study.evaluation.stage import development_results
from sequester.study.evaluation.validation import spread_over_splits
from sequester.study.models.development import DevelopmentData
from sequester.study.result_files import estimate_files, result_files
from sequester.trail.checks import Check
from sequester.trail.records.corrections import corrections_in, reasons

_RESULTS = "validation/results.json"
_ADVICE = (
    "It was edited, or is out of date: run `dvc repro`, or "
    "`dvc repro -f -s evaluate@validation bootstrap_ci@validation`."
)
_NEED_NO_RESAMPLING = ("n", "counts", "confusion", "threshold", "numerator", "denominator")


def verify_validation(study: Snapshot, *, recompute: bool, advice: str) -> Check:
    """Compare the files with each other, and with a fresh computation if predictions are here."""
    if problems := _inconsistencies(study):
        return Check("validation", problems)
    current = study.current
    if current is None:
        if not study.sets("validation", "bootstrap_ci"):
            return Check("validation")
        unchecked = "The validation numbers agree with each other, but were not computed again."
        return Check("validation", unchecked=[f"{unchecked} {advice}"])
    fresh, facts = development_results(study, stage="evaluate")
    files = estimate_files(fresh)
    if recompute:
        sets, more = development_results(study, stage="bootstrap_ci")
        files |= result_files(sets, role="validation", task=study.plan.task, more=more)
    problems = _unlike_fresh_files(study, files)
    if problems and (codes := _corrections(study, fresh)):
        correction = (
            f"The validation numbers lack a correction: {reasons(codes)}. Run "
            "`dvc repro -f -s evaluate@validation bootstrap_ci@validation`, then `dvc repro`."
        )
        return Check("validation", unchecked=[correction])
    if not current.development.models:
        return Check("validation", problems)
    if recompute:
        return Check(
            "validation", problems, [] if problems else ["Every number was computed again."]
        )
    problems += _lacking(study, _point_estimates(study, current.development), "a fresh computation")
    problems += mismatches(
        f"reports/{_RESULTS}",
        {"coefficients": study.stored(_RESULTS).get("coefficients", {})},
        {"coefficients": facts.get("coefficients", {})},
        source="the fitted model",
        advice=_ADVICE,
        agree=is_reproduced,
    )
    unchecked = (
        "Of the validation numbers, only point estimates and curves were computed again. "
        "--recompute adds intervals, tests and diagnostics."
    )
    return Check("validation", problems, unchecked=[unchecked])


def _corrections(study: Snapshot, fresh: dict[str, OpenSet]) -> list[str]:
    """Return what the fresh results correct, unless the stored ones are corrected already."""
    stored = corrections_in(study.sets("validation", "evaluate"))
    return sorted(set(corrections_in(fresh)) - set(stored))


def _inconsistencies(study: Snapshot) -> list[str]:
    estimates, results = (study.sets("validation", stage) for stage in ("evaluate", "bootstrap_ci"))
    curves = study.stored("validation/curves.json")["sets"]
    drawn = {name: each | {"curves": curves.get(name)} for name, each in _only(estimates).items()}
    stored = study.stored(_RESULTS)
    more = StudyFacts(flow=stored.get("flow"), notes=stored.get("notes"))
    if "coefficients" in stored:
        more["coefficients"] = stored["coefficients"]
    sets = _only(results, "train")
    if "validation" in sets:
        goals = judge_set(study.plan, "validation", sets["validation"])
        sets["validation"] = sets["validation"] | {"goals": goals}
    task = study.plan.task
    files = estimate_files(drawn) | result_files(sets, role="validation", task=task, more=more)
    problems = [
        problem
        for name, text in files.items()
        for problem in mismatches(
            f"reports/validation/{name}",
            study.stored(f"validation/{name}"),
            parsed(name, text),
            source="the other validation files",
            advice=_ADVICE,
        )
    ]
    return problems + _lacking(study, _estimates_in(_only(estimates)), "estimates.json")


def _only(sets: dict[str, SetResults], *others: str) -> dict[str, OpenSet]:
    """Keep the sets that belong to this role, so that any other shows as a difference."""
    return {
        name: results
        for name, results in open_sets(sets).items()
        if name in ("validation", *others)
    }


def _unlike_fresh_files(study: Snapshot, files: dict[str, str]) -> list[str]:
    """The tables and metrics.json follow exactly from these, and rounding could set them apart."""
    return [
        problem
        for name in ("estimates.json", "curves.json", "results.json")
        if name in files
        for problem in mismatches(
            f"reports/validation/{name}",
            study.stored(f"validation/{name}"),
            parsed(name, files[name]),
            source="a fresh computation",
            advice=_ADVICE,
            agree=is_reproduced,
        )
    ]


def _lacking(study: Snapshot, sets: dict[str, Json], source: str) -> list[str]:
    return mismatches(
        f"reports/{_RESULTS}",
        study.stored(_RESULTS),
        {"sets": sets},
        source=source,
        advice=_ADVICE,
        agree=is_same_where_shared,
    )


def _point_estimates(study: Snapshot, development: DevelopmentData) -> dict[str, Json]:
    plan = study.plan
    settings = replace(settings_of(plan), method="none")
    model, sets = plan.models[plan.evaluation.model], {}
    if development.validated:
        results = assessed(development.validation(), settings, name="validation", in_full=True)
        sets["validation"] = _estimates_in(results)
    if model.is_trained:
        sets["validation"]["splits"] = spread_over_splits(development, plan)
    if model.is_trained or model.saw_development:
        settings = replace(headline_settings(plan), method="none")
        sets["train"] = _estimates_in(
            assessed(development.resubstitution(), settings, name="train")
        )
    return sets


def _estimates_in(results: Mapping[str, Any]) -> Json:
    """Keep the counts and point estimates, which do not depend on the method of the intervals."""
    kept: dict[str, Any] = {}
    for key, value in results.items():
        if key == "estimate" or key in _NEED_NO_RESAMPLING:
            kept[key] = value
        elif isinstance(value, dict) and (inner := _estimates_in(value)):
            kept[key] = inner
    return kept
