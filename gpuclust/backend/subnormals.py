"""Conversions between float32 and float64 on CuPy that keep subnormal numbers.

CuPy compiles every kernel with `-ftz=true`, and has no option to do otherwise. So its float32
arithmetic, comparisons and conversions read and write anything below 2^-126 as zero, where NumPy's
and Triton's do not. Integers and float64 are not affected. A subnormal float32 is its low 23 bits
times 2^-149, so those few values are converted through their bits.
"""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Numbers: TypeAlias = NDArray[Any]  # `arrays.Array`, whose module imports this one

_EXPONENT_BITS = 0x7F800000
_FRACTION_BITS = 0x007FFFFF
_LEAST_NORMAL = 2.0**-126
_LEAST_SUBNORMAL = 2.0**-149


def to_float64(values: _Numbers, cupy: ModuleType) -> _Numbers:
    """Float32 `values` on the GPU as float64, exactly."""
    return _fused(_widen, cupy)(values, values.view("int32"))


def to_float32(values: _Numbers, cupy: ModuleType) -> _Numbers:
    """Float64 `values` on the GPU rounded to float32, as NumPy rounds them."""
    narrow = values.astype("float32")  # a flushed value keeps its sign
    _fused(_restore_fraction, cupy)(values, narrow.view("int32"))
    return narrow


def _widen(cupy: ModuleType, values: _Numbers, bits: _Numbers) -> _Numbers:
    unit = cupy.where(bits < 0, -_LEAST_SUBNORMAL, _LEAST_SUBNORMAL)
    subnormal = (bits & _FRACTION_BITS).astype("float64") * unit
    return cupy.where((bits & _EXPONENT_BITS) == 0, subnormal, values.astype("float64"))


def _restore_fraction(cupy: ModuleType, values: _Numbers, bits: _Numbers) -> None:
    magnitude = cupy.abs(values)
    subnormal = cupy.where(magnitude < _LEAST_NORMAL, magnitude, 0.0)
    # Rounding up to 2^23 carries into the exponent, which gives the least normal number.
    bits |= cupy.rint(subnormal / _LEAST_SUBNORMAL).astype("int32")


@cache
def _fused(steps: Callable[..., Any], cupy: ModuleType) -> Callable[..., Any]:
    """`steps` as one kernel, which spares a compilation and a temporary array for each."""
    fuse = cupy.fuse(kernel_name=f"gpuclust{steps.__name__}")
    return fuse(lambda values, bits: steps(cupy, values, bits))
