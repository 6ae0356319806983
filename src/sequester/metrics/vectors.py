"""Teach Numba the lanes of `lanes.py`, as LLVM vectors. Importing this module is enough.

A loop over weightings keeps its running sums in memory, where these stay in registers. Each lane
gets the same IEEE operations in the same order, so results do not depend on the processor's width.
Numba's cache watches only a kernel's own file: after a change here, delete the cached kernels.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, overload, register_model, type_callable

from sequester.metrics import lanes

_WIDTH = 32
_INT, _DOUBLE, _BIT = ir.IntType(32), ir.DoubleType(), ir.IntType(1)


class Floats(types.Type):
    """A float for each lane."""


class Truths(types.Type):
    """What a comparison gives for each lane."""


_FLOATS, _TRUTHS = Floats("lanes"), Truths("truths of lanes")


def _vector(element: ir.Type) -> ir.VectorType:
    return ir.VectorType(element, _WIDTH)


register_model(Floats)(lambda owner, kind: models.PrimitiveModel(owner, kind, _vector(_DOUBLE)))
register_model(Truths)(lambda owner, kind: models.PrimitiveModel(owner, kind, _vector(_BIT)))


def _repeat(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    empty = _vector(value.type)(ir.Undefined)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, _vector(_INT)(None))


def _operation(function: Any, n_operands: int, result: Any, emit: Callable[..., ir.Value]) -> None:
    """Compile a function of lanes. A plain number among its operands goes into every lane."""

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            return result(*kinds) if {_FLOATS, _TRUTHS} & set(kinds) else None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        operands = [
            value
            if kind in (_FLOATS, _TRUTHS)
            else _repeat(builder, context.cast(builder, value, kind, types.float64))
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *operands)

    for kinds in itertools.product((Floats, Truths, types.Number), repeat=n_operands):
        if set(kinds) != {types.Number}:
            lower_builtin(function, *kinds)(lower)


for _name in ("add", "sub", "mul", "truediv"):
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _operation(_function, 2, _FLOATS, getattr(ir.IRBuilder, f"f{_name[-3:]}"))
_operation(operator.gt, 2, _TRUTHS, lambda builder, *pair: builder.fcmp_ordered(">", *pair))
_operation(lanes.choose, 3, _FLOATS, ir.IRBuilder.select)
_operation(
    lanes.anywhere,
    1,
    types.boolean,
    lambda builder, holds: cgutils.is_not_null(builder, builder.bitcast(holds, ir.IntType(_WIDTH))),
)


_operation(lanes.exp, 1, _FLOATS, lambda builder, x: _call(builder, f"exp.v{_WIDTH}f64", x.type, x))


@overload(lanes.bands, strict=False, inline="always")
def _bands(block: Any) -> Any:
    return lambda block: range(0, block.shape[1], _WIDTH)


type_callable(lanes.filled)(lambda _: lambda block, value: _FLOATS)
type_callable(lanes.load)(lambda _: lambda block, row, band: _FLOATS)
type_callable(lanes.store)(
    lambda _: lambda block, row, band, values: types.none if block.dtype == types.float64 else None
)


@lower_builtin(lanes.filled, types.Array, types.Float)
def _filled(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return _repeat(builder, values[1])


def _locate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> tuple[Any, Any]:
    """Return the address of a row's band, and how many lanes the row has from there on."""
    kind = signature.args[0]
    assert (kind.ndim, kind.layout) == (2, "C")
    block = context.make_array(kind)(context, builder, values[0])
    place = [context.cast(builder, values[at], signature.args[at], types.intp) for at in (1, 2)]
    cell = cgutils.get_item_pointer(context, builder, kind, block, place)
    left = builder.sub(builder.extract_value(block.shape, 1), place[1])
    vector = _vector(context.get_data_type(kind.dtype))
    return builder.bitcast(cell, vector.as_pointer()), builder.trunc(left, _INT)


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *operands: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, operands)


def _within(builder: ir.IRBuilder, left: ir.Value) -> ir.Value:
    return builder.icmp_signed("<", _vector(_INT)(list(range(_WIDTH))), _repeat(builder, left))


@lower_builtin(lanes.load, types.Array, types.Integer, types.Integer)
def _load(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    address, left = _locate(context, builder, signature, values)
    element = signature.args[0].dtype
    vector = _vector(context.get_data_type(element))
    loaded = cgutils.alloca_once(builder, vector)
    # Some processors load bytes under a mask one by one, so a whole band goes without.
    with builder.if_else(builder.icmp_signed(">=", left, _INT(_WIDTH)), True) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=1), loaded)
        with part:
            name = f"masked.load.v{_WIDTH}{vector.element.intrinsic_name}.p0"
            operands = address, _INT(1), _within(builder, left), vector(None)
            builder.store(_call(builder, name, vector, *operands), loaded)
    if element == types.float64:
        return builder.load(loaded)
    assert element == types.uint8
    return builder.uitofp(builder.load(loaded), _vector(_DOUBLE))


@lower_builtin(lanes.store, types.Array, types.Integer, types.Integer, Floats)
def _store(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    address, left = _locate(context, builder, signature, values)
    operands = values[3], address, _INT(1), _within(builder, left)
    _call(builder, f"masked.store.v{_WIDTH}f64.p0", ir.VoidType(), *operands)
    return context.get_dummy_value()
