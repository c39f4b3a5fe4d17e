"""The thread pool on which serial, GIL-free kernels run.

Numba's own parallel layers either hang a forked child or abort under concurrent callers. Here a
job is cut into spans of its items, and each thread takes the next span until none is left. Costs
are rough counts of processor cycles.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache, partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from gpuclust.backend.progress import Advance, progress
from gpuclust.backend.settings import keep_to_one_thread, settings

T = TypeVar("T")

_LEAST_TASK = 200_000  # cycles; waking a thread costs about as much
_MOST_TASK = 300_000_000  # cycles; Ctrl-C is seen between tasks
_FIXED_TASKS = 16  # for a job that must be cut the same way for any number of threads
_MOST_FIXED_TASK = _MOST_TASK / 6  # smaller, so that a long job has tasks for many threads
_WAKE_EVERY = 0.1  # seconds; on Windows, Ctrl-C does not end a wait
_LONG_RUN = 10  # tasks per thread from which a run has its own progress bar


def thread_count() -> int:
    """The threads that a job may use."""
    configured = settings().threads
    if configured is not None:
        return configured
    cores = _usable_cores()
    # OpenMP takes a list, of which the first entry is for the outermost level.
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return max(1, min(int(asked), cores)) if asked.isdecimal() else cores


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="gpuclust")  # grows on demand


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of the threads


def spans(
    total: int, cost: float, multiple: int = 1, most: int | None = None, each: int = 3
) -> list[range]:
    """Cut `range(total)` into at `most` tasks at multiples of `multiple`, given one item's cost.

    A thread gets about `each`, so that none waits long for another.
    """
    work = total * cost
    if work < 2 * _LEAST_TASK:
        return [range(total)]
    threads = thread_count()
    worth_a_thread = min(work / _LEAST_TASK, each * threads)
    interruptible = work / _MOST_TASK
    count = _rounded_up(int(max(worth_a_thread, interruptible)), threads)
    return _cut(total, min(count, most or total), multiple)


def fixed_spans(total: int, cost: float, multiple: int = 32) -> list[range]:
    """Tasks that depend on the job alone, so that a rounded sum ignores the number of threads."""
    work = total * cost
    worth_a_thread = min(work / (2 * _LEAST_TASK), _FIXED_TASKS)
    interruptible = work / _MOST_FIXED_TASK
    return _cut(total, int(max(worth_a_thread, interruptible, 1)), multiple)


def _cut(total: int, count: int, multiple: int) -> list[range]:
    step = _rounded_up(total, count * multiple) // count
    return [range(start, min(start + step, total)) for start in range(0, total, step)]


def _rounded_up(number: int, multiple: int) -> int:
    return (number + multiple - 1) // multiple * multiple


def run(task: Callable[[int, int], T], parts: Sequence[range]) -> list[T]:
    """Call `task(start, stop)` for each part, and return the results in order.

    The calling thread works too. After an error or Ctrl-C no further task starts.
    """
    if len(parts) == 1:
        return [task(parts[0].start, parts[0].stop)]
    results: dict[int, T] = {}
    waiting = deque(enumerate(parts))

    def work(advance: Advance) -> None:
        try:
            while True:
                try:
                    number, part = waiting.popleft()  # atomic, so it needs no lock
                except IndexError:
                    return
                results[number] = task(part.start, part.stop)
                advance(1)
        finally:
            waiting.clear()  # after an error, this stops the other threads

    threads = min(thread_count(), len(parts))
    is_long = len(parts) > _LONG_RUN * threads
    with progress("this pass", len(parts), "parts", wanted=is_long) as advance:
        helpers = []
        try:
            for _ in range(threads - 1):
                helpers.append(_pool().submit(work, advance))
            work(advance)
        finally:
            waiting.clear()  # Ctrl-C may have come while the helpers were being started
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
    for helper in started:
        helper.result()  # raises the error of a task that it ran
    return [results[number] for number in range(len(parts))]


def run_calling_kernels(task: Callable[[int, int], T], parts: Sequence[range]) -> list[T]:
    """`run`, for tasks that call kernels. Each has the caller's settings, and starts no threads."""
    if len(parts) == 1:
        return run(task, parts)
    context = copy_context()
    context.run(keep_to_one_thread)
    return run(lambda start, stop: context.copy().run(task, start, stop), parts)


def run_haltable(
    task: Callable[[NDArray[np.bool_], int, int], T], parts: Sequence[range]
) -> list[T]:
    """`run`, for work whose least item may take too long for Ctrl-C to wait for it.

    `task(halt, start, stop)` must return soon after `halt[0]` turns true; its result is then not
    used. The calling thread only waits, as Python handles a signal in no other.
    """
    halt = np.zeros(1, dtype=bool)
    job = None
    try:
        job = _pool().submit(copy_context().run, run, partial(task, halt), parts)
        while not job.done():
            wait([job], _WAKE_EVERY)
    finally:
        halt[0] = True
        if job is not None:  # Ctrl-C may have come before `submit` returned
            wait([job])
    return job.result()
