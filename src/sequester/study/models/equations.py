"""Working a published equation out. A case that lacks a value it needs has no prediction."""

import ast
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from sequester.errors import counted, listing
from sequester.metrics.arrays import FloatArray, expit
from sequester.plan.equation import EquationPlan, compared_text
from sequester.plan.plan import Plan
from sequester.study.models.output import Output
from sequester.study.sets.sources import missing_codes
from sequester.tables import Table, canonical, feature, numbers

_OPERATIONS: dict[Any, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    "log": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
}


def equation_output(plan: Plan, model: str, table: Table) -> Output:
    """Return the predictions: with baseline risks, a score and a risk for each horizon."""
    equation = plan.models[model].equation
    assert equation is not None
    formula = _Formula(plan, table, f"models.{model}.equation")
    with np.errstate(all="ignore"):
        linear = formula.value(equation.tree)
        values = _linked(equation, linear)
    notes = [f"{model}: {note}" for note in formula.notes]
    is_finite = np.isfinite(values.reshape(len(linear), -1)).all(axis=1) & np.isfinite(linear)
    if outside := int((~is_finite & ~formula.lacking).sum()):
        notes.append(
            f"{model}: the equation has no value for {counted(outside, 'case')} of {table.source}, "
            "as for the logarithm of 0."
        )
    values[~is_finite] = np.nan
    return Output(values, notes)


def _linked(equation: EquationPlan, linear: FloatArray) -> FloatArray:
    from scipy.special import ndtr

    if equation.baseline_risk:
        risks = (-np.expm1(np.log1p(-each) * np.exp(linear)) for each in equation.baseline_risk)
        return np.column_stack([column for risk in risks for column in (linear, risk)])
    inverses: dict[str, Any] = {
        "identity": np.copy,
        "logit": expit,
        "probit": ndtr,
        "log": np.exp,
        "cloglog": lambda values: -np.expm1(-np.exp(values)),
    }
    return np.asarray(inverses[equation.link](linear))


class _Formula:
    """Every value is one number per case, in which NaN spreads through comparisons too."""

    def __init__(self, plan: Plan, table: Table, setting: str) -> None:
        self._plan, self._table, self._setting = plan, table, setting
        self.lacking = np.zeros(len(table.cells), dtype=bool)
        self.notes: list[str] = []

    def value(self, node: ast.AST) -> FloatArray:
        match node:
            case ast.Compare(ops=[operation]) if compared := compared_text(node):
                is_equal = self._has_text(*compared)
                return is_equal if isinstance(operation, ast.Eq) else 1 - is_equal
            case ast.Constant(float(number) | int(number)):
                return np.full(len(self.lacking), float(number))
            case ast.Name(column):
                missing = missing_codes(self._plan, column)
                values = numbers(self._table, column, setting=self._setting, missing=missing)
                self.lacking |= np.isnan(values)
                return values
            case ast.IfExp(test, body, other):
                chosen = self.value(test)
                either = np.where(chosen != 0, self.value(body), self.value(other))
                return np.where(np.isnan(chosen), np.nan, either)
            case ast.Compare(left, operations, rights):
                sides = list(map(self.value, (left, *rights)))
                tests = map(_applied, map(type, operations), sides, sides[1:])
                return reduce(np.multiply, tests)
            case ast.BoolOp(operation, parts):
                return reduce(lambda a, b: _applied(type(operation), a, b), map(self.value, parts))
            case ast.BinOp(left, operation, right):
                return _applied(type(operation), self.value(left), self.value(right))
            case ast.UnaryOp(operation, operand):
                return _applied(type(operation), self.value(operand))
        assert isinstance(node, ast.Call)
        return _applied(ast.unparse(node.func), *map(self.value, node.args))

    def _has_text(self, column: str, text: str) -> FloatArray:
        missing = missing_codes(self._plan, column)
        cells = feature(self._table, column, setting=self._setting, missing=missing, numeric=False)
        (wanted,) = canonical(pd.Series([text], dtype="string[pyarrow]"))
        is_missing, levels = cells.isna().to_numpy(), sorted(cells.dropna().unique())
        if wanted not in levels and len(levels) > 1:
            self.notes.append(
                f"no row of {self._table.source} has {text!r} in {column}, which holds "
                f"{listing(levels)}. Check that the equation and the table code it alike."
            )
        self.lacking |= is_missing
        return np.where(is_missing, np.nan, cells.to_numpy(dtype=object, na_value="") == wanted)


def _applied(operation: Any, *operands: FloatArray) -> FloatArray:
    result = np.asarray(_OPERATIONS[operation](*operands), dtype=np.float64)
    return np.where(np.isnan(operands).any(axis=0), np.nan, result)
