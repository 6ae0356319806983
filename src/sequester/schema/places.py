"""Finding the part of a set's results that a goal names."""

from collections.abc import Iterable, Mapping
from typing import Any

from sequester.schema.results import Where

VARYING = ("against", "threshold", "horizon")
SHARED_CURVES = ("roc", "calibration", "decision")
"""Those that are also stored for each comparator."""


def curve_name(name: str, *, against: str | None = None, horizon: float | None = None) -> str:
    """Name a comparator's curve, or the model's at a further horizon."""
    return f"{name} of {against}" if horizon is None else f"{name} at {horizon:.12g}"


def variant_in(where: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the comparator, the threshold and the horizon."""
    return {key: where[key] for key in VARYING if key in where}


def part_of(results: Mapping[str, Any], where: Where) -> Mapping[str, Any]:
    """Return a variant's results, and in them a subgroup's or a class's. It is empty if absent."""
    if variant := variant_in(where):
        results = next(
            (each for each in results.get("variants", ()) if each["where"] == variant), {}
        )
    for column, level in where.get("subgroup", {}).items():
        results = _named(_named(results.get("subgroups", {}), column), level)
    return _named(results.get("classes", {}), where["class"]) if "class" in where else results


def entry_in(
    results: Mapping[str, Any], where: Where, metric: str, *, difference: bool
) -> Mapping[str, Any]:
    """Return one metric's entry, or one difference's. It is empty if absent."""
    entries = part_of(results, where).get("difference" if difference else "metrics") or {}
    return dict(entries.get(metric, {}))


def spelled_as(names: Iterable[str], wanted: str) -> str | None:
    """Find a name, letter case and spacing aside. Of several, take the closest.

    >>> levels = ["site a", "site_a"]
    >>> spelled_as(levels, "Site_A"), spelled_as(levels, "Site  A")
    ('site_a', 'site a')
    """
    alike = [name for name in names if _name_key(name) == _name_key(wanted)]
    words = wanted.casefold().split()
    return max(
        alike, key=lambda name: (name == wanted, name.casefold().split() == words), default=None
    )


def _name_key(name: str) -> str:
    """Unlike `column_key`, this keeps m² and m2 apart, as tables do for classes and levels."""
    return "_".join(name.casefold().split())


def _named(parts: Mapping[str, Any], wanted: str) -> Mapping[str, Any]:
    name = spelled_as(parts, wanted)
    return {} if name is None else dict(parts[name])
