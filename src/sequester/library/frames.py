"""A result as a data frame."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

_COLUMNS = {
    **dict.fromkeys(("estimate", "low", "high", "se"), "float64"),
    "method": "string",
    **dict.fromkeys(("n", "numerator", "denominator"), "Int64"),
    **dict.fromkeys(("period", "reason", "warning"), "string"),
}


def frame_of(results: Mapping[str, Any], section: str, by: str | None) -> pd.DataFrame:
    """Return a row for each entry of a section, in the whole result or in each of its parts."""
    names = {None: [], "classes": ["class"], "subgroups": ["subgroup", "level"]}[by]
    periods = results.get("periods", {})
    rows = [
        {**entry, **dict(zip(names, place, strict=True))}
        | {"metric": metric, "n": _size(part, section), "period": periods.get(metric)}
        for place, part in _parts(results, by)
        for metric, entry in part.get(section, {}).items()
    ]
    frame = pd.DataFrame(rows, columns=[*names, "metric", *_COLUMNS])
    return frame.astype(_COLUMNS).set_index([*names, "metric"])


def _parts(
    results: Mapping[str, Any], by: str | None
) -> Iterator[tuple[tuple[str, ...], Mapping[str, Any]]]:
    if by is None:
        yield (), results
    elif by == "classes":
        yield from (((name,), each) for name, each in results.get(by, {}).items())
    else:
        for column, levels in results.get(by, {}).items():
            yield from (((column, name), each) for name, each in levels.items())


def _size(part: Mapping[str, Any], section: str) -> int | None:
    """A difference rests on the cases that both scored, which only the whole result counts."""
    size: int | None = (part.get("against", {}) if section == "difference" else part).get("n")
    return size
