"""The one place where a kernel's implementation is chosen."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np

from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.settings import config, settings
from gpuclust.kernels.records import StoredMatrix

F = TypeVar("F", bound=Callable[..., Any])
Family = tuple[Mapping[str, Callable[..., Any]], str]

_SMALLER_TILES = 64 << 20, 4 << 20  # bytes, for when a GPU runs out of memory
_UNREPEATABLE = ("merge_rows",)  # may have made some of its merges by then


CONTRACT: dict[str, Callable[..., Any]] = {}  # each kernel's portable version, by name


def versions_in(family: str) -> dict[str, Callable[..., Any]]:
    """A family's tuned kernels, which have the module and function names of the portable ones."""
    versions = {}
    for name, portable in CONTRACT.items():
        module = portable.__module__.replace(".portable.", f".{family}.")
        if find_spec(module) and hasattr(import_module(module), name):
            versions[name] = getattr(import_module(module), name)
    return versions


def tuned_kernels(on_gpu: bool) -> Family:
    """The tuned kernels by name, and if there are none, why."""
    if settings().kernels == "portable":
        return {}, "portable kernels were asked for"
    return _load("cuda", require_cupy().cuda.Device().id) if on_gpu else _load("cpu", None)


@cache
def _load(family: str, device: int | None) -> Family:
    try:
        module = import_module(f"gpuclust.kernels.{family}")
        return module.KERNELS if device is None else module.for_this_device(), ""
    except ModuleNotFoundError as error:
        return {}, f"{error.name} is not installed"
    except Exception as error:
        if device is None and not isinstance(error, ImportError):
            raise
        return {}, _one_line(f"{type(error).__name__}: {error}")


def _one_line(reason: str) -> str:
    return " ".join(reason.split())[:300]


def fallbacks() -> dict[str, str]:
    """The GPU kernels that have given way to their portable twins on this device, and why."""
    family: Mapping[str, Any] = tuned_kernels(on_gpu=True)[0]
    return {name: _one_line(kernel.fault) for name, kernel in family.items() if kernel.fault}


def dispatched(portable: F, sparse: Callable[..., Any] | None = None) -> F:
    """Make a kernel that runs the tuned version for its first argument's side, if there is one.

    With a `sparse` version, that argument may be sparse rows too.
    """

    name = portable.__name__
    CONTRACT[name] = portable

    @wraps(portable)
    def kernel(first: Any, *args: Any, **options: Any) -> Any:
        if sparse is not None and not hasattr(first, "ndim"):
            return sparse(first, *args, **options)
        on_gpu = type(first) is not np.ndarray and _is_on_gpu(first)
        chosen = tuned_kernels(on_gpu)[0].get(name, portable)
        try:
            return chosen(first, *args, **options)
        except MemoryError:
            if not on_gpu or name in _UNREPEATABLE:
                raise
        return _in_less_memory(chosen, portable, (first, *args), options)

    return kernel  # type: ignore[return-value]


def _is_on_gpu(first: Any) -> bool:
    array = first.values if isinstance(first, StoredMatrix) else first
    return not isinstance(array[0] if isinstance(array, tuple) else array, np.ndarray)


def _in_less_memory(chosen: Any, portable: Any, args: Any, options: dict[str, Any]) -> Any:
    """Repeat a call with smaller tiles, and last with the kernel that copies no whole input."""
    limit = settings().memory_limit or _SMALLER_TILES[0]
    for tile in _SMALLER_TILES:
        with suppress(MemoryError), config(memory_limit=min(limit, tile)):
            return chosen(*args, **options)
    with config(memory_limit=min(limit, _SMALLER_TILES[-1])):
        return portable(*args, **options)


def compiles_loops() -> bool:
    """Whether `sequential` functions run compiled."""
    return bool(_load("cpu", None)[0])


def sequential(function: F) -> F:
    """Compile a plain loop over host arrays on first use, if Numba is there.

    It may call others of its kind, formulas, and the steps of `kernels.loops`.
    """

    @cache
    def compiled() -> Callable[..., Any]:
        if not compiles_loops():
            return function
        named = {name: function.__globals__.get(name) for name in function.__code__.co_names}
        callees = {name: it.compiled() for name, it in named.items() if hasattr(it, "compiled")}  # type: ignore[union-attr]
        return import_module("gpuclust.kernels.cpu.jit").loop(function, callees)

    @wraps(function)
    def call(*args: Any) -> Any:
        return compiled()(*args)

    call.compiled = compiled  # type: ignore[attr-defined]
    return call  # type: ignore[return-value]


def formula(function: F) -> F:
    """Let `sequential` functions call a formula, with `numpy` as its `ops`."""
    if compiles_loops():
        import_module("gpuclust.kernels.cpu.tracing").traced(function)
    return function
