"""Warnings: about the data as a whole, and where simulation shows an interval to fall short."""

from collections.abc import Mapping, Sequence

import numpy as np

from sequester.analysis.data import Data
from sequester.analysis.inputs import Settings
from sequester.analysis.metric import Metric
from sequester.analysis.task import AnyTask, Warnings
from sequester.errors import counted
from sequester.metrics.arrays import FloatArray, IntArray
from sequester.metrics.weighted import Cases
from sequester.schema.results import Assessment, CodedWarning, MetricEntries, MetricEntry

FEW_CASES = 30
FEW_SUBJECTS = 30
FEW_RESAMPLES = 1000
_HOLD_WHEN_SMALL = frozenset(
    {"wilson", "clopper_pearson", "bayesian", "tango", "mover", "koopman", "none"}
    | {"newcombe", "logit_delong", "logit_delong+newcombe"}
)


def interval_caution(
    task: AnyTask,
    metric: Metric,
    entry: MetricEntry,
    cases: Sequence[Cases],
    cluster: IntArray | None,
) -> str | None:
    """Return why this interval may cover less than it claims, if there is a known cause."""
    if entry["method"] in _HOLD_WHEN_SMALL:
        return None
    if cluster is not None and cluster.max() + 1 < FEW_SUBJECTS:
        return f"With {counted(cluster.max() + 1, 'subject')}, the interval may be too narrow."
    if scarcity := task.scarcity(cases[0]) or task.interval_doubt(metric, cases):
        return f"With {scarcity}, the interval may be too narrow."
    return None


def warnings_for(
    data: Data, cases: Cases, result: Assessment, settings: Settings, conventions: Mapping[str, str]
) -> list[CodedWarning]:
    """Return the warnings about a whole assessment, each with its stable code."""
    found = [*_left_out(result), *_size(data.truth.task, cases, result, settings)]
    if len(cases):
        found += data.truth.task.warnings(data.truth, data.models[0], cases, result["metrics"])
        found += [*prediction_warnings(data), *conventions.items()]
    messages: dict[str, list[str]] = {}
    for code, message in found:
        messages.setdefault(code, []).append(message)
    return [{"code": code, "message": " ".join(each)} for code, each in messages.items()]


def prediction_warnings(data: Data) -> Warnings:
    """Warn of what the predictions and thresholds show by themselves, reading no outcome."""
    for who, model in data.named_models():
        if model.only_classes:
            yield (
                "scores_are_classes",
                f"The {who} predicts only classes, which state no risk, so its calibration and "
                "its probabilities are not judged.",
            )
        if model.is_clipped:
            yield (
                "probabilities_clipped",
                f"The {who}'s probabilities pass 0 or 1 by rounding error alone, and are taken "
                "as 0 or 1 there.",
            )
    yield from data.truth.task.prediction_warnings(data)


def _left_out(result: Assessment) -> Warnings:
    counts = result["counts"]
    worst = result["worst_case"]["metrics"] if "worst_case" in result else {}
    is_bounded = any(entry["estimate"] is not None for entry in worst.values())
    ending = "; see the worst case." if is_bounded else "."
    for code, lacking, count in (
        ("unlabelled", "label", counts["unlabelled"]),
        ("unscored", "prediction", counts["unscored"]),
    ):
        if count:
            left_out = counted(count, "case")
            yield code, f"The results leave out {left_out} with no {lacking}{ending}"
    if unanswered := counts.get("indeterminate"):
        yield (
            "indeterminate_excluded",
            f"The results leave out {counted(unanswered, 'indeterminate result')}{ending}",
        )
    if "against" in result and (lost := result["n"] - result["against"]["n"]):
        yield (
            "comparator_unscored",
            f"The comparison leaves out {counted(lost, 'case')} that the comparator did not score.",
        )


def _size(task: AnyTask, cases: Cases, result: Assessment, settings: Settings) -> Warnings:
    if not len(cases):
        yield "no_cases", "No case has both a label and a prediction."
        return
    if settings.method == "none":
        return
    if scarcity := task.scarcity(cases):
        yield "few_cases", f"With {scarcity}, some intervals may be too narrow."
    subjects = result["counts"].get("subjects", len(cases))
    if subjects < min(FEW_SUBJECTS, len(cases)):
        yield "few_subjects", f"With {counted(subjects, 'subject')}, intervals may be too narrow."
    resampled = any("undefined_resamples" in entry for entry in result["metrics"].values())
    if resampled and settings.n_resamples < FEW_RESAMPLES:
        yield (
            "few_resamples",
            f"With {counted(settings.n_resamples, 'resample')}, limits vary with the seed; "
            "use 2000 or more for results that you report.",
        )
    if settings.resample == "class":
        yield (
            "fixed_classes",
            "Class sizes are taken as fixed by design. Predictive values, accuracy, calibration "
            "and net benefit hold only at this set's prevalence.",
        )


def score_warnings(
    score: FloatArray, ranking: MetricEntry | None, *, higher_means: str
) -> Warnings:
    """Warn of a score that cannot rank cases, or that ranks them backwards."""
    if len(score) > 1 and np.ptp(score) == 0:
        yield "constant_scores", "Every case has the same score, so the model ranks nothing."
    elif len(score) > 2 and ((score == score.min()) | (score == score.max())).all():
        yield (
            "two_scores",
            "The scores hold only two values. If they are predicted classes, give the "
            "underlying scores instead: ranking and calibration need them.",
        )
    estimate = None if ranking is None else ranking["estimate"]
    if estimate is not None and estimate < 0.5:
        yield (
            "worse_than_chance",
            f"The model ranks worse than chance ({estimate:.3f}). A higher score is taken to mean "
            f"{higher_means}, and is never flipped: check the score's sign and the outcome's "
            "coding.",
        )


def mismatched_columns(metrics: MetricEntries, noun: str) -> Warnings:
    """Warn of a mean AUC under 0.5, where each class or label has a column of probabilities."""
    area = metrics["auc"]["estimate"] if "auc" in metrics else None
    if area is not None and area < 0.5:
        yield (
            "worse_than_chance",
            f"The model ranks worse than chance ({area:.3f}). Check that each column of "
            f"probabilities stands for the {noun} that it is matched to.",
        )
