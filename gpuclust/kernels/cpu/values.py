"""Scalars and SIMD vectors whose operators write LLVM instructions.

A formula run on these becomes machine code, so the kernels share their mathematics with the
array code. This module is also the `ops` of such a formula, and is imported under that name.

Python's `for` and `if` act while tracing, so they unroll and specialise. The loops, branches and
variables of the machine code are written with `each`, `when` and `Variable`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TypeAlias

from llvmlite import ir
from numba.core import cgutils

F32 = ir.FloatType()
F64 = ir.DoubleType()
BOOL = ir.IntType(1)
I16 = ir.IntType(16)
I32 = ir.IntType(32)
I64 = ir.IntType(64)

Number: TypeAlias = "Value | float"  # a Python number becomes a constant
_Operator: TypeAlias = Callable[["Value", Number], "Value"]


class _Output:
    """Where instructions go. Numba compiles under a global lock, so one is enough."""

    builder: ir.IRBuilder = None
    flags: tuple[str, ...] = ()  # on floating-point instructions


output = _Output()


@contextmanager
def fused(allowed: bool = True) -> Iterator[None]:
    """Let a product and a sum become one fused multiply-add, which is otherwise forbidden."""
    before = output.flags
    output.flags = ("contract",) if allowed else ()
    yield
    output.flags = before


def _arithmetic(for_floats: str = "", for_integers: str = "", reflected: bool = False) -> _Operator:
    """An operator, from the names of its instructions."""

    def operator(self: "Value", other: Number) -> "Value":
        a, b = _in_one_type(other, self) if reflected else _in_one_type(self, other)
        if a.is_float:
            return Value(getattr(output.builder, for_floats)(a.ir, b.ir, flags=output.flags))
        return Value(getattr(output.builder, for_integers)(a.ir, b.ir))

    return operator


def _comparison(sign: str) -> _Operator:
    def operator(self: "Value", other: Number) -> "Value":
        a, b = _in_one_type(self, other)
        compare = output.builder.fcmp_ordered if a.is_float else output.builder.icmp_signed
        return Value(compare(sign, a.ir, b.ir))

    return operator


class Value:
    """A number, a truth value, or a vector of either. A scalar has 0 `lanes`."""

    def __init__(self, value: ir.Value) -> None:
        self.ir = value
        is_vector = isinstance(value.type, ir.VectorType)
        self.lanes: int = value.type.count if is_vector else 0
        self.element = value.type.element if is_vector else value.type
        self.is_float = not isinstance(self.element, ir.IntType)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__ = _arithmetic("fsub", "sub")
    __rsub__ = _arithmetic("fsub", "sub", reflected=True)
    __truediv__ = _arithmetic("fdiv")
    __rtruediv__ = _arithmetic("fdiv", reflected=True)
    __floordiv__ = _arithmetic(for_integers="sdiv")
    __and__ = _arithmetic(for_integers="and_")
    __or__ = _arithmetic(for_integers="or_")
    __xor__ = _arithmetic(for_integers="xor")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    __eq__ = _comparison("==")  # type: ignore[assignment]
    __ne__ = _comparison("!=")  # type: ignore[assignment]

    def __invert__(self) -> "Value":
        return Value(output.builder.not_(self.ir))

    def __neg__(self) -> "Value":
        return Value(output.builder.fneg(self.ir)) if self.is_float else 0 - self

    def __pow__(self, other: Number) -> "Value":
        return _elementwise("pow", *_in_one_type(self, other))

    def __bool__(self) -> bool:
        raise TypeError("traced code cannot branch on a value; use `where` or `when`")


class Variable:
    """A `value` that may be assigned inside `each` and `when`. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        self._slot = cgutils.alloca_once(output.builder, initial.ir.type, zfill=False)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(output.builder.load(self._slot))

    @value.setter
    def value(self, new: Value) -> None:
        output.builder.store(new.ir, self._slot)


def each(start: Number, stop: Number, step: int = 1) -> Iterator[Value]:
    """`range` in the machine code. The body of the `for` is traced once, and must not `break`."""
    bounds = [cast(bound, I64).ir for bound in (start, stop, step)]
    with cgutils.for_range_slice(output.builder, *bounds) as (index, _):
        yield Value(index)


def each_bit(number: Value) -> Iterator[Value]:
    """Like `each`, over the places of a number's set bits, from the lowest."""
    left = Variable(number)
    for _ in each(0, Value(output.builder.ctpop(number.ir))):
        yield lowest_bit(left.value)
        left.value &= left.value - 1  # clears the lowest


def when(condition: Value) -> AbstractContextManager[object]:
    """A `with` block that runs only if the scalar `condition` holds."""
    return output.builder.if_then(condition.ir)


def type_of(element: ir.Type, lanes: int) -> ir.Type:
    """The LLVM type of a vector, or with no lanes of a scalar."""
    return ir.VectorType(element, lanes) if lanes else element


def cast(value: Number, element: ir.Type, lanes: int = 0) -> Value:
    """Convert a value or Python number to `element`, repeating a scalar over `lanes`."""
    if not isinstance(value, Value):
        number = int(value) if isinstance(element, ir.IntType) else float(value)
        value = Value(ir.Constant(element, number))
    if value.element != element:
        convert = getattr(output.builder, _conversion(value, element))
        value = Value(convert(value.ir, type_of(element, value.lanes)))
    if lanes and not value.lanes:
        blank = ir.Constant(ir.VectorType(element, lanes), ir.Undefined)
        first = Value(output.builder.insert_element(blank, value.ir, I32(0)))
        value = shuffle(first, first, [0] * lanes)
    return value


def _conversion(value: Value, element: ir.Type) -> str:
    """The name of the instruction that converts `value` to another type of element."""
    if isinstance(element, ir.IntType):
        if value.is_float:
            return "fptosi"
        return "trunc" if element.width < value.element.width else "sext"
    if not value.is_float:
        return "sitofp"
    return "fpext" if element == F64 else "fptrunc"


def reinterpret(vector: Value, element: ir.Type) -> Value:
    """The bits of a vector of 32-bit lanes, as lanes of `element`."""
    width = 32 if element == F32 else element.width
    lanes = vector.lanes * 32 // width
    return Value(output.builder.bitcast(vector.ir, ir.VectorType(element, lanes)))


def _in_one_type(*operands: Number) -> list[Value]:
    """The operands in the type of a vector if there is one, else in that of the widest number."""
    values = [operand for operand in operands if isinstance(operand, Value)]
    widest = max(values, key=lambda v: (v.lanes, v.is_float, v.element in (F64, I64)))
    return [cast(operand, widest.element, widest.lanes) for operand in operands]


def type_suffix(value_type: ir.Type) -> str:
    """How a type is spelt in the name of an LLVM intrinsic."""
    if isinstance(value_type, ir.VectorType):
        return f"v{value_type.count}{value_type.element.intrinsic_name}"
    return str(value_type.intrinsic_name)


def intrinsic(name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call an LLVM intrinsic on raw LLVM values."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(output.builder.module, signature, f"llvm.{name}")
    return output.builder.call(function, arguments)


def _elementwise(name: str, *operands: Value) -> Value:
    result = operands[0].ir.type
    arguments = [operand.ir for operand in operands]
    return Value(intrinsic(f"{name}.{type_suffix(result)}", result, *arguments))


def abs(value: Value) -> Value:
    return _elementwise("fabs", value)


def sqrt(value: Value) -> Value:
    return _elementwise("sqrt", value)


def floor(value: Value) -> Value:
    return _elementwise("floor", value)


def isnan(value: Value) -> Value:
    return Value(output.builder.fcmp_unordered("uno", value.ir, value.ir))


def bitwise_count(word: Value) -> Value:
    return _elementwise("ctpop", word)


def where(condition: Value, yes: Number, no: Number) -> Value:
    if not isinstance(yes, Value) and not isinstance(no, Value):
        yes = cast(yes, F64)
    a, b = (cast(value, value.element, condition.lanes) for value in _in_one_type(yes, no))
    return Value(output.builder.select(condition.ir, a.ir, b.ir))


def minimum(a: Value, b: Number) -> Value:
    return where(a < b, a, b)


def maximum(a: Value, b: Number) -> Value:
    return where(a > b, a, b)


def shuffle(a: Value, b: Value, places: Sequence[int]) -> Value:
    """Pick lanes from `a` followed by `b`."""
    order = ir.Constant(ir.VectorType(I32, len(places)), list(places))
    return Value(output.builder.shuffle_vector(a.ir, b.ir, order))


def lane_numbers(lanes: int) -> Value:
    """The int32 vector 0, 1, 2, ..."""
    return Value(ir.Constant(ir.VectorType(I32, lanes), list(range(lanes))))


def lane(vector: Value, place: int) -> Value:
    return Value(output.builder.extract_element(vector.ir, I32(place)))


def across(combine: Callable[[Value, Value], Value], vector: Value) -> Value:
    """Reduce the lanes to one scalar, by combining the two halves until one lane is left."""
    while vector.lanes > 1:
        half = vector.lanes // 2
        low = shuffle(vector, vector, range(half))
        high = shuffle(vector, vector, range(half, 2 * half))
        vector = combine(low, high)
    return lane(vector, 0)


def sum_of_lanes(vector: Value) -> Value:
    return across(lambda low, high: low + high, vector)


def bits(mask: Value) -> Value:
    """A vector of truth values as the bits of an integer, lane 0 lowest."""
    packed = output.builder.bitcast(mask.ir, ir.IntType(mask.lanes))
    return Value(output.builder.zext(packed, I64))


def any_lane(mask: Value) -> Value:
    return bits(mask) != 0


def float_bits(number: Value) -> Value:
    """The bits of a float64, as an integer."""
    return Value(output.builder.bitcast(number.ir, I64))


def lowest_bit(number: Value) -> Value:
    """The place of the lowest set bit of a number that is not 0."""
    return Value(output.builder.cttz(number.ir, ir.Constant(BOOL, 1)))
