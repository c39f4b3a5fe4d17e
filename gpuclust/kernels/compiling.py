"""Compiling the loops that cannot be array code, such as union-find.

Such a loop stays with its algorithm as a plain function. It is compiled if Numba is there and its
account says so, and gives the same bits either way. It may call steps: small inner loops, such as
an argmin, which are SIMD code in a compiled loop and array code in a plain one.

Each decorator here gives a function the attribute `forms`: what other loops call in its place.
"""

from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from gpuclust.kernels.accounts import Account

Loop: TypeAlias = Callable[..., Any]
F = TypeVar("F", bound=Loop)

_LONG = 50_000  # entries of an array, over which a plain loop may take as long as compiling it


class _Forms(NamedTuple):
    """Makers of the two forms of a function. Only the second imports Numba."""

    plain: Callable[[], Loop]
    compiled: Callable[[], Loop]


@cache
def compiles_loops() -> bool:
    """Whether `sequential` functions can run compiled. It imports Numba to find out."""
    try:
        cpu_module("jit")
    except ImportError:
        return False
    return True


def cpu_module(name: str) -> ModuleType:
    """A module of `kernels.cpu`. Numba is slow to import, so this waits until one is needed."""
    return import_module(f"gpuclust.kernels.cpu.{name}")


def sequential(function: F) -> F:
    """Compile a plain loop over host arrays once that pays, if Numba is there.

    It must allocate no arrays. It may call others of its kind, a `formula`, and the contract's
    steps, each by a bare name.
    """
    return _sequential(function, uncompiled=function)


def sequential_or(array_code: F) -> Callable[[F], F]:
    """`sequential`, for a loop that is slow in Python. Uncompiled, `array_code` takes its place."""
    return lambda function: _sequential(function, uncompiled=array_code)


def _sequential(function: F, uncompiled: F) -> F:
    account = Account(f"{function.__module__}.{function.__name__}")

    @cache
    def plain() -> Loop:
        return _calling(uncompiled, lambda forms: forms.plain())

    @cache
    def compiled() -> Loop:
        return cpu_module("jit").loop(_calling(function, lambda forms: forms.compiled()))

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if not account.is_paid and account.is_due(_is_long(arguments)) and compiles_loops():
            account.pay()
        if account.is_paid:
            return compiled()(*arguments)
        with np.errstate(all="ignore"):  # as compiled arithmetic is silent
            return account.charge(plain(), *arguments)

    vars(call)["forms"] = _Forms(plain, compiled)
    return cast(F, call)


def step(plain: F) -> F:
    """Make a step: in a compiled loop, the function of that name in `cpu/steps.py` replaces it."""

    def compiled() -> Loop:
        return cpu_module("tracing").traced(getattr(cpu_module("steps"), plain.__name__))

    vars(plain)["forms"] = _Forms(lambda: plain, compiled)
    return plain


def formula(function: F) -> F:
    """Let `sequential` functions call a formula, with `numpy` as its `ops`."""

    def compiled() -> Loop:
        return cpu_module("tracing").traced(function)

    vars(function)["forms"] = _Forms(lambda: function, compiled)
    return function


def _is_long(arguments: tuple[object, ...]) -> bool:
    return any(isinstance(array, np.ndarray) and len(array) > _LONG for array in arguments)


def _calling(function: Loop, pick: Callable[[_Forms], Loop]) -> FunctionType:
    """A copy of the function that calls one form of the loops, steps and formulas that it names."""
    code = function.__code__
    scope = dict(function.__globals__)
    for name in code.co_names:
        if hasattr(scope.get(name), "forms"):
            scope[name] = pick(scope[name].forms)
    closure = tuple(
        CellType(pick(cell.cell_contents.forms)) if hasattr(cell.cell_contents, "forms") else cell
        for cell in function.__closure__ or ()
    )
    return FunctionType(code, scope, argdefs=function.__defaults__, closure=closure)
