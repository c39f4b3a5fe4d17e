"""All the pairs of rows whose rank is at most a limit.

A pair is one int64 key, so that a single sort of plain integers puts pairs in order.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, namespace
from gpuclust.formulas.metrics import Metric, between_boxes
from gpuclust.formulas.operations import Operand
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.portable import distances, nearby
from gpuclust.kernels.portable.sparse_rows import SparseRows
from gpuclust.kernels.portable.terms import product_floors, ranks
from gpuclust.kernels.records import Points

Rows = TypeVar("Rows", Array, SparseRows)

_ENTRY_BYTES = 64  # temporaries per pair of a tile, if all are within the limit
_KEY_BASE = 2**32  # above every row number


def pair_key(i: Operand, j: Operand) -> Operand:
    """The key of a pair of int64 row numbers. Keys sort by i, and then by j."""
    return i * _KEY_BASE + j


def pair_rows(keys: Operand) -> tuple[Operand, Operand]:
    """The i and j of each key."""
    return keys // _KEY_BASE, keys & (_KEY_BASE - 1)


def pairs_up_to(
    X: Array, Y: Array, metric: Metric, limit: float, most: int, frame: Frame | None = None
) -> Array | None:
    """The keys, in any order, of all pairs (X[i], Y[j]) whose deciding value is at most `limit`.

    If `Y is X`, only those with i < j. The search stops and gives None once there are more than
    `most`. A `frame`, which needs `metric.squares`, allows a screen and changes no answer.
    """

    def floors(some_x: Array, some_y: Array) -> Array:
        if frame is None:
            return ranks(some_x[:, None], some_y, metric)
        return product_floors(some_x, some_y)

    return pairs_up_to_by(floors, distances.pairs, X, Y, metric, limit, most, width=X.shape[1])


def pairs_up_to_by(
    floors: Callable[[Rows, Rows], Array],
    pairs: Callable[[Rows, Rows, Metric, Array, Array], Array],
    X: Rows,
    Y: Rows,
    metric: Metric,
    limit: float,
    most: int,
    width: int,
) -> Array | None:
    """`pairs_up_to`, from lower bounds on a tile's ranks and from `pairs`, which decides.

    `floors` may copy `width` numbers for each row.
    """
    xp = namespace(X)

    def keys_by_tile() -> Iterator[Array]:
        for rows, columns in _tiles(xp, len(X), len(Y), width, upper=Y is X):
            i, j = xp.nonzero(floors(X[rows], Y[columns]) <= limit)
            i, j = _distinct(i + rows.start, j + columns.start, upper=Y is X)
            if len(i):
                is_within = pairs(X, Y, metric, i, j[:, None])[:, 0] <= limit
                yield pair_key(i, j)[is_within]

    return joined_keys(xp, keys_by_tile(), most)


def _tiles(xp: Namespace, n: int, m: int, d: int, upper: bool) -> Iterator[tuple[slice, slice]]:
    """Tiles of an (n, m) matrix; with `upper`, only those that reach above the diagonal."""
    entries = memory.tile_items(xp, _ENTRY_BYTES, (n + d) * (m + d))
    height = min(n, distances.square_tile_side(entries, d))
    width = max(entries // (height + d) - d, height)
    for top in range(0, n, height):
        for left in range(top if upper else 0, m, width):
            yield slice(top, min(top + height, n)), slice(left, min(left + width, m))


def _distinct(i: Array, j: Array, upper: bool) -> tuple[Array, Array]:
    """With `upper`, only the pairs with i < j."""
    if not upper:
        return i, j
    (above,) = namespace(i).nonzero(i < j)
    return i[above], j[above]


def joined_keys(xp: Namespace, parts: Iterable[Array | None], most: int) -> Array | None:
    """All these keys, or None as soon as a part is None or there are more than `most`."""
    found = [xp.empty(0, "int64")]
    for keys in parts:
        if keys is None or len(keys) > most:
            return None
        most -= len(keys)
        found.append(keys)
    return xp.concatenate(found)


class Versions(NamedTuple):
    """A family's own versions of `nearby.boxes`, `pairs_up_to` and `pairs_in_leaves`."""

    boxes: Callable[..., Points]
    search: Callable[[Array, Array, Metric, float, int], Array | None]
    search_leaves: Callable[[Array, Array, Metric, float, int, Array, Array], Array | None]


def nearby_pairs_up_to(X: Array, Y: Array, metric: Metric, limit: float, most: int) -> Array | None:
    """`pairs_up_to`, which is quick for rows in k-d order. The metric `has_boxes`."""
    versions = Versions(nearby.boxes, pairs_up_to, pairs_in_leaves)
    return nearby_pairs_by(versions, X, Y, metric, limit, most)


def nearby_pairs_by(
    versions: Versions, X: Array, Y: Array, metric: Metric, limit: float, most: int
) -> Array | None:
    """Find the pairs of leaves whose boxes are within the limit, and search only those."""
    xp = namespace(X)

    def leaf_boxes(rows: Array, of_queries: bool) -> Array:
        bounds = xp.minimum(xp.arange(0, len(rows) + nearby.LEAF, nearby.LEAF), len(rows))
        located = Points(metric.coordinates_of(rows))
        return versions.boxes(located, bounds, of_queries=of_queries).rows

    x_boxes = leaf_boxes(X, of_queries=True)
    y_boxes = leaf_boxes(Y, of_queries=False)

    def keys_by_tile() -> Iterator[Array | None]:
        for tile in memory.tiles(xp, _ENTRY_BYTES * len(y_boxes), len(x_boxes)):
            all_pairs = (tile.stop - tile.start) * len(y_boxes)
            near = versions.search(x_boxes[tile], y_boxes, between_boxes(metric), limit, all_pairs)
            assert near is not None
            x_leaves, y_leaves = pair_rows(near)
            x_leaves += tile.start
            if Y is X:
                (upper,) = xp.nonzero(x_leaves <= y_leaves)
                x_leaves = x_leaves[upper]
                y_leaves = y_leaves[upper]
            if len(x_leaves):
                yield versions.search_leaves(X, Y, metric, limit, most, x_leaves, y_leaves)

    return joined_keys(xp, keys_by_tile(), most)


def pairs_in_leaves(
    X: Array, Y: Array, metric: Metric, limit: float, most: int, x_leaves: Array, y_leaves: Array
) -> Array | None:
    """`pairs_up_to`, between each of `x_leaves` and the same entry of `y_leaves`."""
    xp = namespace(X)
    leaf = nearby.LEAF
    places = xp.arange(leaf)

    def keys_by_tile() -> Iterator[Array]:
        for tile in memory.tiles(xp, _ENTRY_BYTES * leaf * (leaf + X.shape[1]), len(x_leaves)):
            x_rows = x_leaves[tile, None] * leaf + places
            y_rows = y_leaves[tile, None] * leaf + places
            some_x = X.take(xp.minimum(x_rows, len(X) - 1), axis=0)
            some_y = Y.take(xp.minimum(y_rows, len(Y) - 1), axis=0)
            is_within = ranks(some_x[:, :, None], some_y[:, None], metric) <= limit
            pair, x_place, y_place = xp.nonzero(is_within)
            i, j = _distinct(x_rows[pair, x_place], y_rows[pair, y_place], upper=Y is X)
            yield pair_key(i, j)[(i < len(X)) & (j < len(Y))]

    return joined_keys(xp, keys_by_tile(), most)
