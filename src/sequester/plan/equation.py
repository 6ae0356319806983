"""A model that is given as a formula. Python's parser reads it, and only arithmetic is accepted."""

import ast
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sequester.errors import suggestion
from sequester.plan.base import PlanError, Section, Share, Text

FUNCTIONS = {"log": 1, "log10": 1, "log2": 1, "exp": 1, "sqrt": 1, "abs": 1, "min": 2, "max": 2}
"""Each with its number of arguments."""

_ALLOWED = (
    *(ast.Constant, ast.Name, ast.Load, ast.Call, ast.IfExp),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow),
    *(ast.UnaryOp, ast.USub, ast.UAdd, ast.Not, ast.BoolOp, ast.And, ast.Or),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
_LONGEST, _DEEPEST = 20_000, 300


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


class EquationPlan(Section):
    """A published model."""

    linear_predictor: Annotated[Text, Field(max_length=_LONGEST)]
    """A formula in the columns' names, such as -5.2 + 0.04 * age + 0.7 * (sex == "M")."""
    link: Literal["identity", "logit", "probit", "log", "cloglog"] = "identity"
    """The link whose inverse turns that into the prediction."""
    baseline_risk: Annotated[
        list[Share], BeforeValidator(_as_list, json_schema_input_type=Share | list[Share])
    ] = []
    """For survival, the risk by each horizon at a linear predictor of 0: 1 - baseline survival."""

    @model_validator(mode="after")
    def _check_formula(self) -> Self:
        try:
            _check(self.tree, depth=0)
        except (SyntaxError, RecursionError, MemoryError) as error:
            message = f"cannot be read ({getattr(error, 'msg', 'it is too deep')}). Write 2 * age."
            raise PlanError(message, key="linear_predictor") from None
        except ValueError as error:
            raise PlanError(str(error), key="linear_predictor") from None
        if not self.columns:
            raise PlanError("names no column.", key="linear_predictor")
        if self.baseline_risk:
            self.refuse_keys("link", because="beside a baseline risk")
        return self

    @cached_property
    def tree(self) -> ast.expr:
        """The parsed formula. A minus sign may have been copied from a paper."""
        text = " ".join(self.linear_predictor.replace("\N{MINUS SIGN}", "-").split())
        if "#" in text:  # On one line, the rest of the formula would be lost as a comment.
            raise ValueError("holds #; put comments outside the formula.")
        return ast.parse(text, mode="eval").body

    @property
    def columns(self) -> list[str]:
        """The columns that it names."""
        nodes = list(ast.walk(self.tree))
        called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
        return sorted({n.id for n in nodes if isinstance(n, ast.Name) and id(n) not in called})


def compared_text(node: ast.AST) -> tuple[str, str] | None:
    """Return the column and the text of a comparison such as `sex == "F"`."""
    match node:
        case ast.Compare(ast.Name(column), [ast.Eq() | ast.NotEq()], [ast.Constant(str(text))]):
            return column, text
    return None


def _check(node: ast.AST, *, depth: int) -> None:
    if depth > _DEEPEST:
        raise ValueError(f"has more than {_DEEPEST} terms in a row; group them in brackets.")
    if isinstance(node, ast.BitXor):
        raise ValueError("holds ^; write a power as **.")
    if compared_text(node):
        return
    is_number = not isinstance(node, ast.Constant) or (
        isinstance(node.value, int | float) and abs(node.value) < 1e300
    )
    if not (isinstance(node, _ALLOWED) and is_number):
        raise ValueError(
            f"holds {ast.unparse(node) or type(node).__name__}. It may use numbers, columns, "
            '+ - * / **, comparisons such as sex == "F", and `a if test else b`.'
        )
    if isinstance(node, ast.Call):
        name = ast.unparse(node.func)
        if name not in FUNCTIONS:
            raise ValueError(f"calls {name}, which is no function. {suggestion(name, FUNCTIONS)}")
        if len(node.args) != FUNCTIONS[name]:
            raise ValueError(f"gives {name} {len(node.args)} arguments, not {FUNCTIONS[name]}.")
    for child in ast.iter_child_nodes(node):
        _check(child, depth=depth + 1)
