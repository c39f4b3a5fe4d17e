"""Where an array lives, and moving it there and back."""

import sys
from typing import Any, TypeAlias

import numpy as np

from gpuclust.backend.cuda import require_cupy

Array: TypeAlias = Any  # a NumPy or CuPy array
Namespace: TypeAlias = Any  # the numpy or cupy module

_DLPACK_CUDA = (2, 13)  # device and managed memory


def namespace(array: Array) -> Namespace:
    """The module that computes on this NumPy or CuPy array."""
    return np if isinstance(array, np.ndarray) else require_cupy()


def gpu_of(value: Any) -> int | None:
    """The number of the GPU that holds an array of any library, or None."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return None
    kind, number = value.__dlpack_device__()
    return int(number) if kind in _DLPACK_CUDA else None


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def as_array(value: Any) -> Array:
    """A NumPy or CuPy view of the caller's data, on the side where it already is."""
    if _library(value) == "torch":
        value = value.detach()
    if gpu_of(value) is None:
        return np.asarray(value)
    cupy = require_cupy()
    return value if isinstance(value, cupy.ndarray) else cupy.from_dlpack(value)


def to_host(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray | np.generic) else array.get()  # type: ignore[return-value]


def move(array: Array, xp: Namespace) -> Array:
    """`array` on the side of `xp`, with no copy if it is there already."""
    return to_host(array) if xp is np else xp.asarray(array)


def like(result: Array, given: Any) -> Any:
    """`result` as the kind of array that the caller gave; NumPy for lists and data frames."""
    gpu = gpu_of(given)
    if gpu is None:
        result = to_host(result)
    else:
        cupy = require_cupy()
        with cupy.cuda.Device(gpu):
            result = cupy.asarray(result)
    library = _library(given)
    if library == "torch":
        return sys.modules["torch"].from_dlpack(result)
    if library in ("jax", "jaxlib"):
        return sys.modules["jax.numpy"].from_dlpack(result)
    return result


def least_by_label(values: Array, labels: Array, count: int) -> Array:
    """The least float64 value of each label, and infinity for a label without any."""
    xp = namespace(values)
    least = xp.full(count, xp.inf)
    if xp is np:
        np.minimum.at(least, labels, values)
        return least
    # CuPy's float64 atomic minimum rounds to float32, so compare integers of the same order.
    keys = least.view("int64")
    xp.minimum.at(keys, labels, _flip_negatives(values.view("int64")))
    return _flip_negatives(keys).view("float64")


def _flip_negatives(bits: Array) -> Array:
    return bits ^ (bits >> 63 & (2**63 - 1))
