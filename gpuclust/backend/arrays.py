"""Where an array lives, and moving it there and back."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType, SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.optional import if_installed

# CuPy's arrays have NumPy's interface and no type stubs, so one type describes both.
Array: TypeAlias = NDArray[Any]
Namespace: TypeAlias = ModuleType  # numpy or cupy

_DLPACK_CUDA = (2, 13)  # device and managed memory
_DLPACK_READERS = {"torch": "torch", "jax": "jax.numpy", "jaxlib": "jax.numpy"}


def namespace(array: Array) -> Namespace:
    """The module that computes on this NumPy or CuPy array."""
    return np if isinstance(array, np.ndarray) else require_cupy()


def gpu_of(value: Any) -> int | None:
    """The number of the GPU that holds an array of any library, or None."""
    if isinstance(value, np.ndarray) or not hasattr(type(value), "__dlpack_device__"):
        return None
    kind, number = value.__dlpack_device__()
    return int(number) if kind in _DLPACK_CUDA else None


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def owners_stream(value: Any) -> AbstractContextManager[Any]:
    """Make current the stream that the library of a GPU array is using. JAX does not name its."""
    if _library(value) != "torch":
        return nullcontext()
    handle = sys.modules["torch"].cuda.current_stream(value.device).cuda_stream
    return require_cupy().cuda.Stream.from_external(
        SimpleNamespace(__cuda_stream__=lambda: (0, handle))
    )


def as_array(value: Any) -> Array:
    """A NumPy or CuPy view of the caller's data, on the side where it already is."""
    gpu = gpu_of(value)
    if _library(value) == "torch":
        value = value.detach()
        # NumPy cannot view a bfloat16 tensor, and CuPy can only with ml_dtypes.
        if str(value.dtype) == "torch.bfloat16" and (gpu is None or not if_installed("ml_dtypes")):
            value = value.float()
    if gpu is None:
        return np.asarray(value)
    cupy = require_cupy()
    if isinstance(value, cupy.ndarray):
        return value
    with cupy.cuda.Device(gpu):  # DLPack makes this device's current stream wait for the owner's
        return cupy.from_dlpack(value)


def is_narrow(dtype: np.dtype) -> bool:
    """Whether this is a float of at most 32 bits."""
    return dtype.itemsize <= 4 and (dtype.kind == "f" or dtype.name == "bfloat16")


def to_host(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray | np.generic) else array.get()  # type: ignore[return-value]


def all_to_host(*vectors: Array) -> Sequence[np.ndarray]:
    """Several vectors, for a single wait on the device. Integers must be below 2^53."""
    if isinstance(vectors[0], np.ndarray):
        return vectors
    joined = require_cupy().concatenate(vectors, dtype="float64").get()
    parts = np.split(joined, np.cumsum([len(vector) for vector in vectors[:-1]], dtype=int))
    return [part.astype(vector.dtype) for part, vector in zip(parts, vectors, strict=True)]


def move(array: Array, xp: Namespace) -> Array:
    """`array` on the side of `xp`, with no copy if it is there already."""
    return to_host(array) if xp is np else xp.asarray(array)


def like(result: Array, given: Any) -> Any:
    """`result` as the kind of array that the caller gave; NumPy for lists and data frames."""
    gpu = gpu_of(given)
    if gpu is None:
        return _handed_over(to_host(result), given)
    cupy = require_cupy()
    with cupy.cuda.Device(gpu):  # here the owner's stream waits for ours
        return _handed_over(cupy.asarray(result), given)


def _handed_over(result: Array, given: Any) -> Any:
    library = _library(given)
    if library not in _DLPACK_READERS:
        return result
    if not (result.flags.c_contiguous and getattr(result.flags, "writeable", True)):
        result = result.copy()  # JAX takes no gaps, and neither library takes read-only memory
    return sys.modules[_DLPACK_READERS[library]].from_dlpack(result)
