"""The difference between two results from independent sets of cases."""

import math
from collections.abc import Mapping
from typing import Any


def independent_difference(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """How far does the first estimate lie above the second?

    Each argument holds an `estimate` with its `low` and `high` limits, both at one level. The
    method of variance estimates recovery (MOVER) adds the distances to the limits in squares, so
    it keeps the skew of each interval and needs no rows. With Wilson limits it is Newcombe's
    hybrid score interval. A limit is None when one that it rests on is.

    >>> first = {"estimate": 0.9, "low": 0.87, "high": 0.92}
    >>> second = {"estimate": 0.8, "low": 0.75, "high": 0.84}
    >>> round(independent_difference(first, second)["low"], 6)
    0.05
    """
    result: dict[str, Any] = {"estimate": None, "low": None, "high": None, "method": "mover"}
    if first.get("estimate") is None or second.get("estimate") is None:
        return result | {"reason": "The value is undefined in one of the two sets."}
    estimate = first["estimate"] - second["estimate"]
    result["estimate"] = estimate
    for limit, opposite, sign in (("low", "high", -1), ("high", "low", 1)):
        distances = (_distance(first, limit), _distance(second, opposite))
        if distances[0] is None or distances[1] is None:
            result["reason"] = "One of the two sets has no limit on that side."
        else:
            result[limit] = estimate + sign * math.hypot(distances[0], distances[1])
    return result


def _distance(result: Mapping[str, Any], limit: str) -> float | None:
    """From the estimate to a limit. An interval of no width says nothing, so it gives None."""
    if result.get(limit) is None or result.get("low") == result.get("high"):
        return None
    return float(abs(result[limit] - result["estimate"]))
