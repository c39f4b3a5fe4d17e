"""Timing the same jobs on each backend and family of kernels."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from gpuclust.backend.cuda import probe, require_cupy
from gpuclust.backend.jobs import always_compiling
from gpuclust.backend.settings import config
from gpuclust.bench.jobs import JOBS, TimedJob
from gpuclust.bench.timing import measure
from gpuclust.kernels.report import has_tuned_kernels

T = TypeVar("T")

_REPEATING = 0.04  # the share of a series' time that goes to repeating one call


class Engine(NamedTuple):
    """The settings `backend` and `kernels` of `gpuclust.config`."""

    backend: str
    kernels: str

    def __str__(self) -> str:
        return f"{self.backend} {self.kernels}"

    @property
    def on_gpu(self) -> bool:
        return self.backend == "cupy"


class Record(NamedTuple):
    """One job's figures at one size on one engine."""

    job: str
    rows: int
    engine: Engine
    seconds: float  # with the rows already on the engine's side
    with_transfer: float  # seconds from rows on the host to a result on the host
    peak_bytes: int  # added on the engine's side
    agrees: bool | None  # with the first engine at this size; None for that one


class _Measured(NamedTuple):
    """The figures of a `Record`, the job's answer, and what it cost to get them."""

    seconds: float
    with_transfer: float
    peak_bytes: int
    answer: np.ndarray
    spent: float  # seconds, but for any compiling


def engines() -> list[Engine]:
    """What can run here. On each backend, the first is the one that a call would use."""
    backends = ("numpy", "cupy") if probe().cupy else ("numpy",)
    found = []
    for backend in backends:
        tuned = Engine(backend, "tuned")
        if has_tuned_kernels(tuned.on_gpu):
            found.append(tuned)
        found.append(Engine(backend, "portable"))
    return found


def finished(call: Callable[[], T]) -> Callable[[], T]:
    """`call`, made to wait for the GPU."""

    def waiting() -> T:
        result = call()
        require_cupy().cuda.Device().synchronize()
        return result

    return waiting


def device_peak(call: Callable[[], object]) -> int:
    """The GPU memory that a call adds at its highest. CuPy's pool keeps all that it has taken."""
    pool = require_cupy().get_default_memory_pool()
    pool.free_all_blocks()
    before = pool.total_bytes()
    call()
    return int(pool.total_bytes() - before)


def compare(names: Sequence[str], seconds: float) -> Iterator[Record]:
    """Time the named jobs for about `seconds`, which each job and engine get an equal share of."""
    present = engines()
    share = seconds / (len(names) * len(present))
    for name in names:
        yield from _series(name, present, share)


def _series(name: str, present: Sequence[Engine], share: float) -> Iterator[Record]:
    """Double a job's rows. An engine drops out once it lacks the time or memory to go on."""
    job = JOBS[name]
    seconds_left = dict.fromkeys(present, share)
    for n in job.sizes():
        if not seconds_left:
            return
        X = job.rows(n)
        first_answer: np.ndarray | None = None
        for engine in list(seconds_left):
            try:
                found = _measured(job, X, engine, _REPEATING * share)
            except MemoryError:
                del seconds_left[engine]
                continue
            agrees: bool | None = None
            if first_answer is None:
                first_answer = found.answer
            else:
                agrees = np.allclose(found.answer, first_answer, rtol=job.tolerance, atol=0)
            yield Record(
                name, n, engine, found.seconds, found.with_transfer, found.peak_bytes, agrees
            )
            seconds_left[engine] -= found.spent
            next_size_needs = 2 * job.doubling_cost * found.with_transfer  # two calls at least
            if next_size_needs >= seconds_left[engine]:
                del seconds_left[engine]


def _measured(job: TimedJob, X: np.ndarray, engine: Engine, budget: float) -> _Measured:
    """Time a job on rows on the host, and for a GPU also on rows that are there already."""
    start = time.perf_counter()
    with config(backend=engine.backend, kernels=engine.kernels), always_compiling():
        from_host, result = measure(lambda: job.run(X), budget, always_warm=True)
        in_place = from_host
        peak_bytes = from_host.peak_bytes
        if engine.on_gpu:
            rows = require_cupy().asarray(X)
            call = finished(lambda: job.run(rows))
            peak_bytes = device_peak(call)
            in_place, _ = measure(call, budget, always_warm=True)
    compiling = max(from_host.first - from_host.seconds, 0)
    spent = time.perf_counter() - start - compiling
    return _Measured(in_place.seconds, from_host.seconds, peak_bytes, job.answer(result), spent)


def break_even(records: Sequence[Record], name: str) -> int | None:
    """The least rows from which the GPU, with transfers, beat the CPU wherever both ran."""
    on_cpu: dict[int, float] = {}
    on_gpu: dict[int, float] = {}
    for record in records:
        if record.job == name:
            times = on_gpu if record.engine.on_gpu else on_cpu
            times.setdefault(record.rows, record.with_transfer)  # a backend's first engine counts
    least = None
    for n in sorted(on_cpu.keys() & on_gpu.keys(), reverse=True):
        if on_gpu[n] >= on_cpu[n]:
            break
        least = n
    return least
