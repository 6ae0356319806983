"""Whether each set that the report shows is still opened by its registration."""

from dataclasses import replace

from sequester.audit.snapshot import Snapshot
from sequester.errors import AbsentFileError, listing
from sequester.study.gate.current_state import CurrentState
from sequester.study.gate.decision import Open, decide
from sequester.study.gate.keys import pinned_keys
from sequester.study.models.named_paths import UnpinnedFileError
from sequester.study.models.used_files import user_files, user_files_as_released
from sequester.study.tracking import awaiting_pull
from sequester.trail.checks import Check
from sequester.trail.ledger.entry import short
from sequester.trail.records.freeze import changed_keys
from sequester.trail.records.registration import Registration, pinned_path


def verify_registrations(study: Snapshot) -> Check:
    """Compare plan, freeze, code and predictions with the registrations, where they are here."""
    current, shown = study.current, _registrations_shown(study)
    problems, absent, unchecked = [], set(), list[str]()
    for registration in shown:
        try:
            changes, not_pulled = _changes_of_code(study, registration)
        except UnpinnedFileError as error:
            if not registration.pins.is_released:
                raise
            changes, not_pulled = [], set()
            unchecked = [f"Release 0.1.0 did not pin all that the model reads. {error}"]
        changes = _changes_of_plan(study, registration) + changes
        absent |= not_pulled
        if current is not None and not (changes or not_pulled):
            freeze = current.freeze(study.history(), registration.set)
            assert freeze is not None
            changes += (
                study.history().look_of[registration.id].changes(current.pins(freeze)).values()
            )
        problems += _no_longer_opens(registration, changes)
    if absent:
        files = listing(map(pinned_path, sorted(absent)))
        unchecked.append(f"These registered files were not compared: {files}. Run `dvc pull`.")
    if current is not None:
        problems += _withheld_looks(current, study)
    elif shown:
        unchecked.append(
            "Predictions, thresholds and training data were not compared with the registrations, "
            "as no current predictions are here. Run `dvc pull` or `dvc repro`."
        )
    return Check("registrations", problems, [], unchecked)


def verify_registered_plans(study: Snapshot) -> Check:
    """Compare plan and freeze alone with the registrations, which is all that an archive allows."""
    problems = [
        problem
        for registration in _registrations_shown(study)
        for problem in _no_longer_opens(registration, _changes_of_plan(study, registration))
    ]
    unchecked = [
        "Data and predictions were not compared with their digests, as an archive does not "
        "hold them. Run `sequester verify` in the study itself."
    ]
    return Check("registrations", problems, [], unchecked)


def _registrations_shown(study: Snapshot) -> list[Registration]:
    """A registration that the ledger lacks is named by the check of the results."""
    look_of = study.history().look_of
    named = [results.get("registration", "") for results in study.shown_open().values()]
    return [look_of[each].registration for each in named if each in look_of]


def _no_longer_opens(registration: Registration, changes: list[str]) -> list[str]:
    if not changes:
        return []
    return [
        f"The report shows {registration.set} under registration {short(registration.id)}, but "
        f"since then {'; '.join(changes)}. Undo that, or run `dvc repro`, which seals the set."
    ]


def _changes_of_plan(study: Snapshot, registration: Registration) -> list[str]:
    history, name = study.history(), registration.set
    present = replace(registration.pins, plan=pinned_keys(study.plan, name), outputs=None)
    changes = list(history.look_of[registration.id].changes(present).values())
    registered = history.freezes[registration.freeze_id].entry.body["columns"]
    freezes = study.freezes_in_force(history, name)
    matched = [freeze for freeze in freezes if freeze.entry.id in study.matched_freezes]
    if all(freeze.entry.body["columns"] != registered for freeze in matched or freezes):
        changes.append("the set was frozen again")
    return changes


def _changes_of_code(study: Snapshot, registration: Registration) -> tuple[list[str], set[str]]:
    """Return the changed files, and the registered ones that DVC has yet to fetch."""
    registered = registration.pins.code
    not_pulled = awaiting_pull(study, registered)
    code: dict[str, str] = {}
    try:
        for model in study.plan.evaluation.models:
            code |= user_files(study, model)
        if registration.pins.is_released and registered == user_files_as_released(study, code):
            return [], set()
    except AbsentFileError:
        if not_pulled:
            return [], set(registered)
    changed = [
        pinned_path(name) for name in changed_keys(registered, code) if name not in not_pulled
    ]
    return [f"{listing(changed)} changed"] if changed else [], not_pulled


def _withheld_looks(current: CurrentState, study: Snapshot) -> list[str]:
    sealed = study.plan.held_out.keys() - study.shown_open().keys()
    decisions = {name: decide(current, study.history(), name) for name in sorted(sealed)}
    advice = "A developer must run" if study.plan.data.withhold else "Run"
    return [
        f"The report shows {name} as sealed, but the ledger holds its look under the present plan. "
        f"{advice} `dvc repro`, or `dvc repro -f -s evaluate@{study.plan.held_out[name]}`."
        for name, decision in decisions.items()
        if isinstance(decision, Open)
        and (decision.look.is_complete if study.plan.data.withhold else decision.look.results)
    ]
