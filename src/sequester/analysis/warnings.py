"""Warnings: about the data as a whole, and where simulation shows an interval to fall short."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sequester.analysis.data import AnyCases, Data
from sequester.analysis.inputs import Multiclass, Settings
from sequester.analysis.interval_choice import Entry
from sequester.errors import counted, listing
from sequester.intervals.auc import is_sparse
from sequester.metrics.arrays import IntArray
from sequester.metrics.binary import BinaryCases
from sequester.metrics.multiclass import MulticlassCases
from sequester.metrics.registry import Metric
from sequester.metrics.survival import SurvivalCases

FEW_CASES = 30
FEW_IN_CELL = 5
FEW_DISAGREEMENTS = 10
FEW_SUBJECTS = 30
FEW_RESAMPLES = 1000
_HOLD_WHEN_SMALL = frozenset(
    {"wilson", "clopper_pearson", "bayesian", "tango", "mover", "koopman", "none"}
    | {"newcombe", "logit_delong", "logit_delong+newcombe"}
)

Warnings = Iterator[tuple[str, str]]


def interval_caution(
    metric: Metric, entry: Entry, cases: Sequence[AnyCases], cluster: IntArray | None
) -> str | None:
    """Return why this interval may cover less than it claims, if there is a known cause."""
    if entry["method"] in _HOLD_WHEN_SMALL:
        return None
    if cluster is not None and cluster.max() + 1 < FEW_SUBJECTS:
        return f"With {counted(cluster.max() + 1, 'subject')}, the interval may be too narrow."
    if (
        scarcity := _scarcity(cases[0])
        or _few_errors(metric, cases)
        or _few_disagree(metric, cases)
    ):
        return f"With {scarcity}, the interval may be too narrow."
    return None


def _few_errors(metric: Metric, models: Sequence[AnyCases]) -> str | None:
    """Resampling cannot show errors of a kind that the set barely holds."""
    for cases in models:
        if isinstance(cases, MulticlassCases):
            if (errors := int((~cases.correct).sum())) < 2 * FEW_IN_CELL:
                return counted(errors, "error")
        elif isinstance(cases, BinaryCases) and "threshold" in metric.needs:
            if (fewest := int(np.bincount(cases.cell, minlength=4).min())) < FEW_IN_CELL:
                return f"{counted(fewest, 'case')} in a cell of the confusion matrix"
        elif isinstance(cases, BinaryCases) and _nearly_separated(cases):
            return "so few cases ranked wrongly"
    return None


def _few_disagree(metric: Metric, models: Sequence[AnyCases]) -> str | None:
    """A difference between two models' decisions rests on the cases that they decide apart."""
    first, last = models[0], models[-1]
    if len(models) == 1 or isinstance(first, SurvivalCases) or isinstance(last, SurvivalCases):
        return None
    if isinstance(first, MulticlassCases):
        fewest, among = int((first.correct != last.correct).sum()), ""
    elif "threshold" in metric.needs:
        fewest = int(np.bincount(first.label[first.correct != last.correct], minlength=2).min())
        among = " of a class"
    else:
        return None
    if fewest >= FEW_DISAGREEMENTS:
        return None
    return f"{counted(fewest, 'case')}{among} that only one model gets right"


def _nearly_separated(cases: BinaryCases) -> bool:
    sizes = np.bincount(cases.label, minlength=2).tolist()
    return all(sizes) and is_sparse(cases.ranking.placements[cases.positive].mean(), *sizes)


def _scarcity(cases: AnyCases) -> str | None:
    if isinstance(cases, SurvivalCases):
        events = int(cases.by_horizon.sum())
        return counted(events, "event") if events < FEW_CASES else None
    sizes = np.bincount(cases.label)
    fewest = int(sizes[sizes > 0].min(initial=len(cases)))
    return f"{counted(fewest, 'case')} in the smallest class" if fewest < FEW_CASES else None


def warnings_for(
    data: Data, cases: AnyCases, result: dict[str, Any], settings: Settings
) -> list[dict[str, str]]:
    """Return the warnings about a whole assessment, each with its stable code."""
    found = [*_left_out(result), *_size(cases, result, settings)]
    if len(cases):
        found += [*_scores(data, cases, result), *_classes(data, cases)]
    return [{"code": code, "message": message} for code, message in found]


def _left_out(result: dict[str, Any]) -> Warnings:
    counts = result["counts"]
    for code, lacking in (("unlabelled", "label"), ("unscored", "prediction")):
        if counts[code]:
            left_out = counted(counts[code], "case")
            yield code, f"The results leave out {left_out} with no {lacking}; see the worst case."
    if "against" in result and (lost := result["n"] - result["against"]["n"]):
        yield (
            "comparator_unscored",
            f"The comparison leaves out {counted(lost, 'case')} that the comparator did not score.",
        )


def _size(cases: AnyCases, result: dict[str, Any], settings: Settings) -> Warnings:
    if not len(cases):
        yield "no_cases", "No case has both a label and a prediction."
        return
    if settings.method == "none":
        return
    if scarcity := _scarcity(cases):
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


def _scores(data: Data, cases: AnyCases, result: dict[str, Any]) -> Warnings:
    if isinstance(cases, MulticlassCases):
        area = result["metrics"].get("auc", {}).get("estimate")
        if area is not None and area < 0.5:
            yield (
                "worse_than_chance",
                f"The model ranks worse than chance ({area:.3f}). Check that each column of "
                "probabilities stands for the class that it is matched to.",
            )
        return
    survival = isinstance(cases, SurvivalCases)
    score = cases.risk if isinstance(cases, SurvivalCases) else cases.score
    if len(score) > 1 and np.ptp(score) == 0:
        yield "constant_scores", "Every case has the same score, so the model ranks nothing."
    elif len(score) > 2 and ((score == score.min()) | (score == score.max())).all():
        yield (
            "two_scores",
            "The scores hold only two values. If they are predicted classes, give the "
            "underlying scores instead: ranking and calibration need them.",
        )
    ranking = result["metrics"].get("c_index" if survival else "auc", {}).get("estimate")
    if ranking is not None and ranking < 0.5:
        meaning = "an earlier event" if survival else "more likely positive"
        yield (
            "worse_than_chance",
            f"The model ranks worse than chance ({ranking:.3f}). A higher score is taken to mean "
            f"{meaning}, and is never flipped: check the score's sign and the outcome's coding.",
        )
    model = data.models[0]
    if survival and model.probabilities and model.prediction.values.ndim == 1:
        yield (
            "risk_read_as_probability",
            "The risk scores lie from 0 to 1, so they are read as probabilities of an event by "
            "the horizon. If they are not, only the C indices and the AUC hold.",
        )
    elif survival and not model.probabilities and "calibration_slope" in result["metrics"]:
        yield (
            "risk_read_as_log_hazard",
            "The calibration slope reads the risk score as a log hazard, such as a Cox model's "
            "linear predictor. On any other scale, 1 is not its ideal value.",
        )


def _classes(data: Data, cases: AnyCases) -> Warnings:
    if isinstance(cases, BinaryCases) and {"positives", "negatives"} & cases.unmet.keys():
        yield "one_class", "Every case is of one class, so most metrics are undefined."
    if not isinstance(cases, MulticlassCases) or not isinstance(data.truth, Multiclass):
        return
    present = [data.truth.classes[label] for label in cases.present]
    if absent := [name for name in data.truth.classes if name not in present]:
        yield (
            "absent_classes",
            f"No case is of class {listing(absent)}. Means over classes use {listing(present)}.",
        )
    top = cases.probability.max(axis=1, keepdims=True)
    if tied := int(((cases.probability == top).sum(axis=1) > 1).sum()):
        yield (
            "tied_classes",
            f"In {counted(tied, 'case')}, classes tie as the likeliest; the first is predicted.",
        )
