"""Each kernel beside its floor, so that a ratio near 1 means that the card has no more to give.

The floor is the longer of the times for a kernel's bytes and for its arithmetic, at the rates
that a large copy and a large matrix product reach on the same card.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.case import Case, Computed
from benchmarks.gpu.device import GPU_TIMER, rows_on_the_gpu, working_cupy
from benchmarks.suites import Options
from gpuclust import kernels
from gpuclust.bench.backends import finished
from gpuclust.bench.timing import measure
from gpuclust.data.extent import extent_of
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import CITYBLOCK, EUCLIDEAN, SQEUCLIDEAN
from gpuclust.formulas.words import word_grid
from gpuclust.kernels.portable.seeds import CHUNK
from gpuclust.kernels.records import Groups, Points, StoredMatrix

_D = 64  # columns
_K = 64  # centres
_LISTED = 16  # candidates in a list
_GROUP = 4  # rows in a cluster
_TIMER = replace(GPU_TIMER, budget=0.05)
_AVERAGE = LINKAGES["average"]


class Kernel(NamedTuple):
    """A kernel's call on a workbench, with the least that it must move and compute."""

    name: str
    call: Callable[[Any], Any]
    bytes: float
    operations: float = 0
    dtype: str = "float64"  # of the operations


class KMeansBench:
    """Rows, centres and labels on the device, as in the middle of a fit."""

    def __init__(self, n: int, family: str) -> None:
        cupy = working_cupy()
        self.X = rows_on_the_gpu(family, n, _D, "float32")
        extent = extent_of(self.X)
        self.frame = extent.frame(cupy)
        self.packed = kernels.pack(self.X, self.frame)
        self.many = self.X[None, :4096].astype("float64")
        self.few = self.many[:, :_K].copy()
        self.labels = kernels.nearest_centre(self.X, self.few, self.frame)
        self.old_labels = self.labels.copy()
        self.old_labels[:, ::50] = 0
        self.grid = cupy.asarray(word_grid(extent.largest, extent.least, 24, n))
        self.row_numbers = cupy.arange(n)
        self.closest = cupy.zeros((1, -(-n // CHUNK) * CHUNK))
        self.masses = kernels.add_seeds(self.X, None, self.few[0, :1], self.closest) + 1
        self.shares = cupy.full((1, 8), 0.5)


class PairsBench:
    """Rows in clusters of four, and room for all their distances."""

    def __init__(self, m: int, family: str) -> None:
        cupy = working_cupy()
        self.X = rows_on_the_gpu(family, m, _D, "float32")
        self.points = Points(self.X)
        self.frame = extent_of(self.X).frame(cupy)
        self.square = cupy.empty((1, m, m), "float32")
        self.condensed = self.square.reshape(1, -1)[:, : m * (m - 1) // 2]
        starts = cupy.arange(0, m, _GROUP)
        self.groups = Groups(cupy.arange(m), cupy.ones(m), starts, cupy.full(len(starts), _GROUP))
        self.clusters = cupy.arange(len(starts))
        self.listed = cupy.tile(cupy.arange(_LISTED), (len(starts), 1))


class MatrixBench:
    """A stored matrix of distances, and merges of a quarter of its clusters."""

    def __init__(self, m: int, _: str) -> None:
        cupy = working_cupy()
        self.rows = cupy.arange(m)
        self.condensed = cupy.asarray(np.random.default_rng(0).random(m * (m - 1) // 2))
        self.matrix = StoredMatrix(cupy.ones((m, m)), cupy.ones(m), cupy.empty((m, 5)), self.rows)
        self.kept = cupy.arange(m // 8) * 8
        self.absorbed = self.kept + 4
        self.costs = cupy.zeros(m // 8)


def _kmeans_kernels(n: int) -> Iterator[Kernel]:
    cells = n * _D
    one_pass = 4 * cells
    for k, centres in ((_K, "few"), (min(n, 4096), "many")):

        def label(b: KMeansBench, centres: str = centres) -> Any:
            return kernels.nearest_centre(b.X, getattr(b, centres), b.frame, b.packed)

        yield Kernel(f"nearest_centre, k={k}", label, 2 * cells, 2 * cells * k, "float16")
    yield Kernel(
        "move_rows, 2%",
        lambda b: kernels.move_rows(b.X, None, b.old_labels, b.labels, _K, b.grid),
        8 * n + one_pass / 50,
    )
    yield Kernel(
        "move_rows, all",
        lambda b: kernels.move_rows(b.X, None, None, b.labels, _K, b.grid),
        one_pass,
    )
    yield Kernel("pack", lambda b: kernels.pack(b.X, b.frame), one_pass)
    yield Kernel("column_statistics", lambda b: kernels.column_statistics(b.X), one_pass)
    yield Kernel("scatter", lambda b: kernels.scatter(b.X, None, b.labels, b.few), one_pass)
    yield Kernel(
        "add_seeds", lambda b: kernels.add_seeds(b.X, None, b.few[0, :1], b.closest), one_pass
    )
    yield Kernel(
        "seed_costs", lambda b: kernels.seed_costs(b.X, None, b.few[:, :8], b.closest), one_pass
    )
    yield Kernel(
        "pairs",
        lambda b: kernels.pairs(b.X, b.few[0], SQEUCLIDEAN, b.row_numbers, b.labels.T),
        one_pass,
    )
    yield Kernel(
        "draw_rows", lambda b: kernels.draw_rows(b.closest, None, b.masses, b.shares), 8 * n / CHUNK
    )


def _pair_kernels(m: int) -> Iterator[Kernel]:
    terms = m * m * _D
    rows_bytes = 4 * m * _D
    square_bytes = 4 * m * m
    yield Kernel(
        "fill, euclidean",
        lambda b: kernels.fill(b.X[None], b.X[None], EUCLIDEAN, b.square),
        square_bytes,
        2 * terms,
    )
    yield Kernel(
        "fill, cityblock",
        lambda b: kernels.fill(b.X[None], b.X[None], CITYBLOCK, b.square),
        square_bytes,
        2 * terms,
        "float32",
    )
    yield Kernel(
        "fill_condensed",
        lambda b: kernels.fill_condensed(b.X[None], EUCLIDEAN, b.condensed),
        square_bytes / 2,
        terms,
    )
    yield Kernel(
        "best_columns, screen",
        lambda b: kernels.best_columns(b.points, b.points, SQEUCLIDEAN, _LISTED, b.frame),
        rows_bytes,
        2 * terms,
        "float16",
    )
    yield Kernel(
        "best_columns, exact",
        lambda b: kernels.best_columns(b.points, b.points, SQEUCLIDEAN, _LISTED),
        rows_bytes,
        3 * terms,
    )
    yield Kernel(
        "group_fill",
        lambda b: kernels.group_fill(b.X, EUCLIDEAN, _AVERAGE, b.groups, b.groups),
        8 * (m / _GROUP) ** 2,
        terms,
    )
    yield Kernel(
        "group_pairs",
        lambda b: kernels.group_pairs(b.X, EUCLIDEAN, _AVERAGE, b.groups, b.clusters, b.listed),
        rows_bytes,
        3 * m * _GROUP * _LISTED * _D,
    )


def _matrix_kernels(m: int) -> Iterator[Kernel]:
    whole = 8 * m * m
    yield Kernel("expand", lambda b: kernels.expand(b.condensed, b.matrix.values), 1.5 * whole)
    yield Kernel("row_minima", lambda b: kernels.row_minima(b.matrix, _AVERAGE, b.rows), whole)
    yield Kernel(
        "submatrix", lambda b: kernels.submatrix(b.matrix, _AVERAGE, b.rows[: m // 2]), whole / 2
    )
    yield Kernel(
        "merge_rows",
        lambda b: kernels.merge_rows(b.matrix, _AVERAGE, b.kept, b.absorbed, b.costs),
        whole * 5 / 8,
    )


def _seconds(call: Callable[[], Any]) -> float:
    timing, _ = measure(finished(call), _TIMER.budget, always_warm=True)
    return timing.seconds


@cache
def _bytes_per_second(side: int) -> float:
    square = rows_on_the_gpu("noise", side, side, "float64")
    return 2 * square.nbytes / _seconds(square.copy)


@cache
def _operations_per_second(side: int, dtype: str) -> float:
    square = rows_on_the_gpu("noise", side, side, dtype)
    return 2 * side**3 / _seconds(lambda: square @ square)


def _floor(kernel: Kernel, side: int) -> float:
    moving = kernel.bytes / _bytes_per_second(side)
    computing = kernel.operations / _operations_per_second(side, kernel.dtype)
    return max(moving, computing)


def cases(options: Options) -> list[Case]:
    n = options.rows(1_000_000)
    m = options.rows(16_000) // 8 * 8
    side = options.rows(8192)  # of the squares that set the rates
    benches = [
        (partial(KMeansBench, n), _kmeans_kernels(n)),
        (partial(PairsBench, m), _pair_kernels(m)),
        (partial(MatrixBench, m), _matrix_kernels(m)),
    ]
    return [
        Case(
            kernel.name,
            make=make_bench,
            ours=kernel.call,
            peers={"floor": Computed(partial(_floor, kernel, side))},
            inputs=["blobs"],
            timer=_TIMER,
        )
        for make_bench, its_kernels in benches
        for kernel in its_kernels
    ]
