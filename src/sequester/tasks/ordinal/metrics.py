"""The metrics of an ordinal task."""

import math
from functools import partial

from sequester.analysis.closed_forms import (
    ClosedForm,
    every_case,
    from_influence,
    share_correct,
)
from sequester.analysis.metric import Metric, by_name
from sequester.intervals.bootstrap import NO_LIMITS, Limits, student_quantile, upper_tail
from sequester.metrics import multiclass, ordinal
from sequester.metrics.multiclass import MulticlassCases
from sequester.tasks.traits import ACCURACY, CORRELATION, LOSS


def _fisher_z(estimate: float, se: float, n: int, z: float) -> Limits:
    if abs(estimate) >= 1 or n < 2:
        return NO_LIMITS
    t = student_quantile(1 - 2 * upper_tail(z), n - 1) * math.sqrt(n / (n - 1))
    middle, margin = math.atanh(estimate), t * se / (1 - estimate**2)
    return math.tanh(middle - margin), math.tanh(middle + margin)


def _kappa(name: str, label: str, power: int, meaning: str = "") -> Metric:
    kappa = ordinal.Kappa(power)

    def closed_form(cases: MulticlassCases, estimate: float) -> ClosedForm:
        form = from_influence(estimate, kappa.influence(cases))
        return form.with_default("fisher_z", partial(_fisher_z, estimate, form.se, len(cases)))

    return Metric(name, kappa, label, meaning=meaning, closed_form=closed_form, **CORRELATION)


METRICS = by_name(
    _kappa(
        "kappa_quadratic",
        "Quadratic kappa",
        2,
        "Quadratic kappa is agreement in which a miss counts by its square: 0 is chance, 1 is "
        "perfect.",
    ),
    _kappa("kappa_linear", "Linear kappa", 1),
    _kappa("kappa", "Kappa", 0),
    Metric("accuracy", multiclass.accuracy, "Accuracy", **ACCURACY),
    Metric(
        "within_one",
        ordinal.within_one,
        "Within one grade",
        **share_correct(every_case, ordinal.is_within_one),
    ),
    Metric(
        "mae",
        ordinal.mae,
        "MAE",
        bounds=(0.0, math.inf),
        format="measure",
        meaning="MAE is the mean distance from the true grade.",
        **LOSS,
    ),
    Metric("rps", ordinal.rps, "Ranked probability score", ("risks",), **LOSS),
)
