"""How low the results could be, were every case that is left out to count against the model."""

from dataclasses import replace
from typing import Any

import numpy as np

from sequester.analysis.data import Data, Model
from sequester.analysis.estimates import Entries, Estimates
from sequester.analysis.inputs import Binary, Multiclass, Prediction, Settings, Survival
from sequester.intervals.means import no_interval
from sequester.metrics.arrays import BoolArray, FloatArray
from sequester.metrics.binary import at_or_above
from sequester.metrics.ranking import midranks
from sequester.metrics.survival import SurvivalCases
from sequester.metrics.weighted import unweighted

_DECISION_METRICS = ("sensitivity", "specificity", "ppv", "npv", "accuracy")


def worst_case(data: Data, settings: Settings) -> dict[str, Any]:
    """Count an unscored case as wrong, and give an unlabelled one the label that harms most."""
    if isinstance(data.truth, Survival):
        return _survival(data.take(data.truth.labelled))
    if isinstance(data.truth, Multiclass):
        metrics = _multiclass(data.truth, data, settings)
    else:
        metrics = _auc(data.truth, data, settings) | _decisions(data.truth, data, settings)
    return {"n": len(data), "metrics": metrics}


def _measured(
    data: Data, positive: BoolArray, score: Prediction, settings: Settings, *names: str
) -> Entries:
    completed = Data(Binary(positive.astype(np.float64)), (Model(score, False),), data.subject)
    completed = completed.in_order()
    estimates = Estimates(completed.cases(), completed.clusters(), replace(settings, metrics=names))
    entries = estimates.of_model(0)
    estimates.finish()
    return entries


def _decisions(truth: Binary, data: Data, settings: Settings) -> Entries:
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


def _auc(truth: Binary, data: Data, settings: Settings) -> Entries:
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


def _multiclass(truth: Multiclass, data: Data, settings: Settings) -> Entries:
    predicted = data.models[0].prediction.values.argmax(axis=1)
    correct = Prediction((data.usable & (predicted == truth.y_true)).astype(np.float64), 0.5)
    return _measured(data, np.ones(len(data), dtype=bool), correct, settings, "accuracy")


def _survival(labelled: Data) -> dict[str, Any]:
    """Count every comparable pair with an unscored member as discordant."""
    (scored,) = labelled.in_order().cases()
    truth = labelled.truth
    assert isinstance(truth, Survival) and isinstance(scored, SurvivalCases)
    everyone = SurvivalCases(truth.time, truth.event == 1, np.zeros(len(truth)))
    comparable = everyone.pairs.count(unweighted(everyone).weights)[1][0]
    if not comparable:
        entry = no_interval(None, "No case outlasts an event.")
    else:
        bound = float(scored.pairs.count(unweighted(scored).weights)[0][0] / comparable)
        entry = no_interval(bound, "It is a bound, over the cases whose follow-up is known.")
    return {"n": len(labelled), "metrics": {"c_index": entry}}
