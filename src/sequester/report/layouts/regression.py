"""The report of a regression task."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter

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
    rows = [(each.label(f"n = {each.results['n']:,}"), each.results) for each in view.observed]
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


def _biased(view: View, each: SetView) -> Iterator[Finding]:
    bias, rmse = each.metric("bias"), each.metric("rmse").get("estimate")
    if excludes(bias, 0) and (share := abs(bias["estimate"]) / rmse) >= BIAS_OFF:
        side = "high" if bias["estimate"] > 0 else "low"
        text = f"Predictions are too {side} in {each.title}: bias {Scale('bias').text(bias)}."
        yield Finding(
            "predictions_biased", serious_if(share >= BIAS_FAR_OFF), each.name, text, share
        )


def _spread(view: View, each: SetView) -> Iterator[Finding]:
    slope = each.metric("calibration_slope")
    if has_wrong_spread(slope):
        how = "more" if slope["estimate"] < 1 else "less"
        text = (
            f"In {each.title} the predictions differ {how} than the outcomes bear out: "
            "calibration slope "
            f"{Scale('calibration_slope').text(slope)}, where 1 is right."
        )
        yield Finding(
            "predictions_off_scale", Severity.CAUTION, each.name, text, abs(slope["estimate"] - 1)
        )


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


LAYOUT = Layout(
    outcome=itemgetter("column"),
    rules=(_no_better_than_mean, _biased, _spread, _error_rise, _few_cases),
    study_rules=(_overfitting,),
    figures=_figures,
    details=(_agreement,),
    subgroup_metrics=("mae", "bias", "r2", "within_tolerance"),
    gap_metrics=("bias",),
    shift_titles={"mean": "Mean outcome", "score": "Mean prediction"},
    strata="fifths of the outcome",
)
