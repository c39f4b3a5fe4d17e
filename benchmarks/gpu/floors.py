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
from gpuclust.backend.arrays import Array
from gpuclust.bench.backends import finished
from gpuclust.bench.timing import measure
from gpuclust.data.extent import extent_of
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import CITYBLOCK, EUCLIDEAN, SQEUCLIDEAN
from gpuclust.formulas.words import word_grid
from gpuclust.kernels.portable.seeds import CHUNK
from gpuclust.kernels.records import Groups, Points, StoredMatrix
from gpuclust.kmeans.seeding import before_any_seed

_COLUMNS = 64
_FEW_CENTRES = 64
_MANY_CENTRES = 4096
_TRIALS = 8  # seeds that k-means++ tries at once
_ONE_ROW_IN = 50  # changes its cluster in a late iteration
_CANDIDATES = 16  # in a list
_CLUSTER_ROWS = 4
_ONE_CLUSTER_IN = 8  # takes in another in a round
_TIMER = replace(GPU_TIMER, budget=0.05)
_AVERAGE = LINKAGES["average"]


class Kernel(NamedTuple):
    """A kernel's call on a workbench, with the least that it must move and compute."""

    name: str
    call: Callable[[Any], object]  # a method of the workbench's class
    bytes: float
    operations: float = 0
    dtype: str = "float64"  # of the operations


class KMeansBench:
    """n rows, with centres and labels, as in the middle of a fit."""

    def __init__(self, n: int, family: str) -> None:
        cupy = working_cupy()
        self.X = rows_on_the_gpu(family, n, _COLUMNS, "float32")
        self.row_numbers = cupy.arange(n)
        extent = extent_of(self.X)
        self.frame = extent.frame(cupy)
        self.grid = cupy.asarray(word_grid(extent.largest, extent.least, digits=24, rows=n))
        self.packed = self.pack()

        self.many_centres = self.X[None, :_MANY_CENTRES].astype("float64")
        self.centres = self.many_centres[:, :_FEW_CENTRES].copy()
        self.labels = self.label()
        self.old_labels = self.labels.copy()
        self.old_labels[:, ::_ONE_ROW_IN] = 0

        # With these seeds in place, a new one brings as few rows closer as it does in a real run.
        self.closest = before_any_seed(cupy, 1, n)
        for seed in self.centres[0, _TRIALS : 2 * _TRIALS]:
            self.masses = kernels.add_seeds(self.X, None, seed[None], self.closest)
        self.shares = cupy.full((1, _TRIALS), 0.5)

    @classmethod
    def timed(cls, n: int) -> Iterator[Kernel]:
        entries = n * _COLUMNS
        one_pass = 4 * entries
        for k, label in ((_FEW_CENTRES, cls.label), (min(n, _MANY_CENTRES), cls.label_with_many)):
            yield Kernel(f"nearest_centre, k={k}", label, 2 * entries, 2 * entries * k, "float16")
        both_labels = 8 * n
        yield Kernel("move_rows, 2%", cls.move_some, both_labels + one_pass / _ONE_ROW_IN)
        yield Kernel("move_rows, all", cls.move_all, one_pass)
        yield Kernel("pack", cls.pack, one_pass)
        yield Kernel("column_statistics", cls.column_statistics, one_pass)
        yield Kernel("scatter", cls.scatter, one_pass)
        yield Kernel("add_seeds", cls.add_seed, one_pass)
        yield Kernel("seed_costs", cls.try_seeds, one_pass)
        yield Kernel("pairs", cls.own_distances, one_pass)
        yield Kernel("draw_rows", cls.draw_rows, 8 * n / CHUNK)

    def label(self) -> Array:
        return kernels.nearest_centre(self.X, self.centres, self.frame, self.packed)

    def label_with_many(self) -> Array:
        return kernels.nearest_centre(self.X, self.many_centres, self.frame, self.packed)

    def move_some(self) -> object:
        old = self.old_labels
        return kernels.move_rows(self.X, None, old, self.labels, _FEW_CENTRES, self.grid)

    def move_all(self) -> object:
        return kernels.move_rows(self.X, None, None, self.labels, _FEW_CENTRES, self.grid)

    def pack(self) -> object:
        return kernels.pack(self.X, self.frame)

    def column_statistics(self) -> Array:
        return kernels.column_statistics(self.X)

    def scatter(self) -> Array:
        return kernels.scatter(self.X, None, self.labels, self.centres)

    def add_seed(self) -> Array:
        return kernels.add_seeds(self.X, None, self.centres[0, :1], self.closest)

    def try_seeds(self) -> Array:
        return kernels.seed_costs(self.X, None, self.centres[:, :_TRIALS], self.closest)

    def own_distances(self) -> Array:
        return kernels.pairs(self.X, self.centres[0], SQEUCLIDEAN, self.row_numbers, self.labels.T)

    def draw_rows(self) -> Array:
        return kernels.draw_rows(self.closest, None, self.masses, self.shares)


class PairsBench:
    """m rows in small clusters, and room for all their distances."""

    def __init__(self, m: int, family: str) -> None:
        cupy = working_cupy()
        self.X = rows_on_the_gpu(family, m, _COLUMNS, "float32")
        # Two objects, since `fill` would compute only half of a matrix that it knew was symmetric.
        self.batch = self.X[None]
        self.same_batch = self.X[None]
        self.points = Points(self.X)
        self.frame = extent_of(self.X).frame(cupy)
        self.square = cupy.empty((1, m, m), "float32")
        self.condensed = self.square.reshape(1, -1)[:, : m * (m - 1) // 2]
        self.clusters = cupy.arange(m // _CLUSTER_ROWS)
        self.groups = Groups(
            members=cupy.arange(m),
            shares=cupy.ones(m),
            starts=self.clusters * _CLUSTER_ROWS,
            sizes=cupy.full(len(self.clusters), _CLUSTER_ROWS),
        )
        self.listed = cupy.tile(cupy.arange(_CANDIDATES, dtype="int32"), (len(self.clusters), 1))

    @classmethod
    def timed(cls, m: int) -> Iterator[Kernel]:
        terms = m * m * _COLUMNS
        listed_terms = m * _CLUSTER_ROWS * _CANDIDATES * _COLUMNS
        row_bytes = 4 * m * _COLUMNS
        square_bytes = 4 * m * m
        yield Kernel("fill, euclidean", cls.euclidean, square_bytes, 2 * terms)
        yield Kernel("fill, cityblock", cls.cityblock, square_bytes, 2 * terms, "float32")
        yield Kernel("fill_condensed", cls.fill_condensed, square_bytes / 2, terms)
        yield Kernel("best_columns, screen", cls.screen, row_bytes, 2 * terms, "float16")
        yield Kernel("best_columns, exact", cls.search, row_bytes, 3 * terms)
        yield Kernel("group_fill", cls.group_fill, 8 * (m / _CLUSTER_ROWS) ** 2, terms)
        yield Kernel("group_pairs", cls.group_pairs, row_bytes, 3 * listed_terms)

    def euclidean(self) -> None:
        kernels.fill(self.batch, self.same_batch, EUCLIDEAN, self.square)

    def cityblock(self) -> None:
        kernels.fill(self.batch, self.same_batch, CITYBLOCK, self.square)

    def fill_condensed(self) -> None:
        kernels.fill_condensed(self.batch, EUCLIDEAN, self.condensed)

    def screen(self) -> object:
        return kernels.best_columns(self.points, self.points, SQEUCLIDEAN, _CANDIDATES, self.frame)

    def search(self) -> object:
        return kernels.best_columns(self.points, self.points, SQEUCLIDEAN, _CANDIDATES)

    def group_fill(self) -> Array:
        return kernels.group_fill(self.X, EUCLIDEAN, _AVERAGE, self.groups, self.groups)

    def group_pairs(self) -> Array:
        pairs = self.clusters, self.listed
        return kernels.group_pairs(self.X, EUCLIDEAN, _AVERAGE, self.groups, *pairs)


class MatrixBench:
    """The stored distances among m clusters, and a round of merges."""

    def __init__(self, m: int, _family: str) -> None:
        cupy = working_cupy()
        self.clusters = cupy.arange(m)
        self.condensed = cupy.asarray(np.random.default_rng(0).random(m * (m - 1) // 2))
        self.matrix = StoredMatrix(
            values=cupy.ones((m, m)),
            weights=cupy.ones(m),
            log=cupy.empty((m, 5)),
            applied=cupy.zeros(m, "int64"),
        )
        self.kept = cupy.arange(0, m, _ONE_CLUSTER_IN)
        self.absorbed = self.kept + _ONE_CLUSTER_IN // 2
        self.costs = cupy.zeros(len(self.kept))

    @classmethod
    def timed(cls, m: int) -> Iterator[Kernel]:
        matrix_bytes = 8 * m * m
        yield Kernel("expand", cls.expand, 1.5 * matrix_bytes)
        yield Kernel("row_minima", cls.row_minima, matrix_bytes)
        yield Kernel("submatrix", cls.first_half, matrix_bytes / 2)
        # A merge reads two rows, and writes a row and two columns.
        yield Kernel("merge_rows", cls.merge, 5 * matrix_bytes / _ONE_CLUSTER_IN)

    def expand(self) -> None:
        kernels.expand(self.condensed, self.matrix.values)

    def row_minima(self) -> object:
        return kernels.row_minima(self.matrix, _AVERAGE, self.clusters)

    def first_half(self) -> Array:
        return kernels.submatrix(self.matrix, _AVERAGE, self.clusters[: len(self.clusters) // 2])

    def merge(self) -> None:
        kernels.merge_rows(self.matrix, _AVERAGE, self.kept, self.absorbed, self.costs)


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
    m = options.rows(16_000) // _ONE_CLUSTER_IN * _ONE_CLUSTER_IN
    side = options.rows(8192)  # of the squares that set the rates
    return [
        Case(
            kernel.name,
            make=partial(bench, size),
            ours=kernel.call,
            peers={"floor": Computed(partial(_floor, kernel, side))},
            inputs=["blobs"],
            timer=_TIMER,
        )
        for bench, size in ((KMeansBench, n), (PairsBench, m), (MatrixBench, m))
        for kernel in bench.timed(size)
    ]
