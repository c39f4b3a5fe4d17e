"""Products of small integers, several to a 32-bit lane, in each processor's own instructions.

Both functions add to `total` the products of a lane's numbers in x with those in y. All lanes of y
are alike.
"""

from collections.abc import Callable

from llvmlite import ir

from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.processor import HAS_AVX512, IS_ARM
from gpuclust.kernels.cpu.values import I16, I32, Value

_REGISTER_LANES = 4 if IS_ARM else 16 if HAS_AVX512 else 8

# x86 multiplies unsigned bytes by signed ones, so the bytes of x must be raised by this much.
BYTE_BIAS = 0 if IS_ARM else 128


def _even_and_odd(vector: Value) -> list[Value]:
    return [ops.shuffle(vector, vector, range(first, vector.lanes, 2)) for first in (0, 1)]


def multiply_add_pairs(total: Value, x: Value, y: Value) -> Value:
    """Each lane holds two signed 16-bit numbers."""
    x = ops.reinterpret(x, I16)
    y = ops.reinterpret(y, I16)
    if not IS_ARM:  # LLVM turns this pattern into one instruction
        even, odd = _even_and_odd(ops.cast(x, I32) * ops.cast(y, I32))
        return total + (even + odd)
    # NEON multiplies a vector by one lane, and widens as it adds.
    for lane, numbers in enumerate(_even_and_odd(x)):
        factor = ops.shuffle(y, y, [lane] * numbers.lanes)
        total = total + ops.cast(numbers, I32) * ops.cast(factor, I32)
    return total


def multiply_add_bytes(total: Value, x: Value, y: Value) -> Value:
    """Each lane holds four signed bytes; those of x are raised by `BYTE_BIAS`."""

    def in_register(total: Value, x: Value, y: Value) -> Value:
        if IS_ARM:
            name = "aarch64.neon.sdot.v4i32.v16i8"
            x, y = (ops.reinterpret(vector, ir.IntType(8)) for vector in (x, y))
        else:
            name = f"x86.avx512.vpdpbusd.{32 * total.lanes}"
        return Value(ops.intrinsic(name, total.ir.type, total.ir, x.ir, y.ir))

    return _by_registers(in_register, total, x, y)


def _by_registers(function: Callable[..., Value], *vectors: Value) -> Value:
    """Apply a function of whole registers to vectors that may be wider."""
    lanes = vectors[0].lanes
    if lanes == _REGISTER_LANES:
        return function(*vectors)
    low, high = (
        _by_registers(function, *(ops.shuffle(vector, vector, half) for vector in vectors))
        for half in (range(lanes // 2), range(lanes // 2, lanes))
    )
    return ops.shuffle(low, high, range(lanes))
