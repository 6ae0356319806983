"""Judging a replay against the look that it repeats."""

import math
from collections.abc import Mapping
from typing import Any

from sequester.schema.entries import Agreement

# Curves are stored to five decimals, so a last-digit change in a prediction can move one by 1e-5.
_TOLERANCE = 2e-5


def agreement(recorded: Any, present: Any) -> Agreement:
    """Compare results. A later library may add values, or change notes, without diverging.

    >>> agreement({"auc": 0.8}, {"auc": 0.8 + 1e-9}), agreement({"auc": 0.8}, {"auc": None})
    ('within tolerance', 'diverged')
    """
    if recorded == present:
        return "identical"
    return "within tolerance" if _is_close(recorded, present) else "diverged"


def diverging(recorded: Mapping[str, Any], present: Mapping[str, Any]) -> list[str]:
    """Name the places at which results diverge.

    >>> diverging({"n": 9, "shift": {"auc": 0.8}}, {"n": 9, "shift": {"auc": 0.7}})
    ['shift.auc']
    """
    places = []
    for key, value in recorded.items():
        now = present.get(key)
        if _is_close({key: value}, dict(present) if key in present else _new_in(present, recorded)):
            continue
        if isinstance(value, dict) and isinstance(now, dict) and "estimate" not in value:
            places += [f"{key}.{inner}" for inner in diverging(value, now)]
        else:
            places.append(key)
    return places


def _new_in(present: Mapping[str, Any], recorded: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in present.items() if key not in recorded}


def _is_close(recorded: Any, present: Any) -> bool:
    if isinstance(recorded, dict) and isinstance(present, dict):
        # A group's name is kept as typed, so saving a table again may have respelled it.
        unmatched = [None, *(value for key, value in present.items() if key not in recorded)]
        return all(
            any(
                _is_close(value, other)
                for other in ([present[key]] if key in present else unmatched)
            )
            for key, value in recorded.items()
            if key != "warnings" or not isinstance(value, list)
        )
    if isinstance(recorded, list) and isinstance(present, list):
        return len(recorded) == len(present) and all(map(_is_close, recorded, present))
    if isinstance(recorded, str):
        return present is None or isinstance(present, str)
    if isinstance(recorded, int | float) and isinstance(present, int | float):
        is_count = isinstance(recorded, int) and isinstance(present, int)
        tolerance = 0 if is_count else _TOLERANCE
        return math.isclose(recorded, present, rel_tol=tolerance, abs_tol=tolerance)
    return bool(recorded == present)
