"""Timing the same jobs on each backend and family of kernels."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backend.cuda import probe, require_cupy
from gpuclust.backend.settings import config
from gpuclust.bench.jobs import JOBS, Job
from gpuclust.bench.timing import measure
from gpuclust.kernels.dispatch import tuned_kernels

_REPEATING = 0.04  # of a series' time, for the repeats of one call


class Engine(NamedTuple):
    backend: str
    kernels: str

    def __str__(self) -> str:
        return f"{self.backend} {self.kernels}"


class Record(NamedTuple):
    job: str
    rows: int
    engine: Engine
    seconds: float  # with the rows already on the engine's side
    with_transfer: float  # from rows on the host to a result on the host
    peak_bytes: int  # added on the engine's side
    agrees: bool | None  # with the first engine at this size; None for that one


def engines() -> list[Engine]:
    """What can run here. On each backend, the first is the one that a call would use."""
    found = []
    for backend in ("numpy", "cupy") if probe().cupy else ("numpy",):
        with config(kernels="tuned"):
            tuned = bool(tuned_kernels(on_gpu=backend == "cupy")[0])
        found += [Engine(backend, "tuned")] * tuned + [Engine(backend, "portable")]
    return found


def finished(call: Callable[[], Any]) -> Callable[[], Any]:
    """`call`, made to wait for the GPU."""

    def waiting() -> Any:
        result = call()
        require_cupy().cuda.Device().synchronize()
        return result

    return waiting


def device_peak(call: Callable[[], Any]) -> int:
    """The GPU memory that a call adds at its highest. CuPy's pool keeps all that it has taken."""
    pool = require_cupy().get_default_memory_pool()
    pool.free_all_blocks()
    before = pool.total_bytes()
    call()
    return int(pool.total_bytes() - before)


def compare(names: Sequence[str], seconds: float) -> Iterator[Record]:
    """Double each job's rows on each engine, until that series has had its share of `seconds`."""
    present = engines()
    share = seconds / (len(names) * len(present))
    for name in names:
        job, left = JOBS[name], dict.fromkeys(present, share)
        n = job.least
        while left and n <= job.most:
            X = job.rows(n)
            expected: np.ndarray | None = None
            for engine in list(left):
                remaining = left.pop(engine)
                try:
                    figures, answer, spent = _timed(job, X, engine, _REPEATING * share)
                except MemoryError:
                    continue
                if expected is None:
                    expected, agrees = answer, None
                else:
                    agrees = np.allclose(answer, expected, rtol=job.tolerance, atol=0)
                yield Record(name, n, engine, *figures, agrees)
                if spent + 2 * figures[1] * 2**job.power < remaining:
                    left[engine] = remaining - spent
            n *= 2


def _timed(
    job: Job, X: np.ndarray, engine: Engine, budget: float
) -> tuple[tuple[float, float, int], np.ndarray, float]:
    """A record's figures, the answer, and the time that they took, but for any compiling."""
    start = time.perf_counter()
    with config(backend=engine.backend, kernels=engine.kernels):
        timing, result = measure(lambda: job.run(X), budget, always_warm=True)
        figures = timing.seconds, timing.seconds, timing.peak_bytes
        if engine.backend == "cupy":
            rows = require_cupy().asarray(X)
            call = finished(lambda: job.run(rows))
            peak = device_peak(call)
            figures = measure(call, budget, always_warm=True)[0].seconds, timing.seconds, peak
    spent = time.perf_counter() - start - max(timing.first - timing.seconds, 0)
    return figures, job.answer(result), spent


def break_even(records: Sequence[Record], name: str) -> int | None:
    """The least rows from which the GPU, with transfers, beat the CPU wherever both ran."""
    times: dict[str, dict[int, float]] = {"numpy": {}, "cupy": {}}
    for record in records:
        if record.job == name:
            times[record.engine.backend].setdefault(record.rows, record.with_transfer)
    least = None
    for n in sorted(times["numpy"].keys() & times["cupy"].keys(), reverse=True):
        if times["cupy"][n] >= times["numpy"][n]:
            break
        least = n
    return least
