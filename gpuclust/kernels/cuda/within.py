"""The pairs up to a rank.

A program compares a tile of X with a span of Y, by deciding values or by a screen on tensor cores.
It appends its pairs to one list, and goes on counting once that is full.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame, framed_radius
from gpuclust.kernels.cuda import halves, tiles
from gpuclust.kernels.cuda.distances import pairs, transposed
from gpuclust.kernels.cuda.formulas import rank_of
from gpuclust.kernels.cuda.halves import Halves
from gpuclust.kernels.cuda.launch import Aligned, cdiv, launch
from gpuclust.kernels.cuda.nearby import boxes
from gpuclust.kernels.cuda.search_screened import ScreenedSearch
from gpuclust.kernels.portable import nearby, within
from gpuclust.kernels.portable.within import joined_keys, pair_rows
from gpuclust.kernels.records import Points

_QUERIES = tl.constexpr(32)
_COLUMNS = tl.constexpr(8)
_SCREENED_QUERIES = tl.constexpr(64)
_SCREENED_COLUMNS = tl.constexpr(32)
_KEY_BASE = tl.constexpr(within.pair_key(1, 0))

_SPAN = 1024  # rows of Y for one program
_LAUNCH_WORK = 2**38  # comparisons of coordinates; between launches a search can give up
_FIRST_ROOM = 1 << 22  # keys
_DECIDING_BYTES = 48  # for each pair that a screen lets through


def pairs_up_to(
    X: Array, Y: Array, metric: Metric, limit: float, most: int, frame: Frame | None = None
) -> Array | None:
    if frame is not None:
        contenders = _screened(X, Y, limit, most, frame)
        if contenders is not None:
            return _decided(X, Y, metric, limit, contenders)
    queries = transposed(X)
    spans = cdiv(len(Y), _SPAN)

    def search(part: slice, keys: Array, count: Array) -> None:
        launch(
            _list_pairs,
            cdiv(part.stop - part.start, _QUERIES.value) * spans,
            keys, len(keys), count, queries, len(X), Y, len(Y), np.int32(X.shape[1]), Y is X,
            float(limit), None, None, part.start, spans, _SPAN,
            warps=1, **rank_of(metric),
        )  # fmt: skip

    return _gathered(namespace(X), search, len(X), Y.size, most)


def _screened(X: Array, Y: Array, limit: float, most: int, frame: Frame) -> Array | None:
    """The pairs that may be within the limit, or None if there are more than `most`."""
    screen = ScreenedSearch(Points(Y), frame)
    y = screen.prepared_columns.halves
    x = y if Y is X else screen.prepare(Points(X)).halves
    square = np.float32(framed_radius(limit, X.shape[1], frame) ** 2) + np.float32(1e-30)
    spans = cdiv(len(Y), _SPAN)

    def search(part: slice, keys: Array, count: Array) -> None:
        launch(
            _screen_pairs,
            cdiv(part.stop - part.start, _SCREENED_QUERIES.value) * spans,
            keys, len(keys), count,
            Aligned(x.high), Aligned(x.low), x.squares, Aligned(y.high), Aligned(y.low), y.squares,
            len(Y), Y is X, square, part.start, spans, _SPAN,
            stages=2, registers=255, PRODUCT=screen.product,
        )  # fmt: skip

    return _gathered(namespace(X), search, len(X), Y.size, most)


def _decided(X: Array, Y: Array, metric: Metric, limit: float, keys: Array) -> Array:
    """Those of the keys whose deciding values are within the limit."""
    cupy = namespace(X)
    found = [keys[:0]]
    for tile in memory.tiles(cupy, _DECIDING_BYTES, len(keys)):
        i, j = pair_rows(keys[tile])
        found.append(keys[tile][pairs(X, Y, metric, i, j[:, None])[:, 0] <= limit])
    return cupy.concatenate(found)


def nearby_pairs_up_to(X: Array, Y: Array, metric: Metric, limit: float, most: int) -> Array | None:
    versions = within.Versions(boxes, pairs_up_to, _pairs_in_leaves)
    return within.nearby_pairs_by(versions, X, Y, metric, limit, most)


def _pairs_in_leaves(
    X: Array, Y: Array, metric: Metric, limit: float, most: int, x_leaves: Array, y_leaves: Array
) -> Array | None:
    queries = transposed(X)
    per_leaf = cdiv(nearby.LEAF, _QUERIES.value)

    def search(part: slice, keys: Array, count: Array) -> None:
        launch(
            _list_pairs,
            (part.stop - part.start) * per_leaf,
            keys, len(keys), count, queries, len(X), Y, len(Y), np.int32(X.shape[1]), Y is X,
            float(limit), x_leaves, y_leaves, part.start, per_leaf, nearby.LEAF,
            warps=1, **rank_of(metric),
        )  # fmt: skip

    return _gathered(namespace(X), search, len(x_leaves), nearby.LEAF**2 * X.shape[1], most)


def _gathered(
    cupy: Namespace, search: Callable[[slice, Array, Array], None], items: int, work: int, most: int
) -> Array | None:
    """Call `search(part, keys, count)` on parts of some items, given the work of one."""
    step = cdiv(_LAUNCH_WORK, work * _SCREENED_QUERIES.value) * _SCREENED_QUERIES.value

    def keys_by_part() -> Iterator[Array | None]:
        for start in range(0, items, step):
            yield _listed(cupy, partial(search, slice(start, min(start + step, items))), most)

    return joined_keys(cupy, keys_by_part(), most)


def _listed(cupy: Namespace, search: Callable[[Array, Array], None], most: int) -> Array | None:
    """The keys of one launch, which is repeated with more room if they did not fit."""
    room = min(most, _FIRST_ROOM)
    while room <= most:
        keys = cupy.empty(room + 1, "int64")
        count = cupy.zeros(1, "int64")
        search(keys, count)
        found = int(count[0])
        if found <= room:
            return keys[:found].copy()
        room = found
    return None


@triton.jit
def _append(
    keys: tl.tensor, room: tl.tensor, count: tl.tensor,
    i: tl.tensor, j: tl.tensor, chosen: tl.tensor, AXIS: tl.constexpr,
) -> None:  # fmt: skip
    """Append the chosen pairs of a tile, whose rows of Y lie along this axis."""
    ones = chosen.to(tl.int32)
    per_query = tl.sum(ones, AXIS)
    total = tl.sum(per_query)
    if total > 0:
        start = tl.atomic_add(count, total.to(tl.int64), sem="relaxed")
        of_earlier_queries = tl.cumsum(per_query, 0) - per_query
        places = start + tl.expand_dims(of_earlier_queries, AXIS) + tl.cumsum(ones, AXIS) - 1
        tl.store(keys + places, i * _KEY_BASE + j, mask=chosen & (places < room))


@triton.jit
def _list_pairs(
    keys: tl.tensor, room: tl.tensor, count: tl.tensor,
    X: tl.tensor, n: tl.tensor, Y: tl.tensor, m: tl.tensor, d: tl.tensor, upper: tl.tensor,
    limit: tl.tensor, x_leaves: tl.tensor, y_leaves: tl.tensor,
    first: tl.tensor, width: tl.tensor, span: tl.tensor,
    ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    """A tile of the transposed X against a span of Y, by their deciding values.

    The grid is tiles, from row `first`, by spans. With leaves, which are one span long, it is pairs
    of leaves, from pair `first`, by their tiles.
    """
    down, across = tiles.split_program(width)
    if x_leaves is None:
        top = first + down * _QUERIES
        bottom = n
        start = across * span
    else:
        leaf_start = tl.load(x_leaves + first + down) * span
        top = leaf_start + across * _QUERIES
        bottom = tl.minimum(leaf_start + span, n)
        start = tl.load(y_leaves + first + down) * span
    stop = tl.minimum(start + span, m)
    i = top + tl.arange(0, _QUERIES)[None, :]
    zeros = tl.zeros((_COLUMNS, _QUERIES), tl.float64)
    for left in range(tl.where(upper != 0, tl.maximum(start, top), start), stop, _COLUMNS):
        j = left + tl.arange(0, _COLUMNS)[:, None].to(tl.int64)
        x = X + tl.minimum(i, n - 1)
        y = Y + tl.minimum(j, m - 1) * d
        ranks = tiles.ranks(zeros, x, n, y, 1, d, None, ADD, RANK)
        is_pair = (i < bottom) & (j < stop) & ((upper == 0) | (i < j))
        _append(keys, room, count, i, j, is_pair & (ranks <= limit), 0)


@triton.jit
def _screen_pairs(
    keys: tl.tensor, room: tl.tensor, count: tl.tensor,
    x_high: tl.tensor, x_low: tl.tensor, x_shares: tl.tensor,
    y_high: tl.tensor, y_low: tl.tensor, y_shares: tl.tensor,
    m: tl.tensor, upper: tl.tensor, square: tl.tensor,
    first: tl.tensor, spans: tl.tensor, span: tl.tensor,
    PRODUCT: tl.constexpr,
) -> None:  # fmt: skip
    """A tile of X against a span of Y, by lower bounds. Rows past the ends are infinitely far."""
    tile, which_span = tiles.split_program(spans)
    top = first + tile * _SCREENED_QUERIES
    i = top + tl.arange(0, _SCREENED_QUERIES)
    held = halves.hold(x_high, x_low, i, PRODUCT)
    share = tl.load(x_shares + i)[:, None]
    columns = Halves(y_high, y_low, y_shares)
    start = which_span * span
    stop = tl.minimum(start + span, m)
    start = tl.where(upper != 0, tl.maximum(start, top), start)
    for left in range(start.to(tl.int32), stop.to(tl.int32), _SCREENED_COLUMNS):
        floors = share + halves.scores(held, columns, left, _SCREENED_COLUMNS, PRODUCT)
        j = left + tl.arange(0, _SCREENED_COLUMNS)[None, :]
        chosen = (floors <= square) & ((upper == 0) | (i[:, None] < j))
        _append(keys, room, count, i[:, None], j, chosen, 1)
