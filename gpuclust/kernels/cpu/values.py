"""Scalars and SIMD vectors whose operators write LLVM instructions.

A formula run on these becomes machine code, so the kernels share their mathematics with the
array code. This module is also the `ops` of such a formula.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils

F32, F64, I32, I64 = ir.FloatType(), ir.DoubleType(), ir.IntType(32), ir.IntType(64)


class _Pen:
    """Where instructions go. Numba compiles under a global lock, so one is enough."""

    builder: Any = None
    flags: tuple[str, ...] = ()


pen = _Pen()


@contextmanager
def fused(allowed: bool = True) -> Iterator[None]:
    """Let a product and a sum become one fused multiply-add, which is otherwise forbidden."""
    before, pen.flags = pen.flags, ("contract",) if allowed else ()
    yield
    pen.flags = before


def _arithmetic(real: str, whole: str, flipped: bool = False) -> Callable[..., "Value"]:
    def operator(self: "Value", other: Any) -> "Value":
        a, b = _matched(other, self) if flipped else _matched(self, other)
        if a.is_real:
            return Value(getattr(pen.builder, real)(a.ir, b.ir, flags=pen.flags))
        return Value(getattr(pen.builder, whole)(a.ir, b.ir))

    return operator


def _comparison(sign: str) -> Callable[..., Any]:
    def operator(self: "Value", other: Any) -> "Value":
        a, b = _matched(self, other)
        compare = pen.builder.fcmp_ordered if a.is_real else pen.builder.icmp_signed
        return Value(compare(sign, a.ir, b.ir))

    return operator


class Value:
    """A number, a truth value, or a vector of either."""

    def __init__(self, value: Any) -> None:
        self.ir = value
        is_vector = isinstance(value.type, ir.VectorType)
        self.lanes: int = value.type.count if is_vector else 0
        self.element = value.type.element if is_vector else value.type
        self.is_real = not isinstance(self.element, ir.IntType)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", flipped=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", flipped=True)
    __floordiv__ = _arithmetic("", "sdiv")
    __and__, __or__ = _arithmetic("", "and_"), _arithmetic("", "or_")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = map(_comparison, ("==", "!="))

    def __pow__(self, other: Any) -> "Value":
        return _builtin("pow", *_matched(self, other))

    def __bool__(self) -> bool:
        raise TypeError("traced code cannot branch on a value; use `where`")


def shaped(element: Any, lanes: int) -> Any:
    return ir.VectorType(element, lanes) if lanes else element


def cast(value: Any, element: Any, lanes: int = 0) -> Value:
    """Convert a value or Python number to `element`, repeating a scalar over `lanes`."""
    if not isinstance(value, Value):
        number = int(value) if isinstance(element, ir.IntType) else float(value)
        value = Value(ir.Constant(element, number))
    if value.element != element:
        if isinstance(element, ir.IntType):
            narrows = value.is_real or element.width < value.element.width
            name = "fptosi" if value.is_real else "trunc" if narrows else "sext"
        else:
            name = "sitofp" if not value.is_real else "fpext" if element == F64 else "fptrunc"
        value = Value(getattr(pen.builder, name)(value.ir, shaped(element, value.lanes)))
    if lanes and not value.lanes:
        blank = ir.Constant(ir.VectorType(element, lanes), ir.Undefined)
        first = Value(pen.builder.insert_element(blank, value.ir, I32(0)))
        value = shuffle(first, first, [0] * lanes)
    return value


def reinterpret(vector: Value, element: Any) -> Value:
    """The bits of a vector of 32-bit lanes, as lanes of `element`."""
    lanes = vector.lanes * 32 // getattr(element, "width", 32)
    return Value(pen.builder.bitcast(vector.ir, ir.VectorType(element, lanes)))


def _matched(*operands: Any) -> list[Value]:
    """The operands in one type: that of a vector if there is one, else of the widest number."""
    values = [operand for operand in operands if isinstance(operand, Value)]
    lead = max(values, key=lambda v: (v.lanes, v.is_real, v.element in (F64, I64)))
    return [cast(operand, lead.element, lead.lanes) for operand in operands]


def type_suffix(value_type: Any) -> str:
    if isinstance(value_type, ir.VectorType):
        return f"v{value_type.count}{value_type.element.intrinsic_name}"
    return str(value_type.intrinsic_name)


def call(name: str, result: Any, *arguments: Any) -> Any:
    """Call an LLVM intrinsic on raw LLVM values."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(pen.builder.module, signature, f"llvm.{name}")
    return pen.builder.call(function, arguments)


def _builtin(name: str, *operands: Value) -> Value:
    result = operands[0].ir.type
    return Value(call(f"{name}.{type_suffix(result)}", result, *(v.ir for v in operands)))


def abs(value: Value) -> Value:
    return _builtin("fabs", value)


def sqrt(value: Value) -> Value:
    return _builtin("sqrt", value)


def floor(value: Value) -> Value:
    return _builtin("floor", value)


def where(condition: Value, yes: Any, no: Any) -> Value:
    if not isinstance(yes, Value) and not isinstance(no, Value):
        yes = cast(yes, F64)
    a, b = (cast(v, v.element, condition.lanes) for v in _matched(yes, no))
    return Value(pen.builder.select(condition.ir, a.ir, b.ir))


def minimum(a: Any, b: Any) -> Value:
    return where(a < b, a, b)


def maximum(a: Any, b: Any) -> Value:
    return where(a > b, a, b)


def shuffle(a: Value, b: Value, places: Sequence[int]) -> Value:
    """Pick lanes from `a` followed by `b`."""
    order = ir.Constant(ir.VectorType(I32, len(places)), list(places))
    return Value(pen.builder.shuffle_vector(a.ir, b.ir, order))


def lane_numbers(lanes: int) -> Value:
    return Value(ir.Constant(ir.VectorType(I32, lanes), list(range(lanes))))


def lane(vector: Value, place: int) -> Value:
    return Value(pen.builder.extract_element(vector.ir, I32(place)))


def across(combine: Callable[[Value, Value], Value], vector: Value) -> Value:
    """Reduce the lanes to one scalar, by halves."""
    while (half := vector.lanes // 2) > 0:
        low, high = range(half), range(half, 2 * half)
        vector = combine(shuffle(vector, vector, low), shuffle(vector, vector, high))
    return lane(vector, 0)


def bits(mask: Value) -> Value:
    """A vector of truth values as the bits of an integer, lane 0 lowest."""
    return Value(pen.builder.zext(pen.builder.bitcast(mask.ir, ir.IntType(mask.lanes)), I64))


def bits_of(number: Value) -> Value:
    """The bits of a float64, as an integer."""
    return Value(pen.builder.bitcast(number.ir, I64))


def lowest_bit(number: Value) -> Value:
    return Value(pen.builder.cttz(number.ir, ir.Constant(ir.IntType(1), 1)))


def fold(
    start: Any, stop: Any, step: int, state: Sequence[Value], body: Callable[..., Sequence[Value]]
) -> list[Value]:
    """Run `state = body(j, state)` for j in `range(start, stop, step)`."""
    builder = pen.builder
    slots = [cgutils.alloca_once(builder, value.ir.type, zfill=False) for value in state]

    def keep(values: Sequence[Value]) -> None:
        for slot, value in zip(slots, values, strict=True):
            builder.store(value.ir, slot)

    keep(state)
    with cgutils.for_range_slice(builder, *(cast(v, I64).ir for v in (start, stop, step))) as (
        j,
        _,
    ):
        keep(body(Value(j), [Value(builder.load(slot)) for slot in slots]))
    return [Value(builder.load(slot)) for slot in slots]


def when(condition: Value) -> Any:
    """A `with` block that runs only if the scalar `condition` holds."""
    return pen.builder.if_then(condition.ir)
