"""The outcome of a survival task."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sequester.analysis.inputs import Truth
from sequester.analysis.task import AnyTask
from sequester.metrics.arrays import BoolArray, FloatArray, Rows
from sequester.tasks import get_task
from sequester.tasks.survival.follow_up import censored_at, tied_times

COMPETING_RISKS = (
    "If these are kinds of event, they are competing risks: name each code that rules the "
    "predicted event out under {}. Censoring the other events or dropping their cases biases the "
    "predicted and observed risks."
)
"""Advice on a third code, which takes the name of the setting."""


@dataclass(frozen=True)
class Survival(Truth):
    """`event` is 1 for the event, 0 for censoring and 2 for a competing one. NaN is no label."""

    time: FloatArray
    event: FloatArray
    horizon: float | None = None
    censor_at_horizon: bool = False
    competing: bool = False
    """Whether the outcome has competing events, though these cases may have had none."""

    @property
    def task(self) -> AnyTask:
        return get_task("survival").under({"competing": self.competing})

    @property
    def labelled(self) -> BoolArray:
        return ~(np.isnan(self.time) | np.isnan(self.event))

    @property
    def sort_keys(self) -> tuple[Rows, ...]:
        return (self.time, self.event)

    def take(self, rows: Rows) -> Self:
        return replace(self, time=self.time[rows], event=self.event[rows])

    def as_analysed(self) -> Self:
        """Tie times that differ only by rounding and, if asked, end follow-up at the horizon."""
        time, event = tied_times(self.time, self.horizon), self.event
        if self.censor_at_horizon and self.horizon is not None:
            time, event = censored_at(self.horizon, time, event)
        return replace(self, time=time, event=event)
