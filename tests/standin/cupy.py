"""The module that stands in for `cupy`. Beyond CuPy's names it has only `counts`."""

import builtins as _builtins
import types as _types

import numpy as _np

from tests.standin import array as _array
from tests.standin import calls as _calls
from tests.standin import cuda
from tests.standin import names as _names
from tests.standin.array import counts, ndarray

__version__ = "14.1.0"


def array(obj, dtype=None, copy=True, order="K"):
    if type(obj) in (list, tuple) and obj and _builtins.all(type(part) is ndarray for part in obj):
        obj, copy = _array.wrap(_np.stack([part._host for part in obj])), None
    with _np.errstate(all="ignore"):
        if type(obj) is ndarray:
            result = _np.array(obj._host, dtype, copy=copy, order=order)
            return obj if result is obj._host else _array.wrap(result)
        if copy is False:
            raise ValueError("Unable to avoid copy while creating an array as requested")
        counts.uploads += 1
        result = _np.array(obj, dtype, order=order)
    return _array.wrap(result.astype(result.dtype.newbyteorder("="), copy=False))


def asarray(a, dtype=None, order=None, *, copy=None):
    return array(a, dtype, copy, order or "K")


def asnumpy(a, *, order="C"):
    return a.get(order=order) if type(a) is ndarray else _np.asarray(a, order=order)


def from_dlpack(array):
    if array.__dlpack_device__()[0] != 2:
        raise BufferError("CPU arrays cannot be directly imported to CuPy. Use `cupy.array`")
    return _array.wrap(array.__dlpack__(stream=1).device_memory)


def fuse(**options):
    return lambda function: function


def get_default_memory_pool():
    return cuda.MemoryPool()


def result_type(*arrays_and_dtypes):
    return _np.result_type(*(a.dtype if type(a) is ndarray else a for a in arrays_and_dtypes))


def shares_memory(a, b):
    return _np.shares_memory(_array.on_device(a), _array.on_device(b))


def _dirty(allocate):
    """A pool hands out used memory, so reading before writing must not find zeros."""

    def dirty(*args, **kwargs):
        fresh = allocate(*args, **kwargs)
        fresh.fill(_np.nan if fresh.dtype.kind in "fc" else 101)
        return fresh

    return dirty


def _stable(sort):
    def stable(a, axis=-1, kind=None):
        if kind not in (None, "stable"):
            raise ValueError("kind can only be None or 'stable'")
        return sort(a, axis, kind="stable")

    return stable


def _bincount(x, weights=None, minlength=0):
    found = _np.bincount(x, weights, minlength)
    return found if x.size else found.astype(_np.intp)  # even with weights


def _where(condition, *choices):
    counts.synchronisations += not choices
    return _np.where(condition, *choices)


def _repeat(a, repeats, axis=None):
    counts.synchronisations += type(repeats) is _np.ndarray
    return _np.repeat(a, repeats, axis)


_DIFFERENT = {
    "empty": _dirty(_np.empty),
    "empty_like": _dirty(_np.empty_like),
    "sort": _stable(_np.sort),
    "argsort": _stable(_np.argsort),
    "bincount": _bincount,
    "where": _where,
    "repeat": _repeat,
}


def _functions(source, entries):
    return {
        name: _calls.strict(name, _DIFFERENT.get(name) or getattr(source, name), parameters)
        for name, parameters in entries
    }


def _array_ufunc(self, ufunc, method, *inputs, **kwargs):
    """As in CuPy, a NumPy function that is given a device array calls the device's own."""
    if "out" in kwargs:
        (kwargs["out"],) = kwargs["out"]
    ours = getattr(globals().get(ufunc.__name__), method, None)
    return NotImplemented if ours is None else ours(*inputs, **kwargs)


def _array_function(self, function, types, args, kwargs):
    if function in (_np.shape, _np.ndim, _np.size):
        return function(self._host, *args[1:], **kwargs)
    ours = (vars(linalg) if "linalg" in function.__module__ else globals()).get(function.__name__)
    return NotImplemented if ours is None else ours(*args, **kwargs)


def _assemble():
    shared = _names.entries(_names.SHARED)
    for name, parameters in shared + _names.entries(_names.METHODS):
        method = _calls.strict(name, getattr(_np.ndarray, name), ["@self", *parameters])
        setattr(ndarray, name, method)
    ndarray.argsort = _calls.strict("argsort", _DIFFERENT["argsort"], ["@self", "axis", "kind"])
    ndarray.__array_ufunc__ = _array_ufunc
    ndarray.__array_function__ = _array_function
    _calls.add_operators()
    functions = [(name, ["@a", *rest]) for name, rest in shared] + _names.entries(_names.FUNCTIONS)
    return {
        **{name: getattr(_np, name) for name in _names.CONSTANTS.split()},
        **{name: _calls.ufunc(getattr(_np, name)) for name in _names.UFUNCS.split()},
        **_functions(_np, functions),
    }


linalg = _types.SimpleNamespace(**_functions(_np.linalg, _names.entries(_names.LINALG)))
globals().update(_assemble())
