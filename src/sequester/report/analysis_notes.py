"""What must stand beside the numbers under a special design, or with several thresholds."""

from collections.abc import Iterator

from sequester.report.numbers import joined
from sequester.report.variants import further_views, listed
from sequester.report.view import SetView, View
from sequester.schema.indeterminate import INDETERMINATE_RULES


def analysis_notes(view: View) -> Iterator[str]:
    """Say what a reader of the headline numbers must know."""
    if sets := having(view, "sampling"):
        names = joined(each.name for each in sets)
        yield f"Results in {names} are weighted by {view.plan['data']['weight']}; counts are not."
    if sets := having(view, "indeterminate"):
        rule = sets[0].results["indeterminate"]["rule"]
        yield f"Indeterminate results are {INDETERMINATE_RULES[rule]}."
    if counts := imputation_counts(view):
        yield f"Results are pooled over {joined(counts)} imputations."


def main_threshold(view: View) -> Iterator[str]:
    """Say at which of several thresholds a table's decisions are made."""
    if listed(view, "threshold") and (sets := having(view, "threshold")):
        yield f"The model's decisions are at the threshold {sets[-1].results['threshold']:.6g}."


def comparators_threshold(view: View) -> Iterator[str]:
    """Say so if the comparator does not decide at the model's threshold."""
    for each in having(view, "against")[-1:]:
        theirs = each.results["against"].get("threshold")
        if theirs not in (None, each.results.get("threshold")):
            yield f"The threshold of {view.evaluation['against']} is {theirs:.6g}."


def imputation_counts(view: View) -> list[str]:
    """Return the numbers of imputations that the models have."""
    views = (view, *further_views(view, "against"))
    counts = {each.results["imputations"] for own in views for each in having(own, "imputations")}
    return [f"{count:,}" for count in sorted(counts)]


def having(view: View, key: str) -> list[SetView]:
    """Return the open sets whose results have a key."""
    return [each for each in view.observed if key in each.results]
