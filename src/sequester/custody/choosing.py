"""Which of a set's registrations `look` takes."""

from collections.abc import Iterator
from dataclasses import replace

from sequester.errors import InputError, RefusedError
from sequester.plan.base import is_inner_path
from sequester.study.gate.keys import pinned_keys
from sequester.study.models.store import parse_predictions
from sequester.study.study import Study
from sequester.trail.digests import file_digest
from sequester.trail.records.history import History
from sequester.trail.records.looks import Look
from sequester.trail.records.registration import Registration
from sequester.trail.records.sketch import Sketch


def look_due(study: Study, history: History, name: str) -> Look:
    """Return a look that was cut off, or else the registration of what the study now holds.

    A look that has failed twice no longer stands in the way of others.
    """
    looks = history.looks_of(name)
    for look in looks:
        if look.is_spent and not look.is_complete and not look.replays:
            return look
    in_force = {freeze.digest() for freeze in history.freezes_in_force(name, checked_out=())}
    present = pinned_keys(study.plan, name)
    matching = [
        each
        for each in reversed(looks)
        if history.freezes[each.registration.freeze_id].digest() in in_force
        and not each.changes(replace(each.registration.pins, plan=present, outputs=None))
    ]
    if not matching:
        raise RefusedError(
            f"{name} has no registration of the present plan and freeze. Run `git pull`; if that "
            f"brings none, a developer must run `sequester register {name}` and push."
        )
    unspent = [each for each in matching if not each.is_spent]
    if unspent in ([], matching[:1]):
        return matching[0]
    return next((each for each in unspent if is_at_hand(study, each.registration)), matching[0])


def is_at_hand(study: Study, registration: Registration) -> bool:
    """Tell whether the study holds a registration's files and predictions."""
    try:
        return all(_agreements(study, registration))
    except (OSError, InputError):
        return False


def _agreements(study: Study, registration: Registration) -> Iterator[bool]:
    for name, digest in registration.pins.code.items():
        # What lies outside models/ is never opened here. The predictions stand for it.
        if is_inner_path(name):
            yield file_digest(study.user_models / name) == digest
    development = registration.outputs.development
    by_set = {
        "development": development.predictions if development else {},
    }
    if registration.set in study.plan.sets_with_features:
        by_set[registration.set] = registration.outputs.predictions
    for name, sketches in by_set.items():
        for model in filter(sketches.__contains__, study.plan.evaluation.models):
            content = (study.predictions / model / f"{name}.parquet").read_bytes()
            yield Sketch.of(parse_predictions(content)[1]).agrees_with(sketches[model])
