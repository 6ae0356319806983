"""The report of an ordinal task."""

from collections.abc import Iterator
from dataclasses import replace

from sequester.errors import listing
from sequester.report.layouts import multiclass
from sequester.report.view import View


def _methods(view: View) -> Iterator[str]:
    grades = view.plan["outcome"]["classes"]
    yield f"Its grades were, in order, {listing(grades, most=multiclass.MOST_IN_MATRIX)}."
    yield "Distances between grades were counted in steps of that scale."
    yield "Where a model gave probabilities, its predicted grade was the likeliest."


LAYOUT = replace(
    multiclass.LAYOUT,
    outcome_headings=("Grades", "Grades"),
    subgroup_metrics=("kappa_quadratic", "accuracy", "mae"),
    methods=_methods,
)
