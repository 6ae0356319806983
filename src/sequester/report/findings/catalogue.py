"""Every finding's code, title and advice. A code never changes its meaning."""

from dataclasses import dataclass
from enum import IntEnum


class Severity(IntEnum):
    """How much a finding bears on the conclusion."""

    SERIOUS = 0
    CAUTION = 1
    NOTE = 2


@dataclass(frozen=True)
class Finding:
    """One thing found in one set. Among those of a code, the one of greater `size` leads."""

    code: str
    severity: Severity
    set: str | None
    text: str
    size: float = 0.0


@dataclass(frozen=True)
class Kind:
    """What all findings of one code have in common."""

    title: str
    advice: str


def serious_if(is_serious: bool) -> Severity:
    """Choose between a serious finding and a caution."""
    return Severity.SERIOUS if is_serious else Severity.CAUTION


_RECALIBRATE = "Recalibrate on local cases before risks guide decisions, and test on new ones."
_CORRECT_OFFSET = "Correct the offset on local cases, and test on new ones."

# In order of precedence among findings of equal severity.
KINDS = {
    "post_hoc": Kind(
        "Results are post hoc",
        "The model or the plan may have been shaped by these cases. Confirm it on new ones.",
    ),
    "replay_diverged": Kind(
        "A replay gave other numbers",
        "Compare the software versions in the trail, and say which result you rely on.",
    ),
    "corrected": Kind(
        "An earlier release was wrong",
        "No look was spent. Tell whoever relied on the earlier report.",
    ),
    "question_changed": Kind(
        "The question has changed",
        "The goals answer the question as it was registered. Restore it, or report both.",
    ),
    "planned_reuse": Kind(
        "The cases had served earlier versions",
        "Report every version's result, and confirm the model on new cases when you can.",
    ),
    "model_unwrapped": Kind(
        "The model ran with the custodian's rights",
        "Have its code and files reviewed, and set a wrapper in the vault's policy.",
    ),
    "comparator_changed": Kind(
        "The comparator has changed",
        "The difference is not from the model that was registered before. To compare with that "
        "one, supply its predictions as a table.",
    ),
    "cases_reused": Kind(
        "Cases were used before",
        "Results on reused cases tend to flatter a model. Rely on the new cases.",
    ),
    "goal_reversed": Kind(
        "A goal asks for a bad result",
        "Meeting it does not show that the model is good. Correct the goal before the look; "
        "afterwards, read the interval itself.",
    ),
    "outcome_codes": Kind(
        "Missing outcomes may be counted as values",
        "Such codes distort the fit and every metric. Settle this before a look is spent.",
    ),
    "other_unit": Kind(
        "Outcomes may be in another unit",
        "No metric of this set means anything until the units agree. If they do agree, "
        "recalibrate on local cases, and test on new ones.",
    ),
    "data_note": Kind(
        "The pipeline warned about the data",
        "Check the cause before relying on the results.",
    ),
    "predictions_suspect": Kind(
        "The predictions may be misread",
        "Check the columns, their scale and the threshold before relying on the results.",
    ),
    "isolated_test_drop": Kind(
        "The model leans on a confounder",
        "Remove the features that carry the confounder, or train on data balanced for it.",
    ),
    "no_better_than_chance": Kind(
        "Ranking is not shown to beat chance",
        "Check the direction of the score and the coding of the outcome, then the set's size.",
    ),
    "predictions_reversed": Kind(
        "Predictions do not rise with the outcome",
        "Check the direction of the predictions and the coding of the outcome. A probability "
        "must be that of the event, not of staying free of it.",
    ),
    "no_better_than_mean": Kind(
        "Predictions are not shown to beat the mean",
        "Check that predictions and outcomes have the same unit, then the bias and the set's size.",
    ),
    "error_rise": Kind(
        "Errors are larger in new cases",
        "Look at the features that shifted most, and at how the outcome was measured there.",
    ),
    "discrimination_drop": Kind(
        "Ranking is worse in new cases",
        "Look for a shortcut among the features that shifted most. A narrower range of cases "
        "also lowers discrimination.",
    ),
    "performance_drop": Kind(
        "Results are worse in new images",
        "Compare scanners, protocols and the labelling, and read each class's result.",
    ),
    "missed_structures": Kind(
        "Structures are missed altogether",
        "A miss counts as no overlap and as the image's diagonal, and can dominate the distances.",
    ),
    "false_structures": Kind(
        "Absent structures are drawn",
        "Dice and the distances leave these cases out. Read the false alarm rate beside them.",
    ),
    "detections_capped": Kind(
        "Some detections were left out",
        "Settle outcome.max_detections before a look is spent.",
    ),
    "rare_classes": Kind(
        "Some classes have few objects",
        "Rely on the lower limit more than on the estimate, and read each class's result.",
    ),
    "confounded": Kind(
        "A confounder explains part of the result",
        "The result within levels is the one to expect where the confounder does not vary.",
    ),
    "worse_than_comparator": Kind(
        "The comparator does better",
        "Weigh this against any metric in which the model does better, and any planned margin.",
    ),
    "no_net_benefit": Kind(
        "Using the model is not shown to help",
        "At this threshold, treating all or none may do as well. Read the decision curve.",
    ),
    "risks_too_low": Kind("Risks are too low", _RECALIBRATE),
    "risks_too_high": Kind("Risks are too high", _RECALIBRATE),
    "predictions_too_low": Kind("Predictions are too low", _CORRECT_OFFSET),
    "predictions_too_high": Kind("Predictions are too high", _CORRECT_OFFSET),
    "too_few_events": Kind(
        "A set is too small",
        "Draw no conclusion from these cases alone. Where outcomes are classes, "
        "`sequester sample-size` tells how many are needed.",
    ),
    "subgroup_gap": Kind(
        "Subgroups differ",
        "Subgroup results are descriptive. Treat this as a lead, and confirm it on new cases.",
    ),
    "only_ranking_holds": Kind(
        "Ranking carries over, but decisions do not",
        "The model may be usable there with a threshold or calibration of its own, which must "
        "then be tested on new cases.",
    ),
    "no_better_than_majority": Kind(
        "Accuracy does not beat guessing the majority",
        "Accuracy says little here. Read the result for each class.",
    ),
    "risks_too_extreme": Kind(
        "Risks are too extreme",
        "This is usual after overfitting. Shrink the model, or recalibrate it.",
    ),
    "risks_too_modest": Kind("Risks vary too little", _RECALIBRATE),
    "predictions_too_extreme": Kind(
        "Predictions are too extreme",
        "This is usual after overfitting. Shrink the model, or recalibrate it.",
    ),
    "predictions_too_modest": Kind(
        "Predictions vary too little",
        "This is usual after too much shrinkage or averaging. Penalise less, or recalibrate.",
    ),
    "miscalibrated": Kind("Probabilities are off", "Read the calibration plot. " + _RECALIBRATE),
    "difference_within_noise": Kind(
        "A difference is within noise",
        "This shows neither that the model is better nor that the two are equal.",
    ),
    "site_shortcut": Kind(
        "The site could serve as a shortcut",
        "A model trained or scored on these sites together would gain from recognising the "
        "site. Keep results by site, and never merge the cases.",
    ),
    "cohorts_differ": Kind(
        "The cohorts disagree",
        "The pooled mean does not tell what a new site will see. Read each cohort's result.",
    ),
    "resubstitution_gap": Kind(
        "The model overfits",
        "Quote no result from the training rows. More cases or a simpler model may help.",
    ),
    "incomplete_cases": Kind(
        "Some cases were not evaluated",
        "Such cases are seldom a random few. Say why, and read any worst case beside the result.",
    ),
    "amended": Kind(
        "Cases were changed or withdrawn after a look",
        "Judge the reason in the trail, and report both results.",
    ),
    "disclosed": Kind(
        "Held-out data was seen outside the recorded looks",
        "Whatever is registered on these cases afterwards is post hoc.",
    ),
    "superseded_look": Kind(
        "Other looks are superseded",
        "Their results are in the trail, and belong in any account of this study.",
    ),
    "heavy_errors": Kind(
        "A few errors are much larger than the rest",
        "If they are real, rely on the mean absolute error or the share within a tolerance, "
        "whose intervals hold best.",
    ),
    "grouping_loss": Kind(
        "Equal scores hide unequal risks",
        "Exploratory: the features hold information that the model does not use.",
    ),
}
