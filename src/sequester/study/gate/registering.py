"""Registering held-out sets: committing to the present plan before any result is seen."""

from collections.abc import Iterable
from contextlib import suppress

from sequester.errors import AbsentFileError, InputError, RefusedError, counted, suggestion
from sequester.files import Json
from sequester.plan.flat import flat_keys, under
from sequester.plan.plan import Plan
from sequester.plan.reading import plan_as_written
from sequester.schema.entries import RegistrationBody
from sequester.study.gate.amendment import amended_look
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.decision import Open, decide, limit_reached
from sequester.study.gate.power_warning import warn_of_low_power
from sequester.study.gate.readiness import check_ready, check_withheld
from sequester.study.labels.freezing import refuse_changes
from sequester.study.labels.questions import raw_digests
from sequester.study.labels.released import STALE
from sequester.study.models.registered import keep_predictions
from sequester.study.models.store import model_digests
from sequester.study.software import versions
from sequester.study.study import Study
from sequester.terminal import warn
from sequester.trail.records.custody import vault_limit
from sequester.trail.records.folder_copies import record_uses
from sequester.trail.records.freeze import Freeze
from sequester.trail.records.history import History
from sequester.trail.records.registration import Registration
from sequester.trail.records.standing import standings, unplanned_updates


def named_sets(plan: Plan, names: Iterable[str], *, also: Iterable[str] = ()) -> list[str]:
    """Resolve the sets that a command names; `external` stands for every cohort."""
    choices = {name: [name] for name in (*also, *plan.held_out)}
    choices |= {"external": plan.sets_of("external")} if plan.data.external else {}
    chosen = []
    for name in names:
        if name not in choices:
            advice = suggestion(name, choices) if choices else "The plan has none."
            raise InputError(f"{name!r} is no held-out set. {advice}")
        chosen += choices[name]
    return list(dict.fromkeys(chosen))


def register(study: Study, names: list[str], *, reason: str | None) -> dict[str, Json]:
    """Register all of the sets or none. Return each one's registration and standing."""
    current = CurrentState(study)
    with study.ledger.locked():
        history = study.history()
        _require_fresh_predictions(current, history)
        freezes = filter(None, (current.freeze(history, name) for name in names))
        intended = {each.entry.id: current.pins(each) for each in freezes}
        if record_uses(study.ledger, history, intended=intended):
            history = study.refresh_state()
        decisions = {name: decide(current, history, name) for name in names}
        due = [each.freeze for each in decisions.values() if not isinstance(each, Open)]
        bodies = [_registration(current, history, freeze, reason) for freeze in due]
        ids = {
            name: each.look.registration.id
            for name, each in decisions.items()
            if isinstance(each, Open)
        }
        for body in bodies:
            entry = study.ledger.append("registration", body, format=_format(study.plan))
            ids[body["set"]] = entry.id
            keep_predictions(study, Registration(entry))
        history = study.refresh_state()
    warn_of_low_power(study, {body["set"]: history.freezes[body["freeze"]] for body in bodies})
    standing, unplanned = standings(history), unplanned_updates(history)
    for name in names:
        if why := unplanned.get(history.look_of[ids[name]]):
            warn(f"this is no planned update of {name}, since {why}.")
    return {
        name: {
            "registration": ids[name],
            "standing": standing[history.look_of[ids[name]]],
            "is_new": not isinstance(decisions[name], Open),
        }
        for name in names
    }


def _format(plan: Plan) -> int:
    """Return the entry's format: 2 where 0.1.0 must refuse the registration.

    That release would call a planned update post hoc, and look at a vault's set itself.
    """
    return 2 if plan.data.withhold or plan.evaluation.updates else 1


def _require_fresh_predictions(current: CurrentState, history: History) -> None:
    """Check the raw data too where it is at hand, since DVC may not have run since it changed."""
    predictions = current.predictions
    with suppress(AbsentFileError):
        raw = raw_digests(current.study, history)
        refuse_changes(raw.changes, current.study.plan)
        if predictions is not None and not raw.is_stored_as(predictions.stored.manifest):
            predictions = None
    if predictions is None:
        raise RefusedError(
            "There are no predictions from the present plan and data; run `dvc repro` first."
        )


def _registration(
    current: CurrentState, history: History, freeze: Freeze | None, reason: str | None
) -> RegistrationBody:
    study = current.study
    pins = None if freeze is None else current.pins(freeze)
    if freeze is not None and current.is_behind_vault(freeze):
        raise RefusedError(STALE)
    if freeze is None or pins is None or pins.outputs is None:
        raise RefusedError("The ledger lacks this set's freeze; run `dvc repro -f split` first.")
    # Gathering the inputs finds a wrong column now, before it could waste the look.
    if freeze.set in study.plan.sets_with_features:
        check_ready(current, freeze, pins.outputs.thresholds)
    else:
        check_withheld(current, freeze, pins.outputs)
    if study.plan.is_update:
        _refuse_edited_goals(study, history)
    _check_earlier_use(study, history, freeze, reason)
    earlier = history.looks_of(freeze.set)
    changes = list(earlier[-1].changes(pins).values()) if earlier else []
    original = amended_look(current, history, freeze, pins)
    digests = model_digests(study)
    return {
        "set": freeze.set,
        "freeze": freeze.entry.id,
        "pins": pins.to_json(),
        "models": {model: digests.get(model) for model in study.plan.evaluation.models},
        "max_looks": study.plan.evaluation.max_looks,
        "changes": changes + _raised_limit(study, history, freeze),
        "reason": reason,
        "amends": None if original is None else original.registration.id,
        "params": study.plan_text,
        "software": versions(),
    }


def _refuse_edited_goals(study: Study, history: History) -> None:
    """An update is judged on the change plan's goals, so an edit of the others would be lost."""
    written = under(flat_keys(plan_as_written(study.plan_text)), "evaluation.goals")
    plans = [flat_keys(study.plan), *(look.registration.pins.plan for look in history.looks)]
    if written and all(written != under(plan, "evaluation.goals") for plan in plans):
        raise InputError(
            "An update is judged on evaluation.updates.goals, so the change to evaluation.goals "
            "would have no effect. Undo it; or remove evaluation.updates, for a post hoc look."
        )


def _check_earlier_use(study: Study, history: History, freeze: Freeze, reason: str | None) -> None:
    name, used = freeze.set, history.most_looks(freeze.entry.id)
    if used >= study.plan.evaluation.max_looks:
        raise RefusedError(limit_reached(name, used))
    if (limit := vault_limit(history)) is not None and used >= limit:
        warn(
            f"cases of {name} have had {counted(used, 'look')}, which is all that the vault last "
            "allowed. Only the custodian can raise that."
        )
    uses = history.earlier_use(freeze.entry.id)
    uses["developed_on"] = history.developed_on(
        freeze.entry.id,
        [entry.id for entry in history.of_kind("development")],
        allow_copies=study.plan.data.identical_rows == "warn",
    )
    counts = {use: int(cases.sum()) for use, cases in uses.items()}
    causes = {
        "it has been registered before": bool(history.looks_of(name)),
        f"{counts['looked_at']:,} of its cases have been looked at": counts["looked_at"],
        f"{counts['disclosed']:,} of its cases have been disclosed": counts["disclosed"],
        f"{counts['developed_on']:,} of its cases have served for training or validation": counts[
            "developed_on"
        ],
    }
    if reason is None and any(causes.values()):
        because = " and ".join(cause for cause, holds in causes.items() if holds)
        raise RefusedError(
            f'Registering {name} needs a reason, because {because}. Add --reason "..."; the '
            "reason goes into the ledger and the report."
        )
    if counts["developed_on"]:
        warn(
            f"{counted(counts['developed_on'], 'case')} of {name} served for training or "
            "validation before, so its result is post hoc."
        )


def _raised_limit(study: Study, history: History, freeze: Freeze) -> list[str]:
    limits = [
        look.max_looks
        for look in history.looks
        if history.shared(freeze.entry.id, look.registration.freeze_id).any()
    ]
    limit = study.plan.evaluation.max_looks
    if limits and limit > max(limits):
        return [f"evaluation.max_looks was raised from {max(limits)} to {limit}"]
    return []


def disclose(study: Study, names: list[str], *, reason: str, earlier: bool) -> None:
    """Record that held-out labels or results were seen outside the pipeline."""
    current = CurrentState(study)
    with study.ledger.locked():
        history = study.history()
        freezes = [current.freeze(history, name) for name in names]
        if None in freezes:
            raise RefusedError(f"{names[freezes.index(None)]} is not frozen yet; run `dvc repro`.")
        for freeze in filter(None, freezes):
            study.ledger.append("disclosure", freeze.disclosure(reason, earlier=earlier))
        study.refresh_state()
