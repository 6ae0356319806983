"""What a metric declares about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal

from sequester.analysis.closed_forms import ClosedForm
from sequester.analysis.inputs import Settings
from sequester.intervals.pooling_scales import IDENTITY, PoolingScale, scale_for
from sequester.metrics.arrays import BoolArray, FloatArray
from sequester.metrics.weighted import Cases, Weighted
from sequester.schema.results import IfCalibrated

SETTINGS = frozenset({"threshold", "horizon", "prevalence", "within", "tolerance"})
"""Needs that the user meets by choice. Without one, the metric is left out rather than null."""

Period = Literal["follow-up", "to horizon", "at horizon"]


@dataclass(frozen=True, eq=False)
class Metric:
    """A function of weighted cases, with all that is needed to estimate, judge and show it."""

    name: str
    function: Callable[[Weighted[Any]], FloatArray]
    label: str
    needs: tuple[str, ...] = ()
    """Keys of the cases' `unmet`."""
    higher_is_better: bool | None = True
    ideal: float | None = None
    """The best value, where that is neither end of the range."""
    bounds: tuple[float, float] = (0.0, 1.0)
    chance: float | Callable[[int], float] | None = None
    """Its value when predictions say nothing, which may depend on the number of classes."""
    format: Literal["decimal", "ratio", "percent", "measure"] = "decimal"
    """Three decimals, two decimals, a percentage, or a quantity in the outcome's own unit."""
    meaning: str = ""
    """One sentence for a reader who does not know the metric."""
    infinite: str = "It is infinite."
    """Why the value can be infinite."""
    fails_on_certainty: bool = False
    """Whether one probability of exactly 0 or 1 that proves wrong leaves it without a value."""
    counts_cases: bool = False
    """Whether it takes weights for numbers of cases, so that their scale matters."""
    closed_form: Callable[[Any, float], ClosedForm] | None = None
    """Maps the cases and the estimate to intervals. Without one, the metric is bootstrapped."""
    paired_form: Callable[[Any, Any, float], ClosedForm] | None = None
    """The same for the difference between two models' cases."""
    standard_error: Callable[[Weighted[Any]], FloatArray] | None = None
    """Its standard error under each weighting. With one, the default bootstrap is studentized."""
    bias_order: float | None = None
    """The power of the size at which its bias falls. With one, the default is by half-samples."""
    size: Callable[[Any], float] = len
    """For such a metric, how many successes and failures it rests on."""
    reach: Callable[[Any], tuple[float, float]] | None = None
    """The values that studentized limits may not pass, given the cases."""
    denominator: Callable[[Any], BoolArray] | None = None
    """For a proportion, the cases of which it is a share."""
    if_calibrated: Callable[[Any, Settings], IfCalibrated] | None = None
    """For a calibration error, which is too biased for an interval: what true risks would give."""
    period: Period | None = None
    """For times to an event, the part of follow-up that it judges."""
    influence: "Callable[[Metric, Weighted[Any]], FloatArray] | None" = None
    """Its derivative in each row's weight, from which a sampling design gives its variance."""
    is_mean: bool = False
    """Whether it is near to normal as it stands, although it has bounds."""
    error_for_rubin: Callable[[Any], float] | None = None
    """The standard error by which imputations are usually combined, if not the bootstrap's."""
    n_parameters: int = 1
    """How many degrees of freedom its estimate uses."""

    @property
    def scale(self) -> PoolingScale:
        """The scale of its limits under a sampling design, or after imputation."""
        return IDENTITY if self.is_mean else scale_for(self.bounds)

    def range(self, *, difference: bool) -> tuple[float, float]:
        """Return the bounds of its value, or of the difference between two."""
        low, high = self.bounds
        return (low - high, high - low) if difference else (low, high)

    def period_text(self, horizon: float | None, *, censor_at_horizon: bool = False) -> str | None:
        """Word the period to follow the label, as in "at time 5". Most tasks have none."""
        if self.period is None:
            return None
        if horizon is None or (self.period == "follow-up" and not censor_at_horizon):
            return None if self.period == "at horizon" else "over all follow-up"
        return f"{'at' if self.period == 'at horizon' else 'up to'} time {horizon:.10g}"

    def wrong_side(self, above: float | None, below: float | None, difference: bool) -> str | None:
        """Say, to follow the name, why a goal's only bound asks for a bad result, if it does."""
        if above is not None and below is not None:
            return None
        given, other = ("above", "below") if below is None else ("below", "above")
        advice = f"but it sets only `{given}`. Check that `{other}` is not meant."
        if self.higher_is_better == (above is None):
            return f"where {'higher' if self.higher_is_better else 'lower'} is better, {advice}"
        if self.ideal is None or difference:
            return None
        is_away = (above is not None and above >= self.ideal) or (
            below is not None and below <= self.ideal
        )
        return f"which is best at {self.ideal:g}, {advice}" if is_away else None

    def obstacle(self, cases: Cases) -> str | None:
        """Return why these cases leave the metric undefined, if that is known in advance."""
        if not len(cases):
            return "There are no cases with both a label and a prediction."
        return next((cases.unmet[need] for need in self.needs if need in cases.unmet), None)


def by_name(*metrics: Metric) -> Mapping[str, Metric]:
    """Return a task's metrics by name, in the order shown."""
    return MappingProxyType({metric.name: metric for metric in metrics})
