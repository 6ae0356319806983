"""The items of TRIPOD+AI or STARD by number, and where this report answers each.

The numbers are the guidelines'. The topics are in our own words.
"""

from collections.abc import Iterator, Mapping

from sequester.report.blocks import Block, Cell, ReportTable, Row
from sequester.report.sections.checklist import (
    AUTHORS,
    Answer,
    cohorts_compared,
    decision_table,
    results_by_site,
    results_by_subgroup,
    stated,
)
from sequester.report.view import View, is_trained_here

Item = tuple[str, str, Answer | None]
"""The number, the topic, and the answer. None leaves the item wholly to the authors."""
Parts = dict[str, list[Item]]

_NO_RESULTS = "This report has no such results yet."
_NOTE = (
    "Topics are abridged, so read each item in {}. A section named here may hold only part of it."
)
_TRIPOD = "Collins et al., BMJ 2024;385:e078378"
_STARD = "Bossuyt et al., BMJ 2015;351:h5527"


def blocks(view: View, places: Mapping[str, str]) -> Iterator[Block]:
    """List the items of the plan's guideline. `places` names this report's sections, by anchor."""
    chosen = view.plan["study"].get("checklist")
    if chosen is None:
        return
    name, source, parts = {
        "tripod+ai": ("TRIPOD+AI", _TRIPOD, _tripod),
        "stard": ("STARD 2015", _STARD, _stard),
    }[chosen]
    rows: list[Row] = []
    for heading, items in parts(view).items():
        rows.append([heading])
        rows += [[number, topic, _cell(answer, places)] for number, topic, answer in items]
    head = ["Item", "Topic", "Answered in"]
    yield ReportTable(f"{name}, by item", head, rows, [_NOTE.format(source)], layout="words items")


def _cell(answer: Answer | None, places: Mapping[str, str]) -> Cell:
    if answer is None:
        return Cell("", "For the authors.")
    if place := places.get(answer.anchor):
        return Cell(place, answer.remark, tag="in part" if AUTHORS in answer.remark else "")
    remark = _NO_RESULTS if answer.anchor else answer.remark or _NO_RESULTS
    return Cell("", remark)


def _in_part(anchor: str, lacking: str, *, when: object = True) -> Answer | None:
    """Name a section, and what the authors must add to it. Without the evidence, all is theirs."""
    return Answer(anchor, f"{AUTHORS} {lacking}.") if when else None


def _tripod(view: View) -> Parts:
    is_prepared = view.model["estimator"] and view.model["preprocess"]
    has_threshold = any("tp" in each.results.get("confusion", {}) for each in view.observed)
    is_updated = any(each.results["standing"] == "planned reuse" for each in view.looked)
    has_equation = view.evaluation["model"] in view.summary.get("coefficients", ())
    has_variables = view.plan["study"].get("variables")

    def of_development(answer: Answer | None) -> Answer | None:
        elsewhere = "For the authors, if the paper also reports how the model was developed."
        return answer if is_trained_here(view.model) else Answer(remark=elsewhere)

    return {
        "Title, abstract and introduction": [
            ("1", "Title", None),
            ("2", "Abstract", None),
            ("3a", "Clinical context, and existing models", None),
            ("3b", "Target population, purpose and users", None),
            ("3c", "Known inequalities in health", None),
            (
                "4",
                "Objectives",
                _in_part(
                    "summary", "say whether the study develops a model, evaluates one or does both"
                ),
            ),
        ],
        "Methods": [
            ("5a", "Where the data came from", None),
            ("5b", "Dates of accrual and follow-up", None),
            ("6a", "Setting and centres", stated(view, "setting")),
            ("6b", "Eligibility", stated(view, "eligibility")),
            ("6c", "Treatments", None),
            (
                "7",
                "Preparing and checking the data",
                _in_part("methods", "add their own preparation and checks", when=is_prepared),
            ),
            ("8a", "The outcome, and how it was assessed", stated(view, "reference_standard")),
            ("8b", "Who assessed the outcome", None),
            ("8c", "Blinding of that assessment", None),
            ("9a", "Choice of predictors", of_development(None)),
            (
                "9b",
                "The predictors, and their measurement",
                _in_part("design", "say how and when each was measured", when=has_variables),
            ),
            ("9c", "Who assessed the predictors", None),
            ("10", "Sample size", stated(view, "sample_size")),
            ("11", "Missing data", _missing_data(view)),
            ("12a", "Use and division of the data", of_development(Answer("methods"))),
            (
                "12b",
                "Coding and scaling of predictors",
                of_development(Answer("methods") if is_prepared else None),
            ),
            ("12c", "Model, tuning and internal validation", of_development(_model_building(view))),
            (
                "12d",
                "Methods for differences between clusters",
                Answer("methods") if view.pooled else None,
            ),
            (
                "12e",
                "Measures and plots of performance",
                _in_part("metrics", "say why they chose them", when=view.open),
            ),
            (
                "12f",
                "Methods of updating the model",
                _in_part("methods", "say what changed", when=is_updated),
            ),
            (
                "12g",
                "How predictions were computed",
                _in_part(
                    "methods", "name the formula, code or object", when=is_trained_here(view.model)
                ),
            ),
            ("13", "Class imbalance", None),
            ("14", "Fairness", None),
            (
                "15",
                "The model's output and thresholds",
                of_development(_in_part("methods", "justify the threshold", when=has_threshold)),
            ),
            ("16", "How development and evaluation data differ in design", None),
            ("17", "Ethical approval and consent", None),
        ],
        "Open science and involvement": [
            ("18a", "Funding", None),
            ("18b", "Conflicts of interest", None),
            ("18c", "Protocol", None),
            ("18d", "Public registration", stated(view, "registry")),
            ("18e", "Access to the data", None),
            ("18f", "Access to the code", None),
            ("19", "Involvement of patients and the public", None),
        ],
        "Results": [
            ("20a", "Flow of participants", _flow()),
            ("20b", "Their characteristics", _characteristics(view, "add dates and treatments")),
            ("20c", "Evaluation data beside development data", cohorts_compared(view)),
            (
                "21",
                "Participants and events in each analysis",
                Answer("cases", "For the sets evaluated.") if view.observed else Answer(),
            ),
            (
                "22",
                "The full model",
                of_development(
                    _in_part("coefficients", "state any limits on its use", when=has_equation)
                ),
            ),
            ("23a", "Performance with intervals, also in subgroups", _performance(view)),
            ("23b", "Differences between clusters", results_by_site(view)),
            (
                "24",
                "Results of updating",
                _in_part("trail", "give the updated model", when=is_updated),
            ),
        ],
        "Discussion": [
            ("25", "Interpretation", None),
            ("26", "Limitations", None),
            ("27a", "Poor or missing input in use", of_development(None)),
            ("27b", "What users must do and know", of_development(None)),
            ("27c", "Further research", None),
        ],
    }


def _stard(view: View) -> Parts:
    has_threshold = any("tp" in each.results.get("confusion", {}) for each in view.observed)
    by_subgroup = results_by_subgroup(view)
    return {
        "Title, abstract and introduction": [
            ("1", "Title", None),
            ("2", "Abstract", None),
            ("3", "Background, and the test's intended use", None),
            ("4", "Objectives and hypotheses", _objectives(view)),
        ],
        "Methods": [
            ("5", "Prospective or retrospective", None),
            ("6", "Eligibility", stated(view, "eligibility")),
            ("7", "How candidates were found", None),
            ("8", "Setting, place and dates", stated(view, "setting")),
            ("9", "How the series was sampled", None),
            ("10a", "The index test", _in_part("methods", "add enough to repeat it")),
            ("10b", "The reference standard", stated(view, "reference_standard")),
            ("11", "Why that reference standard", None),
            (
                "12a",
                "Cut-offs of the index test",
                _in_part("methods", "justify the threshold", when=has_threshold),
            ),
            ("12b", "Cut-offs of the reference standard", None),
            ("13a", "Blinding of the index test", None),
            ("13b", "Blinding of the reference standard", None),
            ("14", "Statistical methods", Answer("methods") if view.open else Answer()),
            (
                "15",
                "Indeterminate results",
                Answer("methods") if view.evaluation.get("indeterminate") else None,
            ),
            ("16", "Missing results", _missing_data(view)),
            ("17", "Analyses of variation in accuracy", by_subgroup),
            ("18", "Sample size", stated(view, "sample_size")),
        ],
        "Results": [
            ("19", "Flow diagram", _flow()),
            ("20", "The participants' characteristics", _characteristics(view)),
            ("21a", "Severity in those with the condition", None),
            ("21b", "Other diagnoses in those without it", None),
            ("22", "Time and care between the two tests", None),
            ("23", "Index test against reference standard", _cross_table(view)),
            ("24", "Accuracy with intervals", Answer("performance") if view.looked else Answer()),
            ("25", "Adverse events", None),
        ],
        "Discussion and other information": [
            ("26", "Limitations", None),
            ("27", "What follows for practice", None),
            ("28", "Public registration", stated(view, "registry")),
            ("29", "Protocol", None),
            ("30", "Funding", None),
        ],
    }


def _objectives(view: View) -> Answer:
    return Answer("summary", "" if view.primary_goal else f"{AUTHORS} state any hypothesis.")


def _flow() -> Answer:
    return Answer("cases", f"{AUTHORS} add those excluded before the data were supplied.")


def _missing_data(view: View) -> Answer | None:
    counts = [each.results["counts"] for each in view.observed]
    if any(model.get("imputation") for model in view.plan["models"].values()):
        return Answer("methods", f"{AUTHORS} describe the imputation model.")
    if any(each["unlabelled"] or each["unscored"] for each in counts):
        return Answer("methods", f"{AUTHORS} say why they are missing.")
    remark = (
        f"No case of an open set lacks a label or a prediction. {AUTHORS} say how any other "
        "missing values were handled."
    )
    return Answer("cases", remark) if counts else None


def _model_building(view: View) -> Answer | None:
    lacking = (
        "say why they chose it" if view.model["estimator"] else "describe what their code fits"
    )
    return _in_part("methods", lacking)


def _characteristics(view: View, lacking: str = "") -> Answer | None:
    if not view.looked:
        return Answer()
    if not any(each.results["description"]["features"] for each in view.looked):
        return None
    return Answer("cases", f"{AUTHORS} {lacking}." if lacking else "For the columns supplied.")


def _performance(view: View) -> Answer:
    if not view.looked:
        return Answer("performance", "On development data only.") if view.open else Answer()
    by_subgroup = results_by_subgroup(view)
    remark = f"Subgroup results are {by_subgroup.remark.replace('By', 'by', 1)}"
    return Answer("performance", remark if by_subgroup.anchor else "No subgroup is shown.")


def _cross_table(view: View) -> Answer | None:
    return decision_table(view) if view.layout.has_decision_table else None
