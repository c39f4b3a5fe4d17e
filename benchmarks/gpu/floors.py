"""Each kernel's time against its floor: the longer of its bytes and its arithmetic, at the rates
that a large copy and a large matrix product reach on the same card."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpuclust import kernels
from gpuclust.backend.cuda import require_cupy
from gpuclust.bench.backends import finished
from gpuclust.bench.families import generate
from gpuclust.bench.timing import measure
from gpuclust.data.extent import extent_of
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import CITYBLOCK, EUCLIDEAN, SQEUCLIDEAN
from gpuclust.formulas.words import word_grid
from gpuclust.kernels.portable.seeds import CHUNK
from gpuclust.kernels.records import Groups, Points, StoredMatrix

# A name, a call, the least bytes that it moves, its operations and their dtype.
Entry = tuple[str, Callable[[], Any], float, float, str]

_D = 64


def floors(n: int = 1_000_000, m: int = 16_000, side: int = 8192) -> Iterator[tuple[str, Any]]:
    """For n rows in K-means, m in a matrix, and `side` in the products that set the rates."""
    cupy = require_cupy()
    square = cupy.asarray(generate("noise", side, side, "float32"))
    rates = {}
    for dtype in ("float16", "float32", "float64"):
        A = square.astype(dtype)
        rates[dtype] = 2 * side**3 / _seconds(lambda A=A: A @ A)
    rates["bytes"] = 2 * A.nbytes / _seconds(A.copy)
    yield "rates per second", rates
    X = cupy.asarray(generate("blobs", n, _D, "float32"))
    for name, call, nbytes, operations, dtype in (*_kmeans(X), *_pairs(X[:m]), *_matrix(cupy, m)):
        seconds, floor = _seconds(call), max(nbytes / rates["bytes"], operations / rates[dtype])
        yield name, {"seconds": seconds, "floor": floor, "ratio": seconds / floor}


def _seconds(call: Callable[[], Any]) -> float:
    return measure(finished(call), 0.05, always_warm=True)[0].seconds


def _kmeans(X: Any) -> Iterator[Entry]:
    cupy, n, extent = require_cupy(), len(X), extent_of(X)
    frame, centres = extent.frame(cupy), X[None, :4096].astype("float64")
    packed, few, closest = (
        kernels.pack(X, frame),
        centres[:, :64].copy(),
        cupy.zeros((1, -(-n // CHUNK) * CHUNK)),
    )
    labels, k = kernels.nearest_centre(X, few, frame), few.shape[1]
    old, grid = labels.copy(), cupy.asarray(word_grid(extent.largest, extent.least, 24, n))
    old[:, ::50] = 0
    for own in (few, centres):
        name, operations = f"nearest_centre, k={own.shape[1]}", 2 * X.size * own.shape[1]
        call = lambda own=own: kernels.nearest_centre(X, own, frame, packed)  # noqa: E731
        yield name, call, 2 * X.size, operations, "float16"
    moved = 8 * n + X.nbytes / 50
    yield (
        "move_rows, 2%",
        lambda: kernels.move_rows(X, None, old, labels, k, grid),
        moved,
        0,
        "bytes",
    )
    for name, call in {
        "pack": lambda: kernels.pack(X, frame),
        "column_statistics": lambda: kernels.column_statistics(X),
        "move_rows, all": lambda: kernels.move_rows(X, None, None, labels, k, grid),
        "scatter": lambda: kernels.scatter(X, None, labels, few),
        "add_seeds": lambda: kernels.add_seeds(X, None, few[0, :1], closest),
        "seed_costs": lambda: kernels.seed_costs(X, None, few[:, :8], closest),
        "pairs": lambda: kernels.pairs(X, few[0], SQEUCLIDEAN, cupy.arange(n), labels.T),
    }.items():
        yield name, call, X.nbytes, 0, "bytes"
    masses, shares = kernels.add_seeds(X, None, few[0, :1], closest) + 1, cupy.full((1, 8), 0.5)
    call = lambda: kernels.draw_rows(closest, None, masses, shares)  # noqa: E731
    yield "draw_rows", call, masses.nbytes, 0, "bytes"
    counts, report = cupy.ones(centres.shape[:2], "int64"), cupy.zeros(1, "int64")
    sums = centres[:, :, None], counts[:, :, None, None], X.dtype
    yield "divide_sums", lambda: kernels.divide_sums(*sums), 2 * centres.nbytes, 0, "bytes"
    call = lambda: kernels.headway(centres, centres, centres, counts, report)  # noqa: E731
    yield "headway", call, centres.nbytes, 0, "bytes"


def _pairs(X: Any) -> Iterator[Entry]:
    cupy, m, average = require_cupy(), len(X), LINKAGES["average"]
    out, points, work = cupy.empty((1, m, m), "float32"), Points(X), m * m * _D
    frame, starts = extent_of(X).frame(cupy), cupy.arange(0, m, 4)
    groups = Groups(cupy.arange(m), cupy.ones(m), starts, cupy.full(len(starts), 4))
    clusters, listed = starts // 4, cupy.tile(cupy.arange(16), (len(starts), 1))
    condensed, pooled = out.reshape(1, -1)[:, : m * (m - 1) // 2], (X, EUCLIDEAN, average, groups)

    def search(*screen: Any) -> Any:
        return lambda: kernels.best_columns(points, points, SQEUCLIDEAN, 16, *screen)

    def fill(metric: Any) -> Any:
        return lambda: kernels.fill(X[None], X[None], metric, out)

    yield "fill, euclidean", fill(EUCLIDEAN), out.nbytes, 2 * work, "float64"
    yield "fill, cityblock", fill(CITYBLOCK), out.nbytes, 2 * work, "float32"
    call = lambda: kernels.fill_condensed(X[None], EUCLIDEAN, condensed)  # noqa: E731
    yield "fill_condensed", call, condensed.nbytes, work, "float64"
    yield "best_columns, screen", search(frame), X.nbytes, 2 * work, "float16"
    yield "best_columns, exact", search(), X.nbytes, 3 * work, "float64"
    yield "group_fill", lambda: kernels.group_fill(*pooled, groups), m * m / 2, work, "float64"
    call = lambda: kernels.group_pairs(*pooled, clusters, listed)  # noqa: E731
    yield "group_pairs", call, X.nbytes, 3 * 16 * listed.size * _D, "float64"


def _matrix(cupy: Any, m: int) -> Iterator[Entry]:
    values, rows, method = cupy.ones((m, m)), cupy.arange(m), LINKAGES["average"]
    condensed = cupy.asarray(np.random.default_rng(0).random(m * (m - 1) // 2))
    matrix, q = StoredMatrix(values, cupy.ones(m), cupy.empty((m, 5)), rows), m // 8
    merges = rows[: 8 * q : 8].copy(), rows[4 : 8 * q : 8].copy(), cupy.zeros(q)
    for name, call, share in [
        ("expand", lambda: kernels.expand(condensed, values), 1.5),
        ("row_minima", lambda: kernels.row_minima(matrix, method, rows), 1),
        ("submatrix", lambda: kernels.submatrix(matrix, method, rows[: m // 2]), 0.5),
        ("merge_rows", lambda: kernels.merge_rows(matrix, method, *merges), 5 / 8),
    ]:
        yield name, call, share * values.nbytes, 0, "bytes"
