"""Calling traced Python from Numba's loops.

Kernels keep their outer loops and branches in ordinary Numba. Their SIMD steps are `@traced`
functions, which run at compile time and write the instructions that take the place of the call.
They call formulas and each other directly. Their arguments arrive like this:

    a number or a vector    a `Value`
    an array                a `Memory`, whose loads give float32 for rows of `short_numbers`
    a tuple or NamedTuple   the same, with each of its items translated
    a `token`               a `Specialised`
    `numpy`                 the module `values`, to serve as a formula's `ops`
    None                    None
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.base import BaseContext
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, Signature, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import values
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.short_numbers import WIDENINGS
from gpuclust.kernels.cpu.values import BOOL, F32, F64, I32, I64, Value, output

_SCALARS = {
    F32: types.float32,
    F64: types.float64,
    I32: types.int32,
    I64: types.int64,
    BOOL: types.boolean,
}


class _Vector(types.Type):
    """Lets a Numba loop hold a SIMD vector between two traced steps."""

    def __init__(self, llvm_type: ir.VectorType) -> None:
        self.llvm_type = llvm_type
        super().__init__(str(llvm_type))


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm_type)


class _Named(Protocol):
    @property
    def name(self) -> str: ...


class Specialised(NamedTuple):
    """A token as traced code sees it."""

    formula: Any  # a `Metric` or a `Linkage`
    p: Value


_FORMULAS: dict[str, _Named] = {}


@cache
def token(formula: _Named, p: float = 0.0) -> Array:
    """An argument that makes a kernel compile for this metric or linkage.

    It is a record whose one field has the formula's name, which is thus part of its Numba type.
    The field holds `p`, which is read at run time.
    """
    _FORMULAS[formula.name] = formula
    return np.array([(p,)], dtype=[(formula.name, "float64")])


def _from_numba(context: BaseContext, kind: types.Type, value: ir.Value) -> object:
    """An argument of this Numba type, as traced code sees it."""
    if isinstance(kind, types.NoneType):
        return None
    if isinstance(kind, types.Module):
        return values
    if isinstance(kind, types.Array):
        return _from_array(context, kind, value)
    if not isinstance(kind, types.BaseTuple):
        return Value(value)
    items = [
        _from_numba(context, item, output.builder.extract_value(value, place))
        for place, item in enumerate(kind)
    ]
    return kind.instance_class(*items) if isinstance(kind, types.BaseNamedTuple) else tuple(items)


def _from_array(context: BaseContext, kind: types.Array, value: ir.Value) -> Memory | Specialised:
    if kind.layout != "C":
        raise TypeError("traced code needs C-contiguous arrays")
    builder = output.builder
    array = context.make_array(kind)(context, builder, value)
    shape = [Value(builder.extract_value(array.shape, axis)) for axis in range(kind.ndim)]
    if not isinstance(kind.dtype, types.Record):
        return Memory(array.data, context.get_data_type(kind.dtype), shape)
    (name,) = kind.dtype.fields
    field = context.get_data_type(kind.dtype.typeof(name))
    fields = builder.bitcast(array.data, field.as_pointer())
    if name in WIDENINGS:
        return Memory(fields, field, shape, WIDENINGS[name])
    return Specialised(_FORMULAS[name], Value(builder.load(fields)))


def _to_numba(context: BaseContext, result: Any) -> tuple[types.Type, ir.Value]:
    """The Numba type and LLVM value of a traced function's result."""
    if result is None:
        return types.none, context.get_dummy_value()
    if isinstance(result, tuple | list):
        kinds, items = zip(*(_to_numba(context, item) for item in result), strict=True)
        kind = types.BaseTuple.from_types(
            kinds, type(result) if isinstance(result, tuple) else None
        )
        return kind, context.make_tuple(output.builder, kind, items)
    if isinstance(result, int):
        result = values.cast(result, I64)
    kind = _Vector(result.ir.type) if result.lanes else _SCALARS[result.element]
    return kind, result.ir


@cache
def traced(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let Numba's loops call `function` with positional arguments. It stays a plain function."""

    def trace(
        context: BaseContext,
        builder: ir.IRBuilder,
        kinds: Sequence[types.Type],
        arguments: Sequence[ir.Value],
    ) -> tuple[types.Type, ir.Value]:
        output.builder = builder
        output.flags = ()
        typed = zip(kinds, arguments, strict=True)
        result = function(*(_from_numba(context, kind, value) for kind, value in typed))
        return _to_numba(context, result)

    @cache
    def result_type(*kinds: types.Type) -> types.Type:
        """Numba asks for this before it has a function to write into, so trace into a spare."""
        if function.__annotations__.get("return", object) is None:
            return types.none
        context = cpu_target.target_context
        prototype = ir.FunctionType(ir.VoidType(), [context.get_value_type(k) for k in kinds])
        spare = ir.Function(ir.Module(), prototype, "typing")
        return trace(context, ir.IRBuilder(spare.append_basic_block()), kinds, spare.args)[0]

    class Typing(AbstractTemplate):
        key = function

        def generic(self, args: Sequence[types.Type], kws: object) -> Signature:
            kinds = [types.unliteral(kind) for kind in args]
            return signature(result_type(*kinds), *kinds)

    def lower(
        context: BaseContext, builder: ir.IRBuilder, call: Signature, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        return trace(context, builder, call.args, arguments)[1]

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return function
