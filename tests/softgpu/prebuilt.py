"""The CUB and Thrust routines that CuPy's wheel has as machine code, by NumPy.

CuPy reaches them by symbols, which the dynamic linker takes from the first library that has them.
So a library of jumps is loaded first, and each jump is pointed at a function here.
"""

import ctypes
import math
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from tests.softgpu import bindings, cache, memory, streams
from tests.softgpu.bindings import Fault, Status
from tests.softgpu.memory import array
from tests.softgpu.work import Kind, Work

# In the order of CuPy's numbers for them.
_DTYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16", "?")
_UFUNCS = {0: np.add, 1: np.minimum, 2: np.maximum, 5: np.add, 6: np.multiply, 7: np.multiply}
_ARG_REDUCTIONS = {3: np.argmin, 4: np.argmax}
_WORKSPACE_BYTES = 512


def _submit(stream, name, run):
    streams.submit(stream, Work(Kind.LAUNCH, np.errstate(all="ignore")(run), name))


def _reduce(workspace, workspace_size, source, target, count, stream, operation, dtype):
    def run():
        values = array(source, count, _DTYPES[dtype])
        if operation in _ARG_REDUCTIONS:
            array(target, 1, "int32")[0] = _ARG_REDUCTIONS[operation](values)
        else:
            array(target, 1, values.dtype)[0] = _UFUNCS[operation].reduce(values, 0, values.dtype)

    _submit(stream, "cub_reduce", run)


def _reduce_rows(workspace, workspace_size, source, target, rows, width, stream, operation, dtype):
    def run():
        values = array(source, rows * width, _DTYPES[dtype]).reshape(rows, width)
        array(target, rows, values.dtype)[:] = _UFUNCS[operation].reduce(values, 1, values.dtype)

    _submit(stream, "cub_segmented_reduce", run)


def _scan(workspace, workspace_size, source, target, count, stream, operation, dtype):
    def run():
        values = array(source, count, _DTYPES[dtype])
        totals = _UFUNCS[operation].accumulate(values, 0, values.dtype)
        array(target, count, values.dtype)[:] = totals

    _submit(stream, "cub_scan", run)


def _histogram(workspace, workspace_size, source, target, edges, low, high, count, stream, dtype):
    """With bins one wide, which is how `bincount` asks."""

    def run():
        values = array(source, count, _DTYPES[dtype]).astype("int64")
        inside = values[(values >= low) & (values < high)]
        array(target, edges - 1, "int64")[:] = np.bincount(inside - low, minlength=edges - 1)

    _submit(stream, "cub_histogram", run)


def _shape(vector):
    """The items of a C++ `vector<ptrdiff_t>`."""
    start, end = memory.view(vector, 2, "uint64").tolist()
    return memory.view(start, (end - start) // 8, "int64").tolist()


def _argsort(dtype, indices, data, keys, shape_vector, stream, allocator, descending):
    """Sort along the last axis, and give the order too unless `indices` is null."""
    shape = _shape(shape_vector)
    if descending & 0xFF:
        raise Fault(Status.NOT_SUPPORTED, "the software device lacks descending sorts")

    def run():
        values = array(data, math.prod(shape), _DTYPES[dtype]).reshape(shape)
        if indices:
            array(indices, values.size, "int64")[:] = values.argsort(kind="stable").ravel()
        values.sort(kind="stable")

    _submit(stream, "thrust_sort", run)


def _sort(dtype, *arguments):
    _argsort(dtype, 0, *arguments)


def _lexsort(dtype, indices, keys, key_count, count, stream, allocator):
    def run():
        values = array(keys, key_count * count, _DTYPES[dtype]).reshape(key_count, count)
        array(indices, count, "int64")[:] = np.lexsort(values)

    _submit(stream, "thrust_lexsort", run)


# With each, its arguments: i for an int, and p for a pointer or a size.
_ROUTINES = {
    "cub_device_reduce": (_reduce, "ppppipii"),
    "cub_device_segmented_reduce": (_reduce_rows, "ppppiipii"),
    "cub_device_scan": (_scan, "ppppipii"),
    "cub_device_histogram_even": (_histogram, "ppppiiippi"),
    "thrust_sort": (_sort, "ipppppi"),
    "thrust_argsort": (_argsort, "ippppppi"),
    "thrust_lexsort": (_lexsort, "ipppppp"),
}

_JUMP = """
.data
.globl target{symbol}
target{symbol}:
local{symbol}: .quad 0
.text
.globl {symbol}
{symbol}: jmp *local{symbol}(%rip)
"""


def _symbols():
    """The routines' names by their C++ symbols, in which a name follows its length."""
    folder = Path(find_spec("cupy").submodule_search_locations[0]) / "cuda"
    found = {}
    for path in [*folder.glob("cub.*.so"), *folder.glob("thrust.*.so")]:
        with path.open("rb") as file:
            start = file.read(8 << 20)  # the symbol table comes before the code
        for symbol, length, rest in re.findall(rb"\0(_Z(\d+)((?:cub|thrust)_\w+))", start):
            found[symbol.decode()] = rest[: int(length)].decode()
    return found


def _stand_in(name):
    if "workspace" in name:
        return bindings.callback(lambda: _WORKSPACE_BYTES, [])
    function, letters = _ROUTINES.get(name) or (bindings.unsupported(name), "")
    types = [ctypes.c_int if letter == "i" else ctypes.c_uint64 for letter in letters]
    return bindings.callback(function, types)


def install():
    symbols = _symbols()
    source = "".join(_JUMP.format(symbol=symbol) for symbol in sorted(symbols))
    source += ".section .note.GNU-stack\n"
    jumps = ctypes.CDLL(cache.library(source, ["-xassembler"]), ctypes.RTLD_GLOBAL)
    for symbol, name in symbols.items():
        ctypes.c_uint64.in_dll(jumps, f"target{symbol}").value = _stand_in(name)
