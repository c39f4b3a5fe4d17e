"""Many small trees in one call: one kernel fills their matrices, and each thread builds some."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array, cast, to_host
from gpuclust.backend.choice import running_on
from gpuclust.data.checks import as_numbers
from gpuclust.distance.prepare import prepared
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.hierarchy.build import fill_matrices, merges_of_matrix, route_for
from gpuclust.hierarchy.inputs import checked_weights
from gpuclust.hierarchy.routes import SEQUENTIAL, Route
from gpuclust.hierarchy.tree import linkage_matrix

_HOST_BYTES = 32 << 20  # of tables and matrices at once, unless the threads need more to be busy
_CYCLES_PER_ENTRY = 10  # of a matrix, for its tree
_CYCLES_PER_TREE = 200_000  # in Python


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
    X: Array, each_weight: Sequence[Array | None], method: Linkage, metric: Metric, backend: str
) -> Array:
    """The linkage matrices (b, n - 1, 4) of tables (b, n, d) that `are_small`."""
    b, n, d = X.shape
    route = route_for(np, (n, d), method, metric)
    checked = []
    for table, weights in enumerate(each_weight):
        with naming_table(table):
            checked.append(checked_weights(weights, n))

    Z = np.empty((b, n - 1, 4))
    with running_on(backend, X, n * X.size) as xp:
        (rows,), _ = prepared([X], metric, xp)
        table_bytes = 8 * n * (n + d)
        host_bytes = max(_HOST_BYTES, table_bytes * threads.thread_count())
        room = xp.empty((memory.tile_items(xp, table_bytes, b, host_bytes), n, n))
        for start in range(0, b, len(room)):
            part = slice(start, min(start + len(room), b))
            matrices = room[: part.stop - start]
            fill_matrices(cast(rows[part], "float64"), method, metric, matrices)
            _build_on_threads(route, to_host(matrices), checked[part], method, Z[part])
    return Z


def _build_on_threads(
    route: Route,
    matrices: Array,
    checked: Sequence[tuple[Array | None, float]],
    method: Linkage,
    out: Array,
) -> None:
    """`checked` has each table's result of `checked_weights`."""
    n = matrices.shape[1]

    def build(start: int, stop: int) -> None:
        for table in range(start, stop):
            weights, scale = checked[table]
            merges = merges_of_matrix(route, matrices[table], weights, method, np.inf)
            out[table] = linkage_matrix(merges, n)
            if method.ward:  # the only linkage whose heights depend on the scale of the weights
                out[table, :, 2] *= np.sqrt(scale)

    context = copy_context()  # which holds the settings

    def task(start: int, stop: int) -> None:
        context.copy().run(build, start, stop)

    threads.run(task, threads.spans(len(matrices), _CYCLES_PER_ENTRY * n * n + _CYCLES_PER_TREE))
