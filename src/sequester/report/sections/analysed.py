"""How the analysis dealt with sampling weights, indeterminate results and imputation."""

from collections.abc import Iterator

from sequester.errors import counted
from sequester.report.analysis_notes import having, imputation_counts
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


def blocks(view: View) -> Iterator[Block]:
    """Give a table for each of the three that the study has."""
    for table in _rates(view):
        yield Heading("Indeterminate results")
        yield table
    if sets := having(view, "indeterminate"):
        yield _under_each_rule(view, sets)
    if sets := having(view, "sampling"):
        yield Heading("Sampling weights")
        yield _sampling(sets)
    if sets := having(view, "imputations"):
        yield from _imputation(view, sets)


def _rates(view: View) -> Iterator[ReportTable]:
    found = [
        (each.label(), each.results["indeterminate"]) for each in having(view, "indeterminate")
    ]
    found += [
        (each.label(own.evaluation["against"]), theirs)
        for own in (view, *further_views(view, "against"))
        for each in own.observed
        if (theirs := each.results.get("against", {}).get("indeterminate"))
    ]
    rate = "Weighted share" if view.plan["data"].get("weight") else "Share"
    rows: list[Row] = [
        [label, f"{own['events']:,}", f"{own['non_events']:,}", Scale("accuracy").cell(own["rate"])]
        for label, own in found
    ]
    if rows:
        head = ["Set", "With the outcome", "Without it", f"{rate} of all results"]
        caption = f"Indeterminate results, with {view.level} intervals"
        yield ReportTable(caption, head, rows, layout="line")


def _under_each_rule(view: View, sets: list[SetView]) -> ReportTable:
    found = [(each, each.results["indeterminate"]) for each in sets]
    rows = [
        (
            each.label(f"{INDETERMINATE_RULES[rule]}{', as analysed' * (rule == own['rule'])}"),
            results,
        )
        for each, own in found
        for rule, results in own["rules"].items()
    ]
    note = "Only the analysed rule bears on the goals. The others show how much the choice matters."
    names = ("sensitivity", "specificity", "ppv", "npv", "auc")
    shown = names[:-1] if all(each.has_only_decisions for each in sets) else names
    return metric_table(view, "Results under each rule", rows, shown, [note])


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


def methods(view: View) -> Iterator[str]:
    """Word the same for the methods paragraph."""
    data = view.plan["data"]
    if sets := having(view, "sampling"):
        strata = f" within strata of {data['stratum']}" if data.get("stratum") else ""
        kinds = dict.fromkeys(_VARIANCES[each.results["sampling"]["variance"]] for each in sets)
        yield (
            f"In {joined(each.name for each in sets)}, cases had been sampled{strata} and were "
            f"weighted by {data['weight']}. Variances were found by linearisation "
            f"({joined(kinds)}), and limits used Student's t on the design's degrees of freedom."
        )
    for each in having(view, "indeterminate"):
        own = each.results["indeterminate"]
        count = counted(own["events"] + own["non_events"], "indeterminate result")
        yield (
            f"In {each.name}, {count} ({own['events']:,} with the outcome) {_were(own)} "
            f"{INDETERMINATE_RULES[own['rule']]}."
        )
    if any(
        each.results["indeterminate"]["rule"] != "exclude" and not each.has_only_decisions
        for each in having(view, "indeterminate")
    ):
        yield "Calibration and the scores of probabilities used the determinate results alone."
    if counts := imputation_counts(view):
        names = [name for name, model in view.plan["models"].items() if model.get("imputation")]
        yield (
            f"For {joined(names)}, the authors supplied {joined(counts)} imputations. Each was "
            "evaluated, and the results were pooled by Rubin's rules with Barnard and Rubin's "
            "degrees of freedom."
        )


def _were(results: IndeterminateResults) -> str:
    return "was" if results["events"] + results["non_events"] == 1 else "were"
