"""What release 0.1.0 got wrong. A look that it made shows today's result as a correction."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sequester.trail.records.replay import diverging

CORRECTED_RELEASE = "0.1.0"

REASONS = {
    # Of standings and of the count of earlier uses. `standing.corrections` finds these.
    "development_not_counted": "cases that had served for training or validation counted as fresh",
    "renumbering_missed": "cases lost their history when their ids were saved another way",
    "cohort_list_pinned": "adding a cohort counted as a change of plan for the other sets",
    # Of predictions. A model's `Output.as_released` names the code.
    "missing_code_scored": "a code for a missing prediction was taken for a score",
    "time_taken_for_risk": "a wrapped model's predicted survival time was taken for a risk",
    "no_reference_level": "a wrapped Cox model was fitted with no reference level for categories",
    # Of statistics. Results that a correction bears on carry a warning with its code.
    "scores_are_classes": "predictions of only 0 and 1 were judged as if they were risks",
    "probabilities_clipped": "rounding error past 0 or 1 left the metrics of probabilities out",
    "controls_at_horizon": "cases whose follow-up ended at the horizon did not count as controls",
    "groups_merged": "a subgroup that was written both as 1 and as 1.0 counted as two",
    "times_tied": "times that differ only by rounding error were not tied",
}
"""What that release did, as a clause in the past tense."""


def reasons(codes: Iterable[str]) -> str:
    """Word corrections as a clause. A later release may have recorded a code that is not here."""
    return f"in release {CORRECTED_RELEASE}, {'; '.join(REASONS.get(code, code) for code in codes)}"


def corrections_in(results: Mapping[str, Any]) -> list[str]:
    """Return the codes by which results say that 0.1.0 would have got them wrong."""
    return sorted(set(_warning_codes(results)) & REASONS.keys())


def explaining(recorded: Mapping[str, Any], present: Mapping[str, Any]) -> list[str]:
    """Return the corrections that bear on results which differ from what 0.1.0 recorded."""
    codes = corrections_in(present)
    if not codes and all(place.startswith("reuse.") for place in diverging(recorded, present)):
        return ["renumbering_missed"]
    return codes


def _warning_codes(results: Mapping[str, Any]) -> Iterator[str]:
    for key, value in results.items():
        if key == "warnings" and isinstance(value, list):
            yield from (warning["code"] for warning in value)
        elif isinstance(value, Mapping):
            yield from _warning_codes(value)
