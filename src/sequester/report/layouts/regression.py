"""The report of a regression task."""

from collections.abc import Iterator, Mapping
from functools import partial
from operator import itemgetter
from typing import Any

from sequester.errors import counted
from sequester.report.blocks import Block, Figure, Heading, Panel
from sequester.report.figures import agreement as draw
from sequester.report.findings.catalogue import Finding, Severity, serious_if
from sequester.report.findings.performance import few_events, has_wrong_spread
from sequester.report.layout import Layout
from sequester.report.numbers import Scale
from sequester.report.sections.performance import metric_table
from sequester.report.view import SetView, View, excludes, has_interval

BIAS_OFF, BIAS_FAR_OFF = 0.25, 0.5
"""As a share of the RMSE."""
CLEAR_RISE, LARGE_RISE = 0.2, 0.5
"""As a share of the earlier mean absolute error."""
UNIT_SLOPE = 0.6
"""Degrees Celsius rise by 0.56 for each degree Fahrenheit. Most units differ more."""
_AGREEMENT = ("bias", "loa_low", "loa_high", "ccc", "icc", "within_tolerance")
_GUIDES = (
    "Cases are counted in a round grid, and a dot's area shows how many. Squares are the mean "
    "outcome in groups of similar predictions, with {level} limits; above the line, predictions "
    "are too low.",
    "Bland-Altman: the solid line is the bias, and the dashed lines are the limits of agreement, "
    "each in its {level} band. Even a calibrated model slopes downwards here, since its "
    "predictions vary less than the outcomes do.",
)


def _agreement(view: View) -> Iterator[Block]:
    if not view.observed:
        return
    notes = [view.metrics["loa_low"].meaning + " They hold 95% of errors only if those are normal."]
    if (within := view.plan["outcome"]["within"]) is not None:
        notes.append(
            f"The tolerance is {within:.10g}, in the unit of {view.plan['outcome']['column']}."
        )
    rows = [(each.label_with_n, each.results) for each in view.observed]
    yield Heading("Agreement")
    yield metric_table(view, "Agreement of predicted and observed values", rows, _AGREEMENT, notes)


def _figures(view: View) -> Iterator[Block]:
    notes = [guide.format(level=view.level) for guide in _GUIDES]
    for each in (each for each in view.observed if "scatter" in each.curves):
        curves, colour = each.curves, each.style.colour
        lines = [each.metric(name) for name in ("bias", "loa_low", "loa_high")]
        scatter = partial(
            draw.predicted_and_observed, colour, curves["scatter"], curves.get("group_means", [])
        )
        panels = [
            Panel("Predicted against observed", scatter),
            Panel(
                "Bland-Altman plot",
                partial(draw.bland_altman, colour, curves["bland_altman"], lines),
            ),
        ]
        yield Figure(f"The model in {each.title}", panels, notes=notes)
        notes = []


def _no_better_than_mean(view: View, each: SetView) -> Iterator[Finding]:
    explained = each.metric("r2")
    if has_interval(explained) and explained["low"] <= 0:
        how = "worse than" if explained["high"] < 0 else "not clearly better than"
        found = Scale("r2").text(explained)
        text = f"In {each.title} the model is {how} the set's own mean: R² {found}."
        yield Finding(
            "no_better_than_mean", Severity.SERIOUS, each.name, text, -explained["estimate"]
        )


def _bias_share(each: SetView) -> float:
    """Return the bias as a share of the RMSE, if it is clearly not 0."""
    bias = each.metric("bias")
    return abs(bias["estimate"]) / each.metric("rmse")["estimate"] if excludes(bias, 0) else 0.0


def _has_other_unit(each: SetView) -> bool:
    """Predictions follow the outcomes, but at another level and on another scale."""
    slope, explained = each.metric("calibration_slope"), each.metric("r2")
    if not (excludes(slope, 1) and has_interval(explained)):
        return False
    is_rescaled = slope["low"] > 0 and not UNIT_SLOPE < slope["estimate"] < 1 / UNIT_SLOPE
    return is_rescaled and explained["high"] < 0 and _bias_share(each) >= BIAS_FAR_OFF


def _other_unit(view: View, each: SetView) -> Iterator[Finding]:
    if _has_other_unit(each):
        slope, bias = (
            Scale(name).text(each.metric(name)) for name in ("calibration_slope", "bias")
        )
        text = (
            f"Check that outcomes and predictions have the same unit in {each.title}: the "
            f"calibration slope is {slope}, where 1 is right, and the bias is {bias}."
        )
        yield Finding("other_unit", Severity.SERIOUS, each.name, text)


def _biased(view: View, each: SetView) -> Iterator[Finding]:
    bias, share = each.metric("bias"), _bias_share(each)
    if share >= BIAS_OFF and not _has_other_unit(each):
        side = "high" if bias["estimate"] > 0 else "low"
        text = f"Predictions are too {side} in {each.title}: bias {Scale('bias').text(bias)}."
        severity = serious_if(share >= BIAS_FAR_OFF)
        yield Finding(f"predictions_too_{side}", severity, each.name, text, share)


def _spread(view: View, each: SetView) -> Iterator[Finding]:
    slope = each.metric("calibration_slope")
    if has_wrong_spread(slope) and not _has_other_unit(each):
        how, kind = ("more", "extreme") if slope["estimate"] < 1 else ("less", "modest")
        text = (
            f"In {each.title} the predictions differ {how} than the outcomes bear out: "
            f"calibration slope {Scale('calibration_slope').text(slope)}, where 1 is right."
        )
        size = abs(slope["estimate"] - 1)
        yield Finding(f"predictions_too_{kind}", Severity.CAUTION, each.name, text, size)


def _messages(results: Mapping[str, Any], code: str) -> list[str]:
    return [each["message"] for each in results.get("warnings", ()) if each["code"] == code]


def _outcome_codes(view: View) -> Iterator[Finding]:
    """Codes in the development data count after a look too, since the model learned from them."""
    sets = view.summary["sets"]
    places = [("development", "development", sets.get("train") or sets.get("validation", {}))]
    places += [(each.name, each.title, each.results) for each in view.looked]
    for name, title, results in places:
        for message in _messages(results, "outcome_codes"):
            yield Finding("outcome_codes", Severity.SERIOUS, name, f"{title}: {message}")


def _heavy_errors(view: View, each: SetView) -> Iterator[Finding]:
    decides = any(asked["metric"] != "within_tolerance" for asked in view.criteria_of(each))
    for message in _messages(each.results, "heavy_errors"):
        severity = Severity.CAUTION if decides else Severity.NOTE
        yield Finding("heavy_errors", severity, each.name, f"{each.title}: {message}")


def _rise(view: View, name: str) -> tuple[float, float] | None:
    """Return the mean absolute error at the step before a set and in it, if it clearly rose."""
    drop = view.drop(name, "mae")
    if drop.get("verdict") != "worse":
        return None
    after = view.rungs[name]["metrics"]["mae"]["estimate"]
    before = after + drop["estimate"]
    return (before, after) if after >= (1 + CLEAR_RISE) * before else None


def _error_rise(view: View, each: SetView) -> Iterator[Finding]:
    if each.is_held_out and (rise := _rise(view, each.name)):
        (before, after), scale = rise, Scale("mae")
        text = (
            f"The mean absolute error rises from {scale.value(before)} in "
            f"{view.step_before(each.name)} to {scale.value(after)} in {each.title}."
        )
        severity = serious_if(after >= (1 + LARGE_RISE) * before)
        yield Finding("error_rise", severity, each.name, text, after - before)


def _overfitting(view: View) -> Iterator[Finding]:
    if rise := _rise(view, "validation"):
        before, after = map(Scale("mae").value, rise)
        text = (
            f"The mean absolute error is {before} on the rows that the model was fitted to, and "
            f"{after} in validation."
        )
        yield Finding("resubstitution_gap", Severity.CAUTION, "validation", text)


def _few_cases(view: View, each: SetView) -> Iterator[Finding]:
    n = each.results["n"]
    return few_events(each, n, counted(n, "case"), "an estimate of the error")


def _methods(view: View) -> Iterator[str]:
    yield "The error was the prediction minus the outcome."
    if (within := view.plan["outcome"]["within"]) is not None:
        yield f"An error of at most {within:.10g} either way was within the tolerance."


LAYOUT = Layout(
    outcome=itemgetter("column"),
    rules=(
        _other_unit,
        _no_better_than_mean,
        _biased,
        _spread,
        _error_rise,
        _few_cases,
        _heavy_errors,
    ),
    study_rules=(_outcome_codes, _overfitting),
    methods=_methods,
    figures=_figures,
    details=(_agreement,),
    subgroup_metrics=("mae", "bias", "r2", "within_tolerance"),
    gap_metrics=("bias",),
    shift_titles={"mean": "Mean outcome", "score": "Mean prediction"},
    strata="fifths of the outcome",
)
