"""How the analysis dealt with sampling weights, indeterminate results and imputation."""

from collections.abc import Iterator

from sequester.errors import counted
from sequester.report.blocks import Block, Cell, Heading, ReportTable, Row
from sequester.report.numbers import Scale, joined, percent
from sequester.report.sections.performance import metric_table
from sequester.report.variants import further_views
from sequester.report.view import SetView, View
from sequester.schema.indeterminate import INDETERMINATE_RULES
from sequester.schema.results import IndeterminateResults

_VARIANCES = {
    "two_phase": "two-phase, for the population behind the cohort",
    "stratified": "with the strata's shares taken as known",
}


def _having(view: View, key: str) -> list[SetView]:
    return [each for each in view.observed if key in each.results]


def blocks(view: View) -> Iterator[Block]:
    """Give a table for each of the three that the study has."""
    if sets := _having(view, "indeterminate"):
        yield Heading("Indeterminate results")
        yield from _indeterminate(view, sets)
    if sets := _having(view, "sampling"):
        yield Heading("Sampling weights")
        yield _sampling(sets)
    if sets := _having(view, "imputations"):
        yield from _imputation(view, sets)


def _indeterminate(view: View, sets: list[SetView]) -> Iterator[ReportTable]:
    found = [(each, each.results["indeterminate"]) for each in sets]
    rate = (
        "Weighted share of all results"
        if view.plan["data"].get("weight")
        else "Share of all results"
    )
    yield ReportTable(
        f"Indeterminate results, with {view.level} intervals",
        ["Set", "With the outcome", "Without it", rate],
        [
            [
                each.label(),
                f"{own['events']:,}",
                f"{own['non_events']:,}",
                Scale("accuracy").cell(own["rate"]),
            ]
            for each, own in found
        ],
        layout="line",
    )
    rows = [
        (
            each.label(f"{INDETERMINATE_RULES[rule]}{', as planned' * (rule == own['rule'])}"),
            results,
        )
        for each, own in found
        for rule, results in own["rules"].items()
    ]
    note = "Only the planned rule bears on the goals. The others show how much the choice matters."
    names = ("sensitivity", "specificity", "ppv", "npv", "auc")
    shown = names[:-1] if all(each.has_only_decisions for each in sets) else names
    yield metric_table(view, "Results under each rule", rows, shown, [note])


def _sampling(sets: list[SetView]) -> ReportTable:
    rows: list[Row] = []
    for each in sets:
        design, n = each.results["sampling"], each.results["n"]
        shares = (each.results["counts"]["events"] / n, each.prevalence) if n else ()
        sizes = (n, design["n_weighted"], design["n_effective"], design["strata"])
        rows.append([each.label(), *(f"{size:,.0f}" for size in sizes), *map(percent, shares)])
    head = ["Set", "Cases", "Sum of weights", "Effective size", "Strata"]
    note = (
        "Metrics and curves are weighted. Counts, histograms and the table of cases describe the "
        "sample as it is."
    )
    head += ["Prevalence in the sample", "Weighted prevalence"]
    return ReportTable("What the sample stands for", head, rows, [note], layout="line")


def _imputation(view: View, sets: list[SetView]) -> Iterator[Block]:
    rows: list[Row] = [
        [
            each.label(),
            *(
                percent(pooled["fmi"])
                if (pooled := each.metric(name).get("rubin"))
                else Cell("", "none")
                for name in view.headline
            ),
        ]
        for each in sets
        if any("rubin" in entry for entry in each.results["metrics"].values())
    ]
    note = (
        "Where a model has imputations, its curves are those of the first. A large fraction calls "
        "for more imputations."
    )
    if rows:
        yield Heading("Multiple imputation")
        head = ["Set", *map(view.label, view.headline)]
        yield ReportTable("The fraction of information that is missing", head, rows, [note])


def in_brief(view: View) -> Iterator[str]:
    """Say what a reader of the headline numbers must know."""
    if sets := _having(view, "sampling"):
        names = joined(each.name for each in sets)
        yield f"Results in {names} are weighted by {view.plan['data']['weight']}."
    if sets := _having(view, "indeterminate"):
        rule = sets[0].results["indeterminate"]["rule"]
        yield f"Indeterminate results are {INDETERMINATE_RULES[rule]}."
    if counts := _imputation_counts(view):
        yield f"Results are pooled over {joined(counts)} imputations."


def _imputation_counts(view: View) -> list[str]:
    views = (view, *further_views(view, "against"))
    counts = {each.results["imputations"] for own in views for each in _having(own, "imputations")}
    return [f"{count:,}" for count in sorted(counts)]


def methods(view: View) -> Iterator[str]:
    """Word the same for the methods paragraph."""
    data = view.plan["data"]
    if sets := _having(view, "sampling"):
        strata = f" within strata of {data['stratum']}" if data.get("stratum") else ""
        kinds = dict.fromkeys(_VARIANCES[each.results["sampling"]["variance"]] for each in sets)
        yield (
            f"In {joined(each.name for each in sets)}, cases had been sampled{strata} and were "
            f"weighted by {data['weight']}. Variances were found by linearisation "
            f"({joined(kinds)}), and limits used Student's t on the design's degrees of freedom."
        )
    for each in _having(view, "indeterminate"):
        own = each.results["indeterminate"]
        count = counted(own["events"] + own["non_events"], "indeterminate result")
        yield (
            f"In {each.name}, {count} ({own['events']:,} with the outcome) {_were(own)} "
            f"{INDETERMINATE_RULES[own['rule']]}, as the plan set."
        )
    if any(
        each.results["indeterminate"]["rule"] != "exclude" and not each.has_only_decisions
        for each in _having(view, "indeterminate")
    ):
        yield "Calibration and the scores of probabilities used the determinate results alone."
    if counts := _imputation_counts(view):
        names = [name for name, model in view.plan["models"].items() if model.get("imputation")]
        yield (
            f"For {joined(names)}, the authors supplied {joined(counts)} imputations. Each was "
            "evaluated, and the results were pooled by Rubin's rules with Barnard and Rubin's "
            "degrees of freedom."
        )


def _were(results: IndeterminateResults) -> str:
    return "was" if results["events"] + results["non_events"] == 1 else "were"
