"""The sizes of the jobs that are running, which decide whether they wait for a compiler.

A large job compiles each kernel as it first uses it. A small one runs portable kernels and plain
loops, until `kernels.accounts` finds that compiling one of them pays.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from gpuclust.backend.settings import check_choice

SMALL_WORK = 1e8  # comparisons of coordinates, which array code makes in about 0.1 s
MANY_ROWS = 5000  # with more, a job is large whatever its work


@dataclass(eq=False)
class _Job:
    is_small: bool  # as it was stated, so this depends on the input alone
    compiles: bool  # whether it is large, or has since turned out to need the compiler


_current: ContextVar[_Job | None] = ContextVar("gpuclust_job", default=None)
_running: list[_Job] = []  # of all threads, as those of the pool do not know whom they work for


@contextmanager
def job_of(work: float) -> Iterator[None]:
    """Run a job of about so many comparisons of coordinates. Inside another, it is part of that."""
    if _current.get() is not None:
        yield
        return
    is_small = work <= SMALL_WORK
    job = _Job(is_small, compiles=not is_small)
    token = _current.set(job)
    try:
        with _listed(job):
            yield
    finally:
        _current.reset(token)


def always_compiling() -> AbstractContextManager[None]:
    """Have the jobs in a `with` block run compiled, however small they are."""
    return _listed(_Job(is_small=False, compiles=True))


@contextmanager
def _listed(job: _Job) -> Iterator[None]:
    _running.append(job)
    try:
        yield
    finally:
        _running.remove(job)


def in_small_job() -> bool:
    """Whether the caller's job was stated to be small, whatever is compiled."""
    job = _current.get()
    return job is not None and job.is_small


def compile_from_here() -> None:
    """Have the rest of the caller's job run compiled."""
    job = _current.get()
    if job is not None:
        job.compiles = True


def must_compile() -> bool:
    """Whether a large job is running, or GPUCLUST_COMPILE asks that all jobs compile."""
    asked = os.environ.get("GPUCLUST_COMPILE") or "auto"
    if check_choice("GPUCLUST_COMPILE", asked, ("auto", "always")) == "always":
        return True
    return any(job.compiles for job in _running.copy())
