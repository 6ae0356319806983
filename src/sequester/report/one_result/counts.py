"""A result's counts, as a terminal and a page show them."""

from collections.abc import Mapping
from typing import Any

from sequester.errors import counted
from sequester.schema.indeterminate import INDETERMINATE_RULES
from sequester.schema.results import Assessment

_COUNTED = {
    "subjects": "subject",
    "events": "event",
    "competing_events": "competing event",
    "non_events": "non-event",
    "objects": "object",
    "detections": "detection",
    "structures": "structure",
}


def cases_in_words(result: Assessment) -> str:
    """Say what was counted, what was left out, and under which settings."""
    counts: Mapping[str, Any] = result["counts"]
    parts = [counted(result["n"], "case")]
    for key, noun in _COUNTED.items():
        if counts.get(key) is not None and (key != "subjects" or counts[key] != result["n"]):
            parts.append(counted(counts[key], noun))
    sentences = [", ".join(parts) + "."]
    if "missed" in counts:
        false_alarms = counted(counts["false_alarms"], "false alarm")
        sentences.append(f"Missed {counts['missed']:,}, with {false_alarms}.")
    if "unit" in result:
        sentences.append(f"Distances are in {result['unit']}.")
    for key, lack in (("unlabelled", "label"), ("unscored", "prediction")):
        if counts.get(key):
            sentences.append(f"Left out: {counted(counts[key], 'row')} with no {lack}.")
    if own := result.get("indeterminate"):
        count = counted(own["events"] + own["non_events"], "indeterminate result")
        sentences.append(
            f"{count}, {own['events']:,} with the outcome: {INDETERMINATE_RULES[own['rule']]}."
        )
    if design := result.get("sampling"):
        sentences.append(
            f"Metrics are weighted, and counts are not. The weights sum to "
            f"{design['n_weighted']:,.6g}, and are worth {design['n_effective']:,.0f} cases."
        )
    if "imputations" in result:
        sentences.append(f"Pooled over {result['imputations']} imputations by Rubin's rules.")
    if result.get("threshold") is not None:
        sentences.append(f"Positive at or above {result['threshold']:g}.")
    if result.get("censor_at_horizon"):
        sentences.append(f"Follow-up is censored at time {result['horizon']:.10g}.")
    return " ".join(sentences)


def as_matrix(table: Mapping[str, Any]) -> tuple[list[str], list[list[int]]]:
    """Return a confusion table's classes, and a row of counts for each true one."""
    if "matrix" in table:
        return table["classes"], table["matrix"]
    return ["positive", "negative"], [[table["tp"], table["fn"]], [table["fp"], table["tn"]]]
