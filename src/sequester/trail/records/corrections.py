"""What release 0.1.0 got wrong. A look that it made shows today's result as a correction."""

CORRECTED_RELEASE = "0.1.0"

REASONS = {
    # Of predictions. A model's `Output.as_released` names the code.
    "missing_code_scored": "a code for a missing prediction was taken for a score",
    # Of statistics. Results that a correction bears on carry a warning with its code.
    "scores_are_classes": "predictions of only 0 and 1 were judged as if they were risks",
    "probabilities_clipped": "rounding error past 0 or 1 left the metrics of probabilities out",
    "controls_at_horizon": "cases whose follow-up ended at the horizon did not count as controls",
    "times_tied": "times that differ only by rounding error were not tied",
}
"""What that release did, as a clause in the past tense."""
