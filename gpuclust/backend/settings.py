"""The settings in force, and `config`, which changes them for a block of code."""

import os
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from gpuclust.backend.optional import if_installed

BACKENDS = ("auto", "numpy", "cupy")
_KERNELS = ("tuned", "portable")


@dataclass(frozen=True)
class Settings:
    """The arguments of `config`. None leaves a setting to the environment and the machine."""

    backend: str | None = None
    kernels: str = "tuned"
    threads: int | None = None
    memory_limit: int | None = None
    progress: bool = False


_DEFAULTS = Settings()
_current = ContextVar("gpuclust_settings", default=_DEFAULTS)
settings = _current.get  # the settings in force; every kernel call asks, so it has no wrapper


def keep_to_one_thread() -> None:
    """For the rest of the current context, run each job on the thread that calls it."""
    _current.set(replace(settings(), threads=1))


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_count(name: str, value: object) -> int:
    """Return `value` if it is a whole number of at least 1."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1; got {value!r}.")
    return int(value)


def resolve_backend(requested: str) -> str:
    """An explicit backend wins; "auto" defers to `config`, then to GPUCLUST_BACKEND."""
    if check_choice("backend", requested, BACKENDS) != "auto":
        return requested
    configured = settings().backend
    if configured is not None:
        return configured
    from_environment = os.environ.get("GPUCLUST_BACKEND") or "auto"
    return check_choice("GPUCLUST_BACKEND", from_environment, BACKENDS)


@contextmanager
def config(
    *,
    backend: str | None = None,
    kernels: str | None = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: bool | None = None,
) -> Iterator[None]:
    """Change settings inside a `with` block, for the calling thread.

    Blocks nest, and an argument that is left out keeps its setting. The settings change how fast
    a result comes and how much memory it takes, but not the labels or centres.

    Parameters
    ----------
    backend : {"auto", "numpy", "cupy"}, optional
        What calls with `backend="auto"` use. The default is GPUCLUST_BACKEND, or "auto".
    kernels : {"tuned", "portable"}, optional
        Numba and Triton kernels (the default), or plain array code. Sequential loops, which build
        small trees and search small samples, do not depend on it.
    threads : int, optional
        CPU threads. The default is OMP_NUM_THREADS, at most the cores that the process may use.
        Setting it also limits BLAS, which the portable kernels use, for the whole process.
    memory_limit : int, optional
        Bytes of working memory beyond the input, one packed copy and the output. The default is
        half of what is free.
    progress : bool, optional
        Whether work that takes over a second draws a bar on standard error. By default it does not.

    Returns
    -------
    context manager
        It puts the settings in force on entry, and the earlier ones back on exit.

    See Also
    --------
    show_config : Print the settings in force, and what will run.

    Examples
    --------
    >>> import gpuclust
    >>> with gpuclust.config(backend="numpy", threads=1, memory_limit=100_000_000):
    ...     gpuclust.pdist([[0, 0], [3, 4]])
    array([5.])
    """
    changes: dict[str, Any] = {}
    if backend is not None:
        changes["backend"] = check_choice("backend", backend, BACKENDS)
    if kernels is not None:
        changes["kernels"] = check_choice("kernels", kernels, _KERNELS)
    if threads is not None:
        changes["threads"] = check_count("threads", threads)
    if isinstance(memory_limit, float):  # as 2e9 is
        memory_limit = int(memory_limit)
    if memory_limit is not None:
        changes["memory_limit"] = check_count("memory_limit", memory_limit)
    if progress is not None:
        changes["progress"] = bool(progress)
    earlier = _current.set(replace(settings(), **changes))
    try:
        with _blas_limited_to(changes.get("threads")):
            yield
    finally:
        _current.reset(earlier)


def _blas_limited_to(threads: int | None) -> AbstractContextManager[object]:
    threadpoolctl = None if threads is None else if_installed("threadpoolctl")
    if threadpoolctl is None:
        return nullcontext()
    return threadpoolctl.threadpool_limits(threads, user_api="blas")
