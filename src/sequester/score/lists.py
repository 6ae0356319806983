"""Flags of `score` that are given several times: comparators, thresholds and horizons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sequester.errors import InputError, counted, flag_for


@dataclass(frozen=True)
class Lists:
    """Each field holds the values of its flag, the main one first."""

    against: Sequence[str] = ()
    against_threshold: Sequence[float] = ()
    against_probability: Sequence[str] = ()
    threshold: Sequence[float] = ()
    horizon: Sequence[float] = ()
    probability: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("against", "threshold", "horizon"):
            if len(set(items := getattr(self, name))) < len(items):
                raise InputError(f"{flag_for(name)} has one value twice; give each once.")
        rivals, times = max(1, len(self.against)), max(1, len(self.horizon))
        needed = {
            "against_threshold": (rivals, "each --against"),
            "probability": (times, "each --horizon"),
            "against_probability": (rivals * times, "each --against at each --horizon"),
        }
        for name, (count, of_what) in needed.items():
            if (given := len(getattr(self, name))) not in (0, count):
                raise InputError(
                    f"{flag_for(name)} is given {counted(given, 'time')}; give it once for "
                    f"{of_what}, in their order."
                )

    @property
    def places(self) -> dict[str, dict[Any, int]]:
        """Each list's items, with their places. A flag that is not given has one, None."""
        lists = {key: getattr(self, key) or [None] for key in ("against", "threshold", "horizon")}
        return {key: {item: at for at, item in enumerate(items)} for key, items in lists.items()}

    def flags(self, against: int = 0, threshold: int = 0, horizon: int = 0) -> dict[str, Any]:
        """Return one value for each flag, given a place in each list."""
        places = {
            "against": against,
            "against_threshold": against,
            "against_probability": against * max(1, len(self.horizon)) + horizon,
            "threshold": threshold,
            "horizon": horizon,
            "probability": horizon,
        }
        return {name: items[at] for name, at in places.items() if (items := getattr(self, name))}
