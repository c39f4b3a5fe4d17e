"""What a formula may be run on.

A formula is a plain function of operators and `ops`. The same one runs on arrays, and on the
tracers that turn it into SIMD code for the CPU and into Triton for the GPU. So it never branches on
a value, and calls no function but those of `ops`.
"""

from typing import Any, Protocol, TypeAlias

# A float, a NumPy or CuPy array, or a tracer's value. They share operators, but no type.
Operand: TypeAlias = Any


class Ops(Protocol):
    """The elementwise functions for the operands at hand: NumPy, CuPy or a tracer."""

    def abs(self, value: Operand, /) -> Operand: ...

    def sqrt(self, value: Operand, /) -> Operand: ...

    def floor(self, value: Operand, /) -> Operand: ...

    def isnan(self, value: Operand, /) -> Operand: ...

    def bitwise_count(self, word: Operand, /) -> Operand: ...

    def minimum(self, a: Operand, b: Operand, /) -> Operand: ...

    def maximum(self, a: Operand, b: Operand, /) -> Operand: ...

    def where(self, condition: Operand, yes: Operand, no: Operand, /) -> Operand: ...
