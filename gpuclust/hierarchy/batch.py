"""Many small trees in one call: one kernel fills their matrices, and each thread builds some."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array, move, to_host
from gpuclust.backend.choice import running_on
from gpuclust.data.checks import as_numbers
from gpuclust.distance.rows import CheckedRows
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.hierarchy.build import fill_matrices, route_for, weigh_for_ward
from gpuclust.hierarchy.chain import chain_on_matrices
from gpuclust.hierarchy.inputs import checked_weights
from gpuclust.hierarchy.prim import prim
from gpuclust.hierarchy.routes import SEQUENTIAL
from gpuclust.hierarchy.tree import linkage_matrices, make_monotonic
from gpuclust.kernels.records import Merges

_HOST_BYTES = 32 << 20  # of tables and matrices at once, unless the threads need more to be busy
_CYCLES_PER_ENTRY = 10  # of a matrix, for its tree


def weights_by_table(given: ArrayLike | None, b: int, n: int) -> Sequence[Array | None]:
    """Each of b tables' `sample_weight`, from one for all of them or a row for each."""
    if given is None:
        return [None] * b
    weights = to_host(as_numbers(given, "sample_weight"))
    if weights.shape not in ((), (n,), (b, n)):
        raise ValueError(
            f"sample_weight must have one value per row, shape ({n},) or ({b}, {n}); "
            f"got {weights.shape}."
        )
    return list(np.broadcast_to(weights, (b, n)))


@contextmanager
def naming_table(table: int) -> Iterator[None]:
    """Say which table of a batch the bad input is in."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In batch {table}: {error}") from error


def are_small(X: Array, method: Linkage, metric: Metric) -> bool:
    """Whether the tables of a batch take a sequential route, which leaves other threads idle."""
    return route_for(np, X.shape[1:], method, metric) in SEQUENTIAL


def small_trees(
    tables: CheckedRows, each_weight: Sequence[Array | None], method: Linkage, backend: str
) -> Array:
    """The linkage matrices (b, n - 1, 4) of tables (b, n, d) that `are_small`."""
    b, n, d = tables.X.shape
    weights = np.ones((b, n))
    scales = np.ones(b)
    is_weighted = each_weight[0] is not None
    for table in range(b if is_weighted else 0):
        with naming_table(table):
            weights[table], scales[table] = checked_weights(each_weight[table], n)

    Z = np.empty((b, n - 1, 4))
    with running_on(backend, tables.X, tables.work(b * n * n)) as xp:
        prepared = tables.prepared(xp)
        table_bytes = 8 * n * (n + d)
        host_bytes = max(_HOST_BYTES, table_bytes * threads.thread_count())
        room = xp.empty((memory.tile_items(xp, table_bytes, b, host_bytes), n, n))
        for start in range(0, b, len(room)):
            part = slice(start, min(start + len(room), b))
            matrices = room[: part.stop - start]
            some = prepared._replace(sides=[prepared.sides[0][part]])
            (rows,), metric, _ = some.in_precision("float64")
            fill_matrices(rows, method, metric, matrices)
            if method.ward and is_weighted:
                for matrix, own in zip(matrices, move(weights[part], xp), strict=True):
                    weigh_for_ward(matrix, own)
            _build_on_threads(to_host(matrices), weights[part], method, Z[part])
    if method.ward:
        Z[:, :, 2] = np.sqrt(Z[:, :, 2]) * np.sqrt(scales)[:, None]
    return Z


def _build_on_threads(matrices: Array, weights: Array, method: Linkage, out: Array) -> None:
    """Write the matrices' trees, with costs in place of heights."""
    n = matrices.shape[1]
    context = copy_context()  # which holds the settings

    def task(start: int, stop: int) -> None:
        own = slice(start, stop)
        out[own] = context.copy().run(_trees, matrices[own], weights[own], method)

    threads.run(task, threads.spans(len(matrices), _CYCLES_PER_ENTRY * n * n, each=1))


def _trees(matrices: Array, weights: Array, method: Linkage) -> Array:
    if method.name == "single":
        fields = zip(*map(prim, matrices), strict=True)
        return linkage_matrices(Merges(*map(np.stack, fields)))
    b, n = weights.shape
    kept, gone, cost = merges = chain_on_matrices(matrices, weights, method)
    first_row = np.arange(0, b * n, n)[:, None]  # of each table, in one forest of them all
    make_monotonic(
        Merges((kept + first_row).ravel(), (gone + first_row).ravel(), cost.ravel()), b * n
    )
    return linkage_matrices(merges)
