"""Calling loops correctly on Numba 0.60.

Numba picks the machine code for a call from a short description of each argument's type. Before
version 0.61 it loses the start of a description of over 40 bytes, as that of most records is. It
may then run the code for float32 rows on float64 ones, so on that version we pick the code here.
"""

from collections.abc import Callable
from inspect import signature
from types import NoneType
from typing import Any

import numba
import numpy as np

CONFUSES_TUPLES = numba.version_info.short < (0, 61)


def pick_code_by_exact_types(dispatcher: Any) -> None:
    """Change how Python calls this loop. Calls from other loops are typed when they compile."""
    parameters = signature(dispatcher.py_func)
    compiled: dict[object, Callable[..., object]] = {}

    def call(_: object, *arguments: object, **named: object) -> object:
        if named or len(arguments) != len(parameters.parameters):
            bound = parameters.bind(*arguments, **named)
            bound.apply_defaults()
            arguments = bound.args
        key = _type_key(arguments)
        if key not in compiled:
            compiled[key] = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return compiled[key](*arguments)

    # Python looks for `__call__` on the class. Numba must still see one of its own functions.
    kind = type(dispatcher)
    dispatcher.__class__ = type(kind.__name__, (kind,), {"__call__": call})


def _type_key(value: object) -> object:
    """A key that only values of one Numba type share, and is much quicker to find."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return type(value), *map(_type_key, value)
    if isinstance(value, int | float | np.number | NoneType):
        return type(value)
    return numba.typeof(value)
