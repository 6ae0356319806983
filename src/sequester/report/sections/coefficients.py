"""The equation of each linear model whose coefficients the plan asks for."""

import math
from collections.abc import Iterator
from functools import partial

from sequester.report.blocks import MOST_SETS, Block, Cell, Paragraph, ReportTable, Row, batches
from sequester.report.numbers import measure
from sequester.report.variables import variable_cell
from sequester.report.view import View
from sequester.schema.coefficients import LinearEquation

MOST_ROWS = 100

_PREDICTIONS = {
    "identity": "The prediction is LP itself.",
    "logit": "The predicted probability is 1 / (1 + exp(\u2212LP)).",
    "log": "The prediction is exp(LP).",
    "softmax": "A class's probability is its own exp(LP), divided by the sum over all classes.",
    "cox": (
        "The score is LP, and the risk by the horizon is 1 \u2212 S^exp(LP), where S = {:.6g}. The "
        "intercept only sets where LP is 0, and S is the survival there."
    ),
}
_RATIOS = {"logit": "Odds ratio", "log": "Ratio of means", "cox": "Hazard ratio"}
_LARGEST_EXPONENT = 20


def blocks(view: View) -> Iterator[Block]:
    """Give each model's table, with what it takes to compute a prediction from it."""
    equations: dict[str, LinearEquation] = view.summary.get("coefficients", {})
    if equations:
        yield Paragraph(
            "These are of the fit to all development data, in the features' own units. The linear "
            "predictor, LP, is the intercept, plus each number times its coefficient, plus the "
            "coefficient of each category's level. They have no intervals, and any penalty of the "
            "estimator has shrunk them."
        )
    for name, equation in equations.items():
        for outputs in batches(range(len(equation["intercepts"])), MOST_SETS):
            yield _table(view, name, equation, list(outputs))


def _table(view: View, name: str, equation: LinearEquation, outputs: list[int]) -> ReportTable:
    ratio = _RATIOS.get(equation["link"])

    def cells(values: list[float], *, with_ratio: bool = True) -> list[str]:
        shown = [f"{values[output]:z.6g}".replace("-", "\u2212") for output in outputs]
        return [*shown, _ratio(values[0]) if with_ratio else ""] if ratio else shown

    blank = [""] * (len(outputs) + bool(ratio))
    rows: list[Row] = [["Intercept", *cells(equation["intercepts"], with_ratio=False), ""]]
    for term in equation["terms"]:
        label = variable_cell(view.plan["study"], term["feature"])
        if "slopes" in term:
            fill = "" if term["fill"] is None else f"{term['fill']:z.6g}".replace("-", "\u2212")
            rows.append([label, *cells(term["slopes"]), fill])
            continue
        typed = partial(view.as_typed, term["feature"])
        reference = typed(term["reference"])
        rows.append([label, *blank, reference])
        rows.append([Cell("", f"{reference} (reference)"), *cells([0.0] * len(term["unseen"])), ""])
        rows += [[Cell("", typed(level)), *cells(own), ""] for level, own in term["levels"].items()]
        rows.append([Cell("", "any other level"), *cells(term["unseen"], with_ratio=False), ""])
    titles = (
        [equation["classes"][each] for each in outputs]
        if "classes" in equation
        else ["Coefficient"]
    )
    head = ["Term", *titles, *([ratio] if ratio else []), "If missing"]
    notes = [_PREDICTIONS[equation["link"]].format(equation.get("baseline_survival"))]
    if ratio:
        notes.append(
            "A ratio is for one unit more of a number, or for a level against its reference."
        )
    if len(rows) > MOST_ROWS:
        notes.append(
            f"{MOST_ROWS} of {len(rows):,} rows are shown; validation/results.json has all."
        )
    return ReportTable(f"Coefficients of {name}", head, rows[:MOST_ROWS], notes, layout="line")


def _ratio(coefficient: float) -> str:
    """Keep the digits that tell a ratio near 1 from 1."""
    if abs(coefficient) > _LARGEST_EXPONENT:
        return "extreme"
    ratio = math.exp(coefficient)
    return f"{ratio:.4g}" if abs(coefficient) < 1 else measure(ratio)
