"""The one place where a kernel's implementation is chosen."""

from collections.abc import Callable, Mapping
from functools import cache, wraps
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.settings import settings
from gpuclust.kernels.records import StoredMatrix

F = TypeVar("F", bound=Callable[..., Any])
Family = tuple[Mapping[str, Callable[..., Any]], str]


def tuned_kernels(on_gpu: bool) -> Family:
    """The tuned kernels by name, and if there are none, why."""
    if settings().kernels == "portable":
        return {}, "portable kernels were asked for"
    return _load("cuda", require_cupy().cuda.Device().id) if on_gpu else _load("cpu", None)


@cache
def _load(family: str, device: int | None) -> Family:
    try:
        module = import_module(f"gpuclust.kernels.{family}")
        if device is not None:
            module.check()
    except ModuleNotFoundError as error:
        return {}, f"{error.name} is not installed"
    except Exception as error:
        if device is None and not isinstance(error, ImportError):
            raise
        return {}, " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return module.KERNELS, ""


def dispatched(portable: F) -> F:
    """Make a kernel that runs the tuned version for its first argument's side, if there is one."""

    @wraps(portable)
    def kernel(first: Any, *args: Any, **options: Any) -> Any:
        array = first.values if isinstance(first, StoredMatrix) else first
        array = array[0] if isinstance(array, tuple) else array
        family, _ = tuned_kernels(on_gpu=not isinstance(array, np.ndarray))
        return family.get(portable.__name__, portable)(first, *args, **options)

    return kernel  # type: ignore[return-value]


def compiles_loops() -> bool:
    """Whether `sequential` functions run compiled."""
    return bool(_load("cpu", None)[0])


def sequential(function: F) -> F:
    """Compile a plain loop over host arrays on first use, if Numba is there."""

    @cache
    def compiled() -> Callable[..., Any]:
        if not compiles_loops():
            return function
        return import_module("gpuclust.kernels.cpu.jit").loop(function)

    @wraps(function)
    def call(*args: Any) -> Any:
        return compiled()(*args)

    return call  # type: ignore[return-value]


def formula(function: F) -> F:
    """Let `sequential` functions call a formula, with `numpy` as its `ops`."""
    if compiles_loops():
        import_module("gpuclust.kernels.cpu.tracing").traced(function)
    return function
