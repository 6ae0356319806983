"""Scales on which a bounded metric is near to normal, so that limits stay inside its range."""

import math
from dataclasses import dataclass

from sequester.metrics.arrays import expit, logit

LARGEST_EXPONENT = 700


@dataclass(frozen=True)
class PoolingScale:
    """The logit of the place in the range, the logarithm, or the metric as it is.

    >>> scale = scale_for((0, 1))
    >>> scale.name, scale.forward(0.5), scale.slope(0.5), scale.back(0)
    ('logit', 0.0, 4.0, 0.5)
    """

    name: str
    lowest: float = -math.inf
    highest: float = math.inf

    def forward(self, value: float) -> float:
        if self.name == "identity":
            return value
        if value <= self.lowest:
            return -math.inf
        if self.name == "log":
            return math.log(value - self.lowest)
        return float(logit(min(1, (value - self.lowest) / (self.highest - self.lowest))))

    def slope(self, value: float) -> float:
        """The derivative of `forward`, which carries a standard error onto the scale."""
        if self.name == "identity":
            return 1.0
        return 1 / (value - self.lowest) + 1 / (self.highest - value)

    def back(self, value: float) -> float | None:
        """Return to the metric's own scale, or None where the result overflows."""
        if self.name == "identity":
            return float(min(value, self.highest))
        if self.name == "log":
            return self.lowest + math.exp(value) if value < LARGEST_EXPONENT else None
        return self.lowest + (self.highest - self.lowest) * float(expit(value))


IDENTITY = PoolingScale("identity")


def scale_for(bounds: tuple[float, float]) -> PoolingScale:
    lowest, highest = bounds
    if math.isinf(lowest):
        return PoolingScale("identity", highest=highest)
    return PoolingScale("log" if math.isinf(highest) else "logit", lowest, highest)
