"""Calling traced Python from Numba kernels.

Kernels keep their loops and branches in ordinary Numba. Their SIMD steps are `@traced` functions,
which run once, at compile time, on the objects of `values` and `memory`. Python loops in them are
unrolled, and they call formulas and each other directly.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from gpuclust.kernels.cpu import values
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.values import F32, F64, I32, I64, Value, pen

_SCALARS = {
    F32: types.float32,
    F64: types.float64,
    I32: types.int32,
    I64: types.int64,
    ir.IntType(1): types.boolean,
}


class _Vector(types.Type):
    def __init__(self, llvm_type: Any) -> None:
        self.llvm_type = llvm_type
        super().__init__(str(llvm_type))


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm_type)


class Specialised(NamedTuple):
    """A token as traced code sees it."""

    formula: Any
    p: Value


_FORMULAS: dict[str, Any] = {}


@cache
def token(formula: Any, p: float = 0.0) -> np.ndarray:
    """An argument that makes a kernel compile for this metric or linkage.

    The formula's name is the field name, and so part of the type; `p` is read at run time.
    """
    _FORMULAS[formula.name] = formula
    return np.array([(p,)], dtype=[(formula.name, "float64")])


def _wrap(context: Any, kind: Any, value: Any) -> Any:
    builder = pen.builder
    if isinstance(kind, types.NoneType):
        return None
    if isinstance(kind, types.Module):
        return values
    if isinstance(kind, types.BaseTuple):
        return tuple(_wrap(context, t, builder.extract_value(value, i)) for i, t in enumerate(kind))
    if not isinstance(kind, types.Array):
        return Value(value)
    if kind.layout != "C":
        raise TypeError("traced code needs C-contiguous arrays")
    array = context.make_array(kind)(context, builder, value)
    if isinstance(kind.dtype, types.Record):
        p = builder.load(builder.bitcast(array.data, F64.as_pointer()))
        return Specialised(_FORMULAS[next(iter(kind.dtype.fields))], Value(p))
    shape = [Value(builder.extract_value(array.shape, axis)) for axis in range(kind.ndim)]
    return Memory(array.data, context.get_data_type(kind.dtype), shape)


def _unwrap(context: Any, result: Any) -> tuple[Any, Any]:
    """The Numba type and LLVM value of a traced function's result."""
    if result is None:
        return types.none, context.get_dummy_value()
    if isinstance(result, tuple | list):
        kinds, items = zip(*(_unwrap(context, item) for item in result), strict=True)
        kind = types.BaseTuple.from_types(kinds)
        return kind, context.make_tuple(pen.builder, kind, items)
    if isinstance(result, int):
        result = values.cast(result, I64)
    return _Vector(result.ir.type) if result.lanes else _SCALARS[result.element], result.ir


@cache
def traced(function: Callable[..., Any], body: Callable[..., Any] | None = None) -> Any:
    """Let Numba code call `function` with positional arguments. It stays a plain function.

    With a `body`, that is traced in its place.
    """

    def trace(context: Any, builder: Any, kinds: Any, arguments: Any) -> tuple[Any, Any]:
        pen.builder, pen.flags = builder, ()
        wrapped = [_wrap(context, *pair) for pair in zip(kinds, arguments, strict=True)]
        return _unwrap(context, (body or function)(*wrapped))

    @cache
    def result_type(*kinds: Any) -> Any:
        context = cpu_target.target_context
        prototype = ir.FunctionType(ir.VoidType(), [context.get_value_type(k) for k in kinds])
        scratch = ir.Function(ir.Module(), prototype, "typing")
        return trace(context, ir.IRBuilder(scratch.append_basic_block()), kinds, scratch.args)[0]

    class Typing(AbstractTemplate):
        key = function

        def generic(self, args: Any, kws: Any) -> Any:
            kinds = [types.unliteral(kind) for kind in args]
            return signature(result_type(*kinds), *kinds)

    def lower(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
        return trace(context, builder, sig.args, arguments)[1]

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return function
