"""Compiling the loops that cannot be array code, such as union-find.

Such a loop stays with its algorithm as a plain function, and is compiled whenever Numba is there.
It may call steps: small inner loops, such as an argmin, that have a plain and a SIMD version. The
setting `kernels` chooses only between those.

Each decorator here gives a function the attribute `compiled(simd)`, which returns what a compiled
loop calls in its place. Nothing imports Numba until the first loop runs.
"""

from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar, cast

from gpuclust.kernels.dispatch import runs_tuned

F = TypeVar("F", bound=Callable[..., Any])


@cache
def compiles_loops() -> bool:
    """Whether `sequential` functions run compiled."""
    try:
        cpu_module("jit")
    except ImportError:
        return False
    return True


def cpu_module(name: str) -> ModuleType:
    """A module of `kernels.cpu`. Numba is slow to import, so this waits until one is needed."""
    return import_module(f"gpuclust.kernels.cpu.{name}")


def sequential(function: F) -> F:
    """Compile a plain loop over host arrays on first use, if Numba is there.

    It must allocate no arrays. It may call others of its kind, a `formula`, and the contract's
    steps, each by a bare name.
    """

    @cache
    def compiled(simd: bool = True) -> Callable[..., Any]:
        return _compiled(function, simd)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(runs_tuned(on_gpu=False))(*arguments)

    vars(call)["compiled"] = compiled
    return cast(F, call)


def step(plain: F, fused: bool = False) -> F:
    """Make a step: in a compiled loop, the function of that name in `cpu/steps.py` may replace it.

    `fused` says that its SIMD version uses fused multiply-adds. The plain one is then compiled to
    use them too, so that the two give the same bits.
    """

    @cache
    def compiled(simd: bool = True) -> Callable[..., Any]:
        if simd:
            return cpu_module("tracing").traced(getattr(cpu_module("steps"), plain.__name__))
        return _compiled(plain, simd, fused)

    vars(plain)["compiled"] = compiled
    return plain


def formula(function: F) -> F:
    """Let `sequential` functions call a formula, with `numpy` as its `ops`."""

    def compiled(simd: bool = True) -> Callable[..., Any]:
        return cpu_module("tracing").traced(function)

    vars(function)["compiled"] = compiled
    return function


def _compiled(function: Callable[..., Any], simd: bool, fused: bool = False) -> Callable[..., Any]:
    """The function, compiled to call the compiled versions of the loops and steps that it names."""
    if not compiles_loops():
        return function
    code = function.__code__
    named = {name: function.__globals__.get(name) for name in code.co_names}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        named[name] = cell.cell_contents
    compilers = {name: getattr(value, "compiled", None) for name, value in named.items()}
    callees = {name: compiler(simd) for name, compiler in compilers.items() if compiler}
    return cpu_module("jit").loop(function, callees, fused)
