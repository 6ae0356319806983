"""From a model's stored numbers to its predictions. The shape tells what they hold.

One column is a score. Several are a row of predictions, for each horizon side by side; in a task
with indeterminate results, the second marks those. A third axis comes of imputation: the numbers
are then (cases, imputations, columns).
"""

import numpy as np

from sequester.analysis.inputs import Prediction
from sequester.plan.plan import Plan
from sequester.study.models.horizons import values_at
from sequester.study.models.output import Values


def prediction_of(
    plan: Plan, values: Values, horizon: float | None = None, threshold: float | None = None
) -> Prediction:
    """Return the predictions for one horizon, by default the main one."""
    if values.ndim == 3:
        each = (part[:, 0] if part.shape[1] == 1 else part for part in values.swapaxes(0, 1))
        imputed = np.stack([values_at(plan.outcome, part, horizon) for part in each], axis=1)
        return Prediction.of_every_imputation(imputed, threshold)
    if values.ndim == 2 and "indeterminate" in plan.task.options:
        return Prediction.with_marks(values, threshold, plan.evaluation.indeterminate or "exclude")
    return Prediction(values_at(plan.outcome, values, horizon), threshold)


def count_answered(plan: Plan, values: Values) -> int:
    """Count the cases with a prediction. An indeterminate result is one."""
    prediction = prediction_of(plan, values)
    return int((prediction.scored | prediction.is_indeterminate).sum())
