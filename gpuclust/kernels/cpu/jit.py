"""Compiling loops with Numba.

This module, `pipeline` and `cache` use parts of Numba that are not public. Each use only saves
time, and is skipped if Numba has changed that part.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, TypeVar, cast

import numba
import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import old_numba
from gpuclust.kernels.cpu.cache import keep_on_disk
from gpuclust.kernels.cpu.pipeline import LeanCompiler
from gpuclust.kernels.cpu.short_numbers import as_record
from gpuclust.kernels.portable.widening import is_short

F = TypeVar("F", bound=Callable[..., Any])

# With no reference counts, passing an array costs nothing. With no C wrapper, compiling is quicker.
_PRIVATE_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}


def loop(function: F) -> F:
    """Compile a serial function that releases the GIL, on first use. It must allocate no arrays."""
    options = {"nogil": True, "error_model": "numpy", **_known_private_options()}
    dispatcher = numba.njit(function, pipeline_class=LeanCompiler, **options)
    keep_on_disk(dispatcher, options)
    _compile_once_for_all_constants(dispatcher)
    if old_numba.CONFUSES_TUPLES:
        old_numba.pick_code_by_exact_types(dispatcher)
    return cast(F, dispatcher)


@cache
def _known_private_options() -> dict[str, object]:
    """Those of `_PRIVATE_OPTIONS` that this Numba takes."""
    try:
        known = import_module("numba.core.cpu").CPUTargetOptions
    except (ImportError, AttributeError):
        return {}
    return {name: value for name, value in _PRIVATE_OPTIONS.items() if hasattr(known, name)}


def _compile_once_for_all_constants(dispatcher: Any) -> None:
    """Numba would compile a loop again for each literal number that another loop passes to it."""
    with suppress(AttributeError):
        template_for = dispatcher.get_call_template

        def without_literals(*arguments: Any, **options: Any) -> Any:
            with suppress(Exception):
                arguments = (tuple(map(numba.types.unliteral, arguments[0])), *arguments[1:])
            return template_for(*arguments, **options)

        dispatcher.get_call_template = without_literals


def read_only(array: Array) -> Array:
    """A read-only view, so that read-only and writable inputs share one compilation.

    Rows of `short_numbers` are viewed as records, which only traced code can read.
    """
    view = np.ascontiguousarray(array).view()
    if view.ndim > 1 and is_short(view.dtype):
        view = view.view(as_record(view.dtype))
    view.setflags(write=False)
    return view


def read_only_or_none(array: Array | None) -> Array | None:
    """`read_only`, for an optional argument."""
    return None if array is None else read_only(array)
