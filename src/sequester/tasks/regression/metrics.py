"""The metrics of a regression task."""

from collections.abc import Callable
from math import inf
from typing import Any

from sequester.analysis.closed_forms import every_case, share_correct
from sequester.analysis.metric import Metric, by_name
from sequester.metrics import regression
from sequester.tasks.regression import closed_forms, reach
from sequester.tasks.regression.closed_forms import parametric
from sequester.tasks.traits import CORRELATION, LOSS, SLOPE, UP_TO_ONE

_ERROR: dict[str, Any] = {
    **LOSS,
    "bounds": (0.0, inf),
    "format": "measure",
    "reach": reach.absolute_error,
}
_SIGNED_ERROR: dict[str, Any] = {
    "higher_is_better": None,
    "ideal": 0.0,
    "bounds": (-inf, inf),
    "format": "measure",
    "reach": reach.signed_error,
}
_LIMIT: dict[str, Any] = {
    **_SIGNED_ERROR,
    "needs": ("two cases",),
    "counts_cases": True,
    "meaning": "The limits of agreement are the bias plus and minus 1.96 SD of the errors.",
}


def _smooth(formula: Callable[[regression.Moments], Any], label: str, **traits: Any) -> Metric:
    function = regression.Smooth(formula)
    return Metric(
        formula.__name__, function, label, standard_error=function.standard_error, **traits
    )


METRICS = by_name(
    _smooth(
        regression.mae,
        "Mean absolute error",
        meaning="The mean absolute error is in the outcome's own unit: lower is better.",
        paired_form=closed_forms.paired_mae,
        **_ERROR,
    ),
    _smooth(
        regression.rmse,
        "RMSE",
        meaning="RMSE is the root of the mean squared error, in the outcome's own unit.",
        **_ERROR,
    ),
    _smooth(
        regression.r2,
        "R²",
        needs=("outcomes",),
        bounds=UP_TO_ONE,
        chance=0.0,
        reach=reach.r2,
        meaning="R² is 1 for no error, and 0 for the error of always predicting the set's mean.",
    ),
    _smooth(
        regression.bias,
        "Bias",
        meaning="Bias is the mean of the prediction minus the truth.",
        closed_form=parametric(closed_forms.bias),
        **_SIGNED_ERROR,
    ),
    _smooth(
        regression.calibration_slope,
        "Calibration slope",
        needs=("spread",),
        closed_form=parametric(closed_forms.slope),
        reach=reach.slope,
        **SLOPE,
    ),
    _smooth(
        regression.loa_low,
        "Lower limit of agreement",
        closed_form=parametric(closed_forms.loa_low),
        **_LIMIT,
    ),
    _smooth(
        regression.loa_high,
        "Upper limit of agreement",
        closed_form=parametric(closed_forms.loa_high),
        **_LIMIT,
    ),
    _smooth(
        regression.ccc,
        "Concordance correlation",
        needs=("outcomes",),
        closed_form=parametric(closed_forms.ccc),
        **CORRELATION,
    ),
    # With few cases and no agreement, the estimate can fall below -1.
    _smooth(
        regression.icc,
        "ICC",
        needs=("outcomes",),
        bounds=UP_TO_ONE,
        chance=0.0,
        counts_cases=True,
        closed_form=parametric(closed_forms.icc),
        reach=reach.icc,
    ),
    Metric(
        "within_tolerance",
        regression.within_tolerance,
        "Share within tolerance",
        ("within",),
        meaning="This is the share of cases whose error is no larger than outcome.within.",
        **share_correct(every_case),
    ),
)
