"""The stand-in's device array, and the conversions that guard the way in and out of it."""

import operator
from types import SimpleNamespace

import numpy as np

from tests.standin.cuda import Device
from tests.standin.cuda import _counts as counts

SCALARS = (int, float, complex, np.number, np.bool_)


class ndarray:
    """Holds a NumPy array, and lets it out only by the routes that CuPy has."""

    __slots__ = ("__weakref__", "_host")
    __array_priority__ = 100
    __hash__ = None
    device = Device()

    shape = property(lambda self: self._host.shape)
    dtype = property(lambda self: self._host.dtype)
    ndim = property(lambda self: self._host.ndim)
    size = property(lambda self: self._host.size)
    itemsize = property(lambda self: self._host.itemsize)
    nbytes = property(lambda self: self._host.nbytes)
    strides = property(lambda self: self._host.strides)
    T = property(lambda self: wrap(self._host.T))
    mT = property(lambda self: wrap(self._host.mT))
    data = property(lambda self: SimpleNamespace(ptr=self._host.ctypes.data))

    @property
    def flags(self):
        flags = self._host.flags
        return SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    def get(self, *, order="C", out=None):
        counts.downloads += 1
        counts.downloaded += self.size
        counts.synchronisations += 1
        if out is None:
            return self._host.copy(order)
        if (out.shape, out.dtype) != (self.shape, self.dtype):
            raise TypeError("`out` must have the array's shape and dtype")
        out[...] = self._host
        return out

    def set(self, arr, stream=None):
        if (arr.shape, arr.dtype) != (self.shape, self.dtype) or not self._host.flags.c_contiguous:
            raise ValueError("`arr` must have the shape and dtype of a contiguous array")
        counts.uploads += 1
        self._host[...] = arr

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __format__(self, spec):
        return format(self.get(), spec)

    def __repr__(self):
        return f"stand-in {self._host!r}"

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`")

    def __reduce__(self):
        raise TypeError("A pickled device array would need a GPU to load")

    def __copy__(self):
        return wrap(self._host.copy())

    def __deepcopy__(self, memo):
        return self.__copy__()

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        return SimpleNamespace(device_memory=self._host)

    def __dlpack_device__(self):
        return (2, 0)

    def __getitem__(self, key):
        key = indices(key)
        found = self._host[key]
        if isinstance(found, np.generic):  # in CuPy, one element is a view like any other
            found = self._host[(*key, ...) if type(key) is tuple else (key, ...)]
        counts.launches += found.size > 0 and not np.may_share_memory(found, self._host)
        return wrap(found)

    def __setitem__(self, key, value):
        key = indices(key)
        counts.launches += 1
        parts = key if type(key) is tuple else (key,)
        if any(type(part) is np.ndarray for part in parts):
            value = uploaded(value)
        elif type(value) is not ndarray and np.ndim(value):
            raise ValueError("non-scalar numpy.ndarray cannot be used for fill")
        elif type(value) is ndarray:
            value = value._host
        if all(type(p) is np.ndarray and p.ndim == 1 and p.dtype != bool for p in parts) and parts:
            # On a GPU any of the writes to a repeated index may win. In NumPy it is the last, so
            # here it is the first.
            key = tuple(part[::-1] for part in parts)
            if np.ndim(value) == self.ndim - len(parts) + 1:
                value = value[::-1]
        with np.errstate(all="ignore"):
            self._host[key] = value


def wrap(result):
    """NumPy's `result` as CuPy returns it: a scalar is a 0-d device array."""
    if type(result) is not np.ndarray:
        if result is None:
            return None
        if isinstance(result, tuple | list):
            return (list if isinstance(result, list) else tuple)(map(wrap, result))
        result = np.asarray(result)
    known = result.dtype.kind in "biufc" or result.dtype.name == "bfloat16"
    if not known or result.dtype.char in "gG":
        raise ValueError(f"Unsupported dtype {result.dtype}")
    array = object.__new__(ndarray)
    array._host = result
    return array


def on_device(value):
    if type(value) is ndarray:
        return value._host
    if value is None:
        return None
    raise TypeError(f"Unsupported type {type(value)}: expected a device array")


def operand(value):
    if type(value) is ndarray:
        return value._host
    return value if isinstance(value, (*SCALARS, str)) else on_device(value)


def on_host(value):
    """A size, an axis or an option. CuPy's arrays have no `__index__`."""
    for part in value if type(value) in (tuple, list) else (value,):
        if type(part) is ndarray:
            raise TypeError("Expected a host value, not a device array")
    return value


def uploaded(value):
    """An argument that CuPy copies to the device unasked."""
    if type(value) is ndarray:
        return value._host
    if isinstance(value, SCALARS):
        return value
    counts.uploads += 1
    return np.asarray(value)


def indices(key):
    if type(key) is tuple:
        return tuple(map(indices, key))
    if key is None or key is Ellipsis:
        return key
    if type(key) is slice:
        return slice(
            *(int(x) if type(x) is ndarray else x for x in (key.start, key.stop, key.step))
        )
    if type(key) is not ndarray and hasattr(key, "__index__") and np.ndim(key) == 0:
        return operator.index(key)
    key = uploaded(np.zeros(0, int) if type(key) is list and not key else key)
    if type(key) is np.ndarray and key.dtype == bool:
        counts.synchronisations += 1  # the size of the selection is needed on the host
    return key
