"""The settings in force, and `config`, which changes them for a block of code."""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from gpuclust.backend.optional import if_installed

BACKENDS = ("auto", "numpy", "cupy")


@dataclass(frozen=True)
class Settings:
    """None leaves a setting to the environment and the machine."""

    backend: str | None = None
    kernels: str = "tuned"
    threads: int | None = None
    memory_limit: int | None = None
    progress: bool = False


_DEFAULTS = Settings()
_current = ContextVar("gpuclust_settings", default=_DEFAULTS)
settings = _current.get


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_count(name: str, value: Any) -> int:
    """Return `value` if it is a whole number of at least 1."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1; got {value!r}.")
    return int(value)


def resolve_backend(requested: str) -> str:
    """An explicit backend wins; "auto" defers to `config`, then to GPUCLUST_BACKEND."""
    if check_choice("backend", requested, BACKENDS) != "auto":
        return requested
    return settings().backend or check_choice(
        "GPUCLUST_BACKEND", os.environ.get("GPUCLUST_BACKEND") or "auto", BACKENDS
    )


@contextmanager
def config(
    *,
    backend: str | None = None,
    kernels: str | None = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: bool | None = None,
) -> Iterator[None]:
    """Change settings inside a `with` block, for the calling thread. None keeps a setting.

    Parameters
    ----------
    backend : {"auto", "numpy", "cupy"}
        What calls with `backend="auto"` use. The default is GPUCLUST_BACKEND, or "auto".
    kernels : {"tuned", "portable"}
        Numba and Triton kernels (the default), or plain array code. Sequential loops, which build
        small trees and search small samples, are compiled either way.
    threads : int
        CPU threads. The default is OMP_NUM_THREADS, at most the cores that the process may use.
        Setting it also limits BLAS, which the portable kernels use, for the whole process.
    memory_limit : int
        Bytes of working memory beyond the input, one packed copy and the output. The default is
        half of what is free.
    progress : bool
        Whether work that takes over a second draws a bar on standard error.
    """
    changes: dict[str, Any] = {}
    if backend is not None:
        changes["backend"] = check_choice("backend", backend, BACKENDS)
    if kernels is not None:
        changes["kernels"] = check_choice("kernels", kernels, ("tuned", "portable"))
    if threads is not None:
        changes["threads"] = check_count("threads", threads)
    if memory_limit is not None:
        whole = int(memory_limit) if isinstance(memory_limit, float) else memory_limit
        changes["memory_limit"] = check_count("memory_limit", whole)
    if progress is not None:
        changes["progress"] = bool(progress)
    with ExitStack() as stack:
        stack.callback(_current.reset, _current.set(replace(settings(), **changes)))
        if threads is not None and (pools := if_installed("threadpoolctl")):
            stack.enter_context(pools.threadpool_limits(changes["threads"], user_api="blas"))
        yield
