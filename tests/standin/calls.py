"""Builds the stand-in's functions, ufuncs and operators out of NumPy's."""

import numpy as np

from tests.standin.array import (
    counts,
    indices,
    ndarray,
    on_device,
    on_host,
    operand,
    uploaded,
    wrap,
)
from tests.standin.names import AT_DTYPES

_CONVERTERS = {
    "@": on_device,
    "~": operand,
    "&": lambda arrays: [on_device(array) for array in arrays],
    "^": uploaded,
}


def strict(name, compute, parameters):
    """`compute` on device arrays, taking only `parameters`, in the notation of `names`."""
    synchronises = "!" in parameters
    positional, keywords, rest, starred = [], {}, None, False
    for parameter in parameters:
        convert = _CONVERTERS.get(parameter.lstrip("*")[:1], on_host)
        if parameter.startswith("*"):
            starred, rest = True, None if parameter == "*" else convert
        elif parameter != "!":
            keywords[parameter.lstrip("@~&^")] = convert
            if not starred:
                positional.append(convert)
    quietly = np.errstate(all="ignore")(compute)

    def call(*args, **kwargs):
        extra = args[len(positional) :]
        if (extra and rest is None) or not kwargs.keys() <= keywords.keys():
            raise TypeError(f"{name}() takes only: {' '.join(parameters)}")
        values = [convert(value) for convert, value in zip(positional, args, strict=False)]
        if extra:
            values += map(rest, extra)
        counts.synchronisations += synchronises
        result = quietly(*values, **{key: keywords[key](kwargs[key]) for key in kwargs})
        first = values[0] if values and type(values[0]) is np.ndarray else None
        viewed = (
            first is not None and type(result) is np.ndarray and np.may_share_memory(result, first)
        )
        counts.launches += not (viewed or name.startswith("empty"))
        out = kwargs.get("out")
        if out is not None:
            return out
        return args[0] if values and result is values[0] is not args[0] else wrap(result)

    call.__name__ = name
    call.positional = list(keywords)[: len(positional)]
    call.keywords = list(keywords)
    return call


class ufunc:
    def __init__(self, host):
        self.__name__ = host.__name__
        self._host = host
        self._quietly = np.errstate(all="ignore")(lambda *args, **kwargs: host(*args, **kwargs))

    def __call__(self, *args, out=None, dtype=None, casting="same_kind"):
        if len(args) == self._host.nin + 1:
            *args, out = args
        counts.launches += 1
        options = {"dtype": dtype, "casting": casting, "order": "C"}
        if out is None:
            return wrap(self._quietly(*map(operand, args), **options))
        self._quietly(*map(operand, args), out=on_device(out), **options)
        return out

    def outer(self, A, B):
        return self(A.reshape(A.shape + (1,) * B.ndim), B)

    def at(self, a, indices_, b=None, /):
        self._require("at", AT_DTYPES)
        counts.launches += 1
        if a.dtype.name not in AT_DTYPES[self.__name__]:
            raise TypeError(f"cupy.{self.__name__}.at only supports {AT_DTYPES[self.__name__]}")
        if self.__name__ in ("maximum", "minimum") and a.dtype == np.float64:
            raise TypeError(
                f"cupy.{self.__name__}.at rounds float64 to float32 (its atomics call fmaxf and "
                "fminf). Non-negative values keep their order under .view('int64')."
            )
        with np.errstate(all="ignore"):
            self._host.at(on_device(a), indices(indices_), np.asarray(uploaded(b), a.dtype))

    def reduce(self, array, axis=0, dtype=None, out=None, keepdims=False):
        self._require("reduce", ("add", "multiply"))
        method = ndarray.sum if self.__name__ == "add" else ndarray.prod
        return method(array, axis, dtype, out=out, keepdims=keepdims)

    def accumulate(self, array, axis=0, dtype=None, out=None):
        self._require("accumulate", ("add", "multiply"))
        method = ndarray.cumsum if self.__name__ == "add" else ndarray.cumprod
        return method(array, axis, dtype, out=out)

    def reduceat(self, array, indices, axis=0):
        """By differences of cumulative sums, losing the digits that CuPy loses."""
        self._require("reduceat", ("add",))
        values, starts = np.moveaxis(on_device(array), axis, 0), uploaded(indices)
        stops = np.append(starts[1:], len(values))
        with np.errstate(all="ignore"):
            running = np.cumsum(np.concatenate([np.zeros_like(values[:1]), values]), axis=0)
            sums = running[stops] - running[starts]
        sums[stops <= starts] = values[starts[stops <= starts]]
        return wrap(np.moveaxis(sums, 0, axis))

    def _require(self, method, supported):
        if self.__name__ not in supported:
            raise NotImplementedError(f"`cupy_{self.__name__}.{method}` is not supported yet")


def _defers(other):
    """Whether Python should try the reflected operator of `other`, as for `pytest.approx`."""
    return getattr(other, "__array_ufunc__", True) is None


def add_operators():
    binary = {
        "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide,
        "floordiv": np.floor_divide, "mod": np.remainder, "pow": np.power, "divmod": np.divmod,
        "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
        "lshift": np.left_shift, "rshift": np.right_shift, "matmul": np.matmul,
    }  # fmt: skip
    comparisons = {
        "lt": np.less, "le": np.less_equal, "eq": np.equal,
        "gt": np.greater, "ge": np.greater_equal, "ne": np.not_equal,
    }  # fmt: skip
    unary = {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}
    for name, host in (binary | comparisons).items():
        f = ufunc(host)
        setattr(ndarray, f"__{name}__", lambda a, b, f=f: NotImplemented if _defers(b) else f(a, b))
        if name in binary:
            setattr(ndarray, f"__r{name}__", lambda a, b, f=f: f(b, a))
        if name in binary and name not in ("divmod", "matmul"):
            setattr(ndarray, f"__i{name}__", lambda a, b, f=f: f(a, b, out=a))
    for name, host in unary.items():
        f = ufunc(host)
        setattr(ndarray, f"__{name}__", lambda a, f=f: f(a))
