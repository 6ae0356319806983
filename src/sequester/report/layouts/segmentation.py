"""The report of a segmentation task."""

from collections.abc import Iterator
from functools import partial

from sequester.errors import counted, listing
from sequester.limits import FEWEST_VALUES
from sequester.report.blocks import MOST_SETS, Block, Figure, Panel, batches
from sequester.report.figures import imaging as draw
from sequester.report.findings import transfer
from sequester.report.findings.catalogue import Finding, Severity, serious_if
from sequester.report.findings.performance import few_events
from sequester.report.layout import Layout
from sequester.report.layouts.by_class import class_tables, drop
from sequester.report.numbers import joined
from sequester.report.view import SetView, View

MANY_MISSES = 0.1
_IN_A_PANEL = 6


def _unit(view: View) -> str:
    return next((each.results["unit"] for each in view.observed if "unit" in each.results), "")


def _structures(view: View) -> Iterator[Block]:
    names = ("dice", "hd95", "assd", "nsd", "miss_rate", "false_alarm_rate")
    note = (
        f"Distances are in {_unit(view)}. Means are over the n cases that have the structure, and "
        "false alarms over the others."
    )
    return class_tables(view, "Each structure", names, "n = {n:,}, {missed:,} missed", [note])


def _figures(view: View) -> Iterator[Block]:
    drawn = [each for each in view.observed if "dice_by_case" in each.curves]
    notes = [
        "A box spans the quartiles and marks the median, and its line runs from the 10th to the "
        f"90th centile. Misses are included. A structure with fewer than {FEWEST_VALUES} cases has "
        "no box."
    ]
    for sets in batches(drawn, MOST_SETS):
        classes = {point["class"] for each in sets for point in each.curves["dice_by_case"]}
        panels = [
            Panel(
                f"{view.label(name)} over the cases",
                partial(
                    draw.spread,
                    [(each.style, each.curves[f"{name}_by_case"]) for each in sets],
                    batch,
                    label,
                ),
            )
            for batch in batches(sorted(classes, key=int), _IN_A_PANEL)
            for name, label in (("dice", "Dice"), ("hd95", f"HD95, {_unit(view)}"))
        ]
        yield Figure("The spread over cases", panels, [each.label() for each in sets], notes)


def _failures(view: View, each: SetView) -> Iterator[Finding]:
    classes, size = each.results["classes"], each.results["n"]
    shares = {name: (found["counts"]["missed"], found["n"]) for name, found in classes.items()}
    if missed := {name: pair for name, pair in shares.items() if pair[0]}:
        parts = [
            f"{name} in {count:,} of {counted(n, 'case')}" for name, (count, n) in missed.items()
        ]
        worst = max(count / n for count, n in missed.values())
        text = f"In {each.title} the model predicts nothing of structure {listing(parts)}."
        yield Finding("missed_structures", serious_if(worst >= MANY_MISSES), each.name, text, worst)
    alarms = [
        f"{name} in {count:,} of the {counted(size - found['n'], 'case')} without it"
        for name, found in classes.items()
        if (count := found["counts"]["false_alarms"])
    ]
    if alarms:
        text = f"In {each.title} the model draws structure {listing(alarms)}."
        yield Finding("false_structures", Severity.CAUTION, each.name, text, len(alarms))


def _rarest_structure(view: View, each: SetView) -> Iterator[Finding]:
    name, found = min(each.results["classes"].items(), key=lambda pair: pair[1]["n"])
    cases = f"{counted(found['n'], 'case')} with structure {name}"
    return few_events(each, found["n"], cases, "an estimate of its Dice")


def _methods(view: View) -> Iterator[str]:
    if view.observed:
        names = list(view.observed[0].results["classes"])
        yield f"The masks' structures were {joined(names)}, and distances were in {_unit(view)}."
    yield (
        "Distances were between the centres of border voxels, as in MetricsReloaded, and HD95 was "
        "the larger of the two directions' 95th centiles."
    )
    if (tolerance := view.plan["outcome"]["tolerance"]) is not None:
        yield f"The tolerance of NSD was {tolerance:.10g} {_unit(view)}".rstrip() + "."
    yield (
        "Each metric was averaged over the cases that had a structure, and then over the "
        "structures. A missed structure had no overlap, and the image's diagonal as distance."
    )


LAYOUT = Layout(
    outcome=lambda outcome: "the structures' masks",
    rules=(_failures, drop, _rarest_structure),
    study_rules=(transfer.resubstitution_gap,),
    methods=_methods,
    figures=_figures,
    details=(_structures,),
    subgroup_metrics=("dice", "hd95", "nsd", "miss_rate"),
    shift_titles={"mean": "Structures per case"},
    strata="the number of structures",
)
