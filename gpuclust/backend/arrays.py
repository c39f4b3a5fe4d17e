"""Where an array lives, and moving it there and back."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType, SimpleNamespace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpuclust.backend import subnormals
from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.optional import if_installed

# CuPy's arrays have NumPy's interface and no type stubs, so one type describes both.
Array: TypeAlias = NDArray[Any]
Namespace: TypeAlias = ModuleType  # numpy or cupy
# An array of NumPy, CuPy, PyTorch or JAX, a data frame or nested lists. They share no type.
UserArray: TypeAlias = Any

_DLPACK_CUDA = (2, 13)  # DLPack's codes for device memory and managed memory
# By the package that defines an array's type, the module that has its `from_dlpack`.
_DLPACK_READERS = {"torch": "torch", "jax": "jax.numpy", "jaxlib": "jax.numpy"}
_MOST_PINNED = 8 << 20  # bytes of an upload that may be staged in page-locked host memory
_UPLOAD_SLAB = 64 << 20  # bytes


class Compound:
    """Numbers that are kept in several arrays on one side, as sparse rows are.

    `namespace`, `gpu_of`, `cast`, `move` and `to_host` take them in place of an array.
    """

    values: Array  # the numbers themselves

    @property
    def nbytes(self) -> int:
        raise NotImplementedError

    def with_values(self, values: Array) -> Self:
        """The same layout around other numbers."""
        raise NotImplementedError

    def with_each(self, convert: Callable[[Array], Array]) -> Self:
        """The same, with each of its arrays converted."""
        raise NotImplementedError

    def moved(self, xp: Namespace) -> Self:
        """The same on the side of `xp`, with no copy if it is there already."""
        return self if namespace(self) is xp else self.with_each(lambda part: move(part, xp))


def namespace(array: Array | Compound) -> Namespace:
    """The module that computes on this NumPy or CuPy array."""
    if isinstance(array, np.ndarray):
        return np
    return namespace(array.values) if isinstance(array, Compound) else require_cupy()


def gpu_of(value: UserArray) -> int | None:
    """The number of the GPU that holds an array of any library, or None."""
    if isinstance(value, np.ndarray):
        return None
    if isinstance(value, Compound):
        return gpu_of(value.values)
    if not hasattr(type(value), "__dlpack_device__"):
        is_cupys_sparse = type(value).__module__.startswith("cupyx.scipy.sparse")
        return gpu_of(value.data) if is_cupys_sparse else None
    kind, number = value.__dlpack_device__()
    return int(number) if kind in _DLPACK_CUDA else None


def library_of(value: object) -> str:
    """The package that defines the value's type, found without importing it."""
    return type(value).__module__.partition(".")[0]


def owners_stream(value: UserArray) -> AbstractContextManager[object]:
    """Make current the stream that PyTorch is using, for a tensor on a GPU.

    CuPy's stream is current already, and JAX does not name its own.
    """
    if library_of(value) != "torch":
        return nullcontext()
    handle = sys.modules["torch"].cuda.current_stream(value.device).cuda_stream
    foreign_stream = SimpleNamespace(__cuda_stream__=lambda: (0, handle))  # (protocol, handle)
    return require_cupy().cuda.Stream.from_external(foreign_stream)


def as_array(value: UserArray) -> Array:
    """A NumPy or CuPy view of the caller's data, on the side where it already is."""
    gpu = gpu_of(value)
    if library_of(value) == "torch":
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


def cast(array: Array, dtype: DTypeLike, copy: bool = False) -> Array:
    """`array.astype(dtype)`, with NumPy's result on a GPU too. It copies only if it must.

    CuPy flushes subnormal float32 numbers to zero, also when it promotes them in arithmetic or
    stores float64 into a float32 array. So rows, centres and distances that may be float32 or
    bfloat16 go to float64 and back through this function.
    """
    if isinstance(array, np.ndarray | np.generic):
        return array.astype(dtype, copy=copy)
    if isinstance(array, Compound):
        values = cast(array.values, dtype, copy)
        return array if values is array.values else array.with_values(values)
    wanted = np.dtype(dtype)
    if wanted == np.float64 and is_narrow(array.dtype) and array.dtype != np.float16:
        # A bfloat16 is the upper half of a float32, so that first step loses nothing.
        return subnormals.to_float64(array.astype("float32", copy=False), require_cupy())
    if wanted == np.float32 and array.dtype == np.float64:
        return subnormals.to_float32(array, require_cupy())
    return array.astype(wanted, copy=copy)


def rounded_to(values: Array, dtype: DTypeLike) -> Array:
    """`values` in float64, but rounded as `dtype` would store them."""
    return cast(cast(values, dtype), "float64")


def any_true(mask: Array) -> bool:
    """`mask.any()`, which on a GPU would take seconds to compile. It waits for the device."""
    if isinstance(mask, np.ndarray | np.generic):
        return bool(mask.any())
    # CuPy ships the maximum of bytes ready built, and compiles its reductions of booleans.
    return mask.size > 0 and bool(mask.view("uint8").max())


def known_all_false(mask: Array) -> bool:
    """Whether no entry is set, where that can be seen without waiting: never on a GPU."""
    return isinstance(mask, np.ndarray) and not np.count_nonzero(mask)


def all_true(mask: Array) -> bool:
    """`mask.all()`, in the same way as `any_true`."""
    if isinstance(mask, np.ndarray | np.generic):
        return bool(mask.all())
    return mask.size == 0 or bool(mask.view("uint8").min())


def to_host(array: Array) -> Array:
    """`array` in NumPy, with no copy if it is there already."""
    if isinstance(array, np.ndarray | np.generic):
        return array
    if isinstance(array, Compound):
        return array.moved(np)
    return array.get()


def all_to_host(*vectors: Array) -> Sequence[Array]:
    """Several vectors in NumPy, for a single wait on the device. Integers must be below 2^53."""
    if isinstance(vectors[0], np.ndarray):
        return vectors
    joinable = [cast(part, "float64") if is_narrow(part.dtype) else part for part in vectors]
    joined = require_cupy().concatenate(joinable, dtype="float64").get()
    cuts = np.cumsum([len(vector) for vector in vectors[:-1]], dtype=int)
    parts = np.split(joined, cuts)
    return [part.astype(vector.dtype) for part, vector in zip(parts, vectors, strict=True)]


def move(array: Array, xp: Namespace) -> Array:
    """`array` on the side of `xp`, with no copy if it is there already."""
    if isinstance(array, Compound):
        return array.moved(xp)
    if xp is np:
        return to_host(array)
    if isinstance(array, np.ndarray) and array.nbytes > _MOST_PINNED:
        return _uploaded_in_slabs(array, xp)
    return xp.asarray(array)


def overwrite(target: Array, values: Array) -> None:
    """Copy a host array into one of the same shape and dtype on either side, in one transfer."""
    if isinstance(target, np.ndarray):
        target[...] = values
    else:
        target.set(values)


def _uploaded_in_slabs(array: Array, cupy: Namespace) -> Array:
    """`array` on the GPU in C order, by way of the driver's own small staging buffers.

    `cupy.asarray` would first copy it all to page-locked memory, rounded up to a power of two,
    which CuPy's pool then keeps for the life of the process.
    """
    dtype = array.dtype.newbyteorder("=")
    uploaded = cupy.empty(array.shape, dtype)
    step = max(1, _UPLOAD_SLAB // array[0].nbytes)
    for start in range(0, len(array), step):
        slab = slice(start, start + step)
        uploaded[slab].set(np.ascontiguousarray(array[slab], dtype))
    return uploaded


def like(result: Array, given: UserArray) -> UserArray:
    """`result` as the kind of array that the caller gave; NumPy for lists and data frames."""
    gpu = gpu_of(given)
    if gpu is None:
        return _handed_over(to_host(result), given)
    cupy = require_cupy()
    with cupy.cuda.Device(gpu):  # DLPack makes the owner's stream wait for this device's
        return _handed_over(move(result, cupy), given)


def _handed_over(result: Array, given: UserArray) -> UserArray:
    """`result`, which is on the side of `given`, as an array of the same library."""
    library = library_of(given)
    if library not in _DLPACK_READERS:
        return result
    if not (result.flags.c_contiguous and getattr(result.flags, "writeable", True)):
        result = result.copy()  # JAX takes no gaps, and neither library takes read-only memory
    return sys.modules[_DLPACK_READERS[library]].from_dlpack(result)
