"""How low the results could be, were every case that is left out to count against the model."""

from dataclasses import replace

import numpy as np

from sequester.analysis.data import Data, Model
from sequester.analysis.inputs import Prediction, Settings
from sequester.analysis.sampled import estimates_of
from sequester.intervals.means import no_interval
from sequester.metrics.arrays import BoolArray, FloatArray, at_or_above
from sequester.metrics.ranking import midranks
from sequester.schema.results import MetricEntries, MetricEntry
from sequester.tasks.binary.truth import Binary

_DECISION_METRICS = ("sensitivity", "specificity", "ppv", "npv", "accuracy")


def worst_case(truth: Binary, data: Data, settings: Settings) -> MetricEntries:
    """Count an unscored case as wrong, and give an unlabelled one the label that harms most."""
    return _auc(truth, data, settings) | _decisions(truth, data, settings)


def share_of_all(is_right: BoolArray, data: Data, settings: Settings) -> MetricEntry:
    """Return the share of all cases, those left out included, that are known to be right."""
    right = Prediction(is_right.astype(np.float64), 0.5)
    return _measured(data, np.ones(len(data), dtype=bool), right, settings, "accuracy")["accuracy"]


def _measured(
    data: Data, positive: BoolArray, score: Prediction, settings: Settings, *names: str
) -> MetricEntries:
    truth = Binary(positive.astype(np.float64), data.truth.sampling)
    completed = Data(truth, (Model(score, False),), data.subject).in_order()
    estimates = estimates_of(completed, replace(settings, metrics=names))
    entries = estimates.of_model(0)
    estimates.finish()
    return entries


def _decisions(truth: Binary, data: Data, settings: Settings) -> MetricEntries:
    model = data.models[0].prediction
    if model.threshold is None:
        return {}
    flagged = at_or_above(model.values, model.threshold)
    # A case with neither label nor score is a missed positive or a false alarm: try both.
    blank = ~truth.labelled & ~model.scored
    scenarios = []
    for blank_label in (True, False) if blank.any() else (True,):
        positive = np.where(truth.labelled, truth.y_true == 1, ~flagged)
        positive[blank] = blank_label
        decision = Prediction(np.where(model.scored, flagged, ~positive).astype(np.float64), 0.5)
        scenarios.append(_measured(data, positive, decision, settings, *_DECISION_METRICS))
    return {
        name: min(
            (scenario[name] for scenario in scenarios),
            key=lambda entry: np.inf if entry["estimate"] is None else entry["estimate"],
        )
        for name in _DECISION_METRICS
    }


def _auc(truth: Binary, data: Data, settings: Settings) -> MetricEntries:
    if truth.sampling is not None and not truth.labelled.all():
        return {"auc": no_interval(None, "With weights, the most harmful labels are not known.")}
    model = data.models[0].prediction
    rank = np.zeros(len(data))
    rank[model.scored] = midranks(model.values[model.scored])
    positive = _most_harmful_labels(truth, rank, model.scored)
    rank[~model.scored & ~positive] = len(data) + 1
    return _measured(data, positive, Prediction(rank), settings, "auc")


def _most_harmful_labels(truth: Binary, rank: FloatArray, scored: BoolArray) -> BoolArray:
    """Label positive the k lowest-scored unlabelled cases, for the k that gives the least AUC.

    An unscored case wins no pair, so those with no label only add to the number of pairs:
    most when they bring the classes nearest to equal size.
    """
    positive = truth.y_true == 1
    unknown = np.flatnonzero(~truth.labelled & scored)
    unknown = unknown[np.argsort(rank[unknown], kind="stable")]
    blank = np.flatnonzero(~truth.labelled & ~scored)
    added = np.arange(len(unknown) + 1)
    ranked = (positive & scored).sum() + added
    rank_sum = rank[positive].sum() + np.append(0, np.cumsum(rank[unknown]))
    wins = rank_sum - ranked * (ranked + 1) / 2
    from_blank = np.clip(len(rank) // 2 - positive.sum() - added, 0, len(blank))
    positives = positive.sum() + added + from_blank
    pairs = positives * (len(rank) - positives)
    worst = int(np.argmin(np.where(pairs > 0, wins / np.maximum(pairs, 1), np.inf)))
    positive[unknown[:worst]] = True
    positive[blank[: from_blank[worst]]] = True
    return np.asarray(positive)
