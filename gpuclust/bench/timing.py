"""Timing one call, and its peak memory."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any, NamedTuple

import psutil

_LONG = 1.5  # seconds from which a first call counts as warm
_MOST_RUNS = 200


class Timing(NamedTuple):
    seconds: float  # the median of the warm calls
    first: float
    runs: int
    peak_bytes: int  # resident memory that the first call added, at its highest


def measure(
    call: Callable[[], Any], budget: float = 0.6, always_warm: bool = False, long: float = _LONG
) -> tuple[Timing, Any]:
    """Time `call` once, then again for about `budget` seconds. Returns its last result too.

    A first call of `long` seconds is not repeated unless `always_warm`. On a GPU, `call` must wait
    for its work.
    """
    with _peak_memory() as peak:
        first, result = _timed(call)
    times: list[float] = []
    while (first < long or always_warm) and sum(times) < budget and len(times) < _MOST_RUNS:
        del result
        seconds, result = _timed(call)
        times.append(seconds)
    return Timing(median(times or [first]), first, len(times) or 1, peak[0]), result


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


@contextmanager
def _peak_memory() -> Iterator[list[int]]:
    process, done, peak = psutil.Process(), threading.Event(), [0]
    before = process.memory_info().rss

    def watch() -> None:
        finished = False
        while not finished:
            finished = done.wait(0.005)
            peak[0] = max(peak[0], process.memory_info().rss - before)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
