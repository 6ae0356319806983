"""Gathering the stored results and the trail for the report. This reads no labels."""

import json
from dataclasses import asdict

from sequester.analysis.generalisation.performance_drop import Step, ladder
from sequester.files import Json, remove_others, write_atomically
from sequester.plan.plan import ROLES, Plan
from sequester.schema.results import (
    BenchmarkFile,
    CurvesFile,
    OpenSet,
    SealedSet,
    SetResults,
    Standing,
    open_sets,
)
from sequester.study.evaluation.custody import custody_facts
from sequester.study.evaluation.departures import (
    amended_cases,
    changed_comparator,
    registered_question,
)
from sequester.study.evaluation.goals import verdicts
from sequester.study.gate.freezes import freeze_of
from sequester.study.result_files import cohort_files, read_report_file, read_results
from sequester.study.study import Study
from sequester.trail.records.corrections import reasons
from sequester.trail.records.history import History
from sequester.trail.records.log import events
from sequester.trail.records.looks import Look
from sequester.trail.records.replay import diverging
from sequester.trail.records.standing import (
    amended_looks,
    corrections,
    standings,
    unplanned_updates,
)
from sequester.trail.records.updates import COUNT, comparator_of, has_met_goals, is_update

_MAIN = {"against": "evaluation.against", "horizon": "outcome.horizon"}
_RECORDED = ("n", "metrics", "difference", "goals")


def run_summary(study: Study) -> Json:
    """Summarise the study, and give each cohort its row in `dvc metrics show`."""
    summary = summarise(study, study.refresh_state())
    plan = study.plan
    files = cohort_files(summary["sets"], cohorts=plan.sets_of("external"), task=plan.task)
    for name, text in files.items():
        write_atomically(study.reports / "cohorts" / name, text)
    remove_others(study.reports / "cohorts", keep=files)
    return summary


def summarise(study: Study, history: History) -> Json:
    """Return all that the report shows. Replays and signatures leave it unchanged."""
    plan, folder = study.plan, study.reports
    stored = {role: read_results(folder / role / "results.json") for role in ROLES}
    found = {name: results for role in ROLES for name, results in stored[role]["sets"].items()}
    order = ["train", "validation", *plan.held_out, "external"]
    unmade: SealedSet = {"state": "sealed", "reason": "It has not been evaluated; run `dvc repro`."}
    sets = {name: found.get(name, unmade) for name in order if name in {*found, *plan.held_out}}
    curves = [read_report_file(folder / role / "curves.json", CurvesFile)["sets"] for role in ROLES]
    standing, corrected = standings(history), corrections(history)
    return {
        "plan": json.loads(plan.model_dump_json(by_alias=True, exclude={"compute"})),
        **conclusions(plan, sets),
        "curves": {name: drawn for by_set in curves for name, drawn in by_set.items()},
        "flow": stored["validation"]["flow"],
        "notes": stored["validation"]["notes"],
        "coefficients": stored["validation"].get("coefficients", {}),
        "benchmark": read_report_file(folder / "benchmark" / "results.json", BenchmarkFile),
        "freezes": _freezes(study, history),
        "looks": [
            _look(history, look, standing[look], corrected.get(look), sets)
            for look in history.looks
        ],
        "pooled": _pooled_records(history),
        "custody": custody_facts(history, sets),
        "versions": _versions(history),
        "events": [asdict(event) for event in events(history) if not event.is_routine],
    }


def conclusions(plan: Plan, sets: dict[str, SetResults]) -> Json:
    """Return the sets' results, with the verdicts and the comparisons that follow from them."""
    steps = ladder(_steps(plan, sets), task=plan.task)
    return {"sets": sets, "goals": verdicts(plan, sets), "ladder": steps}


def _steps(plan: Plan, sets: dict[str, SetResults]) -> list[Step]:
    kinds = {"train": "resubstitution", "validation": "validation", "test": "test"}
    return [
        Step(name, kinds.get(name, "cohort"), results, shares_cases=name == "validation")  # type: ignore[arg-type]
        for name, results in open_sets(sets).items()
        if name != "external"
    ]


def _freezes(study: Study, history: History) -> dict[str, Json]:
    """Describe the freeze in force for each held-out set, and the use of its cases."""
    described = {}
    for name in study.plan.held_out:
        freeze = freeze_of(study, history, name)
        if freeze is not None:
            described[name] = {
                "id": freeze.entry.id,
                "time": freeze.entry.time,
                "digest": freeze.digest(),
                "n": freeze.n,
                "looks": history.most_looks(freeze.entry.id),
            }
    return described


def _pooled_records(history: History) -> list[Json]:
    """List every pooled result, so that the original can stand beside an amended one."""
    return [
        {
            "record": entry.id,
            "cohorts": sorted(entry.body["cohorts"]),
            "results": {key: entry.body["results"].get(key) for key in _RECORDED},
        }
        for entry in history.of_kind("pooled")
    ]


def _versions(history: History) -> list[Json]:
    """List the looks under a change plan, each with the registration that it was compared with."""
    judged, unplanned = standings(history), unplanned_updates(history)
    spent = {look: judged[look] for look in history.spent_looks}
    return [
        {
            "registration": look.registration.id,
            "model": look.registration.model,
            "against": comparator_of(look.registration) if is_update(look) else None,
            "count": look.registration.pins.plan[COUNT],
            "met": has_met_goals(history, look, spent),
            "unplanned": unplanned.get(look),
        }
        for look in spent
        if COUNT in look.registration.pins.plan
    ]


def _replay(look: Look, shown: OpenSet | None) -> Json | None:
    """Say where the replay that is shown departs from its look, and why if it is a correction."""
    recorded = look.recorded("bootstrap_ci")
    for entry in recorded[1:]:
        if shown is not None and entry.id == shown.get("record"):
            codes = entry.body.get("corrected")
            return {
                "differs_in": diverging(recorded[0].body["results"], entry.body["results"]),
                "corrected": codes and reasons(codes),
            }
    return None


def _look(
    history: History,
    look: Look,
    standing: Standing,
    corrected: tuple[Standing, str] | None,
    sets: dict[str, SetResults],
) -> Json:
    """Describe a registration, with the results of its look even if they are superseded."""
    entry = look.registration.entry
    shown = open_sets(sets).get(look.registration.set)
    in_force = None if shown is None else shown.get("registration")
    recorded = look.recorded("bootstrap_ci") or look.recorded("evaluate")
    is_superseded = in_force is None or history.look_of.get(in_force) is not look
    # While a correction is shown, the look's own numbers stand beside it. Later they would mislead.
    corrected_results = [each for each in recorded if is_superseded and "corrected" in each.body]
    first = (corrected_results or recorded)[0].body["results"] if recorded else None
    pins = entry.body["pins"]
    return {
        "set": look.registration.set,
        "registration": entry.id,
        "registered": entry.time,
        "actor": entry.actor,
        "commit": entry.commit,
        "looked": look.attempts[0].time if look.is_spent else None,
        "standing": standing,
        "superseded": is_superseded,
        "amends": [original.registration.id for original in amended_looks(history, look)],
        "amendment": amended_cases(history, look),
        "question": registered_question(look),
        "main": {key: look.registration.pins.plan.get(dotted) for key, dotted in _MAIN.items()},
        "comparator_change": changed_comparator(history, look),
        "replay": _replay(look, shown),
        "standing_corrected": corrected and {"was": corrected[0], "why": reasons([corrected[1]])},
        **{
            key: entry.body.get(key)
            for key in ("reason", "changes", "max_looks", "models", "software")
        },
        "digests": {
            "freeze": pins["freeze"],
            "code": pins["code"],
            "training": pins["training"],
            "predictions": {name: each["digest"] for name, each in pins["predictions"].items()},
        },
        "results": first and {key: first.get(key) for key in _RECORDED},
    }
