"""A target population's stated moments, as terms whose weighted means must be zero."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sequester.analysis.columns import Column, rounded
from sequester.errors import InputError, suggestion
from sequester.metrics.arrays import BoolArray, FloatArray

TargetPopulation = Mapping[str, Mapping[str, Any]]
"""By feature, {"mean": m, "sd": s or None} or {"shares": {level: share}}."""

# Published shares are rounded, so a total this near to 1 means that every level is listed.
SHARE_ROUNDING = 0.011
YES_AND_NO = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True)
class Moment:
    """The weighted mean of `values`, where they are present, must be `target`.

    For a standard deviation the values are squared distances from the stated mean.
    """

    feature: str
    moment: str
    values: FloatArray
    target: float
    level: str | None = None

    @property
    def term(self) -> FloatArray:
        return np.nan_to_num(self.values - self.target, nan=0)

    @property
    def excluded(self) -> BoolArray:
        """The cases of a kind that the target population does not hold."""
        if self.moment == "share" and self.target in (0, 1):
            return np.asarray(self.values == 1 - self.target)
        return np.zeros(len(self.values), dtype=bool)


def moments_of(columns: list[Column], target: TargetPopulation) -> list[Moment]:
    """Raise InputError when the target names what the features do not hold."""
    known = {column.name: column for column in columns}
    moments = []
    for name, stated in sorted(target.items()):
        if name not in known:
            hint = suggestion(name, known) if known else "The set has no features."
            raise InputError(f"The target population names {name!r}, which is no feature. {hint}")
        if len(known[name].observed) == 0:
            raise InputError(f"{name} is missing in every case of this set.")
        shares = stated.get("shares")
        moments += _shares(known[name], shares) if shares else _mean_and_sd(known[name], stated)
    return moments


def balance_table(
    columns: list[Column], moments: list[Moment], weights: FloatArray
) -> list[dict[str, Any]]:
    """Each stated moment, before and after weighting."""
    features = {column.name: column.values for column in columns}
    rows = []
    for moment in moments:
        if moment.moment == "share" and moment.level is None:
            continue
        is_sd = moment.moment == "sd"
        values = features[moment.feature] if is_sd else moment.values
        row: dict[str, Any] = {"feature": moment.feature, "moment": moment.moment}
        if moment.level is not None:
            row["level"] = moment.level
        row["target"] = rounded(np.sqrt(moment.target) if is_sd else moment.target)
        row["before"] = _weighted(values, np.ones(len(weights)), sd=is_sd)
        row["after"] = _weighted(values, weights, sd=is_sd)
        rows.append(row)
    return rows


def _weighted(values: FloatArray, weights: FloatArray, *, sd: bool) -> float | None:
    present = ~np.isnan(values)
    values, weights = values[present], weights[present]
    if weights.sum() == 0:
        return None
    mean = np.average(values, weights=weights)
    return rounded(np.sqrt(np.average((values - mean) ** 2, weights=weights)) if sd else mean)


def _mean_and_sd(column: Column, stated: Mapping[str, Any]) -> list[Moment]:
    if column.levels is not None:
        raise InputError(f"{column.name} holds text, so state the shares of its levels.")
    mean, sd = stated["mean"], stated.get("sd")
    moments = [Moment(column.name, "mean", column.values, mean)]
    # The mean of a 0/1 feature fixes its spread, and a rounded one could never be met as well.
    if sd is not None and column.kind != "binary":
        moments.append(Moment(column.name, "sd", (column.values - mean) ** 2, sd**2))
    return moments


def _shares(column: Column, shares: Mapping[Any, float]) -> list[Moment]:
    total = sum(shares.values())
    if total > 1 + SHARE_ROUNDING or min(shares.values()) < 0:
        raise InputError(f"The shares of {column.name} must be 0 or more, and add up to 1 or less.")
    complete = total > 1 - 1e-9 or (
        total > 1 - SHARE_ROUNDING and len(np.unique(column.observed)) <= len(shares)
    )
    gaps: FloatArray = np.where(np.isnan(column.values), np.nan, 0)
    listed = np.zeros(len(gaps), dtype=bool)
    moments = []
    for level, share in sorted((str(level), share) for level, share in shares.items()):
        members = _members(column, level)
        if share > 0 and not members.any():
            raise InputError(f"No case of this set has {column.name} = {level}.")
        listed |= members
        target = share / total if complete else share
        moments.append(Moment(column.name, "share", gaps + members, target, level))
    if complete:
        moments.append(Moment(column.name, "share", gaps + ~listed, 0))
    return moments


def _members(column: Column, level: str) -> BoolArray:
    key = _spelling(level)
    if column.levels is not None:
        codes = [code for code, name in enumerate(column.levels) if _spelling(name) == key]
        return np.isin(column.values, codes)
    try:
        return np.asarray(column.values == float(key))
    except ValueError:
        return np.zeros(len(column.values), dtype=bool)


def _spelling(level: str) -> str:
    folded = level.strip().casefold()
    return YES_AND_NO.get(folded, folded)
