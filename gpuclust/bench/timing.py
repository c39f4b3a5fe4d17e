"""Timing one call, and its peak memory."""

import threading
import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple, Self, TypeVar

import psutil

T = TypeVar("T")

_LONG = 1.5  # seconds from which a first call counts as warm
_MOST_RUNS = 200
_POLLING = 0.005  # seconds between looks at the memory


class Timing(NamedTuple):
    """How long a call took, and how much memory."""

    seconds: float  # the median of the warm calls
    first: float  # seconds of the first call, with any compiling
    runs: int  # warm calls
    peak_bytes: int  # resident memory that the first call added, at its highest


def measure(
    call: Callable[[], T], budget: float = 0.6, always_warm: bool = False, long: float = _LONG
) -> tuple[Timing, T]:
    """Time a call once, and then again and again.

    Parameters
    ----------
    call : callable
        It takes no arguments. On a GPU, it must wait for its work.
    budget : float
        About how many seconds the repeats may take in all.
    always_warm : bool
        Repeat the call however long the first took, as when that compiles.
    long : float
        Otherwise a first call of this many seconds counts as warm, and is not repeated.

    Returns
    -------
    timing : Timing
    result : object
        What the last call returned.

    Examples
    --------
    >>> from gpuclust.bench.timing import measure
    >>> timing, total = measure(lambda: sum(range(1000)), budget=0.01)
    >>> total, timing.seconds > 0
    (499500, True)
    """
    with _MemoryWatch() as memory:
        first, result = _timed(call)
    repeats = always_warm or first < long
    times: list[float] = []
    while repeats and sum(times) < budget and len(times) < _MOST_RUNS:
        del result  # two might not fit
        seconds, result = _timed(call)
        times.append(seconds)
    warm = times or [first]
    return Timing(median(warm), first, len(warm), memory.peak_bytes), result


def _timed(call: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


class _MemoryWatch:
    """A thread that notes the most resident memory that a `with` block adds to the process."""

    def __init__(self) -> None:
        self.peak_bytes = 0
        self._process = psutil.Process()
        self._before = self._process.memory_info().rss
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self) -> None:
        stopped = False
        while not stopped:
            stopped = self._stop.wait(_POLLING)
            added = self._process.memory_info().rss - self._before
            self.peak_bytes = max(self.peak_bytes, added)
