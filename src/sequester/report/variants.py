"""The study with a further comparator, threshold or horizon, for the same sections to show."""

from collections.abc import Iterator
from typing import Any

from sequester.files import Json
from sequester.report.view import View
from sequester.schema.places import curve_name, part_of, variant_in

_ABOUT = ("state", "standing", "registration", "record", "diverged_from", "cohorts")


def listed(view: View, key: str) -> list[Any]:
    """Return the further comparators, thresholds or horizons."""
    lists = {
        "against": view.evaluation.get("further_comparators"),
        "threshold": view.evaluation.get("further_thresholds"),
        "horizon": view.plan["outcome"].get("further_horizons"),
    }
    return list(lists[key] or ())


def comparator_names(view: View) -> list[str]:
    """Return the main comparator, if there is one, and then the further ones."""
    return [*filter(None, [view.evaluation["against"]]), *listed(view, "against")]


def further_views(view: View, key: str) -> Iterator[View]:
    """Yield a view for each further item of one list."""
    return (view_of(view, {key: item}) for item in listed(view, key))


def combinations(view: View) -> list[Json]:
    """Return the variants that only a goal asks for, by joining items of several lists."""
    asked = [variant_in(each.get("where", {})) for each in view.all_criteria]
    return [each for at, each in enumerate(asked) if len(each) > 1 and each not in asked[:at]]


def in_words(variant: Json) -> str:
    """Name a variant, as the start of a sentence.

    >>> in_words({"threshold": 0.15, "horizon": 2.0})
    'At threshold 0.15, at time 2'
    """
    forms = {
        "against": "against {}",
        "threshold": "at threshold {:.6g}",
        "horizon": "at time {:.10g}",
    }
    text = ", ".join(forms[key].format(item) for key, item in variant.items())
    return text[0].upper() + text[1:]


def view_of(view: View, variant: Json) -> View:
    """Return a view whose main results are a variant's. It has no ladder and no earlier looks."""
    if not variant:
        return view
    summary, horizon = view.summary, variant.get("horizon")
    plan = view.plan | {
        "evaluation": view.evaluation | {key: variant[key] for key in variant if key != "horizon"},
        "outcome": view.plan["outcome"] | ({} if horizon is None else {"horizon": horizon}),
    }
    sets = {
        name: {key: each[key] for key in _ABOUT if key in each} | dict(part_of(each, variant))  # type: ignore[arg-type]
        if each["state"] == "open"
        else each
        for name, each in summary["sets"].items()
        if name != "train"
    }
    suffix = curve_name("", horizon=horizon) if horizon is not None else ""
    curves = {
        name: {key.removesuffix(suffix): own[key] for key in own if key.endswith(suffix)}
        for name, own in summary["curves"].items()
    }
    goals = [
        goal | {"criteria": [_seen_from(variant, each) for each in goal["criteria"]]}
        for goal in summary["goals"]
    ]
    changed = {"plan": plan, "sets": sets, "curves": curves, "goals": goals}
    return View(
        summary | changed | {"ladder": [], "looks": [], "pooled": []}, {view.task.name: view.layout}
    )


def _seen_from(variant: Json, criterion: Json) -> Json:
    """In a variant's view, its own criteria are the plain ones."""
    where = criterion.get("where", {})
    if variant_in(where) != variant:
        return criterion | {"where": where or {"elsewhere": True}}
    return criterion | {"where": {key: where[key] for key in where if key not in variant}}
