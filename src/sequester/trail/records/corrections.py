"""What release 0.1.0 got wrong. A look that it made shows today's result as a correction."""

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
}
"""What that release did, as a clause in the past tense."""
