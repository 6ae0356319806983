"""Results that are neither positive nor negative, counted by a rule that was chosen in advance."""

from dataclasses import replace

import numpy as np

from sequester.analysis.data import Data, Model
from sequester.analysis.inputs import Indeterminate, Prediction, Settings
from sequester.analysis.sampled import estimates_of
from sequester.schema.indeterminate import INDETERMINATE_RULES
from sequester.schema.results import IndeterminateResults, Measured
from sequester.tasks.binary.truth import Binary
from sequester.tasks.binary.worst_case import share_of_all

_COMPARED = ("auc", "sensitivity", "specificity", "ppv", "npv", "accuracy")


def settled(truth: Binary, model: Model) -> Model:
    """Give each indeterminate result the highest or the lowest score, as its rule says."""
    prediction = model.prediction.determinate()
    unanswered = model.prediction.indeterminate
    if unanswered is None or unanswered.rule == "exclude":
        return replace(model, prediction=prediction)
    threshold = 0.5 if prediction.threshold is None else prediction.threshold
    on_scale = model.probabilities and 0 < threshold <= 1
    known = np.append(prediction.values[prediction.scored], threshold)
    low, high = (0.0, 1.0) if on_scale else (known.min() - 1, known.max() + 1)
    counted_as = {
        "positive": high,
        "negative": low,
        "wrong": np.where(truth.labelled, np.where(truth.y_true == 1, low, high), np.nan),
    }
    values = np.where(unanswered.cases, counted_as[unanswered.rule], prediction.values)
    filled = replace(model.prediction, values=values)
    return replace(model, prediction=filled, probabilities=on_scale)


def indeterminate_results(truth: Binary, data: Data, settings: Settings) -> IndeterminateResults:
    """Count the first model's indeterminate results, and show what each rule would give."""
    model = data.models[0]
    unanswered = model.prediction.indeterminate
    assert unanswered is not None
    ran = data.take(truth.labelled & (model.prediction.scored | unanswered.cases))
    outcomes = truth.y_true[unanswered.cases]

    def under(rule: Indeterminate) -> Measured:
        own: Prediction = replace(model.prediction, indeterminate=rule)
        table = replace(data, models=(settled(truth, replace(model, prediction=own)),)).in_order()
        names = _COMPARED[:1] if own.threshold is None else _COMPARED
        estimates = estimates_of(table, replace(settings, metrics=names))
        entries = estimates.of_model(0)
        estimates.finish()
        return {"n": len(table), "metrics": entries}

    return {
        "rule": unanswered.rule,
        "events": int((outcomes == 1).sum()),
        "non_events": int((outcomes == 0).sum()),
        "rate": share_of_all(ran.models[0].prediction.is_indeterminate, ran, settings),
        "rules": {rule: under(replace(unanswered, rule=rule)) for rule in INDETERMINATE_RULES},
    }
