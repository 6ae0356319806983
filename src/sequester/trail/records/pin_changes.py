"""Wording every difference between what a registration pinned and the present."""

from sequester.errors import listing
from sequester.files import Json
from sequester.schema.levels import update_level
from sequester.trail.records.freeze import changed_keys
from sequester.trail.records.registration import Outputs, Pins, pinned_path
from sequester.trail.records.sketch import TOLERANCE, Sketch

FIT = "fitted"
LEVEL, DEFAULT_LEVEL = "intervals.level", 0.95
HELD_OUT_KEYS = ("freeze", "predictions")
"""The changes that correcting or withdrawing held-out cases brings."""
_AS_WRITTEN = {
    ".further_comparators": ".against, after its first item,",
    ".further_thresholds": ".threshold, after its first item,",
    ".further_against_thresholds": ".against_threshold, after its first item,",
    ".further_horizons": ".horizon, after its first item,",
    ".further_probabilities": ".probability, after its first item,",
    "evaluation.bands.": "evaluation.subgroups with cuts, number ",
    "evaluation.combine_by": "evaluation.combine.by",
}
"""The keys into which the plan's lists are split, each with what the user wrote."""


def changes(pinned: Pins, present: Pins) -> dict[str, str]:
    """Word each difference, by key. Predictions go unsaid only where their own cause is listed."""
    implied = {key: codes for key, codes in pinned.unpinned_codes.items() if key in present.plan}
    found = changed_keys(implied | pinned.plan, present.plan)
    found = _in_plain_words(found, pinned.plan, present.plan)
    is_as_released = pinned.is_released and pinned.code == present.code_as_released
    if not is_as_released and (files := changed_keys(pinned.code, present.code)):
        found["code"] = f"{listing(map(pinned_path, files))} changed"
    has_cause = bool(found)
    if pinned.freeze != present.freeze:
        found["freeze"] = "the set was frozen again"
    was, now = pinned.outputs, present.outputs
    if was is None or now is None:
        return found
    found |= _of_training(was, now, has_cause=has_cause)
    if now.as_released and (is_corrected(was, now) or (pinned.is_released and "freeze" in found)):
        now = now.as_released
    models = [
        name
        for name in was.predictions
        if name in now.predictions and not any(key.startswith(f"models.{name}.") for key in found)
    ]
    found |= _of_thresholds(was, now, models, listed=found)
    if "freeze" not in found and (others := _differing(was.predictions, now.predictions, models)):
        found["predictions"] = f"the predictions of {listing(others)} are not the registered ones"
    if was.development and now.development and not (has_cause or "training" in found):
        before, after = was.development.predictions, now.development.predictions
        if "predictions" not in found and (others := _differing(before, after, models)):
            found["development"] = (
                f"the predictions of {listing(others)} for the development data are not the "
                "registered ones"
            )
    if was.fitted != now.fitted and found.keys() <= {"freeze"}:
        found[FIT] = "the fitted model is not the registered one"
    return found


def _in_plain_words(found: dict[str, str], was: Json, now: Json) -> dict[str, str]:
    """Reword changes to pinned keys that are derived from others, so none reads as an edit."""
    for derived, written in _AS_WRITTEN.items():
        found = {key: words.replace(derived, written, 1) for key, words in found.items()}
    for key in (key for key in found if key.startswith("data.missing.") and key not in was):
        found[key] = f"{key} now applies, as {now[key]}"
    plans = [
        {k: plan[k] for k in plan if k.startswith("evaluation.updates.")} for plan in (was, now)
    ]
    if comparator_in(was) or not (comparator_in(now) and plans[0] and plans[0] == plans[1]):
        return found
    level = update_level(was.get(LEVEL, DEFAULT_LEVEL), was["evaluation.updates.count"])
    planned = ("evaluation.goals.", *([LEVEL] if now.get(LEVEL, DEFAULT_LEVEL) == level else []))
    rest = {key: words for key, words in found.items() if not key.startswith(planned)}
    return rest | {"evaluation.updates": "the change plan's goals and level now apply"}


def comparator_in(plan: Json) -> str | None:
    """Return the start of the registration that gives a pinned plan's comparator, if one does."""
    return plan.get(f"models.{plan.get('evaluation.against')}.registration")


def is_corrected(was: Outputs, now: Outputs) -> bool:
    """Tell whether 0.1.0 registered the wrong predictions that it made of today's inputs."""
    wrong = now.as_released
    return (
        was.development is None
        and wrong is not None
        and not _differing(was.predictions, wrong.predictions, list(was.predictions))
    )


def _of_training(was: Outputs, now: Outputs, *, has_cause: bool) -> dict[str, str]:
    """Word a change of the training data, unless a changed choice of columns explains it."""
    if was.training == now.training:
        return {}
    if has_cause and None in (was.training, now.training):
        return {}
    if has_cause and was.development and now.development:
        before, after = was.development.columns, now.development.columns
        if all(before[key] == after[key] for key in before.keys() & after.keys()):
            return {}
    elif has_cause:
        return {"training": "the training data changed, or which of its columns are used"}
    return {"training": "the training data changed"}


def _of_thresholds(
    was: Outputs, now: Outputs, models: list[str], *, listed: dict[str, str]
) -> dict[str, str]:
    if any("threshold" in key for key in listed):
        return {}
    if any((name in was.thresholds) != (name in now.thresholds) for name in models):
        return {"evaluation.threshold": "evaluation.threshold applies to other models now"}
    moved = [
        f"the fitted threshold of {name} moved from {before} to {now.thresholds[name]}"
        for name, before in was.thresholds.items()
        if name in models
        and not abs(now.thresholds[name] - before)
        <= TOLERANCE * max(was.predictions[name].scale, abs(before))
    ]
    return {"threshold": "; ".join(moved)} if moved else {}


def _differing(was: dict[str, Sketch], now: dict[str, Sketch], models: list[str]) -> list[str]:
    return [
        name
        for name in models
        if (name in was) != (name in now) or (name in was and not was[name].agrees_with(now[name]))
    ]
