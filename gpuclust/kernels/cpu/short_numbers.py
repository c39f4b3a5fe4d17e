"""Rows of 8- and 16-bit numbers, which traced code reads as float32.

Numba has no arrays of 16-bit floats, and LLVM's integers have no sign. So such rows reach a loop as
records, whose one field has the name of their dtype. Their `Memory` then widens whatever it loads.
No kernel knows of this, and each compiles only for the dtypes that it meets.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from llvmlite import ir

from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.processor import HAS_HALF_CONVERSION
from gpuclust.kernels.cpu.values import F32, I32, Value, output

_EXPONENT_ONE = 1 << 10  # the lowest bit of a float16's exponent
_ALL_EXPONENT = 31 * _EXPONENT_ONE  # as infinity and NaN have it
_FRACTION_SHIFT = 1 << 13  # from 10 bits of fraction to float32's 23
_REBIAS = (127 - 15) << 23  # from float16's exponent to float32's


@cache
def as_record(dtype: np.dtype) -> np.dtype:
    """The dtype through which a loop sees these short numbers."""
    return np.dtype([(dtype.name, f"u{dtype.itemsize}")])


def _unsigned(stored: Value) -> Value:
    return Value(output.builder.zext(stored.ir, ops.type_of(I32, stored.lanes)))


def _with_bits(bits: Value, element: ir.Type) -> Value:
    return Value(output.builder.bitcast(bits.ir, ops.type_of(element, bits.lanes)))


def _from_signed(stored: Value) -> Value:
    return ops.cast(stored, F32)


def _from_unsigned(stored: Value) -> Value:
    return ops.cast(_unsigned(stored), F32)


def _from_bool(stored: Value) -> Value:
    """NumPy takes any byte but 0 as true."""
    return ops.cast(ops.minimum(_unsigned(stored), 1), F32)


def _from_bfloat16(stored: Value) -> Value:
    """It is the upper half of a float32."""
    return _with_bits(_unsigned(stored) * (1 << 16), F32)


def _from_float16(stored: Value) -> Value:
    """A float16 is a sign bit, 5 bits of exponent and 10 of fraction."""
    if HAS_HALF_CONVERSION:
        half = _with_bits(stored, ir.HalfType())
        return Value(output.builder.fpext(half.ir, ops.type_of(F32, stored.lanes)))
    # For want of the instruction, LLVM would call a library that Numba does not link.
    bits = _unsigned(stored) & 0x7FFF
    normal = bits * _FRACTION_SHIFT + _REBIAS
    normal = ops.where(bits >= _ALL_EXPONENT, normal + _REBIAS, normal)  # which fills the exponent
    subnormal = ops.cast(bits, F32) * 2.0**-24
    magnitude = ops.where(bits < _EXPONENT_ONE, subnormal, _with_bits(normal, F32))
    return ops.where(stored < 0, -magnitude, magnitude)


# By the name of the dtype: from its bits as an integer, to float32.
WIDENINGS: dict[str, Callable[[Value], Value]] = {
    "bool": _from_bool,
    "int8": _from_signed,
    "uint8": _from_unsigned,
    "int16": _from_signed,
    "uint16": _from_unsigned,
    "float16": _from_float16,
    "bfloat16": _from_bfloat16,
}
