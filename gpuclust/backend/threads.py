"""The thread pool on which serial, GIL-free kernels run.

Numba's own parallel layers either hang a forked child or abort under concurrent callers.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

from gpuclust.backend.progress import Advance, progress
from gpuclust.backend.settings import settings

# Costs are rough processor cycles.
_LEAST_TASK = 200_000  # waking a thread costs about as much
_MOST_TASK = 300_000_000  # Ctrl-C is seen between tasks
_LONG_RUN = 10  # tasks per thread from which a run has its own progress bar


def thread_count() -> int:
    """The threads that a job may use."""
    if (chosen := settings().threads) is not None:
        return chosen
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return max(1, min(int(asked), cores or 1) if asked.isdecimal() else cores or 1)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="gpuclust")  # grows on demand


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def spans(
    total: int, cost: float, multiple: int = 1, most: int | None = None, each: int = 3
) -> list[range]:
    """Cut `range(total)` into tasks at multiples of `multiple`, given the cost of one item.

    A thread gets about `each`, so that none waits long for another.
    """
    work = total * cost
    if work < 2 * _LEAST_TASK:
        return [range(total)]
    threads = thread_count()
    count = max(min(work / _LEAST_TASK, each * threads), work / _MOST_TASK)
    count = min(-(-int(count) // threads) * threads, most or total)
    return _cut(total, count, multiple)


def fixed_spans(total: int, cost: float, multiple: int = 32) -> list[range]:
    """Tasks that depend on the job alone, so that a rounded sum ignores the number of threads."""
    work = total * cost
    count = max(min(16, work / (2 * _LEAST_TASK)), 6 * work / _MOST_TASK, 1)
    return _cut(total, int(count), multiple)


def _cut(total: int, count: int, multiple: int) -> list[range]:
    step = -(-total // (count * multiple)) * multiple
    return [range(start, min(start + step, total)) for start in range(0, total, step)]


def run(task: Callable[[int, int], Any], parts: Sequence[range]) -> list[Any]:
    """Call `task(start, stop)` for each part, and return the results in order.

    The calling thread works too. After an error or Ctrl-C no further task starts.
    """
    if len(parts) == 1:
        return [task(parts[0].start, parts[0].stop)]
    results: list[Any] = [None] * len(parts)
    waiting = list(enumerate(parts))[::-1]

    def work(advance: Advance) -> None:
        try:
            while True:
                try:
                    place, part = waiting.pop()
                except IndexError:
                    return
                results[place] = task(part.start, part.stop)
                advance(1)
        finally:
            waiting.clear()

    count = min(thread_count(), len(parts))
    with progress("this pass", len(parts), "parts", len(parts) > _LONG_RUN * count) as advance:
        helpers = [_pool().submit(work, advance) for _ in range(count - 1)]
        try:
            work(advance)
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
    for helper in started:
        helper.result()
    return results
