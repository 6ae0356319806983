"""The report's contents with made-up held-out outcomes. It reads no label, and records nothing."""

import numpy as np

from sequester.errors import RefusedError
from sequester.files import Json
from sequester.plan.variants import MAIN
from sequester.schema.results import AboutOpenSet, as_open, open_sets
from sequester.study.evaluation.held_out import computed, pooled_results
from sequester.study.evaluation.summary import conclusions, summarise
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.look import Opened
from sequester.study.gate.readiness import check_ready
from sequester.study.study import Study
from sequester.trail.records.history import History
from sequester.trail.records.standing import weakest


def rehearsed(study: Study) -> Json:
    """Return a summary in which each held-out set that is still sealed has made-up results."""
    plan, current, history = study.plan, CurrentState(study), study.history()
    if current.predictions is None:
        raise RefusedError(
            "There are no predictions from the present plan and data; run `dvc repro` first."
        )
    summary = summarise(study, history)
    sets, curves = summary["sets"], summary["curves"]
    names = [name for name in plan.held_out if sets[name]["state"] != "open"]
    if not names:
        raise RefusedError("No held-out set is sealed, so there is nothing to rehearse.")
    for name in names:
        opened = _made_up(current, history, name)
        curves[name] = computed(current, name, "evaluate", opened)["curves"]
        is_used = any(cases.any() for cases in opened.earlier_use.values())
        about: AboutOpenSet = {
            "state": "open",
            "standing": "post hoc" if is_used else "pre-specified",
        }
        sets[name] = as_open(about, computed(current, name, "bootstrap_ci", opened))
    if set(names) & set(plan.data.external) and not plan.data.awaited:
        cohorts = open_sets({name: sets[name] for name in plan.data.external})
        about = {
            "state": "open",
            "standing": weakest(each["standing"] for each in cohorts.values()),
        }
        sets["external"] = as_open(about, pooled_results(plan, cohorts))
    return summary | conclusions(plan, sets) | {"made_up": names}


def _made_up(current: CurrentState, history: History, name: str) -> Opened:
    plan, freeze = current.study.plan, current.freeze(history, name)
    if name not in plan.sets_with_features:
        raise RefusedError(f"The vault withholds all of {name}, so it has no cases to rehearse on.")
    if freeze is None or current.pins(freeze).outputs is None:
        raise RefusedError(f"{name} is not stored as it was frozen; run `dvc repro` first.")
    assert current.predictions is not None
    thresholds = current.development.thresholds
    check_ready(current, freeze, thresholds)
    scored = current.every_variant(freeze, thresholds)
    options = plan.outcome.model_dump() | {"classes": current.predictions.stored.manifest.classes}
    rng = np.random.default_rng([plan.intervals.seed, *name.encode()])
    truth = plan.task.made_up_truth(scored[MAIN].model.values, options, rng)
    earlier_use = history.earlier_use(freeze.entry.id, before=None)
    return Opened(truth, scored, is_released=False, earlier_use=earlier_use)
